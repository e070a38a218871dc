#include "learning/inference/date_column.h"

#include <algorithm>
#include <cmath>

#include "base/core/fail.h"
#include "base/execution/buffer.h"
#include "learning/inference/file_styles.h"
#include "learning/inference/stray_words.h"
#include "learning/table/dates.h"

namespace sparseflow {
namespace {

std::optional<int> find_shared_utc_offset(const DistinctValues& values, const std::vector<WrittenDate>& dates) {
  double min_offset = INFINITY;
  double max_offset = -INFINITY;
  for (const WrittenDate& date : dates) {
    if (!date.utc_offset) continue;
    min_offset = std::min<double>(min_offset, *date.utc_offset);
    max_offset = std::max<double>(max_offset, *date.utc_offset);
  }
  const Collective& collective = values.context().run.collective;
  min_offset = -collective.max(-min_offset);
  max_offset = collective.max(max_offset);
  return shared_utc_offset(min_offset, max_offset);
}

Array<int32_t> utc_offsets_of_rows(const DistinctValues& values, const std::vector<WrittenDate>& dates) {
  if (std::ranges::all_of(dates, [](const WrittenDate& date) { return date.utc_offset.value_or(0) == 0; })) return {};
  const Column& column = values.column();
  Buffer<int32_t> offsets(column.size(), values.context().run.memory, Use::Bulk);
  std::ranges::transform(column.codes, offsets.begin(),
                         [&](uint32_t code) { return dates[code].utc_offset.value_or(0); });
  return std::move(offsets).share();
}

}  // namespace

std::optional<int> shared_utc_offset(double min_offset, double max_offset) {
  if (min_offset > max_offset || max_offset - min_offset > kMaxDaylightSavingSeconds) return std::nullopt;
  return static_cast<int>(min_offset);
}

void warn_of_zones_between_files(const Column& dates, const InferenceContext& context) {
  const Collective& collective = context.run.collective;
  if (context.files.size() < 2 || !collective.any(!dates.utc_offsets.empty())) return;
  // Of the files' ranges of offsets: where the last begins, and where the first ends.
  double highest_start = -INFINITY;
  double lowest_end = INFINITY;
  for (const FilePart& file : context.files) {
    double start = INFINITY;
    double end = -INFINITY;
    for (size_t row = file.rows.first; row < file.rows.first + file.rows.count; ++row) {
      if (std::isnan(dates.numbers[row])) continue;
      const double offset = dates.utc_offsets.empty() ? 0 : dates.utc_offsets[row];
      start = std::min(start, offset);
      end = std::max(end, offset);
    }
    if (start > end) continue;
    highest_start = std::max(highest_start, start);
    lowest_end = std::min(lowest_end, end);
  }
  highest_start = collective.max(highest_start);
  lowest_end = -collective.max(-lowest_end);
  const double gap = highest_start - lowest_end;
  if (gap <= kMaxDaylightSavingSeconds) return;
  context.run.monitor.warn(
      fmt::format("column {} is in time zones {} hours apart in different files. Times are read as written, so convert "
                  "them if they are of the same place",
                  quote(dates.name), gap / kSecondsAnHour));
}

Column converted_to_dates(const DistinctValues& values, const CellStyle& fallback) {
  note_missing_words(values, fallback);
  ColumnSpec spec{.kind = ColumnKind::Date,
                  .style = {.missing_words = values.left_out(),
                            .date_format = values.context().options.date_format,
                            .keeps_short_years = fallback.keeps_short_years}};
  std::vector<WrittenDate> dates(values.column().values.size());
  for (const uint32_t code : values.codes()) dates[code] = read_written_date(values.text(code), spec.style);
  spec.style.utc_offset = find_shared_utc_offset(values, dates);

  // Dates such as 25/03/2024, which can be read in only one order, decide it.
  const size_t day_first_rows =
      values.rows_where([&](uint32_t code) { return dates[code].day_first && !dates[code].month_first; });
  const size_t month_first_rows =
      values.rows_where([&](uint32_t code) { return dates[code].month_first && !dates[code].day_first; });
  const bool has_both_orders = day_first_rows > 0 && month_first_rows > 0;
  if (has_both_orders && values.context().files.size() > 1) return converted_file_by_file(values, spec);
  spec.style.is_day_first = fallback.is_day_first;
  if (day_first_rows + month_first_rows > 0) spec.style.is_day_first = day_first_rows > month_first_rows;

  Column column = values.converted(spec, [&](uint32_t code) { return value_of(spec, dates[code]); });
  column.utc_offsets = utc_offsets_of_rows(values, dates);
  return column;
}

}  // namespace sparseflow
