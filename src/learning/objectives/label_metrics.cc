#include "learning/objectives/label_metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "learning/objectives/metrics.h"

namespace sparseflow {

double f1_of(const LabelTotals& totals) {
  return totals.correct > 0 ? 2 * totals.correct / (totals.actual + totals.predicted) : 0;
}

std::vector<size_t> label_cutoffs(const Task& task, size_t further) {
  std::set<size_t> cutoffs = {1, 3, 5};
  std::erase_if(cutoffs, [&](size_t cutoff) { return cutoff > task.classes.size(); });
  if (further > 0) cutoffs.insert(std::min(further, task.classes.size()));
  return {cutoffs.begin(), cutoffs.end()};
}

LabelTally::LabelTally(std::vector<size_t> cutoffs)
    : cutoffs_(std::move(cutoffs)), hits_(cutoffs_.size()), recalls_(cutoffs_.size()) {}

void LabelTally::add(std::span<const uint32_t> actual, const Ranking& top, const Ranking& likely, double weight) {
  if (weight == 0) return;
  const auto is_right = [&](const RankedClass& label) { return std::ranges::binary_search(actual, label.position); };
  for (const uint32_t label : actual) by_label_[label].actual += weight;
  for (const RankedClass& label : likely) {
    LabelTotals& totals = by_label_[label.position];
    totals.predicted += weight;
    if (is_right(label)) totals.correct += weight;
  }
  if (actual.empty()) return;
  labelled_weight_ += weight;
  for (size_t i = 0; i < cutoffs_.size(); ++i) {
    const auto best = std::span(top).first(std::min(cutoffs_[i], top.size()));
    const auto hits = static_cast<double>(std::ranges::count_if(best, is_right));
    hits_[i] += weight * hits;
    recalls_[i] += weight * hits / static_cast<double>(actual.size());
  }
}

Metrics LabelTally::metrics() const {
  Metrics metrics;
  if (labelled_weight_ > 0) {
    for (size_t i = 0; i < cutoffs_.size(); ++i) {
      const double mean_hits = hits_[i] / labelled_weight_;
      metrics.set(fmt::format("precision_at_{}", cutoffs_[i]), mean_hits / static_cast<double>(cutoffs_[i]));
    }
    for (size_t i = 0; i < cutoffs_.size(); ++i)
      metrics.set(fmt::format("recall_at_{}", cutoffs_[i]), recalls_[i] / labelled_weight_);
  }
  LabelTotals all;
  double f1_sum = 0;
  double known_labels = 0;
  for (const auto& [label, totals] : by_label_) {
    all.actual += totals.actual;
    all.predicted += totals.predicted;
    all.correct += totals.correct;
    if (label == LabelSets::kUnknown) continue;
    f1_sum += f1_of(totals);
    ++known_labels;
  }
  if (all.predicted > 0) metrics.set("micro_precision", all.correct / all.predicted);
  if (all.actual > 0) metrics.set("micro_recall", all.correct / all.actual);
  if (!by_label_.empty()) metrics.set("micro_f1", f1_of(all));
  if (known_labels > 0) metrics.set("macro_f1", f1_sum / known_labels);
  return metrics;
}

std::vector<LabelTotals> LabelTally::totals(size_t count) const {
  std::vector<LabelTotals> all(count);
  for (const auto& [label, totals] : by_label_) {
    if (label < count) all[label] = totals;
  }
  return all;
}

ConstantLabels::ConstantLabels(const Task& task, size_t top_count) {
  for (uint32_t label = 0; label < task.constant.size(); ++label) top.push_back({label, task.constant[label]});
  std::ranges::sort(top, ranks_before);
  LabelTotals totals{.actual = std::accumulate(task.constant.begin(), task.constant.end(), 0.0)};
  for (const RankedClass& label : top) {
    const LabelTotals with_label{totals.actual, totals.predicted + 1, totals.correct + label.score};
    if (!(f1_of(with_label) > f1_of(totals))) break;
    totals = with_label;
    likely.push_back(label);
  }
  top.resize(std::min(top_count, top.size()));
}

}  // namespace sparseflow
