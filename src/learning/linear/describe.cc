// A linear model's scoring description: each term of the design, with its own weights.

#include "base/core/fail.h"
#include "learning/linear/weights.h"
#include "learning/training/frame.h"
#include "learning/training/scoring.h"

namespace sparseflow {
namespace {

scoring::Weights weights_of_columns(const LinearWeights& weights, size_t first, size_t count) {
  const float* const begin = weights.values.data() + first * weights.outputs();
  return {begin, begin + count * weights.outputs()};
}

scoring::NumberTerm describe_number_term(const LinearWeights& weights, const Design::Number& number) {
  scoring::NumberTerm term{.mean = number.mean,
                           .scale = number.scale,
                           .weights = weights_of_columns(weights, number.first, 1),
                           .binning = {number.mean, number.edges}};
  if (number.has_marker) term.missing_weights = weights_of_columns(weights, number.first + 1, 1);
  for (size_t i = 0; i < number.fills.size(); ++i) {
    term.fills.push_back({.value = number.fills[i].value,
                          .radius = number.fills[i].radius,
                          .weights = weights_of_columns(weights, number.first_fill() + i, 1)});
  }
  if (!number.edges.empty())
    term.bin_weights = weights_of_columns(weights, number.first_bin(), number.edges.size() + 1);
  term.knots = number.knots;
  term.ramp_weights = weights_of_columns(weights, number.first_ramp(), number.ramps());
  term.levels = number.levels;
  term.level_weights = weights_of_columns(weights, number.first_level(), number.levels.size());
  return term;
}

scoring::CrossSide describe_cross_side(const Design& design, const Design::Factor& factor) {
  scoring::CrossSide side{.is_number = factor.is_number, .feature = factor.feature};
  if (factor.is_number) side.binning = {design.numbers[factor.feature].mean, factor.edges};
  return side;
}

scoring::CrossTerm describe_cross_term(const LinearWeights& weights, const Design::Cross& cross) {
  return {.sides = {describe_cross_side(weights.design, cross.factors[0]),
                    describe_cross_side(weights.design, cross.factors[1])},
          .pairs = scoring::unpack_code_pairs(cross.pairs),
          .weights = weights_of_columns(weights, cross.first, cross.pairs.size())};
}

}  // namespace

scoring::Description LinearModel::describe() const {
  if (is_multi_label()) {
    refuse(
        "no format can hold a model of several labels a row, which needs a search of its label trees. Predict with "
        "sparseflow, or serve it");
  }
  const Schema& schema = frame().schema;
  const Design& design = weights_->design;

  scoring::Linear linear;
  for (const Design::Number& number : design.numbers) linear.numbers.push_back(describe_number_term(*weights_, number));
  for (size_t feature = 0; feature < design.category_starts.size(); ++feature) {
    const size_t first = design.category_starts[feature];
    linear.category_weights.push_back(weights_of_columns(*weights_, first, schema.category_count(feature)));
  }
  for (const Design::Cross& cross : design.crosses) linear.crosses.push_back(describe_cross_term(*weights_, cross));
  linear.sparse_weights = weights_of_columns(*weights_, design.sparse_start, schema.sparse_columns());

  scoring::Description description = scoring::describe_frame(frame());
  description.arithmetic = std::move(linear);
  description.base_scores = weights_->intercepts;
  return description;
}

}  // namespace sparseflow
