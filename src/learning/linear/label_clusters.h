#pragma once

#include <span>
#include <vector>

#include "learning/linear/label_tree.h"

// The shape of label trees: labels whose rows are alike share their nodes.

namespace sparseflow::linear {

// For each label, those of some rows that have it.
class RowsByLabel {
 public:
  RowsByLabel(const LabelSets& sets, size_t labels, std::span<const uint32_t> rows, const MemoryBudget& memory);

  size_t labels() const { return starts_.size() - 1; }
  std::span<const uint32_t> of(size_t label) const {
    return {rows_.data() + starts_[label], starts_[label + 1] - starts_[label]};
  }

 private:
  std::vector<size_t> starts_;
  Buffer<uint32_t> rows_;
};

// With fewer, scoring every label costs no more than searching the trees would.
inline bool needs_label_trees(size_t labels) { return labels > ChildModels::kMaxCount; }

// Trees without their models. Few labels get one tree of one node, which scores each against the rest.
std::vector<LabelTree> cluster_labels(const SparseMatrix& matrix, const RowsByLabel& rows, uint64_t seed,
                                      const RunContext& context);

// The labels below a node.
std::span<const uint32_t> labels_below(const LabelTree& tree, size_t node);

}  // namespace sparseflow::linear
