#include "learning/formats/arrow_column.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>

#include "base/core/text.h"
#include "learning/table/tags.h"

namespace sparseflow {
namespace {

// Whether a double may lose the last digits of a value, which may be an id.
bool has_long_integers(const ArrowType& type, std::span<const double> numbers) {
  constexpr double kMinInexactInteger = 0x1p53;
  const bool is_exact_type = type.layout != ArrowLayout::Float && type.meaning == ArrowMeaning::Number;
  const bool is_wide = type.bytes >= sizeof(int64_t);
  const auto is_long = [](double value) { return std::abs(value) >= kMinInexactInteger; };
  return is_exact_type && is_wide && std::ranges::count_if(numbers, is_long) > 0;
}

bool is_null_at(const ArrowCells& cells, int64_t position) {
  return position == ArrowRows::kNull || cells.is_null(position);
}

// False if a row holds a string or a list.
bool copy_numbers_of_rows(const ArrowRows& rows, const ArrowCells& cells, std::span<double> numbers) {
  const bool holds_strings = cells.type().meaning == ArrowMeaning::String || is_list(cells.type());
  if (rows.is_consecutive() && !holds_strings) {
    cells.copy_numbers(rows.position(0), numbers);
    return true;
  }
  for (int64_t row = 0; row < rows.size(); ++row) {
    const bool is_null = is_null_at(cells, rows.position(row));
    if (holds_strings && !is_null) return false;
    numbers[row] = is_null ? kMissing : cells.number(rows.position(row));
  }
  return true;
}

void blank_missing_numbers(const ArrowType& type, const std::vector<double>& marks, std::span<double> numbers) {
  if (type.meaning != ArrowMeaning::Number) return;
  const bool is_float32 = type.layout == ArrowLayout::Float && type.bytes == sizeof(float);
  for (const double mark : marks) {
    const bool is_rounded = is_float32 && std::abs(mark) <= std::numeric_limits<float>::max();
    std::ranges::replace(numbers, is_rounded ? static_cast<float>(mark) : mark, kMissing);
  }
}

// Spells lists, which may be nested, as ["a","b"] or [[1,2],[3]].
class ArrowListSpeller {
 public:
  ArrowListSpeller(const ArrowRows& lists, bool keeps_nulls)
      : keeps_nulls_(keeps_nulls),
        items_(lists.items()),
        cells_(value_type_of(items_.schema()).value(), items_.values()) {
    if (is_list(cells_.type())) inner_ = std::make_unique<ArrowListSpeller>(items_, keeps_nulls);
  }

  // A null list is an empty one.
  std::string spell(const ArrowCells& lists, int64_t position) {
    ListSpelling spelling;
    if (!is_null_at(lists, position)) {
      const auto [begin, end] = lists.item_range(position);
      if (begin < 0 || end > items_.size()) throw ArrowFailure("a list lies outside its items");
      for (int64_t item = begin; item < end; ++item) add_item(items_.position(item), spelling);
    }
    return std::move(spelling).finish();
  }

 private:
  void add_item(int64_t position, ListSpelling& spelling) {
    const ArrowType& type = cells_.type();
    if (keeps_nulls_ && is_null_at(cells_, position)) {
      spelling.add_bare("null");
    } else if (inner_) {
      spelling.add_bare(inner_->spell(cells_, position));
    } else if (type.layout == ArrowLayout::Float) {
      // The items of a vector must keep their places.
      const std::string_view text = is_null_at(cells_, position) ? "" : cells_.text(position);
      spelling.add_bare(text.empty() ? "nan" : text);
    } else if (is_null_at(cells_, position)) {
      return;
    } else if (type.meaning == ArrowMeaning::Number) {
      spelling.add_bare(cells_.text(position));
    } else {
      spelling.add(cells_.text(position));
    }
  }

  const bool keeps_nulls_;  // among the items
  const ArrowRows items_;
  ArrowCells cells_;
  std::unique_ptr<ArrowListSpeller> inner_;
};

}  // namespace

void ArrowColumnReader::read(const ArrowSchema& table, const ArrowArray& batch, size_t column) {
  const ArrowRows rows(*table.children[column], batch, column);
  ArrowCells cells(value_type_of(rows.schema()).value(), rows.values());
  const bool moves_to_zone = options_.module != nullptr && !cells.type().zone.empty();
  if (moves_to_zone && !zone_) zone_.emplace(cells.type().zone, *options_.module);
  if (!builder_.takes_strings()) {
    if (builder_.has_other_cells() || read_numbers(rows, cells)) return;
    builder_.meet_other_cells();
    if (!builder_.takes_strings()) return;
  }
  codes_.resize(rows.size());
  if (is_list(cells.type())) {
    read_lists(rows, cells);
  } else if (rows.is_encoded()) {
    read_encoded_strings(rows, cells);
  } else {
    read_strings(rows, cells);
  }
  builder_.append_codes(codes_);
}

bool ArrowColumnReader::read_numbers(const ArrowRows& rows, const ArrowCells& cells) {
  const std::span<double> numbers = builder_.add_numbers(rows.size());
  const bool are_numbers = copy_numbers_of_rows(rows, cells, numbers);
  if (are_numbers) blank_missing_numbers(cells.type(), options_.missing, numbers);
  if (!are_numbers || has_long_integers(cells.type(), numbers)) {
    builder_.remove_last_numbers(numbers.size());
    return false;
  }
  has_met_values_ = has_met_values_ || !std::ranges::all_of(numbers, [](double value) { return std::isnan(value); });
  if (zone_) move_to_zone(numbers);
  return true;
}

void ArrowColumnReader::move_to_zone(std::span<double> seconds) {
  utc_offsets_.assign(seconds.size(), 0);
  for (size_t row = 0; row < seconds.size(); ++row) {
    if (std::isnan(seconds[row])) continue;
    utc_offsets_[row] = zone_->offset_at(seconds[row]);
    seconds[row] += utc_offsets_[row];
  }
  if (std::ranges::count(utc_offsets_, 0) < std::ssize(utc_offsets_)) builder_.set_last_utc_offsets(utc_offsets_);
}

uint32_t ArrowColumnReader::code_at(ArrowCells& cells, int64_t position) {
  if (is_null_at(cells, position)) return builder_.code_of("");
  const std::string_view text =
      zone_ ? cells.text_in_zone(position, zone_->offset_at(cells.number(position))) : cells.text(position);
  has_met_values_ |= !text.empty();
  return builder_.code_of(keeps_text_as_it_is(builder_.mode()) ? text : trimmed(text));
}

void ArrowColumnReader::read_strings(const ArrowRows& rows, ArrowCells& cells) {
  for (int64_t row = 0; row < rows.size(); ++row) codes_[row] = code_at(cells, rows.position(row));
}

// A value that many rows share is looked up once.
void ArrowColumnReader::read_encoded_strings(const ArrowRows& rows, ArrowCells& cells) {
  constexpr uint32_t kNotLookedUp = UINT32_MAX;
  const auto [offsets, text] = cells.stored_strings();
  const bool is_same_dictionary = !offsets.empty() && offsets == dictionary_offsets_ && text == dictionary_text_;
  if (!is_same_dictionary) {
    dictionary_offsets_ = offsets;
    dictionary_text_ = text;
    dictionary_codes_.assign(rows.values().length + 1, kNotLookedUp);
  }
  static_assert(ArrowRows::kNull == -1);
  uint32_t* const code_of = dictionary_codes_.data() + 1;  // so that a null has a place too
  for (int64_t row = 0; row < rows.size(); ++row) {
    const int64_t position = rows.position(row);
    if (code_of[position] == kNotLookedUp) code_of[position] = code_at(cells, position);
    codes_[row] = code_of[position];
  }
}

void ArrowColumnReader::read_lists(const ArrowRows& rows, const ArrowCells& lists) {
  const bool keeps_nulls = builder_.mode() == CellMode::Copy;
  ArrowListSpeller speller(rows, keeps_nulls);
  for (int64_t row = 0; row < rows.size(); ++row) {
    const std::string list =
        keeps_nulls && is_null_at(lists, rows.position(row)) ? "" : speller.spell(lists, rows.position(row));
    has_met_values_ |= list != "[]";
    codes_[row] = builder_.code_of(list);
  }
}

}  // namespace sparseflow
