#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <vector>

#include "learning/features/schema.h"

// Which rows a ranker compares: those of one query, wherever they lie.

namespace sparseflow {

// The same for any Unicode form of the text, and on any machine.
uint64_t hash_of_text(std::string_view text);
// For Targets::queries: from the schema's column if the data has it, and else from the data's own queries. A row
// without a query is an Error.
Array<uint64_t> query_ids_of(const Dataset& data, const Schema& schema, const RunContext& context);

// Lists of positions, end to end.
struct PositionLists {
  size_t size() const { return starts.size() - 1; }
  std::span<const uint32_t> operator[](size_t list) const {
    return std::span(positions).subspan(starts[list], starts[list + 1] - starts[list]);
  }
  void end_list() { starts.push_back(static_cast<uint32_t>(positions.size())); }
  // Calls work(list, worker) for each list, on several threads.
  void for_each(const ThreadPool& pool, FunctionRef<void(size_t list, int worker)> work) const;

  std::vector<uint32_t> positions;
  std::vector<uint32_t> starts = {0};
};

// The positions that have each id, ascending. The lists are in the order of the ids.
PositionLists group_by_query(std::span<const uint64_t> ids);
// The same for some rows. The positions are in `rows`.
PositionLists queries_among(const Targets& targets, std::span<const uint32_t> rows);
// Says so if some query's rows are not next to each other, since two files may each number their queries from 1.
void note_scattered_queries(const PositionLists& queries, std::string_view source, Monitor& monitor);

// What a row adds to the DCG at the first place: 2^label - 1.
inline double gain_of_label(double label) {
  return label < 1 ? std::expm1(label * std::numbers::ln2) : std::exp2(label) - 1;
}
// What that is multiplied by at a place, counted from 0.
inline double discount_at(size_t place) { return 1 / std::log2(static_cast<double>(place) + 2); }

// The queries that training can learn from, which are those whose labels differ.
//
// A query with more than `max_relevant_rows` above its lowest label is dealt into several lists, which share its
// weight. The rows of a query are in no meaningful order by then (see training/query_order.h), so each list is a fair
// sample.
struct TrainingLists {
  TrainingLists(const Targets& targets, std::span<const uint32_t> rows, size_t max_relevant_rows);

  PositionLists lists;  // of positions in `rows`
  // By list: its share of its query, scaled so that their mean is 1.
  std::vector<double> shares;
};

// How many queries of these rows have labels that differ.
size_t count_ordered_queries(const Targets& targets, std::span<const uint32_t> rows);

}  // namespace sparseflow
