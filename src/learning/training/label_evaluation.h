#pragma once

#include <map>
#include <string>
#include <vector>

#include "learning/objectives/label_metrics.h"

// The Evaluation of a model of several labels a row, in memory that does not grow with the rows.

namespace sparseflow {

class LabelEvaluator {
 public:
  // `further_cutoff` is as for label_cutoffs().
  LabelEvaluator(const Task& task, size_t further_cutoff);

  // How many of a row's best labels add() needs.
  size_t top() const { return cutoffs_.back(); }
  size_t rows() const { return all_.rows; }

  // `group` is the row's value in the column that rows are grouped by, or null.
  void add(const Targets& targets, size_t row, const Ranking& top, const Ranking& likely,
           const std::string* group = nullptr);
  Evaluation evaluation() const;
  // Says how many rows had no label, and how many labels training did not have.
  void report(const std::string& source, Monitor& monitor) const;

 private:
  struct Group {
    explicit Group(const std::vector<size_t>& cutoffs) : model(cutoffs), constant(cutoffs) {}
    Evaluation evaluation() const;

    size_t rows = 0;
    LabelTally model;
    LabelTally constant;
  };

  size_t label_count_;
  std::vector<size_t> cutoffs_;
  ConstantLabels constant_;
  Group all_;
  std::map<std::string, Group> groups_;
  size_t unlabelled_rows_ = 0;
  size_t labels_ = 0;
  size_t unknown_labels_ = 0;
};

}  // namespace sparseflow
