#include "learning/features/dataset_checks.h"

#include <atomic>
#include <cmath>
#include <numeric>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "base/execution/buffer.h"

namespace sparseflow {
namespace {

constexpr size_t kCheckedBlockRows = 4096;

void check_sizes(const SparseRows& rows) {
  const size_t entries = rows.indices.size();
  if (rows.offsets.empty() || rows.offsets[0] != 0 || rows.offsets[rows.rows()] != entries ||
      !std::ranges::is_sorted(rows.offsets)) {
    refuse("the offsets of sparse rows must rise from 0 to the number of indices, which is {}", entries);
  }
  if (rows.values.size() != entries || (!rows.high_bits.empty() && rows.high_bits.size() != entries)) {
    refuse("sparse rows have {} indices, but {} values", entries, rows.values.size());
  }
}

SparseRows sorted_rows(const SparseRows& rows, const RowOrigins& origins, const RunContext& context) {
  Buffer<uint32_t> indices(rows.indices.size(), context.memory);
  Buffer<uint32_t> high_bits(rows.high_bits.size(), context.memory);
  Buffer<float> values(rows.values.size(), context.memory);
  context.pool.parallel_blocks(rows.rows(), kCheckedBlockRows, [&](size_t begin, size_t end) {
    std::vector<size_t> order;
    for (size_t row = begin; row < end; ++row) {
      const size_t first = rows.offsets[row];
      order.resize(rows.offsets[row + 1] - first);
      std::iota(order.begin(), order.end(), first);
      std::ranges::sort(order, {}, [&](size_t entry) { return rows.id(entry); });
      for (size_t i = 0; i < order.size(); ++i) {
        if (i > 0 && rows.id(order[i]) == rows.id(order[i - 1]))
          refuse("{}: the index {} is in this row twice", origins.place(row), rows.id(order[i]));
        indices[first + i] = rows.indices[order[i]];
        values[first + i] = rows.values[order[i]];
        if (!high_bits.empty()) high_bits[first + i] = rows.high_bits[order[i]];
      }
    }
  });
  return {.offsets = rows.offsets,
          .indices = std::move(indices).share(),
          .values = std::move(values).share(),
          .high_bits = std::move(high_bits).share(),
          .is_checked = true};
}

}  // namespace

void check_dataset(const Dataset& data) {
  if (data.rows() >= INT32_MAX) fail(Code::ResourceExhausted, "one process can hold at most {} rows", INT32_MAX - 1);
  const auto check_column = [&](const Column& column) {
    if (column.size() != data.rows())
      refuse("column {} has {}, but the data has {}", quote(column.name), counted(column.size(), "row"), data.rows());
    if (!column.codes.empty() && std::ranges::max(column.codes) >= column.values.size())
      refuse("column {} has a code past its {}", quote(column.name), counted(column.values.size(), "value"));
  };
  for (const Column& column : data.columns) {
    if (!column.name.empty() || column.size() > 0) check_column(column);
  }
  if (data.queries) check_column(*data.queries);
}

SparseRows checked_rows(const SparseRows& rows, const RowOrigins& origins, const RunContext& context) {
  if (rows.is_checked) return rows;
  check_sizes(rows);
  std::atomic<bool> needs_sorting = !rows.high_bits.empty();
  context.pool.parallel_blocks(rows.rows(), kCheckedBlockRows, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      // Counted, and not searched for, so that the loops are vectorised.
      int infinities = 0;
      int descents = 0;
      for (size_t i = rows.offsets[row]; i < rows.offsets[row + 1]; ++i)
        infinities += std::abs(rows.values[i]) == INFINITY;
      for (size_t i = rows.offsets[row] + 1; i < rows.offsets[row + 1]; ++i)
        descents += rows.indices[i - 1] >= rows.indices[i];
      if (infinities > 0) refuse("{}: a value is infinite", origins.place(row));
      if (descents > 0) needs_sorting = true;
    }
  });
  if (needs_sorting) return sorted_rows(rows, origins, context);
  return {.offsets = rows.offsets, .indices = rows.indices, .values = rows.values, .is_checked = true};
}

}  // namespace sparseflow
