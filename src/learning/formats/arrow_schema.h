#pragma once

#include <vector>

#include "learning/formats/arrow_abi.h"
#include "learning/formats/stored_column.h"

// What the schema of an Arrow table says of its columns, with what pandas adds to it.

namespace sparseflow {

std::vector<StoredColumn> stored_columns(const ArrowSchema& table);

}  // namespace sparseflow
