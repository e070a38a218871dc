#include "learning/table/dates.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

namespace sparseflow {

std::optional<double> midnight_of(int year, int month, int day) {
  // std::chrono keeps each in one byte, where a large number would wrap round to a valid one.
  if (month > 12 || day > 31) return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  const auto days = std::chrono::sys_days(date).time_since_epoch().count();
  return static_cast<double>(days) * kSecondsADay;
}

DateParts::DateParts(double seconds) {
  constexpr double kMaxDays = 1e7;  // about 27,000 years, which std::chrono::year still holds
  const double days = std::clamp(std::floor(seconds / kSecondsADay), -kMaxDays, kMaxDays);
  const std::chrono::sys_days midnight(std::chrono::days(static_cast<int64_t>(days)));
  const std::chrono::year_month_day date(midnight);
  year = static_cast<int>(date.year());
  month = static_cast<int>(static_cast<unsigned>(date.month()));
  day = static_cast<int>(static_cast<unsigned>(date.day()));
  weekday = static_cast<int>(std::chrono::weekday(midnight).iso_encoding()) - 1;
  const double second_of_day = seconds - days * kSecondsADay;
  hour = static_cast<int>(std::clamp(second_of_day / kSecondsAnHour, 0.0, 23.0));
}

std::string iso_date(double seconds) {
  const DateParts parts(seconds);
  std::string date = fmt::format("{:04}-{:02}-{:02}", parts.year, parts.month, parts.day);
  const auto second_of_day = static_cast<int>(seconds - std::floor(seconds / kSecondsADay) * kSecondsADay);
  if (second_of_day == 0) return date;
  const int minute = second_of_day % kSecondsAnHour / kSecondsAMinute;
  const int second = second_of_day % kSecondsAMinute;
  return fmt::format("{}T{:02}:{:02}:{:02}", date, parts.hour, minute, second);
}

std::string iso_time(int64_t ticks, int64_t ticks_per_second) {
  const int64_t seconds = ticks / ticks_per_second;
  std::string text = fmt::format("{:02}:{:02}:{:02}", seconds / kSecondsAnHour,
                                 seconds % kSecondsAnHour / kSecondsAMinute, seconds % kSecondsAMinute);
  const int64_t fraction = ticks % ticks_per_second;
  if (fraction <= 0) return text;
  // The sum starts with a 1, and then has the fraction with its leading zeros.
  std::string digits = std::to_string(ticks_per_second + fraction).substr(1);
  // Python writes microseconds.
  constexpr size_t kUsualDigits = 6;
  if (digits.size() > kUsualDigits && digits.ends_with("000")) digits.resize(kUsualDigits);
  return text + '.' + digits;
}

std::string iso_timestamp(int64_t ticks, int64_t ticks_per_second, std::optional<int> utc_offset) {
  const int offset_minutes = utc_offset.value_or(0) / kSecondsAMinute;
  const __int128_t clock = ticks + __int128_t{offset_minutes} * kSecondsAMinute * ticks_per_second;
  const int64_t ticks_a_day = static_cast<int64_t>(kSecondsADay) * ticks_per_second;
  const auto time_of_day = static_cast<int64_t>((clock % ticks_a_day + ticks_a_day) % ticks_a_day);
  const auto days = static_cast<int64_t>((clock - time_of_day) / ticks_a_day);
  std::string text = iso_date(static_cast<double>(days) * kSecondsADay) + ' ' + iso_time(time_of_day, ticks_per_second);
  if (!utc_offset) return text;
  constexpr int kMinutesAnHour = 60;
  return fmt::format("{}{}{:02}:{:02}", text, offset_minutes < 0 ? '-' : '+', std::abs(offset_minutes) / kMinutesAnHour,
                     std::abs(offset_minutes) % kMinutesAnHour);
}

}  // namespace sparseflow
