#pragma once

#include <memory>
#include <vector>

#include "learning/formats/input_files.h"
#include "learning/formats/table_source.h"

// A part of a folder, with a column for each key=value in its path.

namespace sparseflow {

// The keys' columns come last. A key that the part has as a column too is left out. Without a header, a key is named by
// its position like any other column.
std::unique_ptr<TableSource> with_partition_keys(std::unique_ptr<TableSource> part, std::vector<PartitionKey> keys);

}  // namespace sparseflow
