#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/core/options.h"
#include "learning/objectives/gradient_block.h"
#include "learning/objectives/link.h"
#include "sparseflow/algorithms/loss.h"

// Everything that depends on the loss. Trainers, metrics and exports ask an Objective, and never which loss it is.
//
// A loss is one file, such as gamma_loss.cc, with a LossInfo for its fixed facts and a subclass for its arithmetic.
// loss_table.cc lists them.

namespace sparseflow {

class Objective;

// Pairs of a value and its weight.
using WeightedValues = std::vector<std::pair<double, double>>;

// The one number that a loss may take, which becomes an option of each trainer that can fit the loss.
struct LossParameter {
  const char* name;
  // Without a default, the option is "auto", and choose_from(labels less offsets) gives the value.
  std::optional<double> default_value;
  double (*choose_from)(WeightedValues& labels) = nullptr;
  Range range;
  bool is_in_label_units = false;
  const char* help;
};

// Trees hold labels and scores as floats, so they first bring the labels near 1.
enum class LabelScaling {
  None,
  Centred,  // less the base score and the offset, and divided by about the largest that is left
  ByMean,   // divided by their mean, which under a log link only shifts the scores
};

struct TreeTraits {
  LabelScaling scaling = LabelScaling::None;
  // If so, the L1 penalty and the split gains must be scaled along with centred labels.
  bool gradient_is_in_label_units = false;
  // The largest leaf value. Where the hessian is nearly 0, a Newton step goes far past the optimum.
  double max_step = INFINITY;
};

struct LinearTraits {
  // Newton's method needs a continuous gradient.
  bool is_smooth = true;
  // SDCA needs dual_step().
  bool has_dual_step = true;
  // If so, the preconditioner is made only once.
  bool has_constant_hessian = false;
  // The preconditioner raises each row's hessian to this, so that it stays invertible.
  double min_hessian = 1e-12;
  // The relative duality gap that is enough to compare two penalties: held-out loss converges long before the gap.
  double validation_tolerance = 3e-3;
  // Whether Objective::min_primal() may be other than 0.
  bool has_constant_term = false;
};

// The objective under which XGBoost makes the same predictions from the same trees.
struct XgboostObjective {
  std::string_view name;
  // XGBoost refuses a file without the objective's one setting, which lies in a section of its own.
  std::string_view section = "reg_loss_param";
  std::string_view setting = "scale_pos_weight";
  std::optional<double> value = 1;  // without one, the loss's parameter
};

struct LossInfo {
  Loss id;
  std::string_view name;  // as in --loss
  bool is_for_classes = false;
  // Whether it compares the rows of a query. Such a loss has no terms for a single row: see ranking_loss.cc.
  bool is_for_ranking = false;
  Link link = Link::Identity;
  std::optional<LossParameter> parameter;
  // Ends the message for a label that accepts_label() refuses.
  std::string_view label_rule;
  // The metric that settings are chosen by: the mean of row_metric(), or the root of that mean.
  std::string_view metric;
  bool metric_is_root = false;
  // Whether the best constant and the trees' leaves come from best_shift(), since a Newton step would not find them.
  bool fits_residuals = false;
  // Absent if the trainer cannot fit the loss.
  std::optional<TreeTraits> trees;
  std::optional<LinearTraits> linear;
  XgboostObjective xgboost;
  std::string_view liblinear_solver;  // empty if liblinear has none that predicts the same
  std::shared_ptr<const Objective> (*make)(const LossInfo& info, double parameter);
};

// A loss with its parameter. It never changes, so threads share it. Its life:
//
//   1. A Task makes it, from the options or from a model file, and checks each label with accepts_label().
//   2. best_constant() finds the best prediction without features, from constant_terms() or best_shift(). Training
//      starts from its base_score(), through best_base_scores().
//   3. Trees call weighted_gradients() for each block of rows before each tree, and best_shift() for each leaf if the
//      loss fits residuals. Linear solvers call the loss of a row, its derivatives and its dual.
//   4. Validation and evaluation average row_metric(). Prediction and exports apply the link.
//
// A score includes the row's offset. Outside trees, the label of a class is +1 and that of the rest -1.
class Objective {
 public:
  using Values = std::span<const double>;
  using Results = std::span<double>;

  Objective(const LossInfo& info, double parameter) : info_(info), parameter_(parameter) {}
  virtual ~Objective() = default;

  const LossInfo& info() const { return info_; }
  double parameter() const { return parameter_; }

  // Labels, the constant and the metric

  virtual bool accepts_label(double /*label*/) const { return true; }

  // For a regression that does not fit residuals: the best constant is Σ weight·numerator / Σ weight·denominator.
  struct ConstantTerms {
    double numerator;
    double denominator;
  };
  virtual ConstantTerms constant_terms(double label, double offset) const;
  // For one that does: what to add to the scores of rows with these residuals, label - score. It may reorder them.
  virtual double best_shift(WeightedValues& residuals) const;
  // The score that predicts a regression's constant.
  virtual double base_score(double constant) const;

  virtual double row_metric(double score, double label) const { return primal(score, label); }

  // Trees

  // Fills in the block's gradients and hessians, times its weights.
  GradientTotals weighted_gradients(const GradientBlock& block) const;
  // The same loss for labels that were divided by `unit`.
  std::shared_ptr<const Objective> for_label_unit(double unit) const;
  // A leaf that is refitted could break the order that the split search kept.
  bool allows_monotone() const { return !info_.fits_residuals; }

  // Linear solvers. RowObjective makes these from a functor; base/math/losses.h says what each means.

  virtual double primal(double score, double label) const = 0;
  virtual double gradient(double score, double label) const = 0;
  virtual double dual(double alpha, double label) const = 0;
  // Puts a dual variable that rounding took out of its domain back in. Only a regression needs it: for classes, the
  // domain ends at 0 and ±1, which a float holds exactly.
  virtual double nearest_feasible(double alpha, double label) const = 0;
  // Moves a dual variable towards its optimum, and never past it.
  virtual double dual_step(double alpha, double label, double score, double curvature) const = 0;

  // The same for many rows, or for many classes of a row, at the cost of one call. The first span gives their number.
  virtual void primals(Values scores, Values labels, Results losses) const = 0;
  virtual void gradients(Values scores, Values labels, Results gradients) const = 0;
  virtual void hessians(Values scores, Values labels, Results hessians) const = 0;
  virtual void derivatives(Values scores, Values labels, Results gradients, Results hessians) const = 0;
  virtual void duals(Values alphas, Values labels, Results duals) const = 0;
  virtual void dual_steps(std::span<const float> alphas, Values labels, Values scores, double curvature,
                          std::span<float> next_alphas) const = 0;

  // The lowest loss that any score gives this label.
  virtual double min_primal(double /*label*/) const { return 0; }

  // About the hessian of a row whose prediction is this value. It decides between the solvers.
  virtual double typical_hessian(double /*prediction*/) const { return 1; }
  // The same before training, given a typical prediction and the labels' distance from it. The search for l2 starts
  // from it.
  virtual double initial_hessian(double prediction, double /*spread*/) const { return typical_hessian(prediction); }

 private:
  // Without the weights. Plain loops will do, since the compiler vectorises them.
  virtual void write_gradients(GradientBlock block) const;

  const LossInfo& info_;
  const double parameter_;
};

}  // namespace sparseflow
