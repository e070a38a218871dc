#pragma once

#include <optional>
#include <string_view>

// Durations as pandas, Polars and DuckDB write them in text files.

namespace sparseflow {

// The seconds of "2 days 01:30:00", or of ISO 8601's "P2DT1H30M0S". Months and years have no fixed length, and are not
// read.
std::optional<double> read_written_duration(std::string_view text);

}  // namespace sparseflow
