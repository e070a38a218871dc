#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/core/snapshot.h"
#include "learning/features/features.h"
#include "sparseflow/model/supervised_model.h"

// Probabilistic label trees (Jasinska et al. 2016). Each node has a linear model for each of its children: the
// log odds that a row has a label below that child, given that it has one below the node. A label's probability is
// the product along its path, so a search that follows only the likeliest nodes finds the best labels.

namespace sparseflow::linear {

// The rows of one task: enough to outweigh handing it to a thread.
inline constexpr size_t kRankedRowsPerTask = 64;

// The models of a node's children, with only the weights that matter.
struct ChildModels {
  static constexpr size_t kMaxCount = 256;  // so that a child's number is a byte

  size_t count() const { return intercepts.size(); }
  // Fills in one for each child.
  void write_scores(SparseRow row, double* scores) const;
  void transfer(Snapshot& state) { state(intercepts, columns, starts, children, weights); }
  // Whether what was read from a file can be used.
  bool is_sound(size_t design_columns) const;

  std::vector<float> intercepts;
  std::vector<uint32_t> columns;       // those that have a weight, ascending
  std::vector<uint64_t> starts = {0};  // of each column's weights, and then their end
  std::vector<uint8_t> children;       // whose each weight is
  std::vector<float> weights;
};

struct LabelTree {
  struct Node {
    bool is_leaf = false;
    // Its children are consecutive: in `nodes`, or for a leaf in `labels`.
    uint32_t first = 0;
    uint32_t count = 0;
    ChildModels models;
  };

  std::vector<Node> nodes;  // level by level from the root
  std::vector<uint32_t> labels;
};

// Platt scaling of a probability's log odds. It keeps the order of the labels.
struct Calibration {
  double apply(double probability) const;
  double undo(double probability) const;

  double slope = 1;
  double shift = 0;
};

// Finite, even for 0 and 1.
double log_odds_of(double probability);

// A label's probability is its mean over the trees, calibrated.
struct LabelForest {
  LabelForest() = default;
  LabelForest(ByteReader& reader, size_t labels, size_t design_columns);
  void write(ByteWriter& writer) const;

  // The best `top` labels, and then any others with at least `min_probability`. A probability is NaN if the row
  // overflows.
  Ranking rank(SparseRow row, size_t top, double min_probability) const;
  // The start of such a ranking that a row is predicted to have.
  Ranking likely_part(const Ranking& ranking) const;

  size_t weight_count() const;
  // For each column of the design, the sum of its absolute weights.
  std::vector<double> column_totals(size_t design_columns) const;

  std::vector<LabelTree> trees;
  Calibration calibration;
  double threshold = 0.5;
  // If every training row had a label, a row gets its best one even below the threshold.
  bool always_predicts = false;
};

}  // namespace sparseflow::linear
