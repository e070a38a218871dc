// Lays out a Design's columns, builds its matrix, and reads and writes it.

#include "learning/linear/design.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>
#include <utility>

#include "base/math/binning.h"
#include "learning/features/build_matrix.h"
#include "learning/training/container.h"

namespace sparseflow {
namespace {

Design::Factor read_factor(const Schema& schema, ByteReader& reader) {
  Design::Factor factor{
      .is_number = reader.flag(), .feature = reader.value<uint32_t>(), .edges = reader.values<float>()};
  const size_t features = factor.is_number ? schema.number_sources().size() : schema.category_sources().size();
  reader.check(factor.feature < features, "a cross has no column");
  return factor;
}

bool is_known_code(const Schema& schema, const Design::Factor& factor, uint32_t code) {
  return factor.is_number || code == CategoryFeature::kUnseen || code < schema.category_count(factor.feature);
}

Design::Cross read_cross(const Schema& schema, ByteReader& reader) {
  Design::Cross cross;
  for (Design::Factor& factor : cross.factors) factor = read_factor(schema, reader);
  cross.pairs = reader.values<uint64_t>();
  for (const uint64_t pair : cross.pairs) {
    const auto [first, second] = Design::Cross::codes_of(pair);
    reader.check(is_known_code(schema, cross.factors[0], first) && is_known_code(schema, cross.factors[1], second),
                 "a cross has an unknown category");
  }
  return cross;
}

std::vector<FillValue> read_fill_values(ByteReader& reader) {
  std::vector<FillValue> fills;
  const size_t count = reader.count();
  for (size_t i = 0; i < count; ++i)
    fills.push_back({.value = reader.value<double>(), .radius = reader.value<double>()});
  return fills;
}

template <class T>
std::vector<T> read_ascending(ByteReader& reader) {
  std::vector<T> values = reader.values<T>();
  const bool are_finite = std::ranges::all_of(values, [](T value) { return std::isfinite(value); });
  reader.check(are_finite && std::ranges::adjacent_find(values, std::greater_equal()) == values.end(),
               "a number's knots or levels are out of order");
  return values;
}

void write_numbers_and_crosses(const Design& design, ByteWriter& writer) {
  for (const Design::Number& number : design.numbers) {
    writer.value(number.mean);
    writer.value(number.scale);
    writer.flag(number.has_marker);
    writer.values(number.edges);
  }
  writer.count(design.crosses.size());
  for (const Design::Cross& cross : design.crosses) {
    for (const Design::Factor& factor : cross.factors) {
      writer.flag(factor.is_number);
      writer.value(factor.feature);
      writer.values(factor.edges);
    }
    writer.values(cross.pairs);
  }
}

void write_fill_values(const Design& design, ByteWriter& writer) {
  for (const Design::Number& number : design.numbers) {
    writer.count(number.fills.size());
    for (const FillValue& fill : number.fills) {
      writer.value(fill.value);
      writer.value(fill.radius);
    }
  }
}

void write_knots_and_levels(const Design& design, ByteWriter& writer) {
  for (const Design::Number& number : design.numbers) {
    writer.values(number.knots);
    writer.values(number.levels);
  }
}

// Only the ramps between the mean and the value are not 0.
void add_ramps(const Design::Number& number, float standardised, RowSink& sink) {
  const float low = std::min(standardised, 0.0F);
  const float high = std::max(standardised, 0.0F);
  for (size_t ramp = 0; ramp < number.ramps() && number.knots[ramp] < high; ++ramp) {
    if (number.knots[ramp + 1] <= low) continue;
    const float rise = number.along_ramp(ramp, standardised) - number.along_ramp(ramp, 0);
    sink.add(number.first_ramp() + ramp, rise * number.ramp_height);
  }
}

void add_level(const Design::Number& number, double value, RowSink& sink) {
  const auto found = std::ranges::lower_bound(number.levels, value);
  if (found != number.levels.end() && *found == value)
    sink.add(number.first_level() + (found - number.levels.begin()), number.level_height);
}

// Says whether the value is a fill value.
bool add_fill_markers(const Design::Number& number, double value, RowSink& sink) {
  bool is_fill = false;
  for (size_t i = 0; i < number.fills.size(); ++i) {
    if (!number.fills[i].matches(value)) continue;
    sink.add(number.first_fill() + i, 1);
    is_fill = true;
  }
  return is_fill;
}

}  // namespace

float centred(double value, double mean) {
  return static_cast<float>(std::clamp<double>(value - mean, -FLT_MAX, FLT_MAX));
}

bool Design::Number::is_ordinary(double value) const {
  return !std::isnan(value) && std::ranges::none_of(fills, [&](const FillValue& fill) { return fill.matches(value); });
}

float Design::Number::standardised(double value) const { return centred(value * scale, mean * scale); }

Design::Design(const Schema& schema, SectionReader& file) {
  ByteReader& reader = file.section("design");
  for (size_t feature = 0; feature < schema.number_sources().size(); ++feature) {
    numbers.push_back({.mean = reader.value<double>(),
                       .scale = reader.value<double>(),
                       .has_marker = reader.flag(),
                       .edges = reader.values<float>()});
  }
  const size_t cross_count = reader.count();
  for (size_t i = 0; i < cross_count; ++i) crosses.push_back(read_cross(schema, reader));
  if (ByteReader* const section = file.find_section("fill values")) {
    for (Number& number : numbers) number.fills = read_fill_values(*section);
  }
  if (ByteReader* const section = file.find_section("knots and levels")) {
    for (Number& number : numbers) {
      number.knots = read_ascending<float>(*section);
      number.levels = read_ascending<double>(*section);
    }
  }
  lay_out(schema);
}

void Design::write(ByteWriter& writer) const {
  write_section(writer, "design", [&](ByteWriter& section) { write_numbers_and_crosses(*this, section); });
  if (std::ranges::any_of(numbers, [](const Number& number) { return !number.fills.empty(); }))
    write_section(writer, "fill values", [&](ByteWriter& section) { write_fill_values(*this, section); });
  if (std::ranges::any_of(numbers, [](const Number& number) { return number.ramps() + number.levels.size() > 0; }))
    write_section(writer, "knots and levels", [&](ByteWriter& section) { write_knots_and_levels(*this, section); });
}

void Design::take_heights(std::span<float> weights, size_t outputs) {
  const auto take = [&](float& height, size_t first, size_t count) {
    for (float& weight : weights.subspan(first * outputs, count * outputs)) weight *= height;
    height = 1;
  };
  for (Number& number : numbers) {
    take(number.bin_height, number.first_bin(), number.bins());
    take(number.ramp_height, number.first_ramp(), number.ramps());
    take(number.level_height, number.first_level(), number.levels.size());
  }
  for (Cross& cross : crosses) take(cross.height, cross.first, cross.pairs.size());
}

void Design::move_lines_into_ramps(std::span<float> weights, size_t outputs) const {
  for (const Number& number : numbers) {
    for (size_t k = 0; k < outputs && number.ramps() > 0; ++k) {
      const float slope = std::exchange(weights[number.first * outputs + k], 0.0F);
      for (size_t ramp = 0; ramp < number.ramps(); ++ramp)
        weights[(number.first_ramp() + ramp) * outputs + k] += slope * (number.knots[ramp + 1] - number.knots[ramp]);
    }
  }
}

void Design::lay_out(const Schema& schema) {
  columns_ = 0;
  category_starts.clear();
  for (Number& number : numbers) {
    number.first = columns_;
    columns_ += number.width();
  }
  for (size_t feature = 0; feature < schema.category_sources().size(); ++feature) {
    category_starts.push_back(columns_);
    columns_ += schema.category_count(feature);
  }
  for (Cross& cross : crosses) {
    cross.first = columns_;
    columns_ += cross.pairs.size();
  }
  sparse_start = columns_;
  columns_ += schema.sparse_columns();
}

uint32_t Design::code_in_row(const Factor& factor, const Features& features, size_t row) const {
  if (!factor.is_number) return features.categories[factor.feature].codes[row];
  const double value = features.numbers[factor.feature][row];
  if (std::isnan(value)) return factor.edges.size() + 1;
  return bin_of(factor.edges, centred(value, numbers[factor.feature].mean));
}

uint64_t Design::pair_in_row(const Cross& cross, const Features& features, size_t row) const {
  return Cross::pair_of(code_in_row(cross.factors[0], features, row), code_in_row(cross.factors[1], features, row));
}

// Flattened, since a call for each entry takes a third of the time.
[[gnu::flatten]] void Design::write_row(const Features& features, size_t row, RowSink& sink) const {
  for (size_t feature = 0; feature < numbers.size(); ++feature) {
    const Number& number = numbers[feature];
    const double value = features.numbers[feature][row];
    if (std::isnan(value)) {
      if (number.has_marker) sink.add(number.first + 1, 1);
      continue;
    }
    if (!number.fills.empty() && add_fill_markers(number, value, sink)) continue;
    const float standardised = number.standardised(value);
    sink.add(number.first, standardised);
    if (!number.edges.empty())
      sink.add(number.first_bin() + bin_of(number.edges, centred(value, number.mean)), number.bin_height);
    if (!number.knots.empty()) add_ramps(number, standardised, sink);
    if (!number.levels.empty()) add_level(number, value, sink);
  }
  for (size_t feature = 0; feature < category_starts.size(); ++feature) {
    const uint32_t code = features.categories[feature].codes[row];
    if (code != CategoryFeature::kUnseen) sink.add(category_starts[feature] + code, 1);
  }
  for (const Cross& cross : crosses) {
    const uint64_t pair = pair_in_row(cross, features, row);
    const auto found = std::ranges::lower_bound(cross.pairs, pair);
    if (found != cross.pairs.end() && *found == pair)
      sink.add(cross.first + (found - cross.pairs.begin()), cross.height);
  }
  if (features.sparse.rows() == 0) return;
  const SparseRow terms = features.sparse.row(row);
  for (size_t i = 0; i < terms.size; ++i) sink.add(sparse_start + terms.indices[i], terms.values[i]);
}

void Design::for_each_excess(const Features& features, size_t begin, size_t end,
                             FunctionRef<void(size_t row, size_t column, double excess)> take) const {
  for (size_t feature = 0; feature < numbers.size(); ++feature) {
    const Number& number = numbers[feature];
    for (size_t row = begin; row < end; ++row) {
      const double value = features.numbers[feature][row];
      const double standardised = value * number.scale - number.mean * number.scale;
      const bool is_cut = std::abs(standardised) > FLT_MAX;
      if (!is_cut || std::ranges::any_of(number.fills, [&](const FillValue& fill) { return fill.matches(value); }))
        continue;
      take(row, number.first, standardised - std::copysign(double{FLT_MAX}, standardised));
    }
  }
}

SparseMatrix Design::matrix(const Features& features, const RunContext& context) const {
  const bool has_only_sparse_features = sparse_start == 0 && features.sparse.rows() == features.rows;
  if (has_only_sparse_features) return features.sparse;
  return build_matrix(features.rows, columns_, context,
                      [&](size_t row, RowSink& sink) { write_row(features, row, sink); });
}

}  // namespace sparseflow
