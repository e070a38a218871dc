#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sparseflow/data/supervised_options.h"
#include "sparseflow/model/supervised_model.h"

// Linear models: generalised linear regression, logistic regression and support vector machines.

namespace sparseflow {

struct LinearWeights;

enum class LinearSolver { Auto, Sdca, Newton };

// `sparseflow train linear --help` describes each member. One that is not set is chosen from the data.
struct LinearOptions : SupervisedOptions {
  std::optional<double> l2;
  double l1 = 0;
  double tolerance = 1e-3;
  int max_epochs = 1000;
  bool no_intercept = false;
  LinearSolver solver = LinearSolver::Auto;
  int bins = 32;
  // Pairs such as "a:b", or "all".
  std::vector<std::string> cross;
};

// A term of a linear model in its column's own units, with a value for each score.
struct Coefficient {
  std::string name;
  std::vector<double> values;
};

// One of several labels that a row may have.
struct LabelTerms {
  std::string label;
  double share;  // of the training rows
  // Those that most set it apart from the labels that it is likeliest to be mistaken for, strongest first.
  std::vector<std::string> terms;
};

class LinearModel final : public SupervisedModel {
 public:
  LinearModel(std::shared_ptr<const ModelFrame> frame, std::shared_ptr<const LinearWeights> weights)
      : SupervisedModel(std::move(frame)), weights_(std::move(weights)) {}

  ModelKind kind() const override { return ModelKind::Linear; }
  void write(ByteWriter& writer) const override;
  scoring::Description describe() const override;

  // Those that are not all zero. A missing number counts as 0, and then its own term is added. A term such as
  // "age from 20 to 30" is multiplied by how much of that stretch lies below the value.
  std::vector<Coefficient> coefficients() const;
  std::vector<double> intercepts() const;
  // With several labels a row, in place of those two: the commonest labels.
  std::vector<LabelTerms> label_terms(size_t max_labels, size_t max_terms) const;

  const LinearWeights& weights() const { return *weights_; }

 private:
  void add_scores(const Features& features, const RowOrigins& origins, std::span<double> scores,
                  const RunContext& context) const override;
  Predictions rank_labels(const Features& features, const RowOrigins& origins, size_t top,
                          const RunContext& context) const override;
  std::vector<std::string> part_names() const override;
  std::vector<double> part_importances() const override;
  void explain(const Features& features, std::span<const size_t> outputs, size_t width, std::span<double> contributions,
               const RunContext& context) const override;

  std::shared_ptr<const LinearWeights> weights_;
};

// Minimises Σ weight·loss + l1·‖w‖₁ + (l2/2)·‖w‖². Move the data in, so that its memory can be freed early.
LinearModel train_linear(Dataset data, const LinearOptions& options = {}, Monitor& monitor = Monitor::silent());

}  // namespace sparseflow
