#pragma once

#include <string>

// What a source knows of a column without inference. CSV knows nothing.

namespace sparseflow {

enum class StoredType : char {
  Cells,  // text that may spell anything
  Numbers,
  Times,  // of day
  Dates,
  Booleans,
  Strings,
  Tags,        // lists of strings or whole numbers
  OtherLists,  // which can be copied, or fed to a SavedModel
  Unreadable,
};

struct StoredColumn {
  // Whether a builder can take it as doubles.
  bool holds_numbers() const { return type == StoredType::Numbers || type == StoredType::Dates; }
  bool can_be_feature() const { return type != StoredType::OtherLists && type != StoredType::Unreadable; }

  StoredType type = StoredType::Cells;
  // For messages, as in "the column holds structs".
  std::string content;
  // For a copy of it: see CellStyle.
  std::string arrow_type;
  bool has_zone = false;
  // Declared so, by pandas, Polars or an ordered dictionary.
  bool is_categorical = false;
  // It is pandas' index, and so no feature.
  bool is_index = false;
  // Its cells are whole numbers that look like milliseconds since 1970. See ReadRequest.
  bool looks_like_dates = false;

  // These two are about the rows read so far. The type of a column without values is only its writer's guess.
  bool has_values = true;
  // It is expected, but no row has named it.
  bool is_absent = false;
};

}  // namespace sparseflow
