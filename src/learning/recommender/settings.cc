#include "learning/recommender/settings.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace sparseflow::recommender {
namespace {

Parameter unless_given(std::optional<double> given, Parameter parameter) {
  if (given) {
    parameter.values = {*given};
    parameter.first = *given;
  }
  return parameter;
}

Parameter recency_parameter(const RecommenderOptions& options) {
  return unless_given(options.recency, {"recency", &Settings::recency, {0, 0.25, 0.5, 0.75, 1, 1.4, 2, 4, 8}, 1});
}

std::vector<Parameter> neighbours_parameters(const RecommenderOptions& options) {
  const Parameter discount =
      unless_given(options.discount, {"discount", &Settings::discount, {-0.3, 0, 0.2, 0.35, 0.5, 0.7, 1}, 0.35});
  const Parameter source_discount{"source_discount", &Settings::source_discount, {0.2, 0.5, 0.75, 1}, 0.75};
  const Parameter user_discount{"user_discount", &Settings::user_discount, {0, 0.5, 1}, 0};
  if (options.order.empty()) return {discount, source_discount, user_discount};
  return {unless_given(options.window, {"window", &Settings::window, {1, 4, 15, 60, 200, 600}, 200}),
          recency_parameter(options),
          discount,
          {"backward", &Settings::backward, {0.1, 0.3, 1}, 0.3},
          source_discount,
          user_discount};
}

std::vector<Parameter> ease_parameters(const RecommenderOptions& options) {
  std::vector<Parameter> parameters = {
      unless_given(options.l2, {"l2", &Settings::l2, {4, 20, 100, 500, 2500, 12'500}, 500})};
  if (!options.order.empty()) parameters.push_back(recency_parameter(options));
  return parameters;
}

// The vectors of all users and items are in memory together, and should take no more than the events do, or 512 MB.
Parameter factors_parameter(const LogSize& size) {
  constexpr size_t kAlwaysAffordableFloats = size_t{1} << 27;
  constexpr size_t kFloatsPerEvent = 10;
  const auto most_floats = static_cast<double>(std::max(kAlwaysAffordableFloats, kFloatsPerEvent * size.events));
  Parameter factors{"factors", &Settings::factors, {16, 32, 64, 128, 256}, 32};
  while (factors.values.size() > 1 &&
         factors.values.back() * static_cast<double>(size.users + size.items) > most_floats)
    factors.values.pop_back();
  factors.first = std::min(factors.first, factors.values.back());
  return factors;
}

std::vector<Parameter> als_parameters(const RecommenderOptions& options, const LogSize& size) {
  // Where a user has had a smaller share of the items, an event must weigh more against those that the user has not.
  constexpr double kDenseShare = 0.005;
  const double cells = static_cast<double>(size.users) * static_cast<double>(size.items);
  const double confidence = static_cast<double>(size.events) > kDenseShare * cells ? 3 : 30;
  std::vector<Parameter> parameters = {
      unless_given(options.confidence, {"confidence", &Settings::confidence, {1, 3, 10, 30, 100, 300}, confidence}),
      unless_given(options.l2, {"l2", &Settings::l2, {0.3, 1, 3, 10, 30, 100, 300, 1000}, 30}),
      unless_given(options.factors, factors_parameter(size))};
  if (!options.order.empty()) parameters.push_back(recency_parameter(options));
  return parameters;
}

}  // namespace

std::vector<Parameter> parameters_of(Method method, const RecommenderOptions& options, const LogSize& size) {
  if (method == Method::Neighbours) return neighbours_parameters(options);
  if (method == Method::Ease) return ease_parameters(options);
  return als_parameters(options, size);
}

Settings first_settings(Method method, const std::vector<Parameter>& parameters) {
  Settings settings;
  settings.method = method;
  for (const Parameter& parameter : parameters) settings.*parameter.member = parameter.first;
  return settings;
}

}  // namespace sparseflow::recommender
