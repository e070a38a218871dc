#pragma once

#include <string_view>
#include <vector>

#include "sparseflow/recommender/recommender.h"

// The settings of the methods, and the values of each that validation may try.

namespace sparseflow::recommender {

using Method = RecommenderMethod;

// All that a fit depends on. Each method reads only its own.
struct FitSettings {
  bool operator==(const FitSettings&) const = default;

  Method method = Method::Neighbours;
  // Neighbours: how many events apart two items may be, and what the earlier counts for as a neighbour of the later.
  double window = 0;
  double backward = 0;
  // Neighbours: a link is divided by these powers of its target's and its source's popularity, and each pair by this
  // power of the length of the history that it is in.
  double discount = 0;
  double source_discount = 0;
  double user_discount = 0;
  // EASE and ALS.
  double l2 = 0;
  // ALS.
  double factors = 0;
  double confidence = 0;
};

// One method's part in a model.
struct Settings : FitSettings {
  double recency = 0;
  // Multiplies its scores.
  double weight = 1;
};

using Blend = std::vector<Settings>;

struct Parameter {
  std::string_view name;
  double Settings::* member;
  // In ascending order. One that an option gives has only that value.
  std::vector<double> values;
  // The one to start from.
  double first;
};

// How large the log is, which some first values and limits follow.
struct LogSize {
  size_t users;
  size_t items;
  size_t events;
};

// In the order in which they are tuned.
std::vector<Parameter> parameters_of(Method method, const RecommenderOptions& options, const LogSize& size);
Settings first_settings(Method method, const std::vector<Parameter>& parameters);

// As --method spells them, by their numbers.
inline constexpr std::string_view kMethodNames[] = {"auto", "neighbours", "ease", "als", "popular"};
inline std::string_view name_of(Method method) { return kMethodNames[static_cast<size_t>(method)]; }
// Those that learn something. The cheapest comes first, since a time limit may end the search.
inline constexpr Method kLearningMethods[] = {Method::Neighbours, Method::Ease, Method::Als};

}  // namespace sparseflow::recommender
