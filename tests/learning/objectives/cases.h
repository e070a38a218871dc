#pragma once

#include <gtest/gtest.h>

#include "base/core/function_ref.h"
#include "base/core/random.h"
#include "learning/objectives/loss_table.h"

// Every loss of the table, and random rows that suit it. A new loss is tested without a change here.

namespace sparseflow {

// Each loss of single rows, and one that has a parameter at two more values within its range.
inline std::vector<std::shared_ptr<const Objective>> objectives_to_test() {
  std::vector<std::shared_ptr<const Objective>> objectives;
  for (const LossInfo* loss : all_losses()) {
    if (loss->is_for_ranking) continue;  // see ranking_test.cc
    objectives.push_back(make_objective(loss->id));
    if (!loss->parameter) continue;
    const Range range = loss->parameter->range;
    const double width = std::min(range.max - range.min, 2.0);
    for (const double share : {0.1, 0.9}) objectives.push_back(make_objective(loss->id, range.min + share * width));
  }
  return objectives;
}

inline testing::Message description_of(const Objective& objective) {
  return testing::Message() << objective.info().name << " " << objective.parameter();
}

inline double random_score(Random& random) { return 6 * random.unit() - 3; }

// -1 or +1 for a class. A fifth of a regression's labels are 0, where the loss allows that.
inline double random_label(const Objective& objective, Random& random) {
  if (objective.info().is_for_classes) return random.unit() < 0.5 ? -1 : 1;
  while (true) {
    const double label = random.unit() < 0.2 ? 0 : 10 * random.unit() - 4;
    if (objective.accepts_label(label)) return label;
  }
}

// Golden-section search, for a convex function.
inline double minimiser_of(FunctionRef<double(double)> function, double low, double high) {
  for (int step = 0; step < 80; ++step) {
    const double left = high - 0.618034 * (high - low);
    const double right = low + 0.618034 * (high - low);
    if (function(left) < function(right)) {
      high = right;
    } else {
      low = left;
    }
  }
  return (low + high) / 2;
}

}  // namespace sparseflow
