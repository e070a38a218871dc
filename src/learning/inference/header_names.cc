#include "learning/inference/header_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/table/unicode.h"

namespace sparseflow {
namespace {

// What pandas calls its row numbers after it has read them back.
constexpr std::string_view kPandasIndexName = "Unnamed: 0";

// NumPy puts "# " before the header, but a name such as "# of rooms" means what it says.
bool has_comment_mark(const std::string& first_name, const ExpectedNames& expected) {
  return first_name.starts_with("# ") && !first_name.starts_with("# of") && !expected.contains(first_name);
}

bool is_empty_column(const HeaderAndRows& table, size_t column) {
  return std::ranges::all_of(table.first_rows,
                             [&](const auto& row) { return column >= row.size() || row[column].empty(); });
}

// Whether the first column holds integers that are all different.
bool starts_with_row_numbers(const HeaderAndRows& table) {
  std::set<int64_t> seen;
  for (const std::vector<std::string>& row : table.first_rows) {
    const std::optional<int64_t> number = parse_integer(row[0]);
    if (!number || seen.contains(*number)) return false;
    seen.insert(*number);
  }
  return !seen.empty();
}

bool lacks_field_over_row_numbers(const HeaderAndRows& table) {
  const size_t width = table.header.size();
  const auto has_one_more_field = [&](const auto& row) { return row.size() == width + 1; };
  if (table.first_rows.size() < 2 || !std::ranges::all_of(table.first_rows, has_one_more_field)) return false;
  return table.may_have_row_names && !is_empty_column(table, width) && starts_with_row_numbers(table);
}

void add_suffixes_to_repeats(std::vector<std::string>& names, const std::string& file_name, Monitor& monitor) {
  std::unordered_map<std::string, size_t> next_suffix;  // 0 until the name's first column is passed
  for (const std::string& name : names) next_suffix.try_emplace(name);
  size_t repeats = 0;
  std::string example;
  for (std::string& name : names) {
    if (name.empty()) continue;
    size_t& suffix = next_suffix[name];
    if (suffix > 0) {
      while (next_suffix.contains(fmt::format("{}.{}", name, suffix))) ++suffix;
      const std::string new_name = fmt::format("{}.{}", name, suffix);
      if (repeats == 0) example = fmt::format("the second {} is called {}", quote(name), quote(new_name));
      name = new_name;
      ++repeats;
    }
    ++suffix;
  }
  if (repeats > 0)
    monitor.note(fmt::format("{}: {} a suffix: {}", file_name,
                             counted(repeats, "repeated name gets", "repeated names get"), example));
}

}  // namespace

std::vector<std::string> names_from_header(const HeaderAndRows& table, const ExpectedNames& expected,
                                           const std::string& file_name, Monitor& monitor) {
  std::vector<std::string> names;
  for (const std::string& field : table.header) names.push_back(to_nfc(field));
  if (has_comment_mark(names[0], expected)) names[0] = trimmed(std::string_view(names[0]).substr(1));
  if (lacks_field_over_row_numbers(table)) names.insert(names.begin(), "");

  size_t empty_columns = 0;
  for (size_t column = 0; column < names.size(); ++column) {
    const bool is_unnamed = names[column].empty() || (column == 0 && names[0] == kPandasIndexName);
    if (!is_unnamed) continue;
    if (column == 0 && starts_with_row_numbers(table)) {
      monitor.note(fmt::format("{}: ignored the unnamed first column, which numbers the rows", file_name));
      names[0].clear();
    } else if (is_empty_column(table, column)) {
      names[column].clear();
      ++empty_columns;
    } else {
      names[column] = std::to_string(column + 1);
    }
  }
  if (empty_columns > 0)
    monitor.note(fmt::format("{}: skipped {}", file_name, counted(empty_columns, "unnamed empty column")));
  add_suffixes_to_repeats(names, file_name, monitor);
  return names;
}

std::vector<std::string> names_of_stored_columns(std::vector<std::string> names, std::span<StoredColumn> columns,
                                                 const std::string& file_name, Monitor& monitor) {
  for (size_t column = 0; column < names.size(); ++column) {
    std::string& name = names[column];
    name = to_nfc(trimmed(name));
    const std::string& type = columns[column].arrow_type;
    const bool holds_integers = type == "l" || type == "i";
    const bool numbers_rows = column == 0 && holds_integers && (name.empty() || name == kPandasIndexName);
    // Other programs keep this name, but drop pandas' metadata.
    columns[column].is_index |= numbers_rows || name.starts_with("__index_level_");
    if (name.empty()) name = std::to_string(column + 1);
  }
  add_suffixes_to_repeats(names, file_name, monitor);
  return names;
}

}  // namespace sparseflow
