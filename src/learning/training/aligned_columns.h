#pragma once

#include "base/execution/run_context.h"
#include "sparseflow/data/dataset.h"

namespace sparseflow {

// For data that each process made by itself: gives its columns the same order and kinds on all of them, as if the parts
// had been joined. Refuses parts that have different columns.
void align_columns(Dataset& data, const RunContext& context);

}  // namespace sparseflow
