#include "learning/inference/stream_columns.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>
#include <utility>

#include "base/execution/thread_pool.h"
#include "learning/formats/arrow_column.h"
#include "learning/formats/arrow_schema.h"
#include "learning/inference/stored_types.h"
#include "learning/inference/units.h"
#include "learning/table/dates.h"

namespace sparseflow {
namespace {

// As a file's column of times is: with their unit, and with spellings for a model that has them as categories.
void mark_as_times(Column& column) {
  constexpr int64_t kMicroseconds = 1'000'000;
  column.style.unit = kClockUnit;
  std::set<double> distinct;
  for (const double seconds : column.numbers) {
    if (seconds >= 0 && seconds <= kSecondsADay) distinct.insert(seconds);
    if (distinct.size() > kMaxSpellings) return;
  }
  for (const double seconds : distinct)
    column.spellings.emplace_back(seconds, iso_time(std::llround(seconds * kMicroseconds), kMicroseconds));
}

Column typed_column(ColumnBuilder& builder, StoredColumn stored) {
  Column column = std::move(builder).finish();
  stored.has_zone = false;
  apply_stored_type(column, stored, Collective());
  if (stored.type == StoredType::Times) mark_as_times(column);
  return column;
}

}  // namespace

std::vector<Column> read_stream_columns(ArrowStream& stream, size_t max_rows) {
  constexpr size_t kMaxRowsAtOnce = 1 << 16;
  // For fewer, waking threads costs more than it saves.
  constexpr int64_t kMinRowsForThreads = 1000;
  const ArrowSchema& schema = stream.schema();
  const std::vector<StoredColumn> stored = stored_columns(schema);
  const ArrowColumnReader::Options options;
  std::deque<ColumnBuilder> builders;
  std::vector<ArrowColumnReader> readers;
  for (size_t column = 0; column < stored.size(); ++column) {
    // As in a file, long integers become strings, and inference decides whether they are codes.
    const bool holds_numbers = stored[column].holds_numbers() || stored[column].type == StoredType::Times;
    builders.emplace_back(std::string(name_of(*schema.children[column])),
                          holds_numbers ? CellMode::NumbersOrStrings : CellMode::Strings, MemoryBudget());
    readers.emplace_back(builders.back(), options);
  }

  size_t rows = 0;
  while (rows < max_rows) {
    const ArrowArray batch = stream.next(static_cast<int64_t>(std::min(max_rows - rows, kMaxRowsAtOnce)));
    if (batch.length == 0) break;
    ThreadPool().serial_if(batch.length < kMinRowsForThreads).parallel_for(stored.size(), [&](size_t column, int) {
      if (stored[column].can_be_feature()) readers[column].read(schema, batch, column);
    });
    rows += batch.length;
  }

  std::vector<Column> columns;
  for (size_t column = 0; column < stored.size(); ++column) {
    if (stored[column].can_be_feature()) {
      columns.push_back(typed_column(builders[column], stored[column]));
    } else {
      columns.push_back(Column::of_numbers(builders[column].name(), std::vector<double>(rows, kMissing)));
    }
  }
  return columns;
}

}  // namespace sparseflow
