// The stored values of a sparse matrix, each divided by its column's number, in a graph.

#include <sparseflow/sparseflow.h>

#include <iostream>

namespace sf = sparseflow;

int main() {
  sf::Scope scope;
  const sf::Output indices = sf::ops::constant(sf::Tensor::of<int64_t>({2, 2}, {0, 0, 1, 2}), scope);
  const sf::Output values = sf::ops::constant(sf::Tensor::of<float>({2}, {6, 8}), scope);
  const sf::Output shape = sf::ops::constant(sf::Tensor::of<int64_t>({2}, {2, 3}), scope);
  const sf::Output dense = sf::ops::Placeholder().dtype(sf::DataType::Float).build(scope);
  const sf::ops::SparseDenseCwiseDivInst divide =
      sf::ops::SparseDenseCwiseDiv().build_instance(indices, values, shape, dense, scope);

  const sf::Session session(scope.graph());
  const sf::Tensor quotients = session.run({{dense, sf::Tensor::of<float>({3}, {2, 1, 4})}}, {divide.output()})[0];
  std::cout << divide << " gives " << quotients << '\n';
  return quotients == sf::Tensor::of<float>({2}, {3, 2}) ? 0 : 1;
}
