#pragma once

#include <map>
#include <span>
#include <vector>

#include "learning/objectives/task.h"
#include "sparseflow/model/supervised_model.h"

// The metrics of several labels a row. They are sums over rows, so no row is kept.

namespace sparseflow {

// The harmonic mean of precision and recall, or 0 without anything to find or found.
double f1_of(const LabelTotals& totals);

// Precision and recall are given at each of these k: 1, 3, 5 and `further` if it is not 0, up to the number of labels.
std::vector<size_t> label_cutoffs(const Task& task, size_t further);

class LabelTally {
 public:
  explicit LabelTally(std::vector<size_t> cutoffs);

  void add(std::span<const uint32_t> actual, const Ranking& top, const Ranking& likely, double weight);

  // Precision and recall at k are means over the rows that have a label. A metric that the rows leave undefined is left
  // out.
  Metrics metrics() const;
  // One for each of the first `count` labels.
  std::vector<LabelTotals> totals(size_t count) const;

 private:
  std::vector<size_t> cutoffs_;
  std::vector<double> hits_;     // by cutoff
  std::vector<double> recalls_;  // by cutoff
  double labelled_weight_ = 0;
  std::map<uint32_t, LabelTotals> by_label_;
};

// What is best without features: the commonest labels of training.
struct ConstantLabels {
  ConstantLabels(const Task& task, size_t top_count);

  Ranking top;
  Ranking likely;  // as many as gave training the highest F1
};

}  // namespace sparseflow
