// What a linear model's columns do: its coefficients, their importances, and their parts in a row's score.
//
// A part is a column of a table, or for sparse rows a feature that has a weight.

#include <cmath>

#include "base/core/fail.h"
#include "base/execution/run_context.h"
#include "learning/linear/row_sums.h"
#include "learning/linear/weights.h"
#include "learning/training/frame.h"

namespace sparseflow {
namespace {

// For each column of the design, the two parts that share its term equally. They differ only for a cross.
using PartsOfColumns = std::vector<std::array<uint32_t, 2>>;

// For each column of the design, the sum of its absolute weights.
std::vector<double> column_totals(const LinearWeights& weights) {
  if (weights.forest) return weights.forest->column_totals(weights.design.columns());
  std::vector<double> totals(weights.design.columns());
  for (size_t column = 0; column < totals.size(); ++column) {
    for (const float weight : weights.of_column(column)) totals[column] += std::abs(weight);
  }
  return totals;
}

void refuse_coefficients_of_labels(const LinearWeights& weights) {
  if (weights.forest)
    refuse_usage("a model of several labels a row keeps its weights in label trees, and not as coefficients by label");
}

std::vector<uint32_t> used_columns(const LinearWeights& weights) {
  const std::vector<double> totals = column_totals(weights);
  std::vector<uint32_t> used;
  for (uint32_t column = 0; column < totals.size(); ++column) {
    if (totals[column] != 0) used.push_back(column);
  }
  return used;
}

PartsOfColumns parts_of_columns(const LinearWeights& weights, const Schema& schema) {
  if (!schema.is_sparse) return weights.design.sources(schema);
  PartsOfColumns parts(weights.design.columns());
  const std::vector<uint32_t> used = used_columns(weights);
  for (uint32_t part = 0; part < used.size(); ++part) parts[used[part]] = {part, part};
  return parts;
}

// Adds each term of the row's score to the sums of its parts.
void add_terms(const LinearWeights& weights, const PartsOfColumns& parts, SparseRow row, size_t output, double* sums) {
  for (size_t i = 0; i < row.size; ++i) {
    const double term = double{row.values[i]} * weights.of_column(row.indices[i])[output];
    for (const uint32_t part : parts[row.indices[i]]) sums[part] += term / 2;
  }
}

// What a number's line and ramps add at its mean, as coefficients() gives them. In the design they add 0 there.
double terms_at_mean(const LinearWeights& weights, const Design::Number& number, size_t output) {
  double sum = weights.of_column(number.first)[output] * number.scale * number.mean;
  for (size_t ramp = 0; ramp < number.ramps(); ++ramp)
    sum += weights.of_column(number.first_ramp() + ramp)[output] * number.along_ramp(ramp, 0);
  return sum;
}

}  // namespace

std::vector<double> column_spreads(const LinearWeights& weights, const Schema& schema, const SparseMatrix& matrix,
                                   std::span<const uint32_t> rows, const RunContext& context) {
  constexpr size_t kMaxSampledScores = 20'000;
  constexpr size_t kMinSampledRows = 200;
  if (schema.is_sparse) return {};
  const Collective& collective = context.collective;
  const size_t wanted = std::max(kMinSampledRows, kMaxSampledScores / weights.outputs());
  const std::vector<uint32_t> sample = linear::sampled_rows(rows, wanted, collective);
  const auto sample_size = static_cast<double>(collective.total(sample.size()));
  const size_t count = schema.columns().size();
  const PartsOfColumns parts = parts_of_columns(weights, schema);
  std::vector<double> spreads(count);
  std::vector<double> terms(count);
  for (size_t output = 0; output < weights.outputs(); ++output) {
    std::vector<double> sums(count);
    std::vector<double> squares(count);
    for (const uint32_t row : sample) {
      add_terms(weights, parts, matrix.row(row), output, terms.data());
      for (size_t part = 0; part < count; ++part) {
        sums[part] += terms[part];
        squares[part] += terms[part] * terms[part];
        terms[part] = 0;
      }
    }
    collective.sum(sums);
    collective.sum(squares);
    for (size_t part = 0; part < count; ++part) {
      const double variance = squares[part] / sample_size - std::pow(sums[part] / sample_size, 2);
      spreads[part] += std::sqrt(std::max(0.0, variance));
    }
  }
  return spreads;
}

std::vector<std::string> LinearModel::part_names() const {
  const Schema& schema = frame().schema;
  std::vector<std::string> names;
  if (schema.is_sparse) {
    for (const uint32_t column : used_columns(*weights_)) names.push_back(schema.sparse_name(column));
  } else {
    for (const InputColumn& column : schema.columns()) names.push_back(column.name);
  }
  return names;
}

std::vector<double> LinearModel::part_importances() const {
  if (!frame().schema.is_sparse) return weights_->spreads;
  std::vector<double> importances = column_totals(*weights_);
  std::erase(importances, 0.0);
  return importances;
}

void LinearModel::explain(const Features& features, std::span<const size_t> outputs, size_t width,
                          std::span<double> contributions, const RunContext& context) const {
  const SparseMatrix matrix = weights_->design.matrix(features, context);
  const PartsOfColumns parts = parts_of_columns(*weights_, frame().schema);
  for (size_t row = 0; row < features.rows; ++row) {
    const std::span<double> own = contributions.subspan(row * width, width);
    add_terms(*weights_, parts, matrix.row(row), outputs[row], own.data());
    own.back() = weights_->intercepts[outputs[row]];
  }
  weights_->design.for_each_excess(features, 0, features.rows, [&](size_t row, size_t column, double excess) {
    contributions[row * width + parts[column][0]] += excess * weights_->of_column(column)[outputs[row]];
  });
}

std::vector<Coefficient> LinearModel::coefficients() const {
  refuse_coefficients_of_labels(*weights_);
  const Design& design = weights_->design;
  std::vector<std::string> names = design.names(frame().schema);
  std::vector<Coefficient> all;
  for (size_t column = 0; column < names.size(); ++column) {
    const std::span<const float> values = weights_->of_column(column);
    all.push_back({std::move(names[column]), {values.begin(), values.end()}});
  }
  // The weights are for standardised numbers, where a missing or fill value counts as the mean. Here it counts as 0, so
  // its marker takes the difference.
  for (const Design::Number& number : design.numbers) {
    for (size_t k = 0; k < weights_->outputs(); ++k) {
      all[number.first].values[k] *= number.scale;
      for (size_t ramp = 0; ramp < number.ramps(); ++ramp)
        all[number.first_ramp() + ramp].values[k] *= number.scale / (number.knots[ramp + 1] - number.knots[ramp]);
      for (size_t marker = number.first + 1; marker < number.first_bin(); ++marker)
        all[marker].values[k] += terms_at_mean(*weights_, number, k);
    }
  }
  const auto is_zero = [](double value) { return value == 0; };
  std::erase_if(all, [&](const Coefficient& term) { return std::ranges::all_of(term.values, is_zero); });
  return all;
}

std::vector<double> LinearModel::intercepts() const {
  refuse_coefficients_of_labels(*weights_);
  std::vector<double> values = weights_->intercepts;
  // The stored ones are for numbers less their means.
  for (const Design::Number& number : weights_->design.numbers) {
    for (size_t k = 0; k < values.size(); ++k) values[k] -= terms_at_mean(*weights_, number, k);
  }
  return values;
}

}  // namespace sparseflow
