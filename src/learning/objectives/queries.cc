#include "learning/objectives/queries.h"

#include <algorithm>
#include <bit>

#include "base/core/fail.h"
#include "base/core/random.h"
#include "base/core/text.h"
#include "learning/formats/numbers.h"
#include "learning/table/names.h"
#include "learning/table/unicode.h"

namespace sparseflow {
namespace {

const Column& query_column_of(const Dataset& data, const Schema& schema) {
  const ColumnNames names(data);
  if (const std::optional<size_t> found = names.find(schema.query)) return data.columns[*found];
  if (data.queries) return *data.queries;
  if (!schema.query.empty()) return data.columns[names.at(schema.query, "for the queries")];
  if (data.sparse)
    refuse("{} has no queries, which a ranker needs. Write each row as in `2 qid:7 1:0.5`", names.source());
  refuse_usage("{}: which column says what query a row belongs to? Pass --query with one of {}", names.source(),
               names.listing());
}

[[noreturn]] void refuse_missing_query(const Dataset& data, const Column& column, size_t row) {
  refuse("{}: the query {} is missing, so the row cannot be ranked among others. Fill it in, or remove the row",
         data.origins.place(row), quote(column.name));
}

void write_ids_of_numbers(const Dataset& data, const Column& column, std::span<uint64_t> ids) {
  for (size_t row = 0; row < ids.size(); ++row) {
    const double value = column.numbers[row];
    if (std::isnan(value)) refuse_missing_query(data, column, row);
    if (std::abs(value) >= 0x1p53) {
      refuse("{}: the query {} is {}, too large for a float64 to tell it from the next. Give the queries as strings",
             data.origins.place(row), quote(column.name), value);
    }
    ids[row] = std::bit_cast<uint64_t>(value + 0.0);  // so that -0 is 0
  }
}

void write_ids_of_strings(const Dataset& data, const Column& column, const std::vector<std::string>& missing_words,
                          std::span<uint64_t> ids) {
  // Among numbers, "NA" or "null" is a gap. Among words, someone may have searched for it.
  const auto is_number_or_gap = [](const std::string& text) { return is_missing_word(text, {}) || parse_double(text); };
  const bool holds_numbers = std::ranges::all_of(column.values, is_number_or_gap);
  std::vector<std::optional<uint64_t>> id_of_code;
  for (const std::string& text : column.values) {
    const bool is_missing =
        text.empty() || std::ranges::count(missing_words, text) > 0 || (holds_numbers && is_missing_word(text, {}));
    id_of_code.push_back(is_missing ? std::nullopt : std::optional(hash_of_text(text)));
  }
  for (size_t row = 0; row < ids.size(); ++row) {
    const std::optional<uint64_t>& id = id_of_code[column.codes[row]];
    if (!id) refuse_missing_query(data, column, row);
    ids[row] = *id;
  }
}

size_t rows_above_lowest_label(const Targets& targets, std::span<const uint32_t> rows,
                               std::span<const uint32_t> positions) {
  const auto label_at = [&](uint32_t position) { return targets.labels[rows[position]]; };
  const double lowest = label_at(std::ranges::min(positions, {}, label_at));
  return std::ranges::count_if(positions, [&](uint32_t position) { return label_at(position) > lowest; });
}

}  // namespace

uint64_t hash_of_text(std::string_view text) {
  uint64_t hash = 0;
  for (const char byte : to_nfc(text)) hash = mix_bits(hash + 1 + static_cast<uint8_t>(byte));
  return hash;
}

Array<uint64_t> query_ids_of(const Dataset& data, const Schema& schema, const RunContext& context) {
  if (data.rows() == 0) return {};
  const Column& column = query_column_of(data, schema);
  Buffer<uint64_t> ids(column.size(), context.memory, Use::Bulk);
  if (column.holds_strings()) {
    write_ids_of_strings(data, column, possible_entries(schema.file_options.missing), ids);
  } else {
    write_ids_of_numbers(data, column, ids);
  }
  return std::move(ids).share();
}

void PositionLists::for_each(const ThreadPool& pool, FunctionRef<void(size_t, int)> work) const {
  // A task takes the lists that start within a stretch of this many positions.
  constexpr size_t kPositionsPerTask = 1024;
  const auto first_list_of = [&](size_t task) -> size_t {
    return std::lower_bound(starts.begin(), starts.end() - 1, task * kPositionsPerTask) - starts.begin();
  };
  pool.parallel_for(positions.size() / kPositionsPerTask + 1, [&](size_t task, int worker) {
    const size_t end = first_list_of(task + 1);
    for (size_t list = first_list_of(task); list < end; ++list) work(list, worker);
  });
}

// A query's rows mostly lie together, so it is their runs that are sorted.
PositionLists group_by_query(std::span<const uint64_t> ids) {
  struct Run {
    uint64_t id;
    uint32_t begin;
    uint32_t end;
  };
  std::vector<Run> runs;
  for (uint32_t position = 0; position < ids.size(); ++position) {
    if (runs.empty() || runs.back().id != ids[position]) runs.push_back({ids[position], position, position});
    ++runs.back().end;
  }
  std::ranges::stable_sort(runs, {}, &Run::id);
  PositionLists queries;
  queries.positions.reserve(ids.size());
  for (size_t i = 0; i < runs.size(); ++i) {
    for (uint32_t position = runs[i].begin; position < runs[i].end; ++position) queries.positions.push_back(position);
    if (i + 1 == runs.size() || runs[i + 1].id != runs[i].id) queries.end_list();
  }
  return queries;
}

PositionLists queries_among(const Targets& targets, std::span<const uint32_t> rows) {
  std::vector<uint64_t> ids;
  ids.reserve(rows.size());
  for (const uint32_t row : rows) ids.push_back(targets.queries[row]);
  return group_by_query(ids);
}

void note_scattered_queries(const PositionLists& queries, std::string_view source, Monitor& monitor) {
  size_t scattered = 0;
  for (size_t query = 0; query < queries.size(); ++query) {
    const std::span<const uint32_t> rows = queries[query];
    if (rows.back() - rows.front() >= rows.size()) ++scattered;
  }
  if (scattered == 0) return;
  monitor.note(fmt::format("{}: the rows of {} lie apart. Rows with the same id are one query, wherever they are",
                           source, counted(scattered, "query", "queries")));
}

TrainingLists::TrainingLists(const Targets& targets, std::span<const uint32_t> rows, size_t max_relevant_rows) {
  const PositionLists queries = queries_among(targets, rows);
  double ordered_queries = 0;
  std::vector<uint32_t> part;
  for (size_t query = 0; query < queries.size(); ++query) {
    const std::span<const uint32_t> positions = queries[query];
    const size_t relevant_rows = rows_above_lowest_label(targets, rows, positions);
    const size_t parts = (relevant_rows + max_relevant_rows - 1) / max_relevant_rows;
    const size_t first_list = lists.size();
    for (size_t first = 0; first < parts; ++first) {
      part.clear();
      for (size_t i = first; i < positions.size(); i += parts) part.push_back(positions[i]);
      if (rows_above_lowest_label(targets, rows, part) == 0) continue;
      lists.positions.insert(lists.positions.end(), part.begin(), part.end());
      lists.end_list();
    }
    if (lists.size() == first_list) continue;
    shares.resize(lists.size(), 1 / static_cast<double>(lists.size() - first_list));
    ++ordered_queries;
  }
  for (double& share : shares) share *= static_cast<double>(lists.size()) / ordered_queries;
}

size_t count_ordered_queries(const Targets& targets, std::span<const uint32_t> rows) {
  const PositionLists queries = queries_among(targets, rows);
  size_t count = 0;
  for (size_t query = 0; query < queries.size(); ++query)
    count += rows_above_lowest_label(targets, rows, queries[query]) > 0 ? 1 : 0;
  return count;
}

}  // namespace sparseflow
