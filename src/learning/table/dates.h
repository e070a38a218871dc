#pragma once

#include <cstdint>
#include <optional>
#include <string>

// Calendar arithmetic on dates, which a column holds as seconds since 1970.

namespace sparseflow {

inline constexpr int kSecondsAMinute = 60;
inline constexpr int kSecondsAnHour = 3600;
inline constexpr double kSecondsADay = 86400;
// How far one place's offset from UTC moves in a year.
inline constexpr int kMaxDaylightSavingSeconds = kSecondsAnHour;

// The start of a day, or nothing if the calendar has no such day. Months and days count from 1.
std::optional<double> midnight_of(int year, int month, int day);

// As "2024-03-09", or "2024-03-09T14:30:00" if it is not midnight.
std::string iso_date(double seconds);

// As "14:30:05", with a fraction if there is one. A second has a power of ten of ticks.
std::string iso_time(int64_t ticks, int64_t ticks_per_second);
// As "2024-03-09 14:30:05", from ticks since 1970. With an offset in seconds, it is that zone's clock, and ends
// "+01:00".
std::string iso_timestamp(int64_t ticks, int64_t ticks_per_second, std::optional<int> utc_offset = std::nullopt);

struct DateParts {
  explicit DateParts(double seconds);

  int year;
  int month;    // from 1
  int day;      // from 1
  int weekday;  // Monday is 0
  int hour;
};

}  // namespace sparseflow
