#pragma once

#include <string>
#include <string_view>

#include "base/core/function_ref.h"

// A cell of several tags is written with a separator, as a|b|c, or as a list: ["a", "b"], ['a', 'b'] or [a, b].
// A set or an SQL array has braces instead, and a tuple parentheses.

namespace sparseflow {

bool is_written_as_list(std::string_view cell);

// Calls visit(tag) for each tag that is not empty, without the spaces around it. A list needs no separator.
void for_each_tag(std::string_view cell, char separator, FunctionRef<void(std::string_view)> visit);

// Writes the items of a frame's or a request's list as such a cell.
class ListSpelling {
 public:
  void add(std::string_view item);
  // For a number, or a list within the list.
  void add_bare(std::string_view item);
  std::string finish() &&;

 private:
  std::string text_ = "[";
};

}  // namespace sparseflow
