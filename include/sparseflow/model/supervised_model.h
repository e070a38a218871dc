#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sparseflow/algorithms/loss.h"
#include "sparseflow/data/read.h"
#include "sparseflow/model/model.h"

// Predicting, evaluating and explaining with a linear model or boosted trees.

namespace sparseflow {

struct EvaluatedRows;
struct Features;
struct ModelFrame;
struct RunContext;
namespace scoring {
struct Description;
}

// How many cells of one column are unlike those that the model was trained on.
struct UnfamiliarCells {
  size_t column = 0;  // its position in columns()
  // Empty cells, and texts without a known term.
  size_t missing = 0;
  // Those of the missing numbers or dates that are in a column where training had none.
  size_t new_gaps = 0;
  size_t unseen = 0;
  // Values that lie outside training's range by more than its width, and those of them that do by ten times as much.
  size_t far = 0;
  size_t extreme = 0;
};

struct RankedClass {
  uint32_t position;  // in classes()
  // Its probability, or under a hinge loss its score.
  double score;
};

// Best first.
using Ranking = std::vector<RankedClass>;

// Matrices are row-major. With several labels a row, `values` has the best one, and scores and probabilities are empty.
struct Predictions {
  size_t rows() const { return values.size(); }

  // The predicted value, or the class's position in classes().
  std::vector<double> values;
  // Before the link: one a row, or one for each class if there are more than two.
  std::vector<double> scores;
  // One for each class, under logistic loss.
  std::vector<double> probabilities;
  // If asked for: one for each of contribution_names(). They sum to the score, which with more than two classes is
  // that of the predicted class.
  std::vector<double> contributions;
  // Categories and indices that training did not have.
  size_t unseen = 0;
  // Missing numbers and dates in columns where training had none. A model from 0.1.0 does not know, and counts none.
  size_t new_gaps = 0;
  // For each column that has any such cells.
  std::vector<UnfamiliarCells> unfamiliar;
  // If asked for: each row's best classes or labels.
  std::vector<Ranking> top;
  // With several labels a row: those that each row is predicted to have.
  std::vector<Ranking> likely;
};

// The weights of the rows that have a label, of those that are predicted to, and of those that are both.
struct LabelTotals {
  double actual = 0;
  double predicted = 0;
  double correct = 0;
};

struct Evaluation {
  size_t rows = 0;
  Metrics metrics;
  // Those of the constant that was best on the training data.
  Metrics constant_metrics;
  // For charts: the labels (values, or positions in classes()), weights and predictions of all rows.
  std::vector<double> labels;
  std::vector<double> weights;
  Predictions predictions;
  // One for each value of a column, if that was asked for. Each has its `value`.
  std::vector<Evaluation> groups;
  std::string value;
  // For the report: some of the rows with their features, or null.
  std::shared_ptr<const EvaluatedRows> sample = nullptr;
  // For a ranker's charts: a number for each row, which the rows of one query share.
  std::vector<uint64_t> queries;
  // With several labels a row, in place of what the charts need: one for each of classes().
  std::vector<LabelTotals> label_totals;
};

struct ColumnSummary {
  std::string name;
  ColumnKind kind;
  size_t values;            // categories or terms
  bool holds_tags = false;  // a text column whose terms are its tags
};

struct Importance {
  std::string name;
  double share;
};

struct PredictOptions : FileOptions {
  // Columns to hand back as they are written.
  std::vector<std::string> keep;
  bool explain = false;
  // How many of each row's best classes or labels to give.
  size_t top = 0;
};

struct EvaluateOptions : FileOptions {
  // A column to also evaluate each group of.
  std::string by;
  // Leaves out rows whose label is missing. A model that was trained with this option always does.
  bool skip_unlabelled = false;
  // For a ranker: the column of queries, if it is not the one that training had.
  std::string query;
  // With several labels a row: a k for precision and recall at k, besides 1, 3 and 5.
  size_t top = 0;
};

// One part of a stream of predictions.
struct PredictedBatch {
  std::vector<Column> kept;
  Predictions predictions;
  double read_seconds;
  double predict_seconds;
};

// A linear model or boosted trees, with the preprocessing of its columns. It does not change, so threads may share it.
class SupervisedModel : public Model {
 public:
  const TrainingRecord& record() const override;
  Loss loss() const;
  // Empty for a regression.
  const std::vector<std::string>& classes() const;
  // Whether a row may have any number of the classes, which are then called its labels.
  bool is_multi_label() const;
  const std::string& label() const;
  // Empty if it was trained on sparse rows.
  std::vector<ColumnSummary> columns() const;

  // Columns are found by name, and others may be there.
  Predictions predict(const Dataset& data, bool explain = false) const;
  // The monitor hears of rows that are unlike those of training.
  Predictions predict(const Dataset& data, bool explain, Monitor& monitor) const;
  // Also gives each row's best `top` classes or labels, or all if there are fewer.
  Predictions predict_top(const Dataset& data, size_t top, Monitor& monitor = Monitor::silent()) const;
  // In constant memory. `take` gets the rows in their order.
  void predict_files(const std::vector<std::string>& paths, const PredictOptions& options,
                     const std::function<void(const PredictedBatch&)>& take,
                     Monitor& monitor = Monitor::silent()) const;

  // `by` names a column to also evaluate each group of.
  Evaluation evaluate(const Dataset& data, const std::string& by = "") const;
  Evaluation evaluate(const Dataset& data, const std::string& by, Monitor& monitor) const;
  Evaluation evaluate_files(const std::vector<std::string>& paths, const FileOptions& options = {},
                            const std::string& by = "", Monitor& monitor = Monitor::silent()) const;
  Evaluation evaluate_files(const std::vector<std::string>& paths, const EvaluateOptions& options,
                            Monitor& monitor) const;

  // The columns, or the sparse features that the model uses; then any offset; then "base". No two are the same: a
  // column named base is "base_column".
  std::vector<std::string> contribution_names() const;
  // For the same columns or features, largest first. The shares sum to 1.
  std::vector<Importance> importances() const;

  const ModelFrame& frame() const { return *frame_; }
  // For the library's report. `offsets` has one for each row, or none.
  Predictions predict_encoded(const Features& features, std::span<const double> offsets) const;
  // For the library's exports: the preprocessing and the arithmetic as plain data.
  virtual scoring::Description describe() const = 0;

 protected:
  explicit SupervisedModel(std::shared_ptr<const ModelFrame> frame) : frame_(std::move(frame)) {}

  // Adds to the scores, which hold the offsets.
  virtual void add_scores(const Features& features, const RowOrigins& origins, std::span<double> scores,
                          const RunContext& context) const = 0;
  // With several labels a row, in place of the scores: fills in `values`, `top` and `likely`.
  virtual Predictions rank_labels(const Features& features, const RowOrigins& origins, size_t top,
                                  const RunContext& context) const;
  // A part is a column of a table, or a sparse feature that the model uses.
  virtual std::vector<std::string> part_names() const = 0;
  virtual std::vector<double> part_importances() const = 0;
  // Fills `width` numbers a row: first one for each part, and last the base. Row i is explained for output outputs[i].
  virtual void explain(const Features& features, std::span<const size_t> outputs, size_t width,
                       std::span<double> contributions, const RunContext& context) const = 0;

 private:
  friend class TrainingSetup;  // scores rows that are already encoded

  Predictions predict_rows(const Dataset& data, bool explain, size_t top) const;

  std::shared_ptr<const ModelFrame> frame_;
};

}  // namespace sparseflow
