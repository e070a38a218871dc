#pragma once

#include "learning/linear/weights.h"
#include "learning/training/setup.h"

// Trains a linear model of several labels a row.

namespace sparseflow::linear {

LinearModel fit_tagger(TrainingSetup& setup, const LinearOptions& options);

}  // namespace sparseflow::linear
