// One round of boosting, step by step: gradients, their rounding, the samples of rows and features, the tree, and the
// new scores.

#include "learning/trees/booster.h"
#include "learning/trees/cell_sums.h"

#include <atomic>
#include <cfloat>
#include <numeric>

#include "base/core/random.h"
#include "base/execution/run_context.h"
#include "learning/objectives/custom_loss.h"
#include "learning/objectives/metrics.h"
#include "learning/objectives/ranking_metrics.h"
#include "learning/trees/encoding_targets.h"

namespace sparseflow::trees {
namespace {

// A little below the largest float, which leaves room to add some up.
constexpr double kMaxMagnitude = 1e37;
constexpr double kMaxScaledLabel = 1e30;
// Leaves hold small parts of the labels' spread, and a float loses its digits below about 1e-38.
constexpr double kMinLabelSpread = 1e-36;
// Gains are only compared with each other, so their unit is bounded to keep them within a float's range.
constexpr double kMaxGainUnit = 1e20;

// Each draw has a random stream of its own, so that training can resume at any round. Even streams are for features,
// and odd ones for rows.
constexpr uint64_t kFirstSamplingStream = 1000;
uint64_t feature_stream(size_t tree) { return kFirstSamplingStream + 2 * tree; }
uint64_t row_stream(size_t round) { return kFirstSamplingStream + 2 * round + 1; }

size_t padded(size_t rows) { return (rows + kRowPadding - 1) / kRowPadding * kRowPadding; }

// False for NaN too.
bool fits_in_float(double value) { return std::abs(value) < kMaxMagnitude; }

[[noreturn]] void refuse_divergence() {
  refuse("training diverged: the scores are no longer finite. Lower --learning-rate");
}

// The weighted mean, or 1 if all labels are 0.
double mean_label(const Targets& targets, const RowList& rows, const Collective& collective) {
  std::array<double, 2> sums = {};
  auto& [weighted_labels, weights] = sums;
  for (const uint32_t row : rows) {
    weighted_labels += targets.weight(row) * targets.labels[row];
    weights += targets.weight(row);
  }
  collective.sum(sums);
  return weighted_labels > 0 ? weighted_labels / weights : 1;
}

std::optional<LambdaGradients> lambdas_for(const Task& task, const Targets& targets, const RowList& fitted,
                                           const BoostingRules& rules) {
  if (!task.is_ranking()) return std::nullopt;
  return LambdaGradients(targets, fitted, ndcg_cutoff(task), rules.is_anchored);
}

}  // namespace

Booster::Booster(const TrainingMatrix& matrix, const Targets& targets, const Task& task, const RowList& fitted,
                 const BoostingRules& rules, const RunContext& context)
    : context_(context),
      matrix_(matrix),
      task_(task),
      rules_(rules),
      lambdas_(lambdas_for(task, targets, fitted, rules)),
      is_every_row_in_bag_((lambdas_ ? lambdas_->rows() : fitted).size() == matrix.rows() && rules.row_fraction == 1),
      shards_(matrix.rows(), !is_every_row_in_bag_, context),
      grower_(matrix, rules_.growth, shards_, context),
      padded_rows_(padded(matrix.rows())),
      base_(best_base_scores(task, targets, fitted, context)),
      labels_(padded_rows_, context.memory, Use::Bulk),
      weights_(padded_rows_, context.memory, Use::Bulk),
      scores_(padded_rows_ * task.outputs(), context.memory, Use::Bulk),
      probabilities_(task.outputs() > 1 ? scores_.size() : 0, context.memory, Use::Bulk),
      gradients_(padded_rows_, context.memory, Use::Bulk),
      hessians_(padded_rows_, context.memory, Use::Bulk),
      cells_(padded_rows_, context.memory),
      is_fitted_(padded_rows_, context.memory, Use::Bulk),
      queries_(targets.queries),
      block_totals_(padded_rows_ / Shards::kRowBlock + 1),
      is_feature_used_(matrix.features().size()) {
  if (context.collective.any(!targets.start_scores.empty())) {
    // The model to start from has the base scores, and a shift of them would move rows unlike the new ones too.
    std::ranges::fill(base_, 0);
  } else if (task.custom_loss && task.loss().id == Loss::Squared) {
    base_[0] = best_custom_constant(task, targets, fitted, context.collective);
  }
  if (matrix.features().empty()) rules_.row_fraction = 1;  // a sample could only add noise to the constant
  for (const BinnedFeature* feature : matrix.features()) {
    encoding_copies_ = std::max(encoding_copies_, feature->copy + 1);
  }

  weight_unit_ = mean_weight(targets, fitted, context.collective);
  // The rows of a query that shows no order have no gradients, so the trees need not sum them.
  for (const uint32_t row : lambdas_ ? lambdas_->rows() : fitted) {
    weights_[row] = static_cast<float>(targets.weight(row) / weight_unit_);
    is_fitted_[row] = 1;
  }

  if (task.custom_loss) custom_rows_ = fitted;
  for (const uint32_t row : custom_rows_) custom_labels_.push_back(targets.labels[row]);

  const double count_unit = fits_counts(task) ? rules.balance.small_label : 1;
  const TreeTraits& traits = task.loss().trees.value();
  if (traits.scaling == LabelScaling::Centred) {
    centre_labels(targets, fitted);
  } else if (traits.scaling == LabelScaling::ByMean) {
    divide_labels(targets, fitted, mean_label(targets, fitted, context.collective));
  } else {
    divide_labels(targets, fitted, count_unit);
  }
  objective_ = task.objective->for_label_unit(unit_);
  gradient_unit_ = traits.gradient_is_in_label_units ? unit_ : 1;

  // The penalties are given in the units of the original weights and labels.
  rules_.growth.penalty.l2 /= weight_unit_ * count_unit;
  rules_.growth.penalty.l1 /= weight_unit_ * count_unit * gradient_unit_;
}

// The base score and the offsets are taken off the labels, so the scores start at 0.
void Booster::centre_labels(const Targets& targets, const RowList& fitted) {
  centre_ = base_[0];
  offsets_ = offsets_with_start_scores(targets, context_.memory);
  const auto offset_of = [&](uint32_t row) { return offsets_.empty() ? 0 : offsets_[row]; };
  double max_residual = DBL_MIN;
  for (const uint32_t row : fitted) {
    max_residual = std::max(max_residual, std::abs(targets.labels[row] - offset_of(row) - centre_));
  }
  max_residual = context_.collective.max(max_residual);
  if (!fits_in_float(max_residual))
    refuse("the labels are too large for trees, which hold float32 values. Rescale them");
  if (max_residual > DBL_MIN && max_residual < kMinLabelSpread)
    refuse("the labels are too close together for trees, which hold float32 values. Rescale them");
  // A robust loss looks past a few huge labels, so the ordinary ones set its unit, as far as floats have the range.
  const bool ignores_outliers = task_.loss().fits_residuals && rules_.balance.has_uneven_labels;
  const double size =
      ignores_outliers ? std::max(rules_.balance.small_label, max_residual / kMaxScaledLabel) : max_residual;
  // A power of two, so that scaling by it is exact.
  unit_ = std::exp2(std::ilogb(size));
  for (const uint32_t row : fitted) {
    labels_[row] = static_cast<float>((targets.labels[row] - centre_ - offset_of(row)) / unit_);
  }
}

// Under a log link, dividing the labels shifts the scores. They start at the base score plus the offset.
void Booster::divide_labels(const Targets& targets, const RowList& fitted, double divisor) {
  centre_ = std::log(divisor);
  for (const uint32_t row : fitted) labels_[row] = static_cast<float>(targets.labels[row] / divisor);
  for (size_t output = 0; output < base_.size(); ++output) {
    for (size_t row = 0; row < matrix_.rows(); ++row) {
      const double start =
          targets.start_scores.empty() ? base_[output] : targets.start_scores[row * base_.size() + output];
      scores_[output * padded_rows_ + row] = static_cast<float>(start + targets.offset(row) - centre_);
    }
  }
}

void Booster::transfer(Snapshot& state, int rounds) {
  state.fixed(scores_, is_feature_used_);
  state(trees_);
  state.require([&] {
    if (rounds < 0 || trees_.size() != rounds * task_.outputs()) return false;
    std::vector<Input> inputs;
    for (const BinnedFeature* feature : matrix_.features()) inputs.push_back(feature->input);
    return std::ranges::all_of(trees_, [&](const Tree& tree) { return tree.is_valid(inputs); });
  });
}

// Balancing leaves the gamma loss as it is but for its hessians, so unless the weights are uneven, all rounds can do
// it.
bool Booster::is_balanced_round() const {
  const Balance& balance = rules_.balance;
  if (!balance.is_needed()) return false;
  const bool ignores_scale =
      task_.loss().link == Link::Log && objective_->typical_hessian(2) == objective_->typical_hessian(1);
  return current_round() % 2 == 1 || (ignores_scale && !balance.has_uneven_weights);
}

GradientBlock Booster::block_of(size_t output, size_t begin, size_t end) {
  const bool is_multiclass = task_.outputs() > 1;
  const Buffer<float>& scores = is_multiclass ? probabilities_ : scores_;
  return {.scores = &scores[output * padded_rows_ + begin],
          .labels = &labels_[begin],
          .weights = &weights_[begin],
          .gradients = &gradients_[begin],
          .hessians = &hessians_[begin],
          .count = end - begin,
          .classes = task_.classes.size(),
          .own_class = static_cast<float>(is_multiclass ? output : 1)};
}

// The same as Objective::weighted_gradients(), for these rows. One that is not fitted on keeps its zeros.
GradientTotals Booster::custom_gradients(size_t output, size_t begin, size_t end) {
  for (size_t i = std::ranges::lower_bound(custom_rows_, begin) - custom_rows_.begin(); i < custom_rows_.size(); ++i) {
    const uint32_t row = custom_rows_[i];
    if (row >= end) break;
    gradients_[row] = static_cast<float>(custom_terms_.gradients[i * task_.outputs() + output] / unit_);
    hessians_[row] = static_cast<float>(custom_terms_.hessians[i * task_.outputs() + output]);
  }
  return apply_weights(block_of(output, begin, end));
}

// Fills in gradients_ and hessians_, and returns their totals over all processes.
GradientTotals Booster::compute_gradients(size_t output, bool is_balanced) {
  const double label_unit = task_.loss().link == Link::Log ? std::exp(centre_) : unit_;
  // All the trees of a round are fitted to the probabilities at its start.
  const bool needs_softmax = task_.outputs() > 1 && output == 0;
  if (task_.custom_loss && output == 0)
    custom_terms_ = custom_derivatives(task_, custom_labels_, scores_of(custom_rows_));
  if (lambdas_) {
    const uint64_t salt = mix_bits(rules_.seed) + current_round();
    lambdas_->write(scores_.data(), salt, gradients_.data(), hessians_.data(), context_.pool);
  }
  shards_.for_each(work_of_pass(), [&](Shard& shard) {
    if (needs_softmax) {
      softmax_rows(&scores_[shard.begin], &probabilities_[shard.begin], task_.outputs(), padded_rows_, shard.rows());
    }
    for (size_t begin = shard.begin; begin < shard.end; begin += Shards::kRowBlock) {
      const size_t end = std::min(shard.end, begin + Shards::kRowBlock);
      const GradientBlock block = block_of(output, begin, end);
      GradientTotals& totals = block_totals_[begin / Shards::kRowBlock];
      if (task_.custom_loss) {
        totals = custom_gradients(output, begin, end);
      } else {
        totals = lambdas_ ? apply_weights(block) : objective_->weighted_gradients(block);
      }
      if (is_balanced)
        totals = balance_gradients(block, rules_.balance, task_, {.label = label_unit, .weight = weight_unit_});
    }
  });
  GradientTotals totals;
  for (const GradientTotals& block : block_totals_) {
    totals.absolute_gradient += block.absolute_gradient;
    totals.hessian += block.hessian;
  }
  totals.absolute_gradient = context_.collective.total(totals.absolute_gradient);
  totals.hessian = context_.collective.total(totals.hessian);
  if (!std::isfinite(totals.absolute_gradient + totals.hessian)) refuse_divergence();
  return totals;
}

// Puts each of the shard's rows in or out of the bag. A row's draw is a hash of its number, or of its query's, so it
// does not depend on the threads or the processes.
void Booster::sample_rows(Shard& shard) {
  uint32_t* const in_bag = shard.in_bag.root();
  uint32_t* const out_of_bag = shard.out_of_bag.root();
  size_t in_bag_rows = 0;
  if (is_every_row_in_bag_) {
    in_bag_rows = shard.rows();
    std::iota(in_bag, in_bag + in_bag_rows, shard.begin);
  } else {
    const uint64_t salt = Random(rules_.seed, row_stream(current_round())).bits() + rules_.first_row;
    const auto draw_limit = static_cast<uint64_t>(rules_.row_fraction * 0x1p32);  // a draw has 32 bits
    const uint64_t* const queries = lambdas_ ? queries_.data() : nullptr;
    for (size_t row = shard.begin; row < shard.end; ++row) {
      // The row is written to both lists, and only one of them grows, which saves a branch.
      const size_t out_of_bag_rows = row - shard.begin - in_bag_rows;
      out_of_bag[out_of_bag_rows] = static_cast<uint32_t>(row);
      in_bag[in_bag_rows] = static_cast<uint32_t>(row);
      const uint64_t draw = mix_bits(salt + (queries != nullptr ? queries[row] : row)) >> 32;
      in_bag_rows += is_fitted_[row] & static_cast<uint8_t>(draw < draw_limit);
    }
  }
  shard.in_bag.start(in_bag_rows);
  shard.out_of_bag.start(shard.rows() - in_bag_rows);
}

Cell Booster::sum_in_bag(const Shard& shard) const {
  if (is_every_row_in_bag_) return sum_of_cells({cells_.data() + shard.begin, shard.rows()});
  Cell sum = 0;
  for (const uint32_t row : shard.in_bag.rows_of(0)) sum += cells_[row];
  return sum;
}

// Sets is_feature_used_ for the next tree. The rounds take the copies of the target encoding in turn.
void Booster::sample_features() {
  const bool is_same_for_all_trees = encoding_copies_ == 1 && rules_.column_fraction == 1;
  if (is_same_for_all_trees && !trees_.empty()) return;

  const int copy = static_cast<int>(current_round()) % encoding_copies_;
  std::vector<uint32_t> features;
  for (uint32_t feature = 0; feature < matrix_.features().size(); ++feature) {
    const BinnedFeature& binned = *matrix_.features()[feature];
    if (binned.encodes_days && !rules_.sees_days) continue;
    if (binned.copy == BinnedFeature::kEveryCopy || binned.copy == copy) features.push_back(feature);
  }
  std::ranges::sort(features, {}, [&](uint32_t feature) { return matrix_.given_order(feature); });
  Random(rules_.seed, feature_stream(trees_.size())).shuffle(std::span(features));
  const auto share = static_cast<size_t>(std::ceil(rules_.column_fraction * static_cast<double>(features.size())));
  const size_t wanted = std::max(share, rules_.min_columns);
  if (features.size() > wanted) features.resize(wanted);

  std::ranges::fill(is_feature_used_, 0);
  for (const uint32_t feature : features) is_feature_used_[feature] = 1;
}

Tree Booster::fit_tree(size_t output) {
  const Scales scales = scales_for(compute_gradients(output, is_balanced_round()), padded(matrix_.all_rows()));
  const auto rounding_seed = static_cast<uint32_t>(mix_bits(rules_.seed + trees_.size()));
  std::atomic<Cell> own_total = 0;
  shards_.for_each(work_of_pass(), [&](Shard& shard) {
    const GradientBlock block = block_of(output, shard.begin, shard.end);
    round_gradients(block, scales, rules_.first_row + shard.begin, rounding_seed, &cells_[shard.begin]);
    sample_rows(shard);
    own_total += sum_in_bag(shard);
  });
  // An unsigned sum wraps around, so it is right for negative cells too.
  const auto total = static_cast<Cell>(context_.collective.total(static_cast<size_t>(own_total)));
  sample_features();
  return grower_.grow(cells_.data(), scales, total, is_feature_used_);
}

// For a loss whose best value a Newton step does not find: each leaf takes that of its rows' residuals.
void Booster::refit_leaves(Tree& tree) {
  std::vector<WeightedValues> residuals(tree.values.size());
  context_.pool.parallel_for(residuals.size(), [&](size_t leaf, int) {
    for (const Shard& shard : shards_) {
      for (const uint32_t row : shard.in_bag.rows_of(leaf)) {
        residuals[leaf].emplace_back(labels_[row] - scores_[row], weights_[row]);
      }
    }
    std::ranges::sort(residuals[leaf]);  // so that the sums do not depend on the shards
  });
  pool_for_quantiles(residuals, context_);
  context_.pool.parallel_for(residuals.size(), [&](size_t leaf, int) {
    tree.values[leaf] = residuals[leaf].empty() ? 0 : static_cast<float>(objective_->best_shift(residuals[leaf]));
  });
}

// From sums of the true gradients in doubles, in which small rows keep their digits.
void Booster::recompute_newton_steps(Tree& tree, size_t output) {
  if (is_balanced_round()) compute_gradients(output, /*is_balanced=*/false);
  const size_t leaves = tree.values.size();
  // The rows are summed in order, so that the sums do not depend on the shards.
  std::vector<uint32_t> leaf_of_row(matrix_.rows(), leaves);
  shards_.for_each(work_of_pass(), [&](Shard& shard) {
    for (uint32_t leaf = 0; leaf < leaves; ++leaf) {
      for (const uint32_t row : shard.in_bag.rows_of(leaf)) leaf_of_row[row] = leaf;
    }
  });
  // The last sums are those of the rows that are out of the bag.
  std::vector<double> gradient_sums(leaves + 1);
  std::vector<double> hessian_sums(leaves + 1);
  for (size_t row = 0; row < leaf_of_row.size(); ++row) {
    gradient_sums[leaf_of_row[row]] += gradients_[row];
    hessian_sums[leaf_of_row[row]] += hessians_[row];
  }
  context_.collective.sum(gradient_sums);
  context_.collective.sum(hessian_sums);
  for (size_t leaf = 0; leaf < leaves; ++leaf) {
    double step = grower_.within_bounds(leaf, rules_.growth.penalty.weight(gradient_sums[leaf], hessian_sums[leaf]));
    // For counts, a Newton step is the relative change of the mean, and so never below -1 however far too high that is.
    // Its logarithm is the exact step.
    if (fits_counts(task_)) step = std::log1p(std::max(step, -1.0));
    tree.values[leaf] = static_cast<float>(step);
  }
}

// The shards still hold the rows of each of the tree's leaves, so no row need go through it again.
void Booster::add_to_scores(const Tree& tree, size_t output) {
  float* const scores = &scores_[output * padded_rows_];
  shards_.for_each(work_of_pass(), [&tree, scores](Shard& shard) {
    for (size_t leaf = 0; leaf < tree.values.size(); ++leaf) {
      const float value = tree.values[leaf];
      for (const uint32_t row : shard.in_bag.rows_of(leaf)) scores[row] += value;
      for (const uint32_t row : shard.out_of_bag.rows_of(leaf)) scores[row] += value;
    }
  });
}

void Booster::convert_to_label_units(Tree& tree) const {
  for (float& value : tree.values) {
    if (!fits_in_float(value * unit_)) refuse_divergence();
    value = static_cast<float>(value * unit_);
  }
  const double gain_unit = std::clamp(gradient_unit_ * gradient_unit_, 1 / kMaxGainUnit, kMaxGainUnit);
  for (Split& split : tree.splits) split.gain = static_cast<float>(std::min<double>(split.gain * gain_unit, FLT_MAX));
}

void Booster::add_round() {
  const double max_step = task_.loss().trees.value().max_step;
  for (size_t output = 0; output < task_.outputs(); ++output) {
    Tree tree = fit_tree(output);
    if (task_.loss().fits_residuals) {
      refit_leaves(tree);
    } else if (rules_.balance.is_needed()) {
      recompute_newton_steps(tree, output);
    }
    for (float& value : tree.values) {
      const double step = std::clamp<double>(value, -max_step, max_step);
      value = static_cast<float>(rules_.learning_rate * step);
    }
    add_to_scores(tree, output);
    convert_to_label_units(tree);
    trees_.push_back(std::move(tree));
  }
}

std::vector<double> Booster::scores_of(const RowList& rows) const {
  std::vector<double> scores;
  scores.reserve(rows.size() * base_.size());
  for (const uint32_t row : rows) {
    const double offset = offsets_.empty() ? 0 : offsets_[row];
    for (size_t output = 0; output < base_.size(); ++output) {
      scores.push_back(centre_ + unit_ * scores_[output * padded_rows_ + row] + offset);
    }
  }
  return scores;
}

}  // namespace sparseflow::trees
