#pragma once

#include <string>
#include <string_view>

#include "base/core/function_ref.h"

// Splitting lines of JSON, each one object, into cells.

namespace sparseflow {

enum class JsonKind {
  Null,
  Boolean,
  Number,
  String,
  Tags,       // a list of strings, booleans or whole numbers
  OtherList,  // of fractions, or of lists
  Other,      // an object, or a list that no cell can spell
};

// A value as a CSV file would spell it: a number as it is written, a null as nothing, and a list as ["a","b"].
struct JsonCell {
  JsonKind kind;
  std::string_view text;
};

// Whether the text starts with a line's object, or with a list of objects.
bool starts_as_json_lines(std::string_view text);
bool starts_as_json_list(std::string_view text);

// Calls visit() for each member of each line's object, and then end_row(). Blank lines are skipped. Any other line that
// is not one object is an Error.
void parse_json_lines(std::string_view text, const std::string& file_name, size_t first_line,
                      FunctionRef<void(std::string_view key, JsonCell cell, size_t line)> visit,
                      FunctionRef<void(size_t line)> end_row);

}  // namespace sparseflow
