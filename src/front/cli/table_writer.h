#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/function_ref.h"
#include "base/platform/file.h"
#include "front/cli/output_format.h"
#include "learning/formats/compressor.h"

// Writes every table that a command gives, formatting the rows on several threads.

namespace sparseflow::cli {

// The help of an option that takes such a path.
inline constexpr const char* kOutputTableHelp =
    "The file to write, in place of standard output. It is CSV, or by its name .parquet, .feather or .jsonl";

// Writes CSV to standard output, or else a file that appears when it is whole, in the format that its name ends with.
class TableWriter {
 public:
  // With `guards_formulas`, text in CSV that a spreadsheet would run as a formula gets an apostrophe before it.
  TableWriter(const std::string& path, bool guards_formulas);

  // Only the first call writes.
  void write_header(const std::vector<OutputColumn>& columns);
  // Calls fill(row, fields) on several threads, and writes the rows in order.
  void write_rows(size_t rows, FunctionRef<void(size_t row, RowFields& fields)> fill);
  void finish();

 private:
  void write(std::string_view bytes);

  std::unique_ptr<OutputFormat> format_;
  std::unique_ptr<Compressor> compressor_;  // may be null
  std::optional<AtomicFile> file_;
  size_t columns_ = 0;  // 0 until the header is written
};

}  // namespace sparseflow::cli
