#include "learning/training/folds.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/core/fail.h"
#include "base/core/random.h"
#include "learning/objectives/queries.h"

namespace sparseflow {
namespace {

// Below this, one split would leave too few rows to tell settings apart, and several fits cost little.
constexpr size_t kMaxRowsForFolds = 20'000;
// A fit's cost grows with its classes, so the bound above is divided by their number over this.
constexpr size_t kClassesPerCostStep = 4;
constexpr double kDefaultHeldOutShare = 0.2;
// The latest rows that several folds by time share out. With more, the earliest fold would have little to fit on.
constexpr double kShareOfPeriods = 0.5;
// More rows would hardly sharpen the comparison, and are better fitted on.
constexpr double kMaxHeldOutRows = 50'000;
// While the split is small enough to sway the result, each process finds the one that a single process would.
constexpr size_t kMaxRowsForSharedSplit = 2'000'000;

// A ranker's score is a mean over queries, so it needs enough of those, however many rows they have.
constexpr double kEnoughHeldOutQueries = 2000;
constexpr size_t kMaxQueriesForFolds = 200;
constexpr size_t kMinQueriesToHoldOut = 5;

constexpr int8_t kNeverHeldOut = -1;

// Positions in `classes`: shuffled, and then sorted by class. Any even selection from them is stratified.
RowList stratified_order(const std::vector<uint32_t>& classes, bool has_classes, uint64_t seed) {
  RowList order(classes.size());
  std::iota(order.begin(), order.end(), 0);
  Random(seed, 1).shuffle(std::span(order));
  if (has_classes) std::ranges::stable_sort(order, {}, [&](uint32_t position) { return classes[position]; });
  return order;
}

std::vector<int8_t> assign_in_turn(const RowList& order, size_t folds) {
  std::vector<int8_t> fold_of(order.size());
  for (size_t i = 0; i < order.size(); ++i) fold_of[order[i]] = static_cast<int8_t>(i % folds);
  return fold_of;
}

// A row is held out wherever the rounded share of the rows so far goes up.
std::vector<int8_t> assign_share(const RowList& order, double share) {
  const auto held_out_among = [&](size_t rows) { return std::floor(static_cast<double>(rows) * share + 0.5); };
  std::vector<int8_t> fold_of(order.size());
  for (size_t i = 0; i < order.size(); ++i)
    fold_of[order[i]] = held_out_among(i + 1) > held_out_among(i) ? int8_t{0} : kNeverHeldOut;
  return fold_of;
}

// A ranker's queries are numbered in the order of its rows.
size_t query_count(const TrainingSet& set) { return set.examples.targets.queries[set.examples.features.rows - 1] + 1; }

// Either side gets at least one row.
double held_out_share(const TrainingSet& set, size_t rows) {
  const auto count = static_cast<double>(rows);
  double enough = kMaxHeldOutRows / count;
  if (set.task.is_ranking()) enough = std::max(enough, kEnoughHeldOutQueries / static_cast<double>(query_count(set)));
  const double share = set.validation_fraction.value_or(std::min(kDefaultHeldOutShare, enough));
  return std::clamp(share, 1 / count, 1 - 1 / count);
}

size_t fold_count(const TrainingSet& set, size_t rows, size_t max_folds) {
  const size_t relative_cost = std::max<size_t>(1, set.task.outputs() / kClassesPerCostStep);
  const bool is_small =
      rows < kMaxRowsForFolds / relative_cost || (set.task.is_ranking() && query_count(set) < kMaxQueriesForFolds);
  return is_small && !set.validation_fraction ? max_folds : 1;
}

// Where each fold's held-out ranks start, descending. Few moments or groups may leave fewer than `folds`.
std::vector<uint32_t> first_held_out_ranks(const TrainingSet& set, size_t rows, size_t folds) {
  const RowSplit& split = set.split;
  if (folds == 1) return {split.cut_near(1 - held_out_share(set, rows))};
  const bool is_by_time = split.kind == RowSplit::Kind::ByTime;
  const double share_of_fold = (is_by_time ? kShareOfPeriods : 1) / static_cast<double>(folds);
  std::vector<uint32_t> ranks;
  for (size_t fold = 1; fold <= folds; ++fold) {
    const bool takes_first_groups = !is_by_time && fold == folds;
    ranks.push_back(takes_first_groups ? 0 : split.cut_near(1 - share_of_fold * static_cast<double>(fold)));
  }
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return ranks;
}

bool is_one_class(const TrainingSet& set, const RowList& rows, const Collective& collective) {
  if (!set.task.has_classes() || set.task.is_multi_label) return false;
  std::vector<int64_t> rows_of_class(set.task.classes.size());
  for (const uint32_t row : rows) ++rows_of_class[static_cast<size_t>(set.examples.targets.labels[row])];
  collective.sum(rows_of_class);
  return std::ranges::count(rows_of_class, 0) + 1 == std::ssize(rows_of_class);
}

std::vector<Fold> folds_by_rank(const TrainingSet& set, size_t max_folds, const Collective& collective) {
  const RowList own_rows = set.weighted_rows();
  const size_t all_rows = collective.total(own_rows.size());
  const bool fits_later_ranks = set.split.kind == RowSplit::Kind::ByGroup;
  std::vector<Fold> folds;
  uint32_t end = UINT32_MAX;
  for (const uint32_t begin : first_held_out_ranks(set, all_rows, fold_count(set, all_rows, max_folds))) {
    Fold& fold = folds.emplace_back();
    for (const uint32_t row : own_rows) {
      const uint32_t rank = set.split.ranks[row];
      if (rank >= begin && rank < end) {
        fold.held_out.push_back(row);
      } else if (rank < begin || fits_later_ranks) {
        fold.fitted.push_back(row);
      }
    }
    end = begin;
  }
  if (set.task.is_ranking()) {
    const auto has_no_order = [&](const RowList& rows) {
      return count_ordered_queries(set.examples.targets, rows) == 0;
    };
    std::erase_if(folds, [&](const Fold& fold) { return has_no_order(fold.fitted) || has_no_order(fold.held_out); });
    return folds;
  }
  // One class has no best fit, unless a model to start from knows the others.
  if (!set.start) std::erase_if(folds, [&](const Fold& fold) { return is_one_class(set, fold.fitted, collective); });
  if (folds.empty()) {
    refuse(
        "when rows are held out by {}, those that are left have only one class. Hold out fewer with --validate, or by "
        "another column",
        quote(set.split.column));
  }
  return folds;
}

std::vector<Fold> seeded_folds(const TrainingSet& set, size_t max_folds, const Collective& collective) {
  const RowList own_rows = set.weighted_rows();
  const size_t all_rows = collective.total(own_rows.size());
  const size_t rows_before = collective.total_before(own_rows.size());
  const size_t min_rows = set.validation_fraction ? 2 : 10;
  if (all_rows < min_rows) return {};

  std::vector<uint32_t> classes;
  for (const uint32_t row : own_rows)
    classes.push_back(set.task.has_classes() ? static_cast<uint32_t>(set.examples.targets.labels[row]) : 0);
  const bool is_shared = all_rows <= kMaxRowsForSharedSplit;
  if (is_shared) classes = collective.concatenate(std::move(classes));
  const RowList order = stratified_order(classes, set.task.has_classes(), set.seed);

  std::vector<Fold> folds(fold_count(set, all_rows, max_folds));
  const std::vector<int8_t> fold_of =
      folds.size() > 1 ? assign_in_turn(order, folds.size()) : assign_share(order, held_out_share(set, all_rows));

  const size_t first_position = is_shared ? rows_before : 0;
  for (int fold = 0; fold < std::ssize(folds); ++fold) {
    for (size_t i = 0; i < own_rows.size(); ++i) {
      RowList& side = fold_of[first_position + i] == fold ? folds[fold].held_out : folds[fold].fitted;
      side.push_back(own_rows[i]);
    }
  }
  return folds;
}

}  // namespace

bool is_small_enough_for_folds(const TrainingSet& set, const Collective& collective) {
  return !set.validation && fold_count(set, collective.total(set.examples.features.rows), 2) > 1;
}

std::vector<Fold> validation_folds(const TrainingSet& set, size_t max_folds, size_t first_validation_row,
                                   const Collective& collective) {
  if (!set.validation && set.split.is_random()) return seeded_folds(set, max_folds, collective);
  if (!set.validation && set.task.is_ranking() && set.split.column.empty()) {
    const size_t min_queries = set.validation_fraction ? 2 : kMinQueriesToHoldOut;
    if (set.split.starts.size() < min_queries) return {};
  }
  if (!set.validation) return folds_by_rank(set, max_folds, collective);
  Fold fold{.fitted = set.weighted_rows(), .held_out = RowList(set.validation->features.rows)};
  std::iota(fold.held_out.begin(), fold.held_out.end(), first_validation_row);
  return {fold};
}

}  // namespace sparseflow
