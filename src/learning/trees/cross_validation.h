#pragma once

#include <optional>
#include <vector>

#include "learning/training/checkpoint.h"
#include "learning/training/folds.h"
#include "learning/training/frame.h"
#include "learning/training/held_out_scores.h"
#include "learning/trees/booster.h"
#include "learning/trees/training_data.h"

// Judging one set of settings by its loss on held-out rows, and finding the number of rounds that suits it.

namespace sparseflow::trees {

struct Settings {
  BoostingRules rules;
  int rounds;
};

// How some settings did.
struct Trial {
  void transfer(Snapshot& state, const Task& task, int max_rounds);
  // Early stopping looks some way past the best round, so this may be more than settings.rounds.
  double rounds_run() const { return curve.x.back(); }

  // At the best round, or without early stopping the last.
  Settings settings;
  double loss = INFINITY;  // with uneven rows, the geometric mean of the loss and the balanced loss
  HeldOutScores scores;

  Curve curve;  // the held-out loss by round
};

// Boosts on all folds in step, so that their held-out rows can be judged together.
class CrossValidation {
 public:
  CrossValidation(TrainingData& data, const Task& task, std::vector<Fold> folds, StageName stage,
                  const RunContext& context);

  size_t folds() const { return folds_.size(); }
  std::span<const Fold> fold_rows() const { return folds_; }
  const StageName& stage() const { return stage_; }
  // Roughly the nanoseconds that a round of all folds takes on one core. Choices go by this and not by the clock, so
  // that they are the same in every run.
  double work_per_round() const;

  // Runs settings.rounds rounds, or with early stopping, until the held-out loss has not fallen for a while.
  // A checkpoint knows a trial only by its number, so a resumed run must ask for the same trials in the same order.
  Trial run(const Settings& settings, bool stops_early);
  // What a trial's loss would be with these scores, whose own loss is given.
  double criterion(const HeldOutScores& scores, double loss) const;

  // How far the loss may differ between two like models by luck. It is 0 but for a ranker, whose NDCG moves in jumps.
  double gain_by_luck() const { return gain_by_luck_; }

 private:
  // By fold. A Booster cannot be moved, and they are made in parallel.
  using Boosters = std::vector<std::optional<Booster>>;

  Boosters make_boosters(const BoostingRules& rules) const;
  void add_rounds(Boosters& boosters, int rounds_done, int count, const Trial& trial) const;
  HeldOutScores held_out_scores(const Boosters& boosters) const;
  void boost(const Settings& settings, bool stops_early, const StageName& name, Trial& trial) const;
  void report_progress(int rounds, const Trial& trial) const;

  const TrainingData& data_;
  const Task& task_;
  const std::vector<Fold> folds_;
  const StageName stage_;
  const RunContext& context_;
  int trials_ = 0;
  std::vector<FittedMatrix> matrices_;  // by fold
  RowList held_out_rows_;               // of one fold after another
  Targets balanced_targets_;
  double gain_by_luck_ = 0;
};

}  // namespace sparseflow::trees
