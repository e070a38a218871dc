#pragma once

#include <string>

#include "sparseflow/core/monitor.h"

namespace sparseflow::testing {

// Keeps what it hears, a line a message.
struct RecordingMonitor : Monitor {
  void note(const std::string& message) override { notes += message + "\n"; }
  void warn(const std::string& message) override { warnings += message + "\n"; }

  std::string notes;
  std::string warnings;
};

}  // namespace sparseflow::testing
