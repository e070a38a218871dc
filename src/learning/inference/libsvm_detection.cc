#include "learning/inference/libsvm_detection.h"

#include <algorithm>
#include <vector>

#include "base/core/text.h"

namespace sparseflow {
namespace {

// A line's first two tokens. The second may be empty.
struct LineStart {
  std::string_view first;
  std::string_view second;
};

std::string_view first_token(std::string_view text) { return text.substr(0, text.find_first_of(" \t")); }

// Of the first lines that are not blank or comments.
std::vector<LineStart> first_line_starts(std::string_view sample) {
  constexpr size_t kMaxLines = 100;
  std::vector<LineStart> starts;
  while (starts.size() < kMaxLines && !sample.empty()) {
    const std::string_view line = sample.substr(0, sample.find('\n'));
    sample.remove_prefix(std::min(sample.size(), line.size() + 1));
    const std::string_view content = trimmed(line.substr(0, line.find('#')));
    if (content.empty()) continue;
    const std::string_view first = first_token(content);
    const std::string_view rest = trimmed(content.substr(first.size()));
    starts.push_back({first, first_token(rest)});
  }
  return starts;
}

bool is_pair(std::string_view token) {
  const size_t colon = token.find(':');
  if (colon == 0 || colon == std::string_view::npos) return false;
  // These would make it a time, such as 12:30:00, or several fields of a table.
  if (token.find_first_of(":;|", colon + 1) != std::string_view::npos) return false;
  const std::string_view index = token.substr(0, colon);
  return index == "qid" || std::ranges::all_of(index, is_digit);
}

// As a row with several labels starts: 1,5,9.
bool is_list_of_whole_numbers(std::string_view token) {
  return std::ranges::all_of(
      split(token, ','), [](std::string_view piece) { return !piece.empty() && std::ranges::all_of(piece, is_digit); });
}

bool has_pairs(const LineStart& line) {
  if (is_list_of_whole_numbers(line.first)) return is_pair(line.second);
  const bool has_table_marks = line.first.find_first_of(",;|\"") != std::string_view::npos;
  return !has_table_marks && (is_pair(line.first) || is_pair(line.second));
}

}  // namespace

bool looks_like_libsvm(std::string_view sample) {
  int lines_with_pairs = 0;
  int other_lines = 0;
  for (const LineStart& line : first_line_starts(sample)) {
    if (has_pairs(line)) {
      ++lines_with_pairs;
      continue;
    }
    const bool starts_with_number = parse_double(line.first).has_value();
    // A number alone fits both: a row without features, or a table of one column.
    if (line.second.empty() && (starts_with_number || is_list_of_whole_numbers(line.first))) continue;
    const bool is_header = !starts_with_number && lines_with_pairs + other_lines == 0;
    if (is_header) return false;
    ++other_lines;
  }
  return lines_with_pairs > 0 && lines_with_pairs >= other_lines;
}

bool starts_with_header(std::string_view sample, std::span<const std::string> names) {
  const std::vector<LineStart> lines = first_line_starts(sample);
  if (lines.empty() || is_pair(lines[0].first) || is_pair(lines[0].second)) return false;
  if (std::ranges::count(names, lines[0].first) > 0) return true;
  // A row of LIBSVM has nothing but pairs after its label.
  const bool has_words_after_label = !lines[0].second.empty() && lines[0].second.find(':') == std::string_view::npos;
  if (has_words_after_label && (!parse_double(lines[0].first) || !parse_double(lines[0].second))) return true;
  if (parse_double(lines[0].first)) return false;
  // A word alone may be the label of a row without features, if other rows have labels too.
  return std::ranges::none_of(
      lines, [](const LineStart& line) { return !is_pair(line.first) && has_pairs(line) && is_pair(line.second); });
}

bool has_numeric_labels(std::string_view sample) {
  return std::ranges::all_of(first_line_starts(sample), [](const LineStart& line) {
    const bool has_no_label = is_pair(line.first);
    return has_no_label || parse_double(line.first).has_value();
  });
}

}  // namespace sparseflow
