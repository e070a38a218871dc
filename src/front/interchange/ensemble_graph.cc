// Lays a TensorFlow tree ensemble out as a FlatForest.

#include "front/interchange/ensemble_graph.h"

#include "front/interchange/flat_forest.h"
#include "runtime/ops/boosted_trees/ensemble.h"

namespace sparseflow {
namespace {

// Every node stores this many floats, so a damaged attribute must not decide it alone.
constexpr int64_t kMaxLogitsDimension = 1 << 20;

class EnsembleWriter {
 public:
  EnsembleWriter(const wire::TreeEnsemble& ensemble, int64_t logits_dimension, size_t features)
      : flat_(logits_dimension), logits_dimension_(logits_dimension), used_dimensions_(features) {
    for (size_t number = 0; number < ensemble.trees.size(); ++number)
      add_tree(ensemble.trees[number], ensemble.weights[number]);
    if (ensemble.trees.empty()) {
      flat_.start_tree();
      add_leaf(/*logits=*/{}, /*weight=*/1, /*depth=*/0);
    }
  }

  Output write(const GraphWriter& graph, const std::vector<Output>& features) const {
    // The inputs are a column of zeros for leaves to read, and then each feature's dimensions that are in use.
    std::vector<Output> parts = {graph.as_column(graph.zeros(DataType::Int32, graph.rows_of(features[0])))};
    std::vector<int32_t> first_columns = {1};
    for (size_t feature = 0; feature < features.size(); ++feature) {
      const std::vector<int32_t>& dimensions = used_dimensions_[feature];
      first_columns.push_back(first_columns.back() + static_cast<int32_t>(dimensions.size()));
      if (!dimensions.empty()) parts.push_back(select_dimensions(graph, features[feature], dimensions));
    }

    std::vector<int32_t> columns;
    std::vector<int32_t> min_buckets;
    std::vector<int32_t> max_buckets;
    for (const BucketTest& test : tests_) {
      columns.push_back(test.feature ? first_columns[*test.feature] + test.position : 0);
      min_buckets.push_back(test.min_bucket);
      max_buckets.push_back(test.max_bucket);
    }
    const Output min_by_node = graph.vector(min_buckets);
    const Output max_by_node = graph.vector(max_buckets);
    const auto goes_right = [&](const Output& buckets, const Output& nodes) {
      const Output is_below = graph.add("Less", {buckets, graph.gather(min_by_node, nodes)});
      const Output is_above = graph.add("Greater", {buckets, graph.gather(max_by_node, nodes)});
      return graph.add("LogicalOr", {is_below, is_above});
    };
    const Output leaves = flat_.write_leaves(graph, graph.concat(parts, /*axis=*/1), columns, goes_right);
    return graph.add("Sum", {leaves, graph.scalar(1)});
  }

 private:
  // Both kinds of split send a row left if its bucket lies in a range.
  struct BucketTest {
    std::optional<int32_t> feature;  // none for a leaf
    int32_t position = 0;            // among the feature's used dimensions
    int32_t min_bucket = 0;
    int32_t max_bucket = 0;
  };

  static Output select_dimensions(const GraphWriter& graph, const Output& feature,
                                  const std::vector<int32_t>& dimensions) {
    // The first two numbers of shape + [1] make a matrix of both [rows] and [rows, dimensions].
    const Output padded_shape = graph.concat({graph.add("Shape", {feature}), graph.vector<int32_t>({1})}, /*axis=*/0);
    const Output selected = graph.vector(dimensions);
    const Output matrix_shape = graph.gather(padded_shape, graph.vector<int32_t>({0, 1}));
    return graph.gather(graph.add("Reshape", {feature, matrix_shape}), selected, /*axis=*/1);
  }

  // Breadth first, so that a node's place in the queue is its number within the tree.
  void add_tree(const wire::Tree& tree, float weight) {
    struct Queued {
      int32_t id;
      int depth;
    };
    const int32_t root = flat_.start_tree();
    std::vector<Queued> queue = {{.id = 0, .depth = 0}};
    for (size_t visited = 0; visited < queue.size(); ++visited) {
      const auto [id, depth] = queue[visited];
      if (static_cast<size_t>(id) >= tree.size() || visited >= tree.size()) refuse("a tree has a bad child or a cycle");
      const wire::TreeNode& node = tree[id];
      if (node.is_leaf()) {
        add_leaf(node_value(node, logits_dimension_), weight, depth);
        continue;
      }
      add_split(node, root + static_cast<int32_t>(queue.size()));
      queue.push_back({node.left, depth + 1});
      queue.push_back({node.right, depth + 1});
    }
  }

  void add_leaf(std::span<const float> logits, float weight, int depth) {
    std::vector<float> weighted;
    for (const float logit : logits) weighted.push_back(weight * logit);
    flat_.add_leaf(weighted, depth);
    tests_.emplace_back();
  }

  // The right child follows the left one.
  void add_split(const wire::TreeNode& node, int32_t left_child) {
    if (!node.is_split() || static_cast<size_t>(node.feature) >= used_dimensions_.size())
      refuse("a tree has a split that cannot be evaluated");
    std::vector<int32_t>& used = used_dimensions_[node.feature];
    const auto position = static_cast<int32_t>(std::ranges::find(used, node.dimension) - used.begin());
    if (position == std::ssize(used)) used.push_back(node.dimension);

    // A categorical split sends one bucket left, and a bucketized one all those up to its threshold.
    const bool is_bucketized = node.kind == wire::TreeNode::Kind::BucketizedSplit;
    flat_.add_split(left_child, left_child + 1);
    tests_.push_back({.feature = node.feature,
                      .position = position,
                      .min_bucket = is_bucketized ? INT32_MIN : node.threshold,
                      .max_bucket = node.threshold});
  }

  FlatForest flat_;
  int64_t logits_dimension_;
  std::vector<std::vector<int32_t>> used_dimensions_;  // by feature
  std::vector<BucketTest> tests_;                      // by node
};

}  // namespace

Output write_ensemble_logits(const GraphWriter& graph, const wire::TreeEnsemble& ensemble, int64_t logits_dimension,
                             const std::vector<Output>& features) {
  if (logits_dimension < 1 || logits_dimension > kMaxLogitsDimension)
    refuse("logits_dimension cannot be {}", logits_dimension);
  check_trees_are_whole(ensemble);
  return EnsembleWriter(ensemble, logits_dimension, features.size()).write(graph, features);
}

}  // namespace sparseflow
