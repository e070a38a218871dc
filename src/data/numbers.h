#pragma once

#include <fast_float/fast_float.h>

#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/text.h"

// Numbers as people write them.

namespace sparseflow {

inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

bool is_missing_word(std::string_view text, std::span<const std::string> more_words);

// Reads a number such as -12.5e3 and returns its end, or null. The text must end with something that is not a digit.
// Short decimals, which are most of all files, take one exact division.
[[gnu::always_inline]] inline const char* scan_number(const char* at, const char* end, double& value) {
  static constexpr double kPowers[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const bool is_negative = *at == '-';
  const char* const first = at + (is_negative || *at == '+' ? 1 : 0);
  const char* next = first;
  uint64_t digits = 0;
  for (; is_digit(*next); ++next) digits = digits * 10 + (*next - '0');
  size_t count = next - first, decimals = 0;
  if (*next == '.') {
    for (++next; is_digit(*next); ++next, ++decimals) digits = digits * 10 + (*next - '0');
    count += decimals;
  }
  if (count == 0) return nullptr;
  if (count <= 15 && (*next | 0x20) != 'e') {
    value = static_cast<double>(static_cast<int64_t>(digits)) / kPowers[decimals];
  } else {
    next = fast_float::from_chars(first, end, value).ptr;
  }
  if (is_negative) value = -value;
  return next;
}

// A cell that is a number under one decimal mark or both.
struct WrittenNumber {
  // The value if a point is the decimal mark, and if a comma is. The other mark then groups thousands.
  std::optional<double> with_point, with_comma;
  std::string symbol;  // of a currency, or %

  std::optional<double> value(char decimal_mark) const { return decimal_mark == ',' ? with_comma : with_point; }
  bool is_number() const { return with_point || with_comma; }
};

WrittenNumber read_written_number(std::string_view text);

}  // namespace sparseflow
