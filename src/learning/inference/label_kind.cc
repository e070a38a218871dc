#include "learning/inference/label_kind.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/inference/number_column.h"
#include "learning/inference/stray_words.h"
#include "learning/inference/units.h"

namespace sparseflow {
namespace {

// Whether most rows are numbers, and too many of those differ for them to be classes.
bool is_mostly_different_numbers(const DistinctValues& values, DistinctValues::Test is_word) {
  constexpr size_t kMinDifferentNumbers = 6;  // fewer may be the classes of a tiny table
  const size_t number_rows = values.present_rows() - values.rows_where(is_word);
  if (2 * number_rows <= values.present_rows()) return false;
  std::vector<std::string> numbers;
  for (const uint32_t code : values.codes()) {
    if (!is_word(code)) numbers.push_back(values.text(code));
  }
  std::ranges::sort(numbers);
  const size_t different = values.context().run.collective.set_union(std::move(numbers)).size();
  return different >= kMinDifferentNumbers && 2 * different > number_rows;
}

void refuse_word_in_quantity(const DistinctValues& values) {
  // This bounds the time spent. A label with more values, most of them different, is refused as too many classes.
  constexpr size_t kMaxLabelsChecked = 10'000;
  if (values.count() > kMaxLabelsChecked) return;
  const std::string unit = NumberColumn(values).unit();
  const auto is_word = [&](uint32_t code) {
    const WrittenNumber number = read_quantity(values.text(code));
    return !number.is_number() || (number.symbol != unit && !number.is_bare_zero());
  };
  if (values.rows_where(is_word) == 0 || !is_mostly_different_numbers(values, is_word)) return;
  const std::optional<uint32_t> word = values.first_where(is_word);
  if (!word) {
    values.context().run.collective.barrier();  // waits for a process that has the word to end the job
    return;
  }
  refuse(
      "{0}: the label {1} holds {2}, but here is {3}. Fix the value, or pass --missing {3} with --skip-unlabelled to "
      "leave such rows out",
      values.place(*word), quote(values.column().name), unit.empty() ? "numbers" : describe_unit(unit),
      quote(values.text(*word)));
}

// The words that are missing values if the label turns out to be numbers.
std::vector<std::string> check_words_of_label(const Column& label, const InferenceContext& context) {
  const DistinctValues values = without_missing_marks(DistinctValues(label, context));
  const auto is_number = [&](uint32_t code) { return read_quantity(values.text(code)).is_number(); };
  const DistinctValues kept = without_stray_words(values, is_number).value_or(values);
  refuse_word_in_quantity(kept);
  return kept.left_out();
}

// A cell such as 105,109 reads as a number too. But over many cells, numbers have a piece with a leading zero or one
// twice, or else other pieces after their commas than before them. It gives an example.
std::optional<std::string> find_numbered_tags(const Column& label) {
  constexpr size_t kMinCells = 12;
  std::vector<std::string_view> cells;
  std::set<std::string_view> first_pieces;
  std::set<std::string_view> later_pieces;
  for (const std::string& cell : label.values) {
    if (cell.find(',') == std::string::npos) continue;
    const std::vector<std::string_view> pieces = split(cell, ',');
    for (const std::string_view piece : pieces) {
      const bool is_whole = !piece.empty() && std::ranges::all_of(piece, is_digit);
      if (!is_whole || (piece.size() > 1 && piece[0] == '0') || std::ranges::count(pieces, piece) > 1)
        return std::nullopt;
    }
    cells.push_back(cell);
    first_pieces.insert(pieces[0]);
    later_pieces.insert(pieces.begin() + 1, pieces.end());
  }
  const size_t moving = std::ranges::count_if(later_pieces, [&](auto piece) { return first_pieces.contains(piece); });
  if (cells.size() < kMinCells || 2 * moving <= std::max(first_pieces.size(), later_pieces.size())) return std::nullopt;
  return std::string(cells[0]);
}

}  // namespace

void infer_label_kind(Column& label, ColumnKind kind, const InferenceContext& context) {
  std::vector<std::string> words;
  if (kind == ColumnKind::Strings && label.kind == ColumnKind::Strings) words = check_words_of_label(label, context);
  const std::optional<std::string> tags =
      kind == ColumnKind::Strings && label.kind == ColumnKind::Strings ? find_numbered_tags(label) : std::nullopt;
  // Words that are passed on as known get no note there, whose advice is for features.
  infer_kind(label, kind, context, {.missing_words = words});
  if (label.holds_strings()) return;
  if (tags) {
    context.run.monitor.warn(
        fmt::format("in the label {}, {} is read as one number, but the cells look like tags. For several labels a "
                    "row, train a linear model with --multi-label",
                    quote(label.name), quote(*tags)));
  }
  for (const std::string& word : words) {
    context.run.monitor.note(
        fmt::format("in the label {}, {} is read as a missing value. --skip-unlabelled leaves such rows out",
                    quote(label.name), quote(word)));
  }
}

}  // namespace sparseflow
