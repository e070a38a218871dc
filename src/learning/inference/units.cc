#include "learning/inference/units.h"

#include <algorithm>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/inference/written_dates.h"
#include "learning/inference/written_durations.h"

namespace sparseflow {
namespace {

// Letters before a number usually make a code, as in "SKU 123", so only these count there. After it, any do.
constexpr std::string_view kLeadingCurrencies[] = {
    "AED", "ARS", "AUD", "BDT", "BGN", "BRL", "CAD", "CHF", "CLP", "CNY", "COP", "CZK", "DKK", "EGP",
    "EUR", "GBP", "HKD", "HUF", "IDR", "ILS", "INR", "ISK", "JPY", "KES", "KRW", "MXN", "MYR", "NGN",
    "NOK", "NZD", "PEN", "PHP", "PKR", "PLN", "RMB", "RON", "RUB", "SAR", "SEK", "SGD", "THB", "TRY",
    "TWD", "UAH", "USD", "VND", "ZAR", "A$",  "AU$", "C$",  "CA$", "HK$", "MX$", "NT$", "NZ$", "S$",
    "Fr.", "Rs.", "Rs",  "Rp",  "kr.", "kr",  "₱",   "₦",   "₫",   "฿",   "₴",   "￥"};

struct UnitAndRest {
  std::string unit;
  std::string rest;
};

bool is_letter_of_unit(char c) {
  const bool is_beyond_ascii = static_cast<unsigned char>(c) > 0x7f;
  return is_beyond_ascii || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

// A sign or a parenthesis may come before the currency.
UnitAndRest split_leading_currency(std::string_view cell) {
  const size_t start = std::min(cell.find_first_not_of("+-("), cell.size());
  if (start == cell.size() || !is_letter_of_unit(cell[start])) return {};
  for (const std::string_view currency : kLeadingCurrencies) {
    if (!cell.substr(start).starts_with(currency)) continue;
    const std::string_view amount = trimmed(cell.substr(start + currency.size()));
    return {.unit = std::string(currency), .rest = std::string(cell.substr(0, start)) + std::string(amount)};
  }
  return {};
}

// "1 year" and "2 years" have one unit. Short words, such as "ms" and "m", are different units.
std::string_view singular(std::string_view unit) {
  constexpr size_t kMinPluralLength = 4;
  if (unit.size() >= kMinPluralLength && unit.ends_with('s')) unit.remove_suffix(1);
  return unit;
}

UnitAndRest split_trailing_unit(std::string_view cell) {
  constexpr size_t kMaxUnitBytes = 16;
  const std::string_view closing = cell.ends_with(')') ? ")" : "";
  cell.remove_suffix(closing.size());
  // The digit of "m2" or "m3" belongs to the unit.
  const bool ends_with_power = cell.ends_with("m2") || cell.ends_with("m3") || cell.ends_with("ft2");
  const size_t last_digit = cell.substr(0, cell.size() - (ends_with_power ? 1 : 0)).find_last_of("0123456789");
  if (last_digit == std::string_view::npos) return {};
  const std::string_view unit = trimmed(cell.substr(last_digit + 1));
  if (unit.empty() || unit.size() > kMaxUnitBytes || !is_letter_of_unit(unit[0])) return {};
  const auto is_allowed = [](char c) {
    return is_letter_of_unit(c) || is_digit(c) || c == '/' || c == '.' || c == ' ';
  };
  if (!std::ranges::all_of(unit, is_allowed)) return {};
  return {.unit = std::string(singular(unit)),
          .rest = std::string(cell.substr(0, last_digit + 1)) + std::string(closing)};
}

}  // namespace

WrittenNumber read_quantity(std::string_view cell) {
  WrittenNumber number = read_written_number(cell);
  constexpr size_t kMaxLength = 64;  // spares cells of prose the scans
  if (number.is_number() || cell.size() > kMaxLength) return number;
  const std::string plain = with_ascii_marks(cell);
  const std::string_view text = trimmed(plain);
  // Plain seconds, as a stored duration is.
  if (const std::optional<double> seconds = read_written_duration(text))
    return {.with_point = seconds, .with_comma = seconds};
  if (text.find(':') != std::string_view::npos) {
    const std::optional<double> seconds = read_written_time(text);
    if (!seconds) return {};
    return {.with_point = seconds, .with_comma = seconds, .symbol = std::string(kClockUnit)};
  }
  UnitAndRest parts = split_leading_currency(text);
  if (parts.unit.empty()) parts = split_trailing_unit(text);
  if (parts.unit.empty()) return {};
  number = read_written_number(parts.rest);
  if (!number.is_number() || !number.symbol.empty()) return {};
  number.symbol = parts.unit;
  return number;
}

std::string describe_unit(std::string_view unit) {
  if (unit.empty()) return "plain numbers";
  if (unit == "%") return "percentages";
  if (unit == kClockUnit) return "times";
  return "numbers in " + quote(unit);
}

}  // namespace sparseflow
