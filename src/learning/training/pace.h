#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <utility>

#include "base/execution/collective.h"
#include "sparseflow/data/supervised_options.h"

// What may end a phase of training before it is done: the time limit, or the caller's function.

namespace sparseflow {

// The seconds that training has used: by the options' own clock, or else from now on.
std::function<double()> training_clock(const SupervisedOptions& options);

// One phase's. Trainers reach it through their StageName. With a limit or a function, all processes call it in step.
class Pace {
 public:
  // It never ends a phase.
  Pace() = default;
  Pace(const SupervisedOptions& options, std::function<double()> clock, const Collective& collective,
       bool is_final_fit);
  // For one process, with a limit or none, and no function.
  Pace(std::optional<double> time_limit, std::function<double()> clock)
      : clock_(std::move(clock)), deadline_(time_limit) {}

  // Gives the phase this share of the time that is left. Otherwise it has until the limit.
  void allow_share(double share);
  // What it was given, the same on all processes. Nothing without a limit.
  std::optional<double> allowed_seconds() const { return allowed_seconds_; }

  // Tells the caller's function. Only the thread that started the work may call it.
  void after_round(int number, std::optional<double> held_out_loss = std::nullopt);
  // Whether the phase is to end with what it has. Once it is, it stays so. Any thread may ask.
  bool must_end();

  bool has_ended_early() const { return has_ended_; }
  bool has_run_out_of_time() const { return has_ended_ && !is_stopped_by_caller_; }

 private:
  std::function<double()> clock_;
  std::optional<double> deadline_;
  std::optional<double> allowed_seconds_;
  std::function<bool(const TrainingRound&)> after_round_;
  Collective collective_;
  bool is_final_fit_ = false;
  std::atomic<bool> is_stopped_by_caller_ = false;
  std::atomic<bool> has_ended_ = false;
};

}  // namespace sparseflow
