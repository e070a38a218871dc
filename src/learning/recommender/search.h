#pragma once

#include <optional>
#include <vector>

#include "learning/recommender/settings.h"
#include "learning/recommender/trials.h"

// Chooses the methods and their settings by NDCG on the events that are held out.

namespace sparseflow::recommender {

struct TunedMethod {
  Settings settings;
  // Nothing if it was not validated.
  std::optional<ListScores> scores;
  // Its part of the blend's typical score.
  double share = 0;
};

struct Choice {
  // Those that have a share, the best first. It is empty if the popular items did best.
  Blend blend() const;

  std::vector<TunedMethod> methods;
  ListScores scores;
  ListScores popular_scores;
  // The NDCG of the best blend so far, after each trial.
  std::vector<double> progress;
};

// With nothing held out: the first settings of the method that the options name, or else of the neighbours.
Choice choose_without_validation(const RecommenderOptions& options, const LogSize& size);
Choice choose_by_validation(const Holdout& holdout, const RecommenderOptions& options, const LogSize& size,
                            const StageName& name, const RunContext& context);

}  // namespace sparseflow::recommender
