#pragma once

#include <optional>
#include <vector>

#include "learning/training/held_out_scores.h"

// How well one design and penalty did on the held-out rows.

namespace sparseflow::linear {

struct Trial {
  // Classes that are each fitted against the rest give poor probabilities. If `calibrates`, a softmax of their scores
  // times the best factor takes the place of those, where it does better.
  static Trial of(HeldOutScores scores, const Task& task, bool calibrates, const RunContext& context);

  // Whether its loss is below the other's, on the same rows, by a useful share and by this many standard errors.
  bool beats(const Trial& other, double standard_errors, const Collective& collective) const;

  HeldOutScores held_out;  // times the factor
  std::optional<double> softmax_factor;
  double loss = 0;
  std::vector<double> row_losses;  // a ranker's go by query
  // The first fold's scores of some rows that it was fitted on.
  std::vector<double> sample_scores;
};

}  // namespace sparseflow::linear
