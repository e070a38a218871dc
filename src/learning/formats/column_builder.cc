#include "learning/formats/column_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "learning/table/unicode.h"

namespace sparseflow {
namespace {

bool stores_strings(CellMode mode) { return mode == CellMode::Strings || keeps_text_as_it_is(mode); }

}  // namespace

void ColumnPiece::reset(CellMode new_mode) {
  mode = new_mode;
  has_other_cells = false;
  numbers.clear();
  codes.clear();
  waiting.clear();
  // A kept dictionary saves the builder's lookups, but costs memory for each column on each worker.
  constexpr size_t kMaxKeptBytes = 2 << 20;
  constexpr size_t kOverheadOfString = 64;
  if (strings.text_bytes() + kOverheadOfString * strings.size() > kMaxKeptBytes) {
    strings = Dictionary();
    builder_codes.clear();
  }
}

[[gnu::flatten]] void ColumnPiece::look_up_waiting() {
  if (waiting.empty()) return;
  codes.resize(codes.size() + waiting.size());
  std::ranges::transform(waiting, codes.end() - std::ssize(waiting),
                         [&](std::string_view text) { return strings.add(text); });
  waiting.clear();
}

void ColumnPiece::add(std::string_view text, std::span<const std::string> missing_words) {
  look_up_waiting();
  if (stores_strings(mode)) {
    codes.push_back(strings.add(text));
    return;
  }
  if (mode == CellMode::Skip || has_other_cells) return;
  const std::optional<double> value = is_missing_word(text, missing_words) ? kMissing : parse_double(text);
  // A code makes the whole column categories, unless a model has said that it is numbers.
  const bool may_change_kind = mode != CellMode::NumbersOrStrings && may_be_code(text) && value && !std::isnan(*value);
  if (value && !may_change_kind) {
    add_number(*value, text);
  } else if (mode == CellMode::NumbersOrStrings) {
    turn_into_strings();
    codes.push_back(strings.add(text));
  } else {
    has_other_cells = true;
  }
}

void ColumnPiece::turn_into_strings() {
  const std::vector<double> earlier = std::exchange(numbers, {});
  for (const double number : earlier) {
    const std::string text = std::isnan(number) ? "" : fmt::format("{}", number);
    codes.push_back(strings.add(text));
  }
  mode = CellMode::Strings;
}

void ColumnBuilder::append(ColumnPiece& piece) {
  // Under NumbersOrStrings, whichever of the two has met a string first makes the other follow.
  if (mode_ == CellMode::Strings) piece.turn_into_strings();
  if (mode_ != piece.mode) turn_into_strings();

  has_other_cells_ |= piece.has_other_cells;
  if (has_other_cells_) return;
  numbers_.append(piece.numbers);
  const bool has_too_many_spellings = mode_ == CellMode::Labels && strings_.size() > kMaxSpellings;
  if (!has_too_many_spellings) append_strings(piece);
}

bool ColumnBuilder::takes_strings() const { return stores_strings(mode_); }

void ColumnBuilder::expect_rows(size_t rows) {
  constexpr size_t kMaxTrustedRows = 1 << 26;  // a damaged file may claim any number
  rows = std::min(rows, kMaxTrustedRows);
  if (takes_strings()) {
    codes_.reserve(codes_.size() + rows);
  } else if (!has_other_cells_) {
    numbers_.reserve(numbers_.size() + rows);
  }
}

std::span<double> ColumnBuilder::add_numbers(size_t rows) {
  numbers_.resize(numbers_.size() + rows);
  return std::span(numbers_.data(), numbers_.size()).last(rows);
}

void ColumnBuilder::set_last_utc_offsets(std::span<const int32_t> offsets) {
  utc_offsets_.resize(numbers_.size() - offsets.size());
  utc_offsets_.append(offsets);
}

uint32_t ColumnBuilder::code_of(std::string_view text) {
  if (keeps_text_as_it_is(mode_) || is_ascii(text)) return strings_.add(text);
  const std::optional<uint32_t> known = strings_.find(text);
  return known ? *known : strings_.add(to_nfc(text));
}

void ColumnBuilder::meet_other_cells() {
  if (mode_ == CellMode::NumbersOrStrings) {
    turn_into_strings();
  } else {
    has_other_cells_ = true;
  }
}

void ColumnBuilder::turn_into_strings() {
  const Buffer<double> numbers = std::move(numbers_);
  ColumnPiece earlier{.numbers = {numbers.begin(), numbers.end()}};
  mode_ = CellMode::Strings;
  append(earlier);
}

void ColumnBuilder::append_strings(ColumnPiece& piece) {
  std::vector<uint32_t>& own_codes = piece.builder_codes;
  while (own_codes.size() < piece.strings.size()) own_codes.push_back(code_of(piece.strings[own_codes.size()]));
  codes_.resize(codes_.size() + piece.codes.size());
  std::ranges::transform(piece.codes, codes_.end() - piece.codes.size(),
                         [&](uint32_t piece_code) { return own_codes[piece_code]; });
}

Column ColumnBuilder::finish() && {
  if (stores_strings(mode_))
    return {.name = name_, .kind = ColumnKind::Strings, .codes = std::move(codes_).share(), .values = strings_.texts()};
  if (!utc_offsets_.empty()) utc_offsets_.resize(numbers_.size());
  Column column = Column::of_numbers(name_, std::move(numbers_).share());
  if (!utc_offsets_.empty()) column.utc_offsets = std::move(utc_offsets_).share();
  if (strings_.size() <= kMaxSpellings) {
    for (const std::string& text : strings_.texts()) column.spellings.emplace_back(*parse_double(text), text);
  }
  return column;
}

}  // namespace sparseflow
