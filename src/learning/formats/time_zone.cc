#include "learning/formats/time_zone.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/table/dates.h"

namespace sparseflow {
namespace {

// Of "UTC", "+01", "+0100" or "+01:00".
std::optional<int32_t> fixed_offset_of(std::string name) {
  if (name == "UTC" || name == "Etc/UTC" || name == "Z") return 0;
  if (!name.starts_with('+') && !name.starts_with('-')) return std::nullopt;
  std::erase(name, ':');
  if (name.size() == std::string_view("+01").size()) name += "00";
  const std::string digits = name.substr(1);
  if (digits.size() != 4 || !std::ranges::all_of(digits, is_digit)) return std::nullopt;
  const int32_t offset =
      std::stoi(digits.substr(0, 2)) * kSecondsAnHour + std::stoi(digits.substr(2)) * kSecondsAMinute;
  return name.starts_with('-') ? -offset : offset;
}

}  // namespace

TimeZone::TimeZone(std::string name, const ArrowModule& module) : name_(std::move(name)), module_(module) {
  if (const std::optional<int32_t> offset = fixed_offset_of(name_)) periods_.push_back({INT64_MIN, INT64_MAX, *offset});
}

int32_t TimeZone::offset_at(double seconds) {
  constexpr double kMaxSeconds = 2.5e11;  // about 8,000 years
  const auto moment = static_cast<int64_t>(std::floor(std::clamp(seconds, -kMaxSeconds, kMaxSeconds)));
  const auto known = std::ranges::upper_bound(periods_, moment, {}, &ZonePeriod::end);
  if (known != periods_.end() && known->begin <= moment) return known->offset;
  try {
    return periods_.insert(known, module_.zone_period(name_, moment))->offset;
  } catch (const ArrowFailure&) {
    refuse("the time zone {} is not in this system's database. Install tzdata, or convert the times", quote(name_));
  }
}

}  // namespace sparseflow
