#pragma once

#include <span>
#include <string>
#include <vector>

#include "learning/objectives/task.h"
#include "sparseflow/model/model.h"

// How well scores order the rows of each query. Where scores tie, a metric is its mean over all orders of the tied rows
// (McSherry and Najork 2008), so the order in which the rows came counts for nothing.

namespace sparseflow {

// One query's rows, best score first. A row is relevant if its label is above 0.
class RankedQuery {
 public:
  // Takes those of the rows whose weight is not 0.
  void assign(const Targets& targets, std::span<const double> scores, std::span<const uint32_t> rows);

  // With one row or no relevant one, all orders are as good, so such a query is left out of every metric.
  bool can_be_scored() const { return rows_.size() > 1 && ideal_gains_[0] > 0; }
  // The mean of its rows' weights.
  double weight() const { return weight_; }

  double ndcg(size_t cutoff) const;
  double average_precision() const;
  double reciprocal_rank() const;

 private:
  struct Row {
    double score;
    double gain;
  };
  // Places with the same score.
  struct Tie {
    size_t first;
    size_t size = 0;
    size_t relevant = 0;
    double gain = 0;
  };

  std::vector<Row> rows_;
  std::vector<Tie> ties_;
  std::vector<double> ideal_gains_;  // descending
  double weight_ = 0;
};

// Some numbers for each query that can be scored.
class QueryMeasures {
 public:
  // measure(query, values) fills `width` values, and may be called on several threads at once.
  QueryMeasures(const Targets& targets, std::span<const double> scores, size_t width,
                FunctionRef<void(const RankedQuery&, std::span<double>)> measure, const ThreadPool& pool);

  size_t queries() const { return weights_.size(); }
  // Those that have weight, but cannot be scored.
  size_t left_out() const { return left_out_; }
  double weight(size_t query) const { return weights_[query]; }
  double value(size_t query, size_t number) const { return values_[query * width_ + number]; }
  // By the queries' weights. NaN if there is no query.
  double mean(size_t number) const;

 private:
  size_t width_;
  size_t left_out_ = 0;
  std::vector<double> weights_;
  std::vector<double> values_;
};

// That of --ndcg-at.
size_t ndcg_cutoff(const Task& task);
// As "ndcg_at_10".
std::string ndcg_name(size_t cutoff);

// Each query's NDCG at the task's cutoff.
QueryMeasures ndcg_of_queries(const Task& task, const Targets& targets, std::span<const double> scores,
                              const ThreadPool& pool);
// That NDCG first; then NDCG at other cutoffs and at none, MAP and MRR. Empty if no query can be scored.
Metrics ranking_metrics(const Task& task, const Targets& targets, std::span<const double> scores,
                        const ThreadPool& pool);

}  // namespace sparseflow
