#include "trees/forest.h"

#include <cfloat>
#include <ranges>

namespace sparseflow::trees {

float as_input(double value) { return static_cast<float>(std::clamp<double>(value, -FLT_MAX, FLT_MAX)); }

std::vector<TreeNode> linked_nodes(const Tree& tree) {
  std::vector<TreeNode> nodes(1);
  std::vector<int32_t> node_of_leaf = {0};
  for (const Split& split : tree.splits) {
    const int32_t parent = node_of_leaf[split.leaf], left = static_cast<int32_t>(nodes.size());
    nodes.insert(nodes.end(), 2, {.parent = parent, .depth = nodes[parent].depth + 1});
    nodes[parent].split = &split;
    node_of_leaf[split.leaf] = nodes[parent].left = left;
    node_of_leaf.push_back(nodes[parent].right = left + 1);
  }
  for (size_t leaf = 0; leaf < node_of_leaf.size(); ++leaf) {
    nodes[node_of_leaf[leaf]].rows = tree.rows[leaf];
    nodes[node_of_leaf[leaf]].value = tree.values[leaf];
  }
  for (TreeNode& node : nodes | std::views::reverse) {
    if (node.split == nullptr) continue;
    const TreeNode &left = nodes[node.left], &right = nodes[node.right];
    node.rows = left.rows + right.rows;
    node.value = (left.rows * left.value + right.rows * right.value) / node.rows;
  }
  return nodes;
}

void Forest::prepare(const Schema& schema) {
  input_of_sparse.assign(schema.sparse_columns(), static_cast<uint32_t>(inputs.size()));
  for (uint32_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input].kind == Input::Kind::Sparse) input_of_sparse[inputs[input].index] = input;
  }
}

// Features that no split reads go to a spare input, which spares a branch.
void InputBlock::set_sparse(size_t first, size_t count, bool clears) {
  const uint32_t* const input_of = forest_.input_of_sparse.data();
  for (size_t i = 0; i < count; ++i) {
    const SparseRow row = features_.sparse.row(first + i);
    float* const lane = values_.data() + i;
    for (size_t entry = 0; entry < row.size; ++entry)
      lane[input_of[row.indices[entry]] * kRows] = clears ? 0 : row.values[entry];
  }
}

void InputBlock::load(size_t first, size_t count) {
  if (features_.sparse.rows() > 0) {
    const size_t entries = features_.sparse.offsets[first_ + count_] - features_.sparse.offsets[first_];
    entries * 16 < values_.size() ? set_sparse(first_, count_, true) : std::fill(values_.begin(), values_.end(), 0.0F);
    set_sparse(first_ = first, count_ = count, false);
  }
  float* lane = values_.data();
  for (const auto& [kind, index] : forest_.inputs) {
    if (kind == Input::Kind::Number)
      std::transform(&features_.numbers[index][first], &features_.numbers[index][first] + count, lane, as_input);
    if (kind == Input::Kind::Statistic) std::copy_n(&statistics_[index][first], count, lane);
    if (kind == Input::Kind::Category) {
      const uint32_t* const codes = &features_.categories[index].codes[first];
      for (size_t i = 0; i < count; ++i)
        lane[i] = static_cast<float>(static_cast<int32_t>(std::min(codes[i], CategorySet::kUnseen)));
    }
    lane += kRows;
  }
}

}  // namespace sparseflow::trees
