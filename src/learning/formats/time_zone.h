#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "learning/formats/arrow_module.h"

// The offset from UTC of a zone that an Arrow timestamp names.

namespace sparseflow {

class TimeZone {
 public:
  // The name is as "Europe/Oslo" or "+01:00". The module looks the first kind up in the system's database.
  TimeZone(std::string name, const ArrowModule& module);

  // In seconds east of UTC, at a moment in seconds since 1970. A zone that the system lacks is an Error.
  int32_t offset_at(double seconds);

 private:
  const std::string name_;
  const ArrowModule& module_;
  std::vector<ZonePeriod> periods_;  // those met so far, in order
};

}  // namespace sparseflow
