#pragma once

#include <string>

#include "learning/inference/column_kind.h"

// Reading a file's column for a model, which knows its kind and how training's data spelt it.

namespace sparseflow {

struct WantedColumn {
  ColumnSpec spec() const { return {.kind = kind, .style = style, .unit_rule = unit_rule}; }

  std::string name;
  ColumnKind kind;  // Strings leaves the cells as they are
  CellStyle style;
  // Ends the sentence "there is no column X ...". If it is empty, the column may be absent.
  std::string purpose;
  UnitRule unit_rule = UnitRule::AnySign;
  // The name is an entry of a list option. The first file's header shows which of its commas separate names.
  bool is_list = false;
  // It is passed on to the output, so a file that stores exact values gives those.
  bool is_copied = false;
  // A column of numbers is read as dates, and so as seconds since 1970, if its first rows are dates.
  bool may_be_dates = false;
};

// Says so if a column of dates is in a zone over an hour from the one that training had.
void warn_of_other_zone(const Column& column, const CellStyle& trained, const RowOrigins& origins, Monitor& monitor);

// Converts the first rows of a file, and returns the spec for the rest of it. The rows decide the decimal mark and the
// order of dates where they can, and the model does otherwise. A unit other than the model's is an Error.
ColumnSpec convert_first_rows(Column& column, const WantedColumn& wanted, const InferenceContext& context);

}  // namespace sparseflow
