#include "learning/training/column_checks.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/training/ranking_checks.h"
#include "learning/training/row_sample.h"

namespace sparseflow {
namespace {

// Fewer rows could show any pattern by chance.
constexpr size_t kMinCheckedRows = 50;
// These two keep the checks' time small beside the training's.
constexpr size_t kSampledRows = 1000;
constexpr size_t kMaxCheckedColumns = 300;

struct LabelledValue {
  double value;
  double label;

  friend auto operator<=>(const LabelledValue&, const LabelledValue&) = default;
};
using SortedSample = std::vector<LabelledValue>;

// A feature's values in order, with their labels, for the sampled rows of all processes.
template <class ValueOf>
SortedSample sorted_sample(const Targets& targets, const RowList& rows, const Collective& collective,
                           ValueOf value_of) {
  SortedSample sample;
  for (const uint32_t row : rows) {
    const double value = value_of(row);
    if (!std::isnan(value)) sample.push_back({value, targets.labels[row]});
  }
  sample = collective.concatenate(std::move(sample));
  std::ranges::sort(sample);
  return sample;
}

size_t distinct_values(const SortedSample& sample) {
  size_t distinct = 1;
  for (size_t i = 1; i < sample.size(); ++i) distinct += sample[i].value != sample[i - 1].value ? 1 : 0;
  return distinct;
}

bool is_named_as_identifier(std::string_view name) {
  const std::string lower = ascii_lower(name);
  return lower == "id" || lower.ends_with("_id") || lower.ends_with(" id") || name.ends_with("Id") ||
         name.ends_with("ID");
}

// Whole numbers: many under a name such as user_id, or else all different and about as close as row numbers are.
bool looks_like_identifier(std::string_view name, const SortedSample& sample, size_t rows) {
  constexpr size_t kMaxCodes = 20;
  constexpr double kMaxRangePerRow = 3;
  const auto is_whole = [](const LabelledValue& row) { return row.value == std::floor(row.value); };
  if (!std::ranges::all_of(sample, is_whole)) return false;
  if (is_named_as_identifier(name)) return distinct_values(sample) > kMaxCodes;
  const double range = sample.back().value - sample.front().value;
  return distinct_values(sample) == sample.size() && range < kMaxRangePerRow * static_cast<double>(rows);
}

// With few rows outside the commonest label, a perfect split could be chance.
bool has_varied_labels(const SortedSample& sample) {
  constexpr size_t kMinOtherRows = 10;
  std::map<double, size_t> rows_of_label;
  for (size_t i = 1; i < sample.size(); ++i) ++rows_of_label[sample[i].label];
  return std::ranges::all_of(rows_of_label,
                             [&](const auto& entry) { return entry.second + kMinOtherRows <= sample.size(); });
}

// Whether the label is a function of the feature: a monotone one of a number, or any one of a category.
bool gives_label_away(const SortedSample& sample, const Task& task, bool is_number) {
  constexpr size_t kMinRowsPerCategory = 10;
  size_t label_changes = 0;
  size_t label_rises = 0;
  for (size_t i = 1; i < sample.size(); ++i) {
    if (sample[i].label == sample[i - 1].label) continue;
    if (sample[i].value == sample[i - 1].value) return false;
    ++label_changes;
    if (sample[i].label > sample[i - 1].label) ++label_rises;
  }
  if (!has_varied_labels(sample)) return false;
  if (!is_number) return distinct_values(sample) * kMinRowsPerCategory <= sample.size();
  if (task.has_classes()) return label_changes < task.classes.size();
  return label_rises == label_changes || label_rises == 0;
}

// Whether every row holds one word that no other row has, on any process.
bool differs_in_every_row(const Column& column, const Collective& collective) {
  std::vector<bool> is_seen(column.values.size());
  bool has_repeat_or_phrase = false;
  for (const uint32_t code : column.codes) {
    has_repeat_or_phrase = is_seen[code] || column.values[code].find(' ') != std::string::npos;
    if (has_repeat_or_phrase) break;
    is_seen[code] = true;
  }
  if (collective.any(has_repeat_or_phrase)) return false;
  if (!collective.is_distributed()) return true;
  std::vector<size_t> hashes;
  for (const uint32_t code : column.codes) hashes.push_back(std::hash<std::string>()(column.values[code]));
  const size_t distinct = collective.set_union(std::move(hashes)).size();
  return distinct == collective.total(column.size());
}

bool has_no_numbers(const Column& column, const Collective& collective) {
  return !collective.any(std::ranges::any_of(column.numbers, [](double value) { return !std::isnan(value); }));
}

// The share of the rows with a value that are alone in their category, or 0 if it is plainly small.
double share_of_lone_rows(const CategoryFeature& feature, const Categories& categories, const Targets& targets,
                          const RowList& sample, const Collective& collective) {
  // With more rows than this to a category, fewer than a quarter can be alone. That spares most columns the count.
  constexpr double kMaxRowsPerCategory = 4;
  if (feature.count < kMinCheckedRows / 2) return 0;
  const uint32_t first_filled = categories.values()[0].empty() ? 1 : 0;  // the empty category is sorted first
  const auto is_filled = [&](uint32_t row) { return feature.codes[row] >= first_filled; };
  const double filled_share = collective.total(static_cast<double>(std::ranges::count_if(sample, is_filled))) /
                              static_cast<double>(collective.total(sample.size()));
  const auto all_rows = static_cast<double>(collective.total(feature.codes.size()));
  if (filled_share * all_rows > kMaxRowsPerCategory * feature.count) return 0;

  std::vector<int64_t> rows_of_category(feature.count);
  for (size_t row = 0; row < feature.codes.size(); ++row) {
    const uint32_t code = feature.codes[row];
    if (code >= first_filled && code < feature.count && targets.weight(row) > 0) ++rows_of_category[code];
  }
  collective.sum(rows_of_category);
  const int64_t filled = std::accumulate(rows_of_category.begin(), rows_of_category.end(), int64_t{0});
  if (std::cmp_less(filled, kMinCheckedRows)) return 0;
  return static_cast<double>(std::ranges::count(rows_of_category, 1)) / static_cast<double>(filled);
}

}  // namespace

bool is_useless(const Column& column, const RunContext& context) {
  const Collective& collective = context.collective;
  if (column.kind == ColumnKind::Number && has_no_numbers(column, collective)) {
    context.monitor.note(fmt::format("column {} is left out: it has no values", quote(column.name)));
    return true;
  }
  if (column.kind != ColumnKind::Category || collective.total(column.size()) < kMinCheckedRows) return false;
  if (!differs_in_every_row(column, collective)) return false;
  context.monitor.note(fmt::format(
      "column {} is left out: it differs in every row, like an identifier. To keep it, pass --categorical {}",
      quote(column.name), column.name));
  return true;
}

void warn_of_suspect_columns(const Schema& schema, const Task& task, const Examples& examples,
                             const RunContext& context) {
  const Features& features = examples.features;
  const RowList rows = sample_rows(examples.targets, kSampledRows, context.collective);
  const size_t all_rows = context.collective.total(features.rows);
  const auto check = [&](FeatureSource source, bool is_number, auto value_of) {
    const InputColumn& column = schema.columns()[source.column];
    const SortedSample sample = sorted_sample(examples.targets, rows, context.collective, value_of);
    if (sample.size() < kMinCheckedRows || source.part != ColumnPart::Whole) return;
    const bool gives_order_away = task.is_ranking() && is_number && orders_every_query(examples.targets, value_of);
    if (gives_order_away || gives_label_away(sample, task, is_number)) {
      context.monitor.warn(
          fmt::format("column {} alone gives the label away. If it will not be known at prediction, pass --ignore {}",
                      quote(column.name), column.name));
    } else if (column.kind == ColumnKind::Number && looks_like_identifier(column.name, sample, all_rows)) {
      context.monitor.warn(
          fmt::format("column {0} is read as a number, but looks like an identifier. If it is one, pass --ignore {1} "
                      "or --categorical {1}",
                      quote(column.name), column.name));
    }
  };
  for (size_t feature = 0; feature < std::min(features.numbers.size(), kMaxCheckedColumns); ++feature) {
    check(schema.number_sources()[feature], true, [&](size_t row) { return features.numbers[feature][row]; });
  }
  for (size_t feature = 0; feature < std::min(features.categories.size(), kMaxCheckedColumns); ++feature) {
    const Array<uint32_t>& codes = features.categories[feature].codes;
    check(schema.category_sources()[feature], false, [&](size_t row) { return codes[row]; });
  }
}

void warn_of_unlearnable_columns(const Schema& schema, const Examples& examples,
                                 const std::vector<std::string>& declared, const RunContext& context) {
  // Real identifiers with a long tail, such as customers, have many lone rows too, but also many that recur.
  constexpr double kMaxLoneShare = 0.6;
  const RowList sample = sample_rows(examples.targets, kSampledRows, context.collective);
  for (size_t feature = 0; feature < examples.features.categories.size(); ++feature) {
    const FeatureSource source = schema.category_sources()[feature];
    const InputColumn& column = schema.columns()[source.column];
    if (source.part != ColumnPart::Whole || std::ranges::count(declared, column.name) > 0) continue;
    const double lone_share = share_of_lone_rows(examples.features.categories[feature], column.categories,
                                                 examples.targets, sample, context.collective);
    if (lone_share <= kMaxLoneShare) continue;
    context.monitor.warn(
        fmt::format("column {0} is read as categories, but {1:.0f}% of its values occur only once, so little can be "
                    "learned from it. Write it as plain numbers or dates, or pass --text {2} or --ignore {2}",
                    quote(column.name), 100 * lone_share, column.name));
  }
  for (const InputColumn& column : schema.columns()) {
    if (column.kind != ColumnKind::Text || column.vocabulary.size() > 0) continue;
    context.monitor.warn(
        fmt::format("column {} is read as text, but no word is in two rows, so nothing can be learned from it. Put "
                    "spaces between its words, or pass --ignore {}",
                    quote(column.name), column.name));
  }
}

void refuse_missing_values(const SparseMatrix& matrix, const RowOrigins& origins, const RunContext& context) {
  constexpr size_t kBlockEntries = 1 << 18;
  const auto check = [&](size_t begin, size_t end) {
    const std::span<const float> values(matrix.values.data() + begin, end - begin);
    // Counted first, and not searched for, so that the usual case is vectorised.
    int missing = 0;
    for (const float value : values) missing += std::isnan(value) ? 1 : 0;
    if (missing == 0) return;
    const auto found = std::ranges::find_if(values, [](float value) { return std::isnan(value); });
    const size_t entry = begin + (found - values.begin());
    const size_t row = std::ranges::upper_bound(matrix.offsets, entry) - matrix.offsets.begin() - 1;
    refuse("{}: a value is nan, which a linear model cannot use. Remove it, or train trees", origins.place(row));
  };
  context.pool.parallel_blocks(matrix.values.size(), kBlockEntries,
                               [&](size_t begin, size_t end) { context.memory.scan(begin, end, check); });
}

}  // namespace sparseflow
