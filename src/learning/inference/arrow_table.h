#pragma once

#include <memory>

#include "learning/formats/arrow_module.h"
#include "learning/formats/table_source.h"
#include "sparseflow/data/read.h"

// A Parquet or Arrow file as a TableSource. A row's place is its number, from 1.

namespace sparseflow {

std::unique_ptr<TableSource> open_arrow_file(ByteSource bytes, ArrowFormat format, const FileOptions& options,
                                             Monitor& monitor);

}  // namespace sparseflow
