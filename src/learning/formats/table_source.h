#pragma once

#include <span>
#include <string>
#include <vector>

#include "learning/formats/column_builder.h"
#include "learning/formats/csv.h"
#include "learning/formats/libsvm.h"
#include "learning/formats/stored_column.h"

// What every format of data gives its readers: named columns, a batch of rows at a time.

namespace sparseflow {

// The rows that one or more sources have been read into.
struct TableRows {
  size_t count = 0;
  RowOrigins origins;
  SparseRowsBuilder sparse;
  // For the user. They are held back, since another pass over the source would repeat them.
  std::vector<std::string> notes;
};

struct ReadRequest {
  // A builder for each of the source's columns, or null for one that is not wanted.
  std::span<ColumnBuilder* const> columns;
  // Reading stops soon after this many bytes of the source.
  size_t max_bytes = SIZE_MAX;
  TableParser::BlankRows blank_rows = TableParser::BlankRows::Skip;
  // Where a format that has no dates may hold them as numbers. They are spelt as dates, so their builders take strings.
  std::span<const size_t> date_columns;
  // Empty, or like `columns`: for a source that makes_copies(), the builders of the mode Copy.
  std::span<ColumnBuilder* const> copies;
};

// The builder of a column's copy, or null.
inline ColumnBuilder* copy_in(const ReadRequest& request, size_t column) {
  return request.copies.empty() ? nullptr : request.copies[column];
}

// A source starts at its first row. A reader looks at its names and first rows, may take_share(), and then calls
// read() once, or once for each batch. A source only splits rows into cells: a ColumnSpec says what they mean.
class TableSource {
 public:
  virtual ~TableSource() = default;

  virtual const std::string& name() const = 0;
  // Whether it has sparse rows, beside which its one column is the label.
  virtual bool is_sparse() const = 0;
  // Without a header, they are "1", "2" and so on. A column that is left out has an empty name.
  virtual std::vector<std::string> column_names() const = 0;
  virtual bool has_header() const { return true; }
  // Whether spaces around the cells are only layout.
  virtual bool is_padded() const { return false; }
  virtual StoredColumn stored(size_t /*column*/) const { return {}; }
  // Whether its cells have exact values, which a request may ask for beside what a model makes of them.
  virtual bool makes_copies() const { return false; }

  // These two are for a format in which each row names its own columns, so that the first rows may not show all. They
  // add to column_names(). The first reads the whole source, and says whether its format is such a one.
  virtual bool find_all_columns(const RunContext& /*context*/) { return false; }
  virtual void expect_columns(std::span<const std::string> /*names*/) {}

  // What the options or the first rows show, or 0.
  virtual char decimal_mark() const { return 0; }
  // Whether the first rows of a column are plain numbers or missing, so that the fast way to read it is worth a try.
  virtual bool starts_with_plain_numbers(size_t column) const = 0;

  // From here on, read() sees only this process's part.
  virtual void take_share(const FileShare& share, const Collective& collective) = 0;
  virtual void read(const ReadRequest& request, TableRows& rows, const RunContext& context) = 0;
  virtual bool is_at_end() const = 0;

  // Goes back to the first row. The source must have been opened for many passes.
  virtual void rewind() = 0;
  // Of the file, when it was opened.
  virtual FileVersion version() const { return {}; }
};

}  // namespace sparseflow
