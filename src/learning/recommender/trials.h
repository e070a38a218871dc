#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "learning/recommender/holdout.h"
#include "learning/recommender/methods.h"
#include "learning/recommender/scorer.h"

// Fits and scores the blends that the search asks for.

namespace sparseflow::recommender {

// The length of the lists that validation reports on.
inline constexpr size_t kValidationTop = 10;

Part fit_part(const FitRequest& request);
// The fitted part with the settings that need no fit.
Part with_settings(Part part, const Settings& settings);

// The search is deterministic, so a checkpoint holds only the scores so far, and a resumed search is given them again.
class Trials {
 public:
  // It starts with the holdout's sample, if that needs one.
  Trials(const Holdout& holdout, const RecommenderOptions& options, StageName name, const RunContext& context);

  // An empty blend lists the popular items.
  ListScores run(const Blend& blend);
  // Frees the fits that these do not have.
  void keep_fits_of(const Blend& blend);
  void leave_sample();

  bool must_end() const { return name_.must_end(); }

 private:
  void use(Histories histories);
  Part fitted(const Settings& settings);

  const Holdout& holdout_;
  const RecommenderOptions& options_;
  const StageName name_;
  const RunContext& context_;

  Histories histories_;
  std::optional<TrainingEvents> events_;
  Scorer scorer_;
  std::vector<std::pair<FitSettings, Part>> fits_;

  size_t trials_asked_ = 0;
  std::vector<ListScores> results_;
  Stage stage_;
};

}  // namespace sparseflow::recommender
