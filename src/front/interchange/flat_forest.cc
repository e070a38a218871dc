// Lists the nodes of a FlatForest, and writes the ops that walk them.

#include "front/interchange/flat_forest.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace sparseflow {

int32_t FlatForest::start_tree() {
  roots_.push_back(node_count());
  depths_.push_back(0);
  return roots_.back();
}

void FlatForest::add_node(int32_t left, int32_t right, std::span<const float> value) {
  children_.insert(children_.end(), {left, right});
  values_.insert(values_.end(), value.begin(), value.end());
  values_.resize(node_count() * outputs_);
}

void FlatForest::add_split(int32_t left, int32_t right) { add_node(left, right, /*value=*/{}); }

void FlatForest::add_leaf(std::span<const float> value, int depth) {
  const int32_t itself = node_count();
  add_node(itself, itself, value);
  depths_.back() = std::max(depths_.back(), depth);
}

Output FlatForest::write_leaves(const GraphWriter& graph, const Output& inputs,
                                const std::vector<int32_t>& node_columns, const GoesRight& goes_right) const {
  const Output columns = graph.vector(node_columns);
  const Output children = graph.vector(children_);
  const Output second_axis = graph.scalar(1);

  // The deepest trees come first, so that those which a level still needs are the first columns.
  std::vector<int32_t> trees(roots_.size());
  std::iota(trees.begin(), trees.end(), 0);
  std::ranges::stable_sort(trees, std::greater(), [&](int32_t tree) { return depths_[tree]; });
  std::vector<int32_t> roots;
  std::vector<int32_t> place_of_tree(trees.size());
  for (const int32_t tree : trees) {
    place_of_tree[tree] = static_cast<int32_t>(roots.size());
    roots.push_back(roots_[tree]);
  }

  // Broadcasting starts each row at each root: [rows, trees].
  const Output zero_per_row = graph.as_column(graph.zeros(DataType::Int32, graph.rows_of(inputs)));
  Output nodes = graph.add("AddV2", {zero_per_row, graph.vector(roots)});
  std::vector<Output> finished;
  auto width = static_cast<int32_t>(trees.size());
  for (int level = 0; level < depths_[trees[0]]; ++level) {
    const auto deeper = static_cast<int32_t>(std::ranges::count_if(depths_, [&](int depth) { return depth > level; }));
    if (deeper < width) {
      const Output widths = graph.vector<int32_t>({deeper, width - deeper});
      const Operation split = graph.add("SplitV", {nodes, widths, second_axis}, {{"num_split", int64_t{2}}}).operation;
      nodes = {split, 0};
      finished.insert(finished.begin(), Output(split, 1));
      width = deeper;
    }
    const Output columns_to_read = graph.gather(columns, nodes);
    const Output values = graph.add("GatherV2", {inputs, columns_to_read, second_axis}, {{"batch_dims", int64_t{1}}});
    const Output twice_nodes = graph.add("AddV2", {nodes, nodes});
    const Output side = graph.cast(goes_right(values, nodes), DataType::Int32);
    nodes = graph.gather(children, graph.add("AddV2", {twice_nodes, side}));
  }
  if (!finished.empty()) {
    finished.insert(finished.begin(), nodes);
    const Output by_depth = graph.concat(finished, /*axis=*/1);
    nodes = graph.gather(by_depth, graph.vector(place_of_tree), /*axis=*/1);
  }
  return graph.gather(graph.matrix(outputs_, values_), nodes);
}

}  // namespace sparseflow
