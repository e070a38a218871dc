// Makes a Design from the training rows: each number's fill values, mean, scale and bins, and the pairs of each cross.

#include <cfloat>
#include <cmath>
#include <set>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "base/execution/run_context.h"
#include "base/math/binning.h"
#include "learning/linear/design.h"
#include "learning/linear/row_sums.h"
#include "learning/table/names.h"
#include "sparseflow/linear/linear.h"

namespace sparseflow {
namespace {

using ColumnPair = std::pair<size_t, size_t>;

// The rows that bins are found from.
std::vector<uint32_t> rows_for_edges(std::span<const uint32_t> rows, const Collective& collective) {
  return linear::sampled_rows(rows, Design::kMaxRowsForEdges, collective);
}

// These rows' values less the mean, from all processes, without those that are missing or out of the range.
std::vector<float> centred_values(const Array<double>& values, std::span<const uint32_t> rows,
                                  const OrdinaryRange& range, double mean, const Collective& collective) {
  std::vector<float> sample;
  for (const uint32_t row : rows) {
    if (range.contains(values[row])) sample.push_back(centred(values[row], mean));
  }
  return collective.concatenate(std::move(sample));
}

// Sets the mean and the scale from the values within the range. It works in units of the largest, so that neither huge
// nor tiny values overflow their squares.
void standardise(Design::Number& number, const Array<double>& values, std::span<const uint32_t> rows,
                 const OrdinaryRange& range, bool is_centred, const Collective& collective) {
  constexpr double kRoundingError = 1e-13;  // a column that varies less, for its size, is a constant
  const double largest = std::max({DBL_MIN, -range.min, range.max});
  size_t own_count = 0;
  double sum = 0;
  for (const uint32_t row : rows) {
    if (!range.contains(values[row])) continue;
    sum += values[row] / largest;
    ++own_count;
  }
  // The sum goes first: a double that has to outlive a call is kept in memory, which triples the loop's time.
  const double total = collective.total(sum);
  const auto count = static_cast<double>(collective.total(own_count));
  if (count == 0) return;
  const double mean = is_centred ? total / count : 0;

  double squares = 0;
  for (const uint32_t row : rows) {
    const double distance = values[row] / largest - mean;
    squares += range.contains(values[row]) ? distance * distance : 0;
  }
  const double deviation = std::sqrt(collective.total(squares) / count);
  number.mean = mean * largest;
  const bool is_constant = (is_centred && range.min == range.max) || deviation <= kRoundingError;
  number.scale = is_constant ? 0 : 1 / deviation / largest;
}

// A column's bins add up to an intercept, so a model without one gets them only if their number was chosen.
size_t bins_for(const LinearOptions& options) {
  return options.no_intercept && options.bins == LinearOptions().bins ? 0 : options.bins;
}

Design::Number fit_number(const Array<double>& values, std::span<const uint32_t> rows,
                          std::span<const uint32_t> edge_rows, const LinearOptions& options,
                          const Collective& collective) {
  constexpr size_t kMinRowsInBin = 20;
  FillValueFinder finder;
  bool has_missing_value = false;
  for (const uint32_t row : rows) {
    if (std::isnan(values[row])) {
      has_missing_value = true;
    } else {
      finder.add(values[row]);
    }
  }
  const OrdinaryRange range = std::move(finder).finish(collective);
  Design::Number number{.has_marker = collective.any(has_missing_value), .fills = range.fills};
  standardise(number, values, rows, range, /*is_centred=*/!options.no_intercept, collective);

  const size_t bins = bins_for(options);
  if (bins > 1 && number.scale > 0) {
    std::vector<float> sample = centred_values(values, edge_rows, range, number.mean, collective);
    number.edges = bin_edges(sample, 0, bins, kMinRowsInBin);
  }
  if (number.edges.size() < 2) number.edges.clear();  // two bins say no more than the line does
  return number;
}

// In a cross, a column of few values, such as the hour, keeps them all. Others are cut coarsely, so that pairs recur.
std::vector<float> cross_edges(const Array<double>& values, std::span<const uint32_t> rows, double mean,
                               const Collective& collective) {
  constexpr size_t kFewValues = 31;
  constexpr size_t kFineBins = 4 * kFewValues;  // enough that a rare value gets a bin of its own
  constexpr size_t kCoarseBins = 8;
  const OrdinaryRange all{.min = -INFINITY, .max = INFINITY};
  std::vector<float> sample = centred_values(values, rows_for_edges(rows, collective), all, mean, collective);
  std::vector<float> edges = bin_edges(sample, 0, kFineBins);
  if (edges.size() < kFewValues) return edges;
  return bin_edges(sample, 0, kCoarseBins);
}

// A table column's category features, such as a date's month and weekday, or else its first number feature.
std::vector<Design::Factor> factors_of(const Schema& schema, size_t column) {
  std::vector<Design::Factor> factors;
  for (uint32_t feature = 0; feature < schema.category_sources().size(); ++feature) {
    if (schema.category_sources()[feature].column == column)
      factors.push_back({.is_number = false, .feature = feature});
  }
  if (!factors.empty()) return factors;
  for (uint32_t feature = 0; feature < schema.number_sources().size(); ++feature) {
    if (schema.number_sources()[feature].column == column) return {{.is_number = true, .feature = feature}};
  }
  return {};
}

void add_all_pairs(size_t columns, std::vector<ColumnPair>& pairs) {
  constexpr size_t kMaxColumns = 100;  // which make about 5,000 pairs
  if (columns > kMaxColumns)
    refuse_usage("--cross all takes up to {} columns, but there are {}. Name the pairs", kMaxColumns, columns);
  for (size_t a = 0; a < columns; ++a) {
    for (size_t b = a + 1; b < columns; ++b) pairs.emplace_back(a, b);
  }
}

// Reads "a:b". A name may hold colons itself, so the entry is cut at the first colon that follows a column's name.
ColumnPair named_pair(const std::string& entry, const Schema& schema, const ColumnNames& names) {
  size_t colon = entry.find(':');
  if (colon == std::string::npos)
    refuse_usage("--cross is {}, but must be \"all\" or two columns, as in a:b", quote(entry));
  while (colon != entry.rfind(':') && !names.find(entry.substr(0, colon))) colon = entry.find(':', colon + 1);
  const size_t a = names.at(entry.substr(0, colon), "for --cross");
  const size_t b = names.at(entry.substr(colon + 1), "for --cross");
  const ColumnPair pair(std::min(a, b), std::max(a, b));
  for (const size_t column : {pair.first, pair.second}) {
    if (schema.columns()[column].kind == ColumnKind::Text)
      refuse_usage("--cross cannot take the text column {}", quote(names[column]));
  }
  return pair;
}

bool names_two_columns(const std::string& text, const ColumnNames& names) {
  for (size_t colon = text.find(':'); colon != std::string::npos; colon = text.find(':', colon + 1)) {
    if (names.find(text.substr(0, colon)) && names.find(text.substr(colon + 1))) return true;
  }
  return false;
}

// Ascending, and each once.
std::vector<ColumnPair> crossed_columns(const Schema& schema, const std::vector<std::string>& entries) {
  if (!entries.empty() && schema.is_sparse) refuse_usage("--cross needs a table: sparse rows have no columns to name");
  std::vector<std::string> all_names;
  for (const InputColumn& column : schema.columns()) all_names.push_back(column.name);
  const ColumnNames names(all_names, "the model");
  std::vector<ColumnPair> pairs;
  const auto is_pair = [&](const std::string& text) { return names_two_columns(text, names); };
  for (const std::string& entry : split_entries(entries, is_pair)) {
    if (entry == "all") {
      add_all_pairs(names.size(), pairs);
    } else {
      pairs.push_back(named_pair(entry, schema, names));
    }
  }
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

}  // namespace

Design::Design(const Schema& schema, const Features& features, std::span<const uint32_t> rows,
               const LinearOptions& options, const RunContext& context)
    : numbers(features.numbers.size()) {
  std::vector<uint32_t> edge_rows;
  if (!numbers.empty() && bins_for(options) > 1) edge_rows = rows_for_edges(rows, context.collective);
  context.for_each_with_collective(numbers.size(), [&](size_t feature, int) {
    numbers[feature] = fit_number(features.numbers[feature], rows, edge_rows, options, context.collective);
  });
  for (const auto& [first, second] : crossed_columns(schema, options.cross)) {
    for (const Factor& a : factors_of(schema, first)) {
      for (const Factor& b : factors_of(schema, second)) {
        // A column crossed with itself takes each pair of its different features once.
        if (first == second && a.feature >= b.feature) continue;
        Cross cross{.factors = {a, b}};
        for (Factor& factor : cross.factors) {
          if (!factor.is_number) continue;
          const double mean = numbers[factor.feature].mean;
          factor.edges = cross_edges(features.numbers[factor.feature], rows, mean, context.collective);
        }
        add_cross(std::move(cross), features, rows, context.collective);
      }
    }
  }
  lay_out(schema);
}

Design Design::grown(const Schema& schema, const Features& features, std::span<const uint32_t> rows,
                     const RunContext& context) const {
  Design design = *this;
  for (size_t feature = 0; feature < numbers.size(); ++feature) {
    const auto is_missing = [&](uint32_t row) { return std::isnan(features.numbers[feature][row]); };
    if (context.collective.any(std::ranges::any_of(rows, is_missing))) design.numbers[feature].has_marker = true;
    if (!numbers[feature].levels.empty()) design.add_levels(feature, features, rows, context.collective);
  }
  for (Cross& cross : design.crosses) {
    for (const uint32_t row : rows) cross.pairs.push_back(pair_in_row(cross, features, row));
    std::ranges::sort(cross.pairs);
    const auto distinct_end = std::unique(cross.pairs.begin(), cross.pairs.end());
    cross.pairs = context.collective.set_union(std::vector(cross.pairs.begin(), distinct_end));
  }
  design.lay_out(schema);
  return design;
}

void Design::add_levels(size_t feature, const Features& features, std::span<const uint32_t> rows,
                        const Collective& collective) {
  Number& number = numbers[feature];
  std::set<double> levels(number.levels.begin(), number.levels.end());
  for (const uint32_t row : rows) {
    const double value = features.numbers[feature][row];
    if (number.is_ordinary(value) && can_be_level(value)) levels.insert(value + 0.0);  // adding 0 makes -0 into 0
  }
  number.levels = collective.set_union(std::vector(levels.begin(), levels.end()));
}

void Design::add_cross(Cross cross, const Features& features, std::span<const uint32_t> rows,
                       const Collective& collective) {
  std::vector<uint64_t> pairs(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) pairs[i] = pair_in_row(cross, features, rows[i]);
  std::ranges::sort(pairs);
  const auto distinct_end = std::unique(pairs.begin(), pairs.end());
  cross.pairs = collective.set_union(std::vector(pairs.begin(), distinct_end));
  crosses.push_back(std::move(cross));
}

}  // namespace sparseflow
