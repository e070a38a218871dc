// Boosted trees for a regression, grown a layer at a time from a sparse feature.

#include <sparseflow/sparseflow.h>

#include <iostream>
#include <random>

namespace sf = sparseflow;
namespace raw_ops = sf::eager::raw_ops;
using sf::Tensor;

constexpr int kExamples = 400, kColumns = 6, kBuckets = 4, kDepth = 3, kNodes = (2 << kDepth) - 1;

struct Data {
  Tensor indices, buckets;
  Tensor dense;  // for prediction, where an absent value is the default bucket
  std::vector<float> labels;
};

Data make_data() {
  std::mt19937 random(1);
  std::vector<int32_t> indices, buckets, dense(kExamples * kColumns, kBuckets);
  std::vector<float> labels;
  for (int i = 0; i < kExamples; ++i) {
    int32_t* const row = &dense[i * kColumns];
    for (int column = 0; column < kColumns; ++column) {
      if (random() % 2 == 0) continue;
      indices.insert(indices.end(), {i, column});
      buckets.push_back(row[column] = static_cast<int32_t>(random() % kBuckets));
    }
    labels.push_back((row[1] <= 1 ? 3.0F : 0) + (row[2] <= 2 && row[4] <= 2 ? 2.0F : 0));
  }
  return {Tensor::of<int32_t>({std::ssize(buckets), 2}, indices), Tensor::vector(buckets),
          Tensor::of<int32_t>({kExamples, kColumns}, dense), labels};
}

int main() {
  const Data data = make_data();
  const sf::eager::Context context;
  const Tensor ensemble = raw_ops::boosted_trees_ensemble_resource_handle_op(context);
  raw_ops::boosted_trees_create_ensemble(context, ensemble, Tensor::scalar<int64_t>(0), Tensor::scalar(""));

  const Tensor zero = Tensor::scalar(0.0F),
               hessians = Tensor::of<float>({kExamples, 1}, std::vector<float>(kExamples, 1));
  const Tensor first_tree(sf::DataType::Int32, {kExamples}),
      no_cache = Tensor::vector(std::vector<int32_t>(kExamples, -1));
  double square_error = 0;
  for (int layer = 0; layer <= 8 * kDepth; ++layer) {
    auto [gradients, trees, nodes] = raw_ops::BoostedTreesTrainingPredict().logits_dimension(1).call(
        context, ensemble, first_tree, no_cache, {data.dense});
    square_error = 0;
    for (int i = 0; i < kExamples; ++i) {
      const float error = gradients.mutable_values<float>()[i] -= data.labels[i];
      square_error += error * error / kExamples;
    }
    if (layer % kDepth == 0) std::cout << layer / kDepth << " trees: mean squared error " << square_error << '\n';

    const auto stats = raw_ops::BoostedTreesSparseAggregateStats().max_splits(kNodes).num_buckets(kBuckets).call(
        context, nodes, gradients, hessians, data.indices, data.buckets,
        Tensor::of<int32_t>({2}, {kExamples, kColumns}));
    const auto best = raw_ops::BoostedTreesSparseCalculateBestFeatureSplit().logits_dimension(1).call(
        context, Tensor::of<int32_t>({2}, {0, kNodes}), stats.stats_summary_indices, stats.stats_summary_values,
        stats.stats_summary_shape, zero, Tensor::scalar(1.0F), zero, zero);
    raw_ops::BoostedTreesUpdateEnsembleV2().call(
        context, ensemble, {Tensor(sf::DataType::Int32, best.node_ids.shape())}, {best.feature_dimensions},
        {best.node_ids}, {best.gains}, {best.thresholds}, {best.left_node_contribs}, {best.right_node_contribs},
        {best.split_with_default_directions}, Tensor::scalar(kDepth), Tensor::scalar(0.5F), Tensor::scalar(0));
  }
  return square_error < 0.05 ? 0 : 1;
}
