#pragma once

#include "learning/formats/stored_column.h"
#include "learning/inference/sample_records.h"
#include "sparseflow/core/monitor.h"

// From a header's fields to the columns' names, without what NumPy, R and pandas add when they write a table.

namespace sparseflow {

struct HeaderAndRows {
  const std::vector<std::string>& header;
  const std::vector<std::vector<std::string>>& first_rows;
  // R quotes its row numbers and pandas aligns them, and both write no field at all over them.
  bool may_have_row_names = false;
};

// A name for each field of a row. An unnamed column is named by its position, from 1. If it only numbers the rows, or
// holds nothing, its name stays empty, with a note. A repeated name gets a suffix, as in pandas: "id", "id.1".
std::vector<std::string> names_from_header(const HeaderAndRows& table, const ExpectedNames& expected,
                                           const std::string& file_name, Monitor& monitor);

// The same for a format that stores its names. Row numbers that were once pandas' index are marked as that.
std::vector<std::string> names_of_stored_columns(std::vector<std::string> names, std::span<StoredColumn> columns,
                                                 const std::string& file_name, Monitor& monitor);

}  // namespace sparseflow
