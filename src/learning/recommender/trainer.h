#pragma once

#include <string>
#include <vector>

#include "learning/training/trainer.h"

// This folder's entry in the table of trainers.

namespace sparseflow {

Trainer recommender_trainer();

// The cells of a table of the methods that training tried: name, settings, any NDCG, and share. The first row is the
// header.
std::vector<std::vector<std::string>> method_rows(const TrainingRecord& record);

}  // namespace sparseflow
