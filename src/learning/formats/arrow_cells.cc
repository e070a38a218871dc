#include "learning/formats/arrow_cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <vector>

#include "base/core/elements.h"
#include "base/core/text.h"
#include "learning/table/dates.h"

namespace sparseflow {
namespace {

// Short text lies within the view itself, from `prefix` on.
struct StringView {
  static constexpr int32_t kMaxInlineSize = 12;

  int32_t size;
  int32_t prefix;
  int32_t buffer;
  int32_t start;
};

bool bit_at(const void* bitmap, int64_t position) {
  const uint8_t byte = static_cast<const uint8_t*>(bitmap)[position / 8];
  return ((byte >> (position % 8)) & 1) != 0;
}

// A long integer is a list of words, the lowest first.
using Words = std::vector<uint32_t>;

void negate(Words& words) {
  uint64_t carry = 1;
  for (uint32_t& word : words) {
    carry += ~word;
    word = static_cast<uint32_t>(carry);
    carry >>= 32;
  }
}

// Gives the remainder.
int divide_by_ten(Words& words) {
  uint64_t remainder = 0;
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    const uint64_t part = (remainder << 32) | *word;
    *word = static_cast<uint32_t>(part / 10);
    remainder = part % 10;
  }
  return static_cast<int>(remainder);
}

// A two's complement integer divided by 10 to the `scale`, with no zeros at the end of its fraction.
std::string spell_decimal(std::string_view bytes, int scale) {
  Words words(bytes.size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  const bool is_negative = static_cast<int32_t>(words.back()) < 0;
  if (is_negative) negate(words);
  std::string digits;
  while (std::ranges::max(words) > 0) digits += static_cast<char>('0' + divide_by_ten(words));
  if (digits.empty()) return "0";
  while (std::ssize(digits) <= scale) digits += '0';
  std::ranges::reverse(digits);
  if (scale <= 0) {
    digits.append(static_cast<size_t>(-scale), '0');
  } else {
    digits.insert(digits.end() - scale, '.');
    digits.erase(digits.find_last_not_of('0') + 1);
    if (digits.ends_with('.')) digits.pop_back();
  }
  return is_negative ? "-" + digits : digits;
}

std::string spell_uuid(std::string_view bytes) {
  std::string text;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const bool starts_group = i == 4 || i == 6 || i == 8 || i == 10;
    if (starts_group) text += '-';
    text += fmt::format("{:02x}", static_cast<uint8_t>(bytes[i]));
  }
  return text;
}

}  // namespace

bool is_marked_null(const ArrowArray& array, int64_t position) {
  // The null count may be -1, for "not counted".
  if (array.null_count == 0 || array.n_buffers == 0 || array.buffers[0] == nullptr) return false;
  return !bit_at(array.buffers[0], array.offset + position);
}

int64_t ArrowCells::signed_integer(int64_t position) const {
  if (type_.bytes == sizeof(int64_t)) return at<int64_t>(position);
  if (type_.bytes == sizeof(int32_t)) return at<int32_t>(position);
  if (type_.bytes == sizeof(int16_t)) return at<int16_t>(position);
  return at<int8_t>(position);
}

uint64_t ArrowCells::unsigned_integer(int64_t position) const {
  if (type_.bytes == sizeof(uint64_t)) return at<uint64_t>(position);
  if (type_.bytes == sizeof(uint32_t)) return at<uint32_t>(position);
  if (type_.bytes == sizeof(uint16_t)) return at<uint16_t>(position);
  return at<uint8_t>(position);
}

int64_t ArrowCells::integer(int64_t position) const {
  if (type_.layout == ArrowLayout::Signed) return signed_integer(position);
  return static_cast<int64_t>(unsigned_integer(position));
}

template <class Stored, class T>
void ArrowCells::copy_as(int64_t first, std::span<T> into) const {
  if (into.empty()) return;
  const char* const values = address(first);
  for (size_t i = 0; i < into.size(); ++i) {
    Stored value;
    std::memcpy(&value, values + i * sizeof value, sizeof value);
    into[i] = static_cast<T>(value);
  }
}

void ArrowCells::copy_integers(int64_t first, std::span<int64_t> into) const {
  if (type_.layout == ArrowLayout::Signed && type_.bytes == sizeof(int32_t)) {
    copy_as<int32_t>(first, into);
  } else {
    for (int64_t i = 0; i < std::ssize(into); ++i) into[i] = integer(first + i);
  }
}

void ArrowCells::copy_numbers(int64_t first, std::span<double> into) const {
  const auto is = [&](ArrowLayout layout, size_t bytes) { return type_.layout == layout && type_.bytes == bytes; };
  if (is(ArrowLayout::Float, sizeof(double))) {
    copy_as<double>(first, into);
  } else if (is(ArrowLayout::Float, sizeof(float))) {
    copy_as<float>(first, into);
  } else if (is(ArrowLayout::Signed, sizeof(int64_t))) {
    copy_as<int64_t>(first, into);
  } else if (is(ArrowLayout::Signed, sizeof(int32_t))) {
    copy_as<int32_t>(first, into);
  } else {
    for (int64_t i = 0; i < std::ssize(into); ++i) into[i] = is_null(first + i) ? NAN : number(first + i);
    return;
  }
  if (type_.meaning != ArrowMeaning::Number) {
    for (double& ticks : into) ticks = seconds_of(ticks);
  }
  blank_nulls(first, into);
}

// It goes from null to null, a byte of the bitmap at a time.
void ArrowCells::blank_nulls(int64_t first, std::span<double> numbers) const {
  if (array_.null_count == 0 || array_.buffers[0] == nullptr) return;
  const auto* const bitmap = static_cast<const uint8_t*>(array_.buffers[0]);
  const int64_t begin = array_.offset + first;
  const int64_t end = begin + std::ssize(numbers);
  for (int64_t byte = begin / 8; byte * 8 < end; ++byte) {
    for (unsigned nulls = static_cast<uint8_t>(~bitmap[byte]); nulls != 0; nulls &= nulls - 1) {
      const int64_t bit = byte * 8 + std::countr_zero(nulls);
      if (bit >= begin && bit < end) numbers[bit - begin] = NAN;
    }
  }
}

std::pair<std::string_view, std::string_view> ArrowCells::stored_strings() const {
  if (type_.layout != ArrowLayout::Offsets || array_.null_count != 0 || array_.length == 0) return {};
  const std::string_view offsets(address(0), (array_.length + 1) * type_.bytes);
  const int64_t begin = signed_integer(0);
  const int64_t end = signed_integer(array_.length);
  if (begin == end) return {};
  return {offsets, {buffer(kFirstTextBuffer) + begin, static_cast<size_t>(end - begin)}};
}

std::pair<int64_t, int64_t> ArrowCells::item_range(int64_t position) const {
  if (type_.layout == ArrowLayout::List) return {signed_integer(position), signed_integer(position + 1)};
  const auto items = static_cast<int64_t>(type_.items);
  return {(array_.offset + position) * items, (array_.offset + position + 1) * items};
}

double ArrowCells::floating(int64_t position) const {
  if (type_.bytes == sizeof(double)) return at<double>(position);
  if (type_.bytes == sizeof(float)) return at<float>(position);
  return float{at<Half>(position)};
}

// The nearest double, as a file with the same digits gives.
double ArrowCells::decimal(int64_t position) const {
  // Within these limits both sides of the division are exact, so that it rounds once.
  constexpr double kMinInexactInteger = 0x1p53;
  constexpr int kMaxExactPowerOfTen = 22;
  const int scale = type_.decimal_scale;
  if (type_.bytes <= sizeof(__int128_t) && scale >= 0 && scale <= kMaxExactPowerOfTen) {
    const bool has_128_bits = type_.bytes == sizeof(__int128_t);
    const auto unscaled = static_cast<double>(has_128_bits ? at<__int128_t>(position) : signed_integer(position));
    if (std::abs(unscaled) < kMinInexactInteger) return unscaled / std::pow(10, scale);
  }
  return parse_double(spelling(position)).value_or(NAN);
}

double ArrowCells::seconds_of(double ticks) const {
  // DuckDB stores an infinite date as the largest count. In nanoseconds, that is pandas' latest time.
  const double max_ticks = type_.bytes == sizeof(int32_t) ? INT32_MAX : 0x1p63;
  const bool may_be_infinite = type_.meaning == ArrowMeaning::Date && type_.ticks_per_second < 1e9;
  if (may_be_infinite && std::abs(ticks) >= max_ticks) return std::copysign(INFINITY, ticks);
  return ticks * type_.seconds_per_tick / type_.ticks_per_second;
}

double ArrowCells::number(int64_t position) const {
  switch (type_.layout) {
    case ArrowLayout::Float:
      return floating(position);
    case ArrowLayout::Signed:
      return seconds_of(static_cast<double>(signed_integer(position)));
    case ArrowLayout::Unsigned:
      return static_cast<double>(unsigned_integer(position));
    case ArrowLayout::Decimal:
      return decimal(position);
    case ArrowLayout::ParquetInterval: {
      constexpr double kDaysAMonth = 30;  // as in SQL
      const auto [months, days, milliseconds] = at<std::array<uint32_t, 3>>(position);
      return (months * kDaysAMonth + days) * kSecondsADay + milliseconds / 1e3;
    }
    default:
      return NAN;
  }
}

std::string_view ArrowCells::text_between_offsets(int64_t position) const {
  const int64_t begin = signed_integer(position);
  const int64_t end = signed_integer(position + 1);
  if (begin == end) return {};  // an array of empty strings need not have a buffer for them
  return {buffer(kFirstTextBuffer) + begin, static_cast<size_t>(end - begin)};
}

std::string_view ArrowCells::text_of_view(int64_t position) const {
  const auto view = at<StringView>(position);
  const auto size = static_cast<size_t>(view.size);
  if (view.size > StringView::kMaxInlineSize) return {buffer(kFirstTextBuffer + view.buffer) + view.start, size};
  return {address(position) + offsetof(StringView, prefix), size};
}

std::string ArrowCells::spell_moment(int64_t position) const {
  if (std::isinf(number(position))) return number(position) > 0 ? "infinity" : "-infinity";
  if (type_.is_whole_days) return iso_date(number(position));
  const auto ticks_per_second = static_cast<int64_t>(type_.ticks_per_second);
  if (type_.meaning == ArrowMeaning::TimeOfDay) return iso_time(signed_integer(position), ticks_per_second);
  return iso_timestamp(signed_integer(position), ticks_per_second);
}

std::string_view ArrowCells::text_in_zone(int64_t position, int32_t utc_offset) {
  if (std::isinf(number(position))) return text(position);
  last_spelling_ = iso_timestamp(signed_integer(position), static_cast<int64_t>(type_.ticks_per_second), utc_offset);
  return last_spelling_;
}

std::string ArrowCells::spelling(int64_t position) const {
  if (type_.meaning == ArrowMeaning::Date || type_.meaning == ArrowMeaning::TimeOfDay) return spell_moment(position);
  if (type_.meaning == ArrowMeaning::Duration) return fmt::to_string(number(position));
  switch (type_.layout) {
    case ArrowLayout::Signed:
      return std::to_string(signed_integer(position));
    case ArrowLayout::Unsigned:
      return std::to_string(unsigned_integer(position));
    case ArrowLayout::Decimal:
      return spell_decimal({address(position), type_.bytes}, type_.decimal_scale);
    case ArrowLayout::Uuid:
      return spell_uuid({address(position), type_.bytes});
    default: {
      const double value = number(position);
      if (std::isnan(value)) return "";
      return type_.bytes == sizeof(double) ? fmt::to_string(value) : fmt::to_string(static_cast<float>(value));
    }
  }
}

std::string_view ArrowCells::text(int64_t position) {
  switch (type_.layout) {
    case ArrowLayout::Bit:
      return bit_at(buffer(kValuesBuffer), array_.offset + position) ? "True" : "False";
    case ArrowLayout::Offsets:
      return text_between_offsets(position);
    case ArrowLayout::View:
      return text_of_view(position);
    case ArrowLayout::FixedBytes:
      return {address(position), type_.bytes};
    default:
      last_spelling_ = spelling(position);
      return last_spelling_;
  }
}

}  // namespace sparseflow
