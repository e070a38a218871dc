// Lists the nodes and leaves. The operator has no test for a set, so a split on categories is a chain of tests for one
// code each, which share a child. The later TreeEnsemble has such a test, but only recent runtimes have that operator.
//
// The codes are negated. Some releases of ONNX Runtime merge a chain of small positive numbers as they load it, in a
// time that grows exponentially with the depth of the tree.

#include "front/interchange/onnx_trees.h"

#include <algorithm>
#include <cmath>
#include <string>

namespace sparseflow::exporting {
namespace {

struct OnnxTreeNode {
  const char* mode = "LEAF";
  int64_t column = 0;
  float value = 0;
  int64_t if_true = 0;
  int64_t if_false = 0;
  bool is_true_if_missing = false;
};

// The codes that go to one side. An unseen category has the code after the last.
std::vector<size_t> codes_of_side(const scoring::Node& split, bool is_right) {
  std::vector<size_t> codes;
  if (split.unseen_goes_right == is_right) codes.push_back(split.category_goes_right.size());
  for (size_t code = split.category_goes_right.size(); code-- > 0;) {
    if (split.category_goes_right[code] == is_right) codes.push_back(code);
  }
  return codes;
}

// Gives the chain's first test, and appends the others to `nodes`.
OnnxTreeNode add_category_tests(const scoring::Node& split, int64_t column, std::vector<OnnxTreeNode>& nodes) {
  const bool tests_right = 2 * codes_of_side(split, /*is_right=*/true).size() <= split.category_goes_right.size();
  const std::vector<size_t> codes = codes_of_side(split, tests_right);
  constexpr float kNoCode = 1;
  OnnxTreeNode test{.mode = "BRANCH_EQ",
                    .column = column,
                    .value = kNoCode,
                    .if_true = tests_right ? split.right : split.left,
                    .if_false = tests_right ? split.left : split.right};
  // From the end of the chain to its start.
  for (auto code = codes.rbegin(); code != codes.rend(); ++code) {
    if (code != codes.rbegin()) {
      nodes.push_back(test);
      test.if_false = std::ssize(nodes) - 1;
    }
    test.value = -static_cast<float>(*code);
  }
  return test;
}

// A node keeps its number.
std::vector<OnnxTreeNode> nodes_of(const scoring::Forest& forest, const scoring::Tree& tree,
                                   const std::vector<int32_t>& columns) {
  std::vector<OnnxTreeNode> nodes(tree.nodes.size());
  for (size_t number = 0; number < tree.nodes.size(); ++number) {
    const scoring::Node& node = tree.nodes[number];
    if (forest.splits_by_category(node)) {
      const OnnxTreeNode first = add_category_tests(node, columns[node.input], nodes);
      nodes[number] = first;
    } else if (!node.is_leaf()) {
      nodes[number] = {"BRANCH_LEQ", columns[node.input], node.threshold,
                       node.left,    node.right,          !node.missing_goes_right};
    }
  }
  return nodes;
}

void add_node_attributes(const scoring::Forest& forest, const std::vector<int32_t>& columns, OnnxTrees& trees) {
  std::vector<int64_t> tree_numbers;
  std::vector<int64_t> node_numbers;
  std::vector<OnnxTreeNode> all;
  for (int64_t tree = 0; tree < std::ssize(forest.trees); ++tree) {
    int64_t number = 0;
    for (const OnnxTreeNode& node : nodes_of(forest, forest.trees[tree], columns)) {
      tree_numbers.push_back(tree);
      node_numbers.push_back(number++);
      all.push_back(node);
    }
  }
  const auto list_of = [&]<class Element>(Element, auto field) {
    std::vector<Element> list;
    for (const OnnxTreeNode& node : all) list.emplace_back(node.*field);
    return Tensor::vector(list);
  };
  trees.attributes.insert(trees.attributes.end(),
                          {{"nodes_treeids", Tensor::vector(tree_numbers)},
                           {"nodes_nodeids", Tensor::vector(node_numbers)},
                           {"nodes_modes", list_of(std::string(), &OnnxTreeNode::mode)},
                           {"nodes_featureids", list_of(int64_t(), &OnnxTreeNode::column)},
                           {"nodes_values", list_of(float(), &OnnxTreeNode::value)},
                           {"nodes_truenodeids", list_of(int64_t(), &OnnxTreeNode::if_true)},
                           {"nodes_falsenodeids", list_of(int64_t(), &OnnxTreeNode::if_false)},
                           {"nodes_missing_value_tracks_true", list_of(int64_t(), &OnnxTreeNode::is_true_if_missing)}});
}

void add_leaf_attributes(const scoring::Forest& forest, OnnxTrees& trees) {
  std::vector<int64_t> tree_numbers;
  std::vector<int64_t> node_numbers;
  std::vector<int64_t> outputs;
  std::vector<float> values;
  for (int64_t tree = 0; tree < std::ssize(forest.trees); ++tree) {
    const std::vector<scoring::Node>& nodes = forest.trees[tree].nodes;
    for (int64_t node = 0; node < std::ssize(nodes); ++node) {
      if (!nodes[node].is_leaf()) continue;
      tree_numbers.push_back(tree);
      node_numbers.push_back(node);
      outputs.push_back(static_cast<int64_t>(forest.trees[tree].output));
      values.push_back(static_cast<float>(nodes[node].value / trees.unit));
    }
  }
  trees.attributes.insert(trees.attributes.end(), {{"target_treeids", Tensor::vector(tree_numbers)},
                                                   {"target_nodeids", Tensor::vector(node_numbers)},
                                                   {"target_ids", Tensor::vector(outputs)},
                                                   {"target_weights", Tensor::vector(values)}});
}

double unit_of_leaves(const scoring::Forest& forest) {
  double largest = 0;
  for (const scoring::Tree& tree : forest.trees) {
    for (const scoring::Node& node : tree.nodes) largest = std::max(largest, std::abs(node.value));
  }
  return largest > 0 ? std::exp2(std::ilogb(largest)) : 1;
}

}  // namespace

OnnxTrees describe_for_onnx(const scoring::Forest& forest, size_t outputs, const std::vector<int32_t>& columns) {
  OnnxTrees trees{.attributes = {{"n_targets", static_cast<int64_t>(outputs)}}, .unit = unit_of_leaves(forest)};
  for (size_t input = 0; input < columns.size(); ++input) {
    if (forest.inputs[input].kind != scoring::ForestInput::Kind::Category) continue;
    trees.signs.resize(columns.size(), 1);
    trees.signs[columns[input]] = -1;
  }
  add_node_attributes(forest, columns, trees);
  add_leaf_attributes(forest, trees);
  return trees;
}

}  // namespace sparseflow::exporting
