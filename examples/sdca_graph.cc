// A linear classifier, trained by running one SdcaOptimizerV2 node until the duality gap is small.

#include <sparseflow/sparseflow.h>

#include <iostream>
#include <random>

namespace sf = sparseflow;

constexpr int64_t kExamples = 500, kColumns = 3;
constexpr float kL2 = 2;

int main() {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  std::vector<float> features, labels;
  for (int i = 0; i < kExamples; ++i) {
    const float a = normal(random), b = normal(random);
    features.insert(features.end(), {a, b, normal(random)});
    labels.push_back(2 * a - b + normal(random) > 0 ? 1 : 0);
  }

  sf::Scope scope;
  const auto constant = [&](const sf::Tensor& value) -> sf::Output { return sf::ops::constant(value, scope); };
  const sf::Output weights_in = sf::ops::Placeholder().dtype(sf::DataType::Float).build(scope.with_op_name("weights"));
  const sf::Output state_in = sf::ops::Placeholder().dtype(sf::DataType::Float).build(scope.with_op_name("state"));
  const sf::ops::SdcaOptimizerV2Inst step =
      sf::ops::SdcaOptimizerV2()
          .loss_type("logistic_loss")
          .l1(0)
          .l2(kL2)
          .num_loss_partitions(1)
          .num_inner_iterations(1)
          .build_instance({}, {}, {}, {constant(sf::Tensor::of<float>({kExamples, kColumns}, features))},
                          constant(sf::Tensor::vector(std::vector<float>(kExamples, 1))),
                          constant(sf::Tensor::vector(labels)), {}, {}, {weights_in}, state_in, scope);

  const sf::Session session(scope.graph());
  sf::Tensor weights(sf::DataType::Float, {kColumns}), state(sf::DataType::Float, {kExamples, 4});
  for (int pass = 1; pass <= 100; ++pass) {
    const std::vector<sf::Tensor> fetched = session.run(
        {{weights_in, weights}, {state_in, state}}, {step.out_example_state_data(), step.out_delta_dense_weights()[0]});
    state = fetched[0];
    // The state's middle columns are each example's primal and dual loss under the weights that were fed.
    double gap = 0;
    for (int i = 0; i < kExamples; ++i) gap += state.values<float>()[4 * i + 1] + state.values<float>()[4 * i + 2];
    for (const float weight : weights.values<float>()) gap += kL2 * weight * weight;
    std::cout << "pass " << pass << ": gap " << gap << ", weights " << weights << '\n';
    if (gap < 0.01) return weights.values<float>()[0] > 1 && weights.values<float>()[1] < -0.5 ? 0 : 1;
    for (int j = 0; j < kColumns; ++j) weights.mutable_values<float>()[j] += fetched[1].values<float>()[j];
  }
  return 1;
}
