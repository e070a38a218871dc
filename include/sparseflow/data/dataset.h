#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sparseflow/core/array.h"

// Data in memory, as the trainers take it: a table of named columns, or sparse rows.

namespace sparseflow {

class ScratchSpace;

// Model files hold these numbers.
enum class ColumnKind : uint8_t {
  Number,
  Category,
  Text,
  Date,
  Strings,  // not yet known: the values will decide, as they do for a column of a file
};

// How a column's numbers or dates were written.
struct CellStyle {
  char decimal_mark = 0;  // 0 if no value showed one
  bool is_percent = false;
  std::optional<bool> is_day_first;
  // What the numbers share, such as "$", "%" or "kg". For times, which become seconds, it is "h:mm:ss".
  std::string unit;
  // Besides the usual ones.
  std::vector<std::string> missing_words;
  // As for strptime, or empty for the usual spellings.
  std::string date_format;
  // In seconds east of UTC, if the dates named one zone.
  std::optional<int> utc_offset;
  // As a model of release 0.1.0 reads dates: it takes off a zone's offset, and %Y makes "24" the year 24.
  bool converts_to_utc = false;
  bool keeps_short_years = false;
  // Training had only 0 and 1, so later data may write them as false and true, or no and yes.
  bool is_boolean = false;
  // The cells were a frame's lists, and are spelt as ["a","b"]. Such a column holds tags.
  bool is_list = false;
  // For strings that spell the values of a file with types: that type, as Arrow's C data interface names it.
  std::string arrow_type;
};

// One value for each row: numbers, or else strings, of which each distinct one is stored once.
struct Column {
  // NaN is a missing value.
  static Column of_numbers(std::string name, Array<double> numbers);
  static Column of_strings(std::string name, std::span<const std::string> strings,
                           ColumnKind kind = ColumnKind::Strings);

  bool holds_strings() const { return kind != ColumnKind::Number && kind != ColumnKind::Date; }
  size_t size() const { return holds_strings() ? codes.size() : numbers.size(); }
  // A row's value as text: empty if it is missing.
  std::string text(size_t row) const;

  std::string name;
  ColumnKind kind = ColumnKind::Number;
  // Numbers, or dates as seconds since 1970 on the clock as written.
  Array<double> numbers;
  // Strings: each row is a position in `values`.
  Array<uint32_t> codes;
  Array<std::string> values;

  CellStyle style;
  // How a label's numbers were first written, while there are few.
  std::vector<std::pair<double, std::string>> spellings;
  // Of each date, in seconds east of UTC. It is empty if all are 0.
  Array<int32_t> utc_offsets;
};

// Rows of index and value pairs, as in SciPy's CSR matrix or a LIBSVM file. An absent feature is zero.
struct SparseRows {
  // From row-major values. Zeros are dropped.
  static SparseRows from_dense(std::span<const float> values, size_t columns);

  size_t rows() const { return offsets.empty() ? 0 : offsets.size() - 1; }
  // An entry's whole index, with its high bits.
  uint64_t id(size_t entry) const {
    if (high_bits.empty()) return indices[entry];
    return (uint64_t{high_bits[entry]} << 32) | indices[entry];
  }

  Array<uint64_t> offsets;  // where each row's entries start, and then their end
  Array<uint32_t> indices;
  Array<float> values;
  Array<uint32_t> high_bits;  // of each index, if any needs more than 32
  // Set by the reader: indices ascend within each row, and no value is infinite. Otherwise that is checked, and mended.
  bool is_checked = false;
};

// Where each row was read, for messages.
struct RowOrigins {
  // From this row on, rows are the next lines of this file.
  struct Run {
    size_t row;
    size_t file;  // a position in `files`
    size_t line;
  };

  // As "sales.csv:12", or else "row 11".
  std::string place(size_t row) const;
  // The files' names, or else "the data".
  std::string source() const;

  std::vector<std::string> files;
  std::vector<Run> runs;
};

// A table, or sparse rows. With sparse rows, the columns hold only the label, the weight and the offset.
struct Dataset {
  size_t rows() const {
    if (sparse) return sparse->rows();
    return columns.empty() ? 0 : columns[0].size();
  }

  std::vector<Column> columns;
  std::optional<SparseRows> sparse;
  RowOrigins origins;
  bool has_header = true;
  // The file that holds the large arrays, if they were read under a memory limit.
  std::shared_ptr<ScratchSpace> scratch;
  // Each row's query, as from LIBSVM's qid. Only a ranker reads it, and only if no column is named for the queries.
  std::optional<Column> queries;
};

}  // namespace sparseflow
