#pragma once

#include <memory>

#include "learning/formats/input_files.h"
#include "learning/formats/table_source.h"
#include "learning/inference/libsvm_table.h"
#include "learning/inference/table_layout.h"

// Opening a file of data and finding its format, which training and prediction do alike.

namespace sparseflow {

struct OpenRequest {
  LayoutHints hints;
  // The file is taken for sparse rows, unless it is plainly a table.
  bool expects_sparse_rows = false;
  // Of the file's path. Those below the input become columns, and so do the others if the hints name them.
  std::vector<PartitionKey> keys;
  // For a reader that takes only the columns that it needs: with a header, all the keys become columns.
  bool takes_all_keys = false;
};

std::unique_ptr<TableSource> open_input_file(ByteSource bytes, const FileOptions& options, const OpenRequest& request,
                                             Monitor& monitor);

}  // namespace sparseflow
