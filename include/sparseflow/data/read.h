#pragma once

#include <string>
#include <vector>

#include "sparseflow/core/monitor.h"
#include "sparseflow/data/dataset.h"

// Reading files into a Dataset, and the options that say how.

namespace sparseflow {

enum class FileFormat { Auto, Csv, Libsvm, Text, JsonLines };

// How files are written. All of it is found from their content, unless it is given here.
struct FileOptions {
  FileFormat format = FileFormat::Auto;
  // One character, "tab" or "space".
  std::string separator;
  bool no_header = false;
  // More words that mean a missing number.
  std::vector<std::string> missing;
  // "." or ",".
  std::string decimal;
  // As for strptime: "%d/%m/%Y".
  std::string date_format;
  // The first row below any titles names the columns, even if it looks like data.
  bool header = false;
  // Any name that iconv knows, such as "gbk" or "shift_jis".
  std::string encoding;
};

// What columns are for, by name. A list's entries may hold several names, separated by commas.
struct ColumnOptions : FileOptions {
  std::string label;
  std::string weight;
  std::string offset;
  std::vector<std::string> ignore;
  std::vector<std::string> categorical;
  std::vector<std::string> numeric;
  std::vector<std::string> text;
  // If any are named, all other columns are ignored.
  std::vector<std::string> only;
  // Such as "2G". Reading and training then keep their large arrays in a scratch file in `cache_dir`, or in $TMPDIR.
  std::string memory_limit;
  std::string cache_dir;
  // At most one of these. Validation holds out the latest rows, or whole groups. The column may also be ignored.
  std::string validate_by_time;
  std::string validate_by_group;
  // For Loss::Ranking: the column that says which query a row belongs to. Without one, Dataset::queries does.
  std::string query;
  // The label's cells hold several labels each, as a|b|c. A separator, which is one character or "space", implies it.
  bool multi_label = false;
  std::string label_separator;
};

// Reads tables or LIBSVM files, or folders of them, as one data set. "-" is standard input. The trainers' options can
// be passed here.
Dataset read_dataset(const std::vector<std::string>& paths, const ColumnOptions& options = {},
                     Monitor& monitor = Monitor::silent());

}  // namespace sparseflow
