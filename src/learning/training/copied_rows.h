#pragma once

#include "learning/training/training_set.h"

// A held-out row that is a copy of a fitted one is scored from memory, so the score is too good and the settings that
// it chooses overfit. Oversampling a class, or joining files that overlap, does that.

namespace sparseflow {

// Rows with the same features have the same hash.
uint64_t row_hash(const Features& features, size_t row);

// Warns if many held-out rows have a copy among the training rows, unless the columns have so few values that rows
// are bound to repeat. It reads every training row once.
void warn_of_copied_rows(const TrainingSet& set, const RunContext& context);

}  // namespace sparseflow
