// A value and a weight for each row, whose weighted mean over a category says how far its scores should move.

#include "learning/trees/encoding_targets.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/math/losses.h"
#include "learning/objectives/queries.h"

namespace sparseflow::trees {
namespace {

// Each class that is encoded adds a column to every table, so only the most frequent are.
constexpr size_t kMaxEncodedClasses = 8;

// Of two classes, the share of the second says all.
std::vector<uint32_t> classes_to_encode(const Task& task) {
  if (task.classes.size() == 2) return {1};
  std::vector<uint32_t> classes(task.classes.size());
  std::iota(classes.begin(), classes.end(), 0);
  const auto share_of = [&](uint32_t number) { return task.constant[number]; };
  std::ranges::stable_sort(classes, std::greater(), share_of);
  if (classes.size() > kMaxEncodedClasses) classes.resize(kMaxEncodedClasses);
  return classes;
}

struct WeightedTarget {
  double value;
  double weight = 1;
};

// The mean of these is a Newton step from the constant.
WeightedTarget class_given_score(double label, double score) {
  constexpr double kMinVariance = 1e-12;  // of a class that the offset makes certain
  const double probability = sigmoid(score);
  const double variance = std::max(probability * (1 - probability), kMinVariance);
  return {.value = (label - probability) / variance, .weight = variance};
}

// Under a log link, the mean of these is the best constant: for counts, their total over the total exposure.
WeightedTarget label_given_offset(const Task& task, double label, double offset) {
  const Link link = task.loss().link;
  const double weight = link == Link::Log ? task.objective->constant_terms(label, offset).denominator : 1;
  return {.value = label_without_offset(link, label, offset), .weight = weight};
}

// About the logarithm of a large value. Without it, a few huge labels would make the overall mean huge, and shrinking
// towards that would sort all other categories by their counts.
double compressed(double value, const Balance& balance) {
  return std::asinh((value - balance.median_label) / balance.small_label);
}

// A category is no better for coming up in easy queries. A validation row's value is never read.
Array<double> labels_within_queries(const Targets& targets, const RowList& fitted, const MemoryBudget& memory) {
  Buffer<double> values(targets.labels.size(), memory, Use::Bulk);
  const PositionLists queries = queries_among(targets, fitted);
  for (size_t query = 0; query < queries.size(); ++query) {
    double sum = 0;
    for (const uint32_t position : queries[query]) sum += targets.labels[fitted[position]];
    const double mean = sum / static_cast<double>(queries[query].size());
    for (const uint32_t position : queries[query]) values[fitted[position]] = targets.labels[fitted[position]] - mean;
  }
  return std::move(values).share();
}

}  // namespace

EncodingTargets targets_to_encode(const Targets& given, const Task& task, const Balance& balance, const RowList& fitted,
                                  const RunContext& context) {
  if (task.is_ranking())
    return {.values = labels_within_queries(given, fitted, context.memory), .weights = given.weights};
  Targets targets = given;
  if (task.outputs() == 1) targets.offsets = offsets_with_start_scores(given, context.memory);
  const bool has_offsets = context.collective.any(!targets.offsets.empty());
  EncodingTargets encoded{.values = targets.labels, .weights = targets.weights, .classes = classes_to_encode(task)};
  if (!has_offsets && !balance.is_needed()) return encoded;

  const bool has_class_offsets = task.has_classes() && has_offsets;
  // A validation row has no say in the base score.
  const double base_score = has_class_offsets ? best_base_scores(task, targets, fitted, context)[0] : 0;
  Buffer<double> values(targets.labels.size(), context.memory, Use::Bulk);
  Buffer<double> weights(targets.labels.size(), context.memory, Use::Bulk);
  for (size_t row = 0; row < values.size(); ++row) {
    const double label = targets.labels[row];
    const WeightedTarget target = has_class_offsets ? class_given_score(label, base_score + targets.offset(row))
                                                    : label_given_offset(task, label, targets.offset(row));
    const double weight = targets.weight(row);
    values[row] = balance.has_uneven_labels ? compressed(target.value, balance) : target.value;
    weights[row] = target.weight * (balance.has_uneven_weights ? balance.balanced_weight(weight, label) : weight);
  }
  encoded.values = std::move(values).share();
  encoded.weights = std::move(weights).share();
  if (has_class_offsets) encoded.classes.clear();
  return encoded;
}

Array<double> offsets_with_start_scores(const Targets& targets, const MemoryBudget& memory) {
  if (targets.start_scores.empty()) return targets.offsets;
  if (targets.offsets.empty()) return targets.start_scores;
  Buffer<double> sums(targets.offsets.size(), memory, Use::Bulk);
  std::ranges::transform(targets.offsets, targets.start_scores, sums.begin(), std::plus());
  return std::move(sums).share();
}

}  // namespace sparseflow::trees
