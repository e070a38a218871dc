#pragma once

#include "learning/inference/text_table.h"
#include "sparseflow/data/read.h"

// A file of JSON Lines as a TableSource. Each key is a column, and a line that lacks one has a missing value there.

namespace sparseflow {

std::unique_ptr<TableSource> open_json_lines(std::unique_ptr<TextSource> text, const FileOptions& options);

// For a whole table in one list or object.
[[noreturn]] void refuse_json_document(const std::string& file_name);

}  // namespace sparseflow
