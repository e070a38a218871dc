#pragma once

#include <string>
#include <string_view>

namespace sparseflow {

// Hears how reading or training goes, and can stop it. It is called only on the thread that started the work.
// This base class ignores everything.
class Monitor {
 public:
  virtual ~Monitor() = default;

  // Something that was decided for the user.
  virtual void note(const std::string& /*message*/) {}
  // Something that may make the result worse than the user expects.
  virtual void warn(const std::string& /*message*/) {}
  // Called several times a second or more. `fraction` is from 0 to 1, or negative if unknown. Throw from here to stop.
  virtual void progress(std::string_view /*stage*/, double /*fraction*/, std::string_view /*detail*/) {}

  // Training goes on from a checkpoint, which was saved at this epoch or round.
  virtual void resumed(int /*position*/) {}

  static Monitor& silent() {
    static Monitor instance;
    return instance;
  }
};

}  // namespace sparseflow
