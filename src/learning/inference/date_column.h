#pragma once

#include <optional>

#include "learning/inference/distinct_values.h"

// Finding whether a column's dates have the day or the month first, and reading them so.

namespace sparseflow {

// A value that is not a date in the column's order is an Error, and so is an order that stays ambiguous.
Column converted_to_dates(const DistinctValues& values, const CellStyle& fallback);

// The offset from UTC that a column's dates share, given the least and the greatest of them: none if the range is
// empty, or wider than daylight saving makes it.
std::optional<int> shared_utc_offset(double min_offset, double max_offset);

// Warns if some file's times are in a zone over an hour from another's.
void warn_of_zones_between_files(const Column& dates, const InferenceContext& context);

}  // namespace sparseflow
