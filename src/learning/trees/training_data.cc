// Joining the training and validation rows, binning them, and adding each fit's target encoding.

#include "learning/trees/training_data.h"

#include <algorithm>
#include <mutex>

#include "base/execution/run_context.h"
#include "learning/features/build_matrix.h"
#include "learning/trees/encoding_targets.h"
#include "learning/trees/tuning.h"

namespace sparseflow::trees {
namespace {

// Each copy of the target encoding has other folds, and so other noise, which the trees then cannot fit. A large table
// gets one copy, to save time and memory.
constexpr size_t kEncodingCopies = 4;
constexpr size_t kMaxRowsForEncodingCopies = 100'000;

template <class T>
Array<T> join_arrays(const Array<T>& first, const Array<T>& second, const RunContext& context) {
  Buffer<T> joined(context.memory, Use::Bulk);
  joined.append(first);
  joined.append(second);
  return std::move(joined).share();
}

Features join_features(const Features& first, const Features& second, const RunContext& context) {
  Features joined{.rows = first.rows + second.rows};
  for (size_t f = 0; f < first.numbers.size(); ++f) {
    joined.numbers.push_back(join_arrays(first.numbers[f], second.numbers[f], context));
  }
  for (size_t f = 0; f < first.categories.size(); ++f) {
    joined.categories.push_back({.codes = join_arrays(first.categories[f].codes, second.categories[f].codes, context),
                                 .count = first.categories[f].count});
  }
  if (first.sparse.columns == 0) return joined;
  joined.sparse = build_matrix(joined.rows, first.sparse.columns, context, [&](size_t number, RowSink& sink) {
    const SparseRow row = number < first.rows ? first.sparse.row(number) : second.sparse.row(number - first.rows);
    for (size_t i = 0; i < row.size; ++i) sink.add(row.indices[i], row.values[i]);
  });
  return joined;
}

Examples join_examples(const Examples& first, const Examples& second, const RunContext& context) {
  // One part may have weights and the other none.
  std::vector<double> weights;
  for (const Examples* part : {&first, &second}) {
    for (size_t row = 0; row < part->features.rows; ++row) weights.push_back(part->targets.weight(row));
  }
  Examples joined;
  joined.targets.labels = join_arrays(first.targets.labels, second.targets.labels, context);
  joined.targets.offsets = join_arrays(first.targets.offsets, second.targets.offsets, context);
  joined.targets.start_scores = join_arrays(first.targets.start_scores, second.targets.start_scores, context);
  joined.targets.queries = join_arrays(first.targets.queries, second.targets.queries, context);
  joined.targets.weights = std::move(weights);
  joined.features = join_features(first.features, second.features, context);
  return joined;
}

// Balancing rests on the form of the loss, which is not known of a custom one. A ranker's rows have none of their own.
Balance balance_for(const Targets& targets, const Task& task, const CountedRows& rows, const Collective& collective) {
  const Balance balance = measure_balance(targets, task, rows, collective);
  return task.custom_loss || task.is_ranking() ? Balance{.default_l2 = balance.default_l2} : balance;
}

}  // namespace

TrainingData::TrainingData(TrainingSet& set, const Task& task, const TreesOptions& options, const RunContext& context)
    : context_(context),
      schema_(set.schema),
      task_(task),
      seed_(options.seed),
      split_(set.split),
      counted_rows_(set.examples, set.validation.has_value(), context.collective),
      balance_(balance_for(set.examples.targets, task, counted_rows_, context.collective)),
      rules_{.rows = counted_rows_,
             .max_bins = static_cast<size_t>(std::min(options.bins, kMaxValueBins)),
             .min_leaf_rows = static_cast<size_t>(initial_min_leaf_rows(options, counted_rows_.total()))},
      directions_(parse_monotone(options.monotone, set.schema, task)),
      examples_(set.validation ? join_examples(set.examples, *set.validation, context) : set.examples),
      has_nonzero_default_(trees::has_nonzero_default(examples_.features, counted_rows_, context.collective)) {
  set.examples.features = {.rows = set.examples.features.rows};
  features_ = bin_features(set.schema, examples_.features, rules_, context);
  examples_.features.numbers.clear();
  examples_.features.sparse = {};
}

bool TrainingData::needs_rescaling() const {
  const auto is_scaled = [](const BinnedFeature& feature) { return !feature.scaling.is_identity(); };
  const bool has_scaled_counts = fits_counts(task_) && balance_.small_label != 1;
  return balance_.is_needed() || has_scaled_counts || std::ranges::any_of(features_, is_scaled);
}

bool TrainingData::has_target_encoding() const {
  const auto has_many = [](const CategoryFeature& feature) { return feature.count > kManyCategories; };
  return std::ranges::any_of(examples_.features.categories, has_many);
}

std::shared_ptr<const TrainingMatrix> TrainingData::matrix_with(
    const std::vector<BinnedFeature>& encoded_features) const {
  std::vector<const BinnedFeature*> features;
  for (const BinnedFeature& feature : features_) features.push_back(&feature);
  for (const BinnedFeature& feature : encoded_features) features.push_back(&feature);
  return std::make_shared<const TrainingMatrix>(features, rows(), context_);
}

// Each column is binned as soon as it is made, since together they would take far more memory than the table.
void TrainingData::encode_targets(const RowList& fitted, FittedMatrix& result) const {
  const RowList pilot_rows = pilot_rows_of(counted_rows_);
  const auto is_day = [&](uint32_t feature) { return schema_.category_sources()[feature].part == ColumnPart::Day; };
  std::mutex mutex;
  const auto bin_column = [&](const TargetEncoding::Table& table, size_t column, size_t copy,
                              const std::vector<float>& values) {
    BinnedFeature feature = bin_target_encoded(column, values, pilot_rows, rules_, context_);
    if (feature.bins < 2) return;
    feature.copy = static_cast<int>(copy);
    feature.encodes_days = is_day(table.first) || is_day(table.second);
    const std::scoped_lock lock(mutex);
    result.encoded_features.push_back(std::move(feature));
  };
  const size_t copies = counted_rows_.total() <= kMaxRowsForEncodingCopies ? kEncodingCopies : 1;
  result.target_encoding =
      fit_target_encoding(examples_.features, targets_to_encode(targets(), task_, balance_, fitted, context_), fitted,
                          {.seed = seed_, .copies = copies, .split = split_}, bin_column, context_);
  std::ranges::sort(result.encoded_features, {},
                    [](const BinnedFeature& feature) { return std::pair(feature.copy, feature.input.index); });
}

FittedMatrix TrainingData::matrix_for(const RowList& fitted) {
  FittedMatrix result;
  encode_targets(fitted, result);
  if (result.encoded_features.empty()) {
    if (!shared_matrix_) shared_matrix_ = matrix_with({});
    result.matrix = shared_matrix_;
  } else {
    result.matrix = matrix_with(result.encoded_features);
  }
  for (const BinnedFeature* feature : result.matrix->features()) {
    const auto found = directions_.find(feature->input);
    result.monotone.push_back(found != directions_.end() ? found->second : int8_t{0});
  }
  return result;
}

}  // namespace sparseflow::trees
