#include "learning/training/pace.h"

#include <algorithm>
#include <utility>

#include "base/core/stopwatch.h"

namespace sparseflow {

std::function<double()> training_clock(const SupervisedOptions& options) {
  if (options.seconds_used) return options.seconds_used;
  return [watch = Stopwatch()] { return watch.seconds(); };
}

Pace::Pace(const SupervisedOptions& options, std::function<double()> clock, const Collective& collective,
           bool is_final_fit)
    : clock_(std::move(clock)),
      deadline_(options.time_limit),
      after_round_(options.after_round),
      collective_(collective),
      is_final_fit_(is_final_fit) {}

void Pace::allow_share(double share) {
  if (!deadline_) return;
  const double now = collective_.max(clock_());
  allowed_seconds_ = share * std::max(*deadline_ - now, 0.0);
  deadline_ = now + *allowed_seconds_;
}

void Pace::after_round(int number, std::optional<double> held_out_loss) {
  if (!after_round_) return;
  const bool wants_to_stop =
      after_round_({.is_final_fit = is_final_fit_, .number = number, .held_out_loss = held_out_loss});
  if (wants_to_stop && is_final_fit_) is_stopped_by_caller_ = true;
}

bool Pace::must_end() {
  if (has_ended_ || (!deadline_ && !after_round_)) return has_ended_;
  if (!collective_.any(is_stopped_by_caller_ || (deadline_ && clock_() >= *deadline_))) return has_ended_;
  // Another process's function may be the cause.
  if (collective_.any(is_stopped_by_caller_)) is_stopped_by_caller_ = true;
  has_ended_ = true;
  return true;
}

}  // namespace sparseflow
