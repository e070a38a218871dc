#pragma once

#include <string>
#include <vector>

// The files that a command's paths stand for. A folder is its parts, as Spark, Hive, pandas, Polars and DuckDB write
// them.

namespace sparseflow {

// What a folder named key=value says of all the rows below it.
struct PartitionKey {
  std::string name;
  std::string value;  // empty if it is missing
  // If not, it is in the path that was given, where it may mean anything.
  bool is_below_input = false;
};

struct InputFile {
  std::string path;
  std::vector<PartitionKey> keys;
  bool is_part = false;  // of a folder
};

// Whether a file or folder of this name is no part, as _SUCCESS, _temporary and .part-0.crc are not.
bool is_bookkeeping(const std::string& name);

// A folder's files come in the order of their paths, with numbers by value. One without any is an Error.
std::vector<InputFile> input_files(const std::vector<std::string>& paths);

}  // namespace sparseflow
