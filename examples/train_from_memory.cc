// Both trainers on columns that a program holds, and a model's way through its bytes.

#include <sparseflow/sparseflow.h>

#include <iostream>

namespace sf = sparseflow;

int main() {
  std::vector<double> sizes, prices;
  std::vector<std::string> cities;
  for (int i = 0; i < 600; ++i) {
    sizes.push_back(40 + i * 37 % 110);
    cities.emplace_back(i % 3 == 0 ? "Oslo" : "Bergen");
    prices.push_back(sizes.back() * (i % 3 == 0 ? 7.5 : 5.1));
  }
  const sf::Dataset houses{{sf::Column::of_numbers("size", sizes), sf::Column::of_strings("city", cities),
                            sf::Column::of_numbers("price", prices)}};

  sf::LinearOptions linear;
  linear.label = "price";
  linear.cross = {"size:city"};
  std::cout << "linear r2: " << sf::train_linear(houses, linear).evaluate(houses).metrics.at("r2") << '\n';

  sf::TreesOptions trees;
  trees.label = "price";
  const sf::TreesModel model = sf::train_trees(houses, trees);
  const std::shared_ptr<sf::Model> again = sf::model_from_bytes(model.to_bytes());
  const double r2 = dynamic_cast<const sf::TreesModel&>(*again).evaluate(houses).metrics.at("r2");
  std::cout << "trees r2: " << r2 << '\n';
  return r2 > 0.99 ? 0 : 1;
}
