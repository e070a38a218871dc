#include "learning/objectives/ranking_metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "learning/objectives/queries.h"

namespace sparseflow {

void RankedQuery::assign(const Targets& targets, std::span<const double> scores, std::span<const uint32_t> rows) {
  rows_.clear();
  ideal_gains_.clear();
  weight_ = 0;
  for (const uint32_t row : rows) {
    if (targets.weight(row) == 0) continue;
    rows_.push_back({scores[row], gain_of_label(targets.labels[row])});
    ideal_gains_.push_back(rows_.back().gain);
    weight_ += (targets.weight(row) - weight_) / static_cast<double>(rows_.size());  // a sum could overflow
  }
  std::ranges::sort(ideal_gains_, std::greater());
  // Tied rows go by their gains, so that not even the rounding of a sum depends on their order.
  std::ranges::sort(rows_, std::greater(), [](const Row& row) { return std::pair(row.score, row.gain); });
  ties_.clear();
  for (size_t place = 0; place < rows_.size(); ++place) {
    if (place == 0 || rows_[place].score != rows_[place - 1].score) ties_.push_back({.first = place});
    Tie& tie = ties_.back();
    ++tie.size;
    tie.relevant += rows_[place].gain > 0 ? 1 : 0;
    tie.gain += rows_[place].gain;
  }
}

double RankedQuery::ndcg(size_t cutoff) const {
  double dcg = 0;
  double ideal_dcg = 0;
  for (const Tie& tie : ties_) {
    if (tie.first >= cutoff) break;
    const double mean_gain = tie.gain / static_cast<double>(tie.size);
    for (size_t place = tie.first; place < std::min(cutoff, tie.first + tie.size); ++place) {
      const double discount = discount_at(place);
      dcg += mean_gain * discount;
      ideal_dcg += ideal_gains_[place] * discount;
    }
  }
  return dcg / ideal_dcg;
}

double RankedQuery::average_precision() const {
  double sum = 0;
  double relevant_above = 0;
  for (const Tie& tie : ties_) {
    if (tie.relevant == 0) continue;
    const auto size = static_cast<double>(tie.size);
    const auto relevant = static_cast<double>(tie.relevant);
    // If one place of the tie holds a relevant row, this is the chance that another does too.
    const double chance_of_other = tie.size > 1 ? (relevant - 1) / (size - 1) : 0;
    for (size_t i = 0; i < tie.size; ++i) {
      const double relevant_so_far = relevant_above + static_cast<double>(i) * chance_of_other + 1;
      sum += relevant / size * relevant_so_far / static_cast<double>(tie.first + i + 1);
    }
    relevant_above += relevant;
  }
  return sum / relevant_above;
}

double RankedQuery::reciprocal_rank() const {
  const Tie& tie = *std::ranges::find_if(ties_, [](const Tie& other) { return other.relevant > 0; });
  double sum = 0;
  double chance_of_none_yet = 1;
  for (size_t i = 0; i <= tie.size - tie.relevant; ++i) {
    const double chance_here = static_cast<double>(tie.relevant) / static_cast<double>(tie.size - i);
    sum += chance_of_none_yet * chance_here / static_cast<double>(tie.first + i + 1);
    chance_of_none_yet *= 1 - chance_here;
  }
  return sum;
}

QueryMeasures::QueryMeasures(const Targets& targets, std::span<const double> scores, size_t width,
                             FunctionRef<void(const RankedQuery&, std::span<double>)> measure, const ThreadPool& pool)
    : width_(width) {
  struct alignas(64) Scratch : RankedQuery {};  // so that two threads share no cache line
  const PositionLists queries = group_by_query(targets.queries);
  std::vector<double> weights(queries.size());
  std::vector<uint8_t> is_scored(queries.size());
  std::vector<double> values(queries.size() * width);
  std::vector<Scratch> ranked(pool.size());
  queries.for_each(pool, [&](size_t query, int worker) {
    ranked[worker].assign(targets, scores, queries[query]);
    weights[query] = ranked[worker].weight();
    if (!ranked[worker].can_be_scored()) return;
    is_scored[query] = 1;
    measure(ranked[worker], std::span(values).subspan(query * width, width));
  });
  for (size_t query = 0; query < queries.size(); ++query) {
    if (is_scored[query] == 0) {
      left_out_ += weights[query] > 0 ? 1 : 0;
      continue;
    }
    weights_.push_back(weights[query]);
    std::ranges::copy(std::span(values).subspan(query * width, width), std::back_inserter(values_));
  }
}

double QueryMeasures::mean(size_t number) const {
  if (weights_.empty()) return NAN;
  const double unit = std::ranges::max(weights_);  // so that the sums cannot overflow
  double sum = 0;
  double total_weight = 0;
  for (size_t query = 0; query < queries(); ++query) {
    sum += weights_[query] / unit * value(query, number);
    total_weight += weights_[query] / unit;
  }
  return sum / total_weight;
}

size_t ndcg_cutoff(const Task& task) { return static_cast<size_t>(task.objective->parameter()); }

std::string ndcg_name(size_t cutoff) { return fmt::format("ndcg_at_{}", cutoff); }

QueryMeasures ndcg_of_queries(const Task& task, const Targets& targets, std::span<const double> scores,
                              const ThreadPool& pool) {
  const size_t cutoff = ndcg_cutoff(task);
  const auto measure = [&](const RankedQuery& query, std::span<double> values) { values[0] = query.ndcg(cutoff); };
  return {targets, scores, 1, measure, pool};
}

Metrics ranking_metrics(const Task& task, const Targets& targets, std::span<const double> scores,
                        const ThreadPool& pool) {
  const std::vector<size_t> cutoffs = {ndcg_cutoff(task), 1, 3, 5, 10};
  std::vector<std::string> names;
  for (const size_t cutoff : cutoffs) names.push_back(ndcg_name(cutoff));
  names.insert(names.end(), {"ndcg", "map", "mrr"});
  const auto measure = [&](const RankedQuery& query, std::span<double> values) {
    for (size_t i = 0; i < cutoffs.size(); ++i) values[i] = query.ndcg(cutoffs[i]);
    std::ranges::copy(std::array{query.ndcg(SIZE_MAX), query.average_precision(), query.reciprocal_rank()},
                      &values[cutoffs.size()]);
  };
  const QueryMeasures measures(targets, scores, names.size(), measure, pool);
  Metrics metrics;
  if (measures.queries() == 0) return metrics;
  for (size_t number = 0; number < names.size(); ++number) metrics.set(names[number], measures.mean(number));
  return metrics;
}

}  // namespace sparseflow
