#include "front/cli/output_format.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/table/unicode.h"
#include "learning/training/output_names.h"

namespace sparseflow::cli {
namespace {

// "007" and "1.10" would not come back as they were.
bool is_just_an_integer(const std::string& text) {
  const std::optional<int64_t> integer = parse_integer(text);
  return integer && std::to_string(*integer) == text;
}

bool is_just_a_number(const std::string& text) {
  const std::optional<double> number = parse_double(text);
  if (!number || !std::isfinite(*number)) return false;
  const std::string shortest = fmt::format("{}", *number);
  return text == shortest || text == shortest + ".0";
}

bool is_just_a_boolean(const std::string& text) {
  const std::string word = ascii_lower(text);
  return word == "true" || word == "false";
}

}  // namespace

OutputColumn OutputColumn::of_labels(std::string name, std::span<const std::string> labels) {
  if (std::ranges::all_of(labels, is_just_an_integer)) return of_integers(std::move(name));
  if (std::ranges::all_of(labels, is_just_a_number)) return of_numbers(std::move(name));
  if (std::ranges::all_of(labels, is_just_a_boolean)) return {std::move(name), "b"};
  return of_text(std::move(name));
}

OutputColumn OutputColumn::like(std::string name, const Column& input) {
  if (input.style.arrow_type.empty()) return of_text(std::move(name));
  return {std::move(name), input.style.arrow_type};
}

std::vector<OutputColumn> after_kept_columns(std::span<const Column> kept, const std::vector<OutputColumn>& columns) {
  std::vector<std::string> taken;
  for (const OutputColumn& column : columns) taken.push_back(column.name);
  std::vector<std::string> names;
  for (const Column& column : kept) names.push_back(column.name);
  names = names_apart_from(std::move(names), taken);
  std::vector<OutputColumn> all;
  for (size_t i = 0; i < kept.size(); ++i) all.push_back(OutputColumn::like(names[i], kept[i]));
  all.insert(all.end(), columns.begin(), columns.end());
  return all;
}

void refuse_if_not_utf8(std::string_view text, const OutputColumn& column, const std::string& path) {
  if (is_ascii(text) || is_utf8(text)) return;
  refuse("cannot write {}: column {} holds bytes that are not UTF-8 text. Write CSV instead", path, quote(column.name));
}

}  // namespace sparseflow::cli
