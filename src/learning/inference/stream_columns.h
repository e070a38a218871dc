#pragma once

#include <vector>

#include "learning/formats/arrow_stream.h"
#include "sparseflow/data/dataset.h"

// The columns of an Arrow stream that a caller holds, which unlike a file can be read only once.

namespace sparseflow {

// The next rows, with the kinds that their types give. Timestamps are in UTC. A column that can be no feature has only
// missing values.
std::vector<Column> read_stream_columns(ArrowStream& stream, size_t max_rows);

}  // namespace sparseflow
