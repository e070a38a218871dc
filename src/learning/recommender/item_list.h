#pragma once

#include <string>
#include <vector>

#include "sparseflow/recommender/recommender.h"

// Reads a file of allowed or barred items.

namespace sparseflow::recommender {

// The file has an id on each line, or is a table with the model's item column. It may be empty.
std::vector<std::string> read_item_list(const std::string& path, const RecommenderModel& model,
                                        const std::string& encoding, Monitor& monitor);

}  // namespace sparseflow::recommender
