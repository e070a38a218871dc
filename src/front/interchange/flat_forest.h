// Evaluates trees with ordinary ops: all rows go down all trees together, one level at a time.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "front/interchange/graph_writer.h"

namespace sparseflow {

// The nodes of many trees in one list, numbered as they are added. A leaf is its own child, so every row can take as
// many steps as its tree is deep.
class FlatForest {
 public:
  // Makes the test of a split. It gets the values that the rows' nodes read and those nodes, both [rows, trees].
  using GoesRight = std::function<Output(const Output& values, const Output& nodes)>;

  explicit FlatForest(size_t outputs) : outputs_(outputs) {}

  // The next node is the root of a new tree. Gives its number.
  int32_t start_tree();
  void add_split(int32_t left, int32_t right);
  // Outputs past the end of `value` get 0.
  void add_leaf(std::span<const float> value, int depth);

  // The leaves that the rows reach, [rows, trees, outputs]. Node n reads the column node_columns[n] of `inputs`.
  Output write_leaves(const GraphWriter& graph, const Output& inputs, const std::vector<int32_t>& node_columns,
                      const GoesRight& goes_right) const;

 private:
  void add_node(int32_t left, int32_t right, std::span<const float> value);
  int32_t node_count() const { return static_cast<int32_t>(children_.size() / 2); }

  size_t outputs_;
  std::vector<int32_t> roots_;
  std::vector<int> depths_;        // by tree
  std::vector<int32_t> children_;  // of node n: the left at 2n, and the right at 2n + 1
  std::vector<float> values_;      // [nodes, outputs]
};

}  // namespace sparseflow
