#include "learning/training/unlabelled_rows.h"

#include <cmath>
#include <span>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "base/execution/buffer.h"
#include "learning/features/dataset_checks.h"

namespace sparseflow {
namespace {

Buffer<uint32_t> labelled_rows(const Column& label, const MemoryBudget& memory) {
  Buffer<uint32_t> rows(memory);
  for (uint32_t row = 0; row < label.size(); ++row) {
    const bool is_missing =
        label.holds_strings() ? label.values[label.codes[row]].empty() : std::isnan(label.numbers[row]);
    if (!is_missing) rows.push_back(row);
  }
  return rows;
}

template <class T>
Array<T> values_of_rows(const Array<T>& values, std::span<const uint32_t> rows, const MemoryBudget& memory) {
  if (values.empty()) return {};
  Buffer<T> kept(rows.size(), memory, Use::Bulk);
  for (size_t i = 0; i < rows.size(); ++i) kept[i] = values[rows[i]];
  return std::move(kept).share();
}

template <class T>
Array<T> entries_of_rows(const Array<T>& entries, const Array<uint64_t>& offsets, std::span<const uint32_t> rows,
                         const MemoryBudget& memory) {
  if (entries.empty()) return {};
  Buffer<T> kept(memory, Use::Bulk);
  for (const uint32_t row : rows) kept.append({entries.data() + offsets[row], entries.data() + offsets[row + 1]});
  return std::move(kept).share();
}

SparseRows sparse_subset(const SparseRows& all, std::span<const uint32_t> rows, const MemoryBudget& memory) {
  Buffer<uint64_t> offsets(rows.size() + 1, memory);
  for (size_t i = 0; i < rows.size(); ++i)
    offsets[i + 1] = offsets[i] + all.offsets[rows[i] + 1] - all.offsets[rows[i]];
  return {.offsets = std::move(offsets).share(),
          .indices = entries_of_rows(all.indices, all.offsets, rows, memory),
          .values = entries_of_rows(all.values, all.offsets, rows, memory),
          .high_bits = entries_of_rows(all.high_bits, all.offsets, rows, memory),
          .is_checked = all.is_checked};
}

// The origins of the kept `rows`. A run of consecutive lines starts where an original run did, and after a removed row.
std::vector<RowOrigins::Run> runs_of_rows(const RowOrigins& origins, std::span<const uint32_t> rows) {
  std::vector<RowOrigins::Run> runs;
  const size_t no_file = origins.files.size();  // for the rows before the first run
  RowOrigins::Run current{.row = 0, .file = no_file, .line = 0};
  auto next = origins.runs.begin();
  for (size_t i = 0; i < rows.size(); ++i) {
    bool starts_run = i == 0 || rows[i] != rows[i - 1] + 1;
    while (next != origins.runs.end() && next->row <= rows[i]) {
      current = *next;
      ++next;
      starts_run = true;
    }
    if (starts_run) runs.push_back({.row = i, .file = current.file, .line = current.line + rows[i] - current.row});
  }
  return runs;
}

}  // namespace

size_t remove_unlabelled_rows(Dataset& data, const Column& label, const RunContext& context) {
  const Buffer<uint32_t> rows = labelled_rows(label, context.memory);
  const size_t removed = label.size() - rows.size();
  if (removed == 0) return 0;
  keep_rows(data, rows, context);
  return removed;
}

void keep_rows(Dataset& data, std::span<const uint32_t> rows, const RunContext& context) {
  if (data.sparse) data.sparse = sparse_subset(checked_rows(*data.sparse, data.origins, context), rows, context.memory);
  const auto keep_in = [&](Column& column) {
    column.numbers = values_of_rows(column.numbers, rows, context.memory);
    column.codes = values_of_rows(column.codes, rows, context.memory);
    column.utc_offsets = values_of_rows(column.utc_offsets, rows, context.memory);
  };
  for (Column& column : data.columns) keep_in(column);
  if (data.queries) keep_in(*data.queries);
  data.origins.runs = runs_of_rows(data.origins, rows);
}

void report_unlabelled_rows(size_t removed, size_t kept, std::string_view source, Monitor& monitor) {
  if (removed == 0) return;
  if (kept == 0) refuse("{}: the label is missing in every row", source);
  monitor.note(fmt::format("{}: left out {} without a label", source, counted(removed, "row")));
}

}  // namespace sparseflow
