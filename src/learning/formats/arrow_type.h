#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "learning/formats/arrow_abi.h"

// What an ArrowSchema says of a column. Arrow's C data interface names a type by a short format string, such as "i" for
// int32, "u" for UTF-8 or "tsm:Europe/Oslo" for a timestamp in milliseconds.

namespace sparseflow {

// How a value lies in an array's buffers.
enum class ArrowLayout {
  Null,
  Bit,
  Signed,
  Unsigned,
  Float,
  Decimal,
  Offsets,
  View,
  FixedBytes,
  Uuid,
  ParquetInterval,  // months, days and milliseconds, as DuckDB stores a duration
  List,
  FixedList
};

// A list of strings or integers is a String.
enum class ArrowMeaning { Number, Duration, TimeOfDay, Date, String, OtherList };

struct ArrowType {
  ArrowLayout layout;
  ArrowMeaning meaning = ArrowMeaning::Number;
  size_t bytes = 0;  // of a value, or of an offset to one
  int decimal_scale = 0;
  // A date, time or duration is a count of ticks. One of these two is 1, so that only one step rounds.
  double seconds_per_tick = 1;
  double ticks_per_second = 1;
  bool is_whole_days = false;
  std::string zone;  // of a timestamp, which then counts from midnight in UTC
  size_t items = 0;  // of a list of fixed size
};

// The type of the values behind any dictionary or run-end encoding. Empty unless they are single values or lists.
std::optional<ArrowType> value_type_of(const ArrowSchema& schema);

const ArrowSchema& schema_of_values(const ArrowSchema& schema);

inline std::string_view name_of(const ArrowSchema& schema) { return schema.name != nullptr ? schema.name : ""; }

// For a format string: the one that also holds the values of its kin, as int64 does those of int32.
std::string widest_type_like(const std::string& format);

// For messages, as in "the column holds structs".
std::string describe_value_type(const ArrowSchema& schema);

bool is_list(const ArrowType& type);

bool is_run_end_encoded(const ArrowSchema& schema);

// A dictionary is only an encoding, unless it is ordered, or Polars has marked it as a Categorical or an Enum.
bool is_categorical(const ArrowSchema& schema);

// Empty if the schema's metadata has no such key.
std::string_view metadata_value(const ArrowSchema& schema, std::string_view key);

}  // namespace sparseflow
