#include "sparseflow/data/dataset.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/core/dictionary.h"
#include "base/core/fail.h"
#include "base/execution/buffer.h"
#include "learning/table/dates.h"

namespace sparseflow {

Column Column::of_numbers(std::string name, Array<double> numbers) {
  return {.name = std::move(name), .numbers = std::move(numbers)};
}

Column Column::of_strings(std::string name, std::span<const std::string> strings, ColumnKind kind) {
  if (kind == ColumnKind::Number || kind == ColumnKind::Date)
    refuse("a column of strings is Category, Text or Strings");
  Dictionary dictionary;
  Buffer<uint32_t> codes(strings.size());
  for (size_t row = 0; row < strings.size(); ++row) codes[row] = dictionary.add(strings[row]);
  return {.name = std::move(name), .kind = kind, .codes = std::move(codes).share(), .values = dictionary.texts()};
}

std::string Column::text(size_t row) const {
  if (holds_strings()) return values[codes[row]];
  if (std::isnan(numbers[row])) return "";
  return kind == ColumnKind::Date ? iso_date(numbers[row]) : fmt::to_string(numbers[row]);
}

SparseRows SparseRows::from_dense(std::span<const float> values, size_t columns) {
  if (columns == 0 || columns > UINT32_MAX || values.size() % columns != 0)
    refuse("{} values are not rows of {} columns", values.size(), columns);
  const size_t rows = values.size() / columns;
  const size_t nonzeros = values.size() - std::ranges::count(values, 0.0F);
  Buffer<uint64_t> offsets(rows + 1);
  // To avoid a branch, every value is written, and the next one overwrites a zero. That needs one spare entry.
  Buffer<uint32_t> indices(nonzeros + 1);
  Buffer<float> kept(nonzeros + 1);
  size_t entry = 0;
  for (size_t row = 0; row < rows; ++row) {
    for (uint32_t column = 0; column < columns; ++column) {
      indices[entry] = column;
      kept[entry] = values[row * columns + column];
      entry += kept[entry] != 0 ? 1 : 0;
    }
    offsets[row + 1] = entry;
  }
  return {.offsets = std::move(offsets).share(),
          .indices = std::move(indices).share().slice(0, nonzeros),
          .values = std::move(kept).share().slice(0, nonzeros)};
}

std::string RowOrigins::place(size_t row) const {
  const auto next_run = std::ranges::upper_bound(runs, row, {}, &Run::row);
  if (next_run == runs.begin()) return fmt::format("row {}", row);
  const Run& run = *std::prev(next_run);
  const size_t line = run.line + row - run.row;
  if (run.file >= files.size()) return fmt::format("row {}", line);
  return fmt::format("{}:{}", files[run.file], line);
}

std::string RowOrigins::source() const {
  constexpr size_t kMaxListedFiles = 5;  // a folder may have thousands
  if (files.size() > kMaxListedFiles) return fmt::format("{} and {} more files", files[0], files.size() - 1);
  return files.empty() ? "the data" : fmt::to_string(fmt::join(files, ", "));
}

}  // namespace sparseflow
