#include "learning/training/learn_split.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/inference/column_kind.h"
#include "learning/objectives/queries.h"
#include "learning/table/dates.h"
#include "learning/training/row_sample.h"

namespace sparseflow {
namespace {

// Enough to cut the rows within a few in a thousand of where it is asked.
constexpr size_t kMaxRankedRows = 100'000;

// As numbers or dates, none missing.
Column as_moments(Column column, const InferenceContext& inference) {
  if (column.holds_strings()) {
    column.kind = ColumnKind::Strings;  // the model may read a year as a category
    infer_kind(column, ColumnKind::Strings, inference);
  }
  if (column.holds_strings()) {
    refuse_usage(
        "--validate-by-time needs dates or numbers, but column {} holds neither. If it has dates, say how "
        "they are written with --date-format",
        quote(column.name));
  }
  const auto* const missing = std::ranges::find_if(column.numbers, [](double value) { return std::isnan(value); });
  if (missing != column.numbers.end()) {
    refuse("{}: column {} has no value, so --validate-by-time cannot place the row. Fill it in, or remove the row",
           inference.origins.place(missing - column.numbers.begin()), quote(column.name));
  }
  if (column.kind != ColumnKind::Date) return column;
  return converted_to_utc(std::move(column), inference.run.memory);
}

// Numbers that put the groups in a seeded order. The rows without a value are one group.
Array<double> group_draws_of(const Column& column, uint64_t seed, const MemoryBudget& memory) {
  const auto draw_for = [seed](uint64_t identity) { return Random(seed, identity).unit(); };
  Buffer<double> draws(column.size(), memory, Use::Bulk);
  if (!column.holds_strings()) {
    std::ranges::transform(column.numbers, draws.begin(), [&](double value) {
      if (std::isnan(value)) return draw_for(1);
      return draw_for(value == 0 ? 0 : std::bit_cast<uint64_t>(value));  // -0 has other bits than 0
    });
    return std::move(draws).share();
  }
  std::vector<double> draw_of_value;
  for (const std::string& value : column.values) draw_of_value.push_back(draw_for(hash_of_text(value)));
  std::ranges::transform(column.codes, draws.begin(), [&](uint32_t code) { return draw_of_value[code]; });
  return std::move(draws).share();
}

void rank_rows(RowSplit& split, const Array<double>& keys, const Targets& targets, const RunContext& context) {
  std::vector<double> sample;
  for (const uint32_t row : sample_rows(targets, kMaxRankedRows, context.collective)) sample.push_back(keys[row]);
  sample = context.collective.concatenate(std::move(sample));
  std::ranges::sort(sample);
  split.sampled_rows = static_cast<uint32_t>(sample.size());
  for (uint32_t rank = 0; rank < sample.size(); ++rank) {
    if (rank > 0 && sample[rank] == sample[rank - 1]) continue;
    split.starts.push_back(rank);
    if (split.kind == RowSplit::Kind::ByTime)
      split.moments.push_back(sample[rank] / (split.has_dates ? kSecondsADay : 1));
  }
  Buffer<uint32_t> ranks(keys.size(), context.memory, Use::Bulk);
  std::ranges::transform(keys, ranks.begin(), [&](double key) {
    return static_cast<uint32_t>(std::ranges::lower_bound(sample, key) - sample.begin());
  });
  split.ranks = std::move(ranks).share();
}

RowSplit split_by_query(const Targets& targets, uint64_t seed, const RunContext& context) {
  Buffer<double> draws(targets.queries.size(), context.memory, Use::Bulk);
  std::ranges::transform(targets.queries, draws.begin(), [&](uint64_t query) { return Random(seed, query).unit(); });
  RowSplit split{.kind = RowSplit::Kind::ByGroup};
  rank_rows(split, std::move(draws).share(), targets, context);
  return split;
}

// Gives each row its query's key: the earliest moment, or the one group.
Array<double> keys_of_queries(const Array<double>& keys, const RowSplit& split, const Targets& targets,
                              std::span<const uint32_t> given_rows, const RowOrigins& origins) {
  std::vector<double> own_keys(given_rows.size());
  const PositionLists queries = group_by_query(targets.queries);
  const auto key_of = [&](uint32_t row) { return keys[given_rows[row]]; };
  for (size_t query = 0; query < queries.size(); ++query) {
    const auto [first, last] = std::ranges::minmax(queries[query], {}, key_of);
    if (split.kind == RowSplit::Kind::ByGroup && key_of(first) != key_of(last)) {
      refuse("{} and {} are of one query, but differ in column {}. --validate-by-group needs groups of whole queries",
             origins.place(given_rows[first]), origins.place(given_rows[last]), quote(split.column));
    }
    for (const uint32_t row : queries[query]) own_keys[row] = key_of(first);
  }
  return own_keys;
}

}  // namespace

RowSplit learn_split(const Dataset& data, const ColumnRoles& roles, const Targets& targets,
                     std::span<const uint32_t> given_rows, const SupervisedOptions& options,
                     const RunContext& context) {
  const bool has_queries = !targets.queries.empty();
  if (!roles.split) return has_queries ? split_by_query(targets, options.seed, context) : RowSplit();
  const Column& column = data.columns[*roles.split];
  const bool is_by_time = !options.validate_by_time.empty();
  RowSplit split{.kind = is_by_time ? RowSplit::Kind::ByTime : RowSplit::Kind::ByGroup, .column = column.name};
  const InferenceContext inference{
      .options = options, .origins = data.origins, .run = context, .is_for_ordering = true};
  Array<double> keys;
  if (is_by_time) {
    const Column moments = as_moments(column, inference);
    split.has_dates = moments.kind == ColumnKind::Date;
    keys = moments.numbers;
  } else {
    keys = group_draws_of(column, options.seed, context.memory);
  }
  if (has_queries) keys = keys_of_queries(keys, split, targets, given_rows, data.origins);
  rank_rows(split, keys, targets, context);
  if (split.starts.size() < 2) {
    refuse("{}: column {} has one value in all rows, or nearly, so {} cannot hold any out", data.origins.source(),
           quote(column.name), is_by_time ? "--validate-by-time" : "--validate-by-group");
  }
  return split;
}

void suggest_split_by_time(const Schema& schema, Monitor& monitor) {
  const auto dates = std::ranges::find(schema.columns(), ColumnKind::Date, &InputColumn::kind);
  if (dates == schema.columns().end()) return;
  monitor.note(
      fmt::format("rows are held out at random, whatever their date in {}, which flatters a model that is to predict "
                  "later rows. For such a model, pass --validate-by-time {}",
                  quote(dates->name), dates->name));
}

}  // namespace sparseflow
