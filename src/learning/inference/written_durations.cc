#include "learning/inference/written_durations.h"

#include <cstdint>

#include "base/core/text.h"
#include "learning/inference/written_dates.h"
#include "learning/table/dates.h"

namespace sparseflow {
namespace {

// Moves past a number and its letter, if they come next. It gives 0 if they do not.
double take_duration_part(std::string_view& text, char letter) {
  const size_t end = text.find_first_not_of("-.0123456789");
  if (end == std::string_view::npos || text[end] != letter) return 0;
  const std::optional<double> number = parse_double(text.substr(0, end));
  if (number) text.remove_prefix(end + 1);
  return number.value_or(0);
}

// It needs a time, since "P1D" may as well be a code.
std::optional<double> read_iso_duration(std::string_view text) {
  const double sign = text.starts_with('-') ? -1 : 1;
  text.remove_prefix(text.find('P') + 1);
  double seconds = take_duration_part(text, 'D') * kSecondsADay;
  if (!text.starts_with('T') || text.size() == 1) return std::nullopt;
  text.remove_prefix(1);
  seconds += take_duration_part(text, 'H') * kSecondsAnHour;
  seconds += take_duration_part(text, 'M') * kSecondsAMinute;
  seconds += take_duration_part(text, 'S');
  return text.empty() ? std::optional(sign * seconds) : std::nullopt;
}

}  // namespace

std::optional<double> read_written_duration(std::string_view text) {
  if (text.starts_with('P') || text.starts_with("-P")) return read_iso_duration(text);
  const size_t days_end = text.find(" day");
  if (days_end == std::string_view::npos) return std::nullopt;
  const std::optional<int64_t> days = parse_integer(text.substr(0, days_end));
  text.remove_prefix(days_end + std::string_view(" day").size());
  // As in Python's "2 days, 1:30:00" and pandas' "-1 days +23:00:00".
  for (const char mark : {'s', ',', ' ', '+'}) {
    if (text.starts_with(mark)) text.remove_prefix(1);
  }
  const std::optional<double> time =
      days && text.find(':') != std::string_view::npos ? read_written_time(text) : std::nullopt;
  if (!time) return std::nullopt;
  return static_cast<double>(*days) * kSecondsADay + *time;
}

}  // namespace sparseflow
