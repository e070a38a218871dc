#include "learning/table/tags.h"

#include <algorithm>
#include <utility>

#include "base/core/text.h"
#include "learning/table/escapes.h"

namespace sparseflow {
namespace {

// Moves past the quoted item that `rest` starts with. A backslash that starts no escape stands for itself.
std::string take_quoted_item(std::string_view& rest) {
  const char quote_mark = rest[0];
  rest.remove_prefix(1);
  std::string item;
  while (!rest.empty()) {
    const char next = rest.front();
    rest.remove_prefix(1);
    if (next == quote_mark) break;
    std::string_view after_escape = rest;
    if (next == '\\' && take_escape(after_escape, item)) {
      rest = after_escape;
    } else {
      item += next;
    }
  }
  return item;
}

// Moves past the next separator.
std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view piece = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(piece.size() + 1, rest.size()));
  return piece;
}

}  // namespace

bool is_written_as_list(std::string_view cell) {
  const auto is_between = [&](std::string_view pair) { return cell.starts_with(pair[0]) && cell.ends_with(pair[1]); };
  if (!is_between("[]") && !is_between("{}") && !is_between("()")) return false;
  // "[a]|[b]" is two tags in brackets.
  const bool starts_with_quote = cell[1] == '"' || cell[1] == '\'';
  return starts_with_quote || cell.find(cell.back()) == cell.size() - 1;
}

void for_each_tag(std::string_view cell, char separator, FunctionRef<void(std::string_view)> visit) {
  const auto visit_trimmed = [&](std::string_view piece) {
    const std::string_view tag = trimmed(piece);
    if (!tag.empty()) visit(tag);
  };
  if (!is_written_as_list(cell)) {
    while (!cell.empty()) visit_trimmed(take_until(cell, separator));
    return;
  }
  std::string_view rest = trimmed(cell.substr(1, cell.size() - 2));
  while (!rest.empty()) {
    if (rest[0] == '"' || rest[0] == '\'') {
      visit_trimmed(take_quoted_item(rest));
    } else {
      visit_trimmed(take_until(rest, ','));
    }
    rest = trimmed(rest);
  }
}

void ListSpelling::add(std::string_view item) {
  if (text_.size() > 1) text_ += ',';
  text_ += '"';
  for (const char c : item) {
    if (c == '"' || c == '\\') text_ += '\\';
    text_ += c;
  }
  text_ += '"';
}

void ListSpelling::add_bare(std::string_view item) {
  if (text_.size() > 1) text_ += ',';
  text_ += item;
}

std::string ListSpelling::finish() && { return std::move(text_) + ']'; }

}  // namespace sparseflow
