#include "learning/table/row_ranges.h"

#include <algorithm>

#include "base/execution/buffer.h"

namespace sparseflow {
namespace {

SparseRows sparse_rows_of(const SparseRows& rows, RowRange range) {
  const size_t first_entry = rows.offsets[range.first];
  const size_t entries = rows.offsets[range.first + range.count] - first_entry;
  Buffer<uint64_t> offsets(range.count + 1);
  for (size_t row = 0; row <= range.count; ++row) offsets[row] = rows.offsets[range.first + row] - first_entry;
  SparseRows part{.offsets = std::move(offsets).share(),
                  .indices = rows.indices.slice(first_entry, entries),
                  .values = rows.values.slice(first_entry, entries),
                  .is_checked = rows.is_checked};
  if (!rows.high_bits.empty()) part.high_bits = rows.high_bits.slice(first_entry, entries);
  return part;
}

}  // namespace

Column rows_of(const Column& column, RowRange range) {
  Column part = column;
  if (!column.codes.empty()) part.codes = column.codes.slice(range.first, range.count);
  if (!column.numbers.empty()) part.numbers = column.numbers.slice(range.first, range.count);
  if (!column.utc_offsets.empty()) part.utc_offsets = column.utc_offsets.slice(range.first, range.count);
  return part;
}

RowOrigins rows_of(const RowOrigins& origins, RowRange range) {
  RowOrigins part{.files = origins.files};
  // Begin with the run of consecutive lines that holds the first row: the last one that starts at or before it.
  auto run = std::ranges::upper_bound(origins.runs, range.first, {}, &RowOrigins::Run::row);
  if (run != origins.runs.begin()) --run;
  for (; run != origins.runs.end() && run->row < range.first + range.count; ++run) {
    const size_t start = std::max(run->row, range.first);
    part.runs.push_back({.row = start - range.first, .file = run->file, .line = run->line + start - run->row});
  }
  return part;
}

Dataset rows_of(const Dataset& data, RowRange range) {
  Dataset part{.origins = rows_of(data.origins, range), .has_header = data.has_header, .scratch = data.scratch};
  for (const Column& column : data.columns) part.columns.push_back(rows_of(column, range));
  if (data.sparse) part.sparse = sparse_rows_of(*data.sparse, range);
  if (data.queries) part.queries = rows_of(*data.queries, range);
  return part;
}

}  // namespace sparseflow
