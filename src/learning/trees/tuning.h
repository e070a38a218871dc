#pragma once

#include "learning/trees/cross_validation.h"

// Choosing the settings that the options leave open.

namespace sparseflow::trees {

// One run of boosting. A model's score is the weighted mean of its members'.
struct Member {
  Settings settings;
  double weight = 1;
};

// The option if it is given. Otherwise a default for a table of this many rows.
int initial_min_leaf_rows(const TreesOptions& options, size_t rows);

// If the number of rounds is given, there is one member, whose other settings take their defaults. If not, validation
// chooses up to three, and the heaviest comes first. Any held-out scores are recorded in `frame`.
std::vector<Member> choose_members(TrainingData& data, const TrainingSet& set, const TreesOptions& options,
                                   ModelFrame& frame, const StageName& stage, const RunContext& context);

}  // namespace sparseflow::trees
