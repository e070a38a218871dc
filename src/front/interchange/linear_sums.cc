// Writes the terms of a linear model.

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <optional>

#include "base/core/text.h"
#include "front/interchange/write_scoring.h"

namespace sparseflow::exporting {
namespace {

// The largest float whose bin lies below an edge. One float stands for numbers on both sides of the edge, so it goes
// where the model puts its shortest decimal: that is what a file would have held.
float largest_input_below(float edge, double origin) {
  // All that rounds to the edge is below it too.
  const double limit = (double{edge} + std::nextafter(edge, INFINITY)) / 2;
  const auto nearest = static_cast<float>(limit + origin);
  const double as_written = parse_double(fmt::format("{}", nearest)).value_or(nearest);
  const bool is_above = static_cast<float>(as_written - origin) > edge;
  return is_above ? std::nextafter(nearest, -INFINITY) : nearest;
}

// A missing number has the bin after the last.
Value bin_of(Value values, const scoring::Binning& binning) {
  ScoringGraph& graph = *values.graph;
  std::vector<float> edges = binning.edges;
  Value compared = values;
  if (values.dtype == DataType::Float) {
    for (float& edge : edges) edge = largest_input_below(edge, binning.origin);
  } else {
    compared = as_type(DataType::Float, values - binning.origin);
  }
  if (edges.empty()) edges.push_back(INFINITY);  // so that there is something to sum
  const Value column = as_column(compared);
  const Value edges_below = graph.sum_of_each_row(as_type(DataType::Float, column > graph.vector(edges)));
  const Value bins = as_type(DataType::Int64, edges_below);
  return replace_where(is_nan(values), bins, binning.edges.size() + 1);
}

Value position_among_levels(const std::vector<double>& levels, Value doubles) {
  constexpr double kNoLevel = 0x1p62;  // levels are whole numbers of up to 53 bits
  const Value is_whole = equal(doubles, map(Function::Floor, doubles));
  const Value may_be_level = is_whole & (map(Function::Abs, doubles) < kNoLevel);
  const Value keys = as_type(DataType::Int64, replace_where(!may_be_level, doubles, kNoLevel));
  return table_of_positions(std::vector<int64_t>(levels.begin(), levels.end())).look_up(keys);
}

// Each term is [rows, outputs]. They are summed as doubles, since large ones may nearly cancel.
class LinearSums {
 public:
  LinearSums(size_t outputs, FeatureGraph& features)
      : graph_(*features.row_count().graph), features_(features), outputs_(outputs) {}

  Value write(const scoring::Linear& linear) {
    for (size_t feature = 0; feature < linear.numbers.size(); ++feature)
      add_number_terms(linear.numbers[feature], features_.number(feature));
    for (size_t feature = 0; feature < linear.category_weights.size(); ++feature)
      add(weights_at(linear.category_weights[feature], features_.code(feature)));
    for (const scoring::CrossTerm& cross : linear.crosses) add_cross_term(cross);
    if (features_.has_sparse_features()) add_sparse_term(linear.sparse_weights);
    return sums_ ? *sums_ : as_column(features_.zeros());
  }

 private:
  void add(Value term) { sums_ = sums_ ? *sums_ + term : term; }

  // The rows of `weights` at these positions. The position after the last gives zeros.
  Value weights_at(scoring::Weights weights, Value positions) {
    weights.resize(weights.size() + outputs_);
    return as_type(DataType::Double, rows_at(graph_.matrix(outputs_, weights), positions));
  }

  Value weights_where(const scoring::Weights& weights, Value condition) {
    return weights_at(weights, as_type(DataType::Int64, !condition));
  }

  Value doubles(const std::vector<float>& values) {
    return graph_.vector(std::vector<double>(values.begin(), values.end()));
  }

  // Gives the values with NaN for each fill value, so that the other terms add nothing for it.
  Value add_fill_terms(const scoring::NumberTerm& term, Value values) {
    Value others = values;
    for (const scoring::FillTerm& fill : term.fills) {
      // Beside floats it is rounded as they were.
      const bool is_float = values.dtype == DataType::Float;
      const double value = is_float ? std::clamp<double>(fill.value, -FLT_MAX, FLT_MAX) : fill.value;
      const Value is_fill = as_type(DataType::Double, map(Function::Abs, values - value)) <= fill.radius;
      add(weights_where(fill.weights, is_fill));
      others = replace_where(is_fill, others, NAN);
    }
    return others;
  }

  void add_number_terms(const scoring::NumberTerm& term, Value given) {
    const Value values = add_fill_terms(term, given);
    const Value exact = as_type(DataType::Double, values);
    const Value scaled = (exact - term.mean) * term.scale;
    const Value standardised = as_column(replace_where(is_nan(scaled), scaled, 0));
    add(standardised * doubles(term.weights));
    if (!term.missing_weights.empty()) add(weights_where(term.missing_weights, is_nan(given)));
    if (!term.bin_weights.empty()) add(weights_at(term.bin_weights, bin_of(values, term.binning)));
    if (!term.ramp_weights.empty()) add_ramps(term, standardised);
    if (!term.levels.empty()) add(weights_at(term.level_weights, position_among_levels(term.levels, exact)));
  }

  // `standardised` is [rows, 1].
  void add_ramps(const scoring::NumberTerm& term, Value standardised) {
    const std::vector<float> starts(term.knots.begin(), term.knots.end() - 1);
    const std::vector<float> ends(term.knots.begin() + 1, term.knots.end());
    std::vector<float> at_mean;
    std::vector<double> slopes;
    for (size_t ramp = 0; ramp < starts.size(); ++ramp) {
      at_mean.push_back(std::clamp(0.0F, starts[ramp], ends[ramp]));
      for (size_t output = 0; output < outputs_; ++output)
        slopes.push_back(term.ramp_weights[ramp * outputs_ + output] / (double{ends[ramp]} - starts[ramp]));
    }
    // Our own ramps read a float, and a steep one shows the difference.
    const Value rounded = as_type(DataType::Double, as_type(DataType::Float, standardised));
    const Value lows = doubles(starts);
    const Value clamped = clamp(rounded, lows, doubles(ends));
    const Value distances = clamped - doubles(at_mean);
    const Tensor matrix = Tensor::of<double>({std::ssize(starts), static_cast<int64_t>(outputs_)}, slopes);
    add(graph_.apply(Function::MatrixProduct, {distances, graph_.constant(matrix)}));
  }

  PairSide side_of(const scoring::CrossSide& side) {
    if (!side.is_number) return {features_.code(side.feature), features_.code_count(side.feature)};
    return {bin_of(features_.number(side.feature), side.binning), side.binning.edges.size() + 2};
  }

  void add_cross_term(const scoring::CrossTerm& cross) {
    const PairSide first = side_of(cross.sides[0]);
    const PairSide second = side_of(cross.sides[1]);
    add(weights_at(cross.weights, position_among_pairs(cross.pairs, first, second)));
  }

  void add_sparse_term(const scoring::Weights& weights) {
    const Entries entries = features_.all_entries();
    const Value values = as_column(as_type(DataType::Double, entries.values));
    const Value products = values * weights_at(weights, entries.columns);
    add(graph_.segment_sums(products, static_cast<int64_t>(outputs_), entries.rows, features_.row_count()));
  }

  ScoringGraph& graph_;
  FeatureGraph& features_;
  size_t outputs_;
  std::optional<Value> sums_;
};

}  // namespace

Value write_sums(const scoring::Linear& linear, size_t outputs, FeatureGraph& features) {
  return LinearSums(outputs, features).write(linear);
}

}  // namespace sparseflow::exporting
