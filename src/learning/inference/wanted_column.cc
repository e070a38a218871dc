#include "learning/inference/wanted_column.h"

#include <algorithm>
#include <cmath>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/inference/units.h"
#include "learning/table/dates.h"

namespace sparseflow {
namespace {

// Zeros and missing values are the same in any unit.
bool shows_its_unit(const Column& column, const Collective& collective) {
  return collective.any(std::ranges::any_of(column.numbers, [](double value) { return std::abs(value) > 0; }));
}

bool holds_dates(const Column& column, const FileOptions& options) {
  return column.kind == ColumnKind::Date || std::ranges::any_of(column.values, [&](const std::string& cell) {
           return !parse_double(trimmed(cell)) && read_written_date(trimmed(cell), options.date_format).is_date();
         });
}

void check_bare_numbers(const Column& column, const CellStyle& trained, const InferenceContext& context) {
  if (!column.style.unit.empty()) return;
  const std::string source = context.origins.source();
  if (trained.unit == kClockUnit) {
    refuse("{}: column {} holds plain numbers, but in training it held times. Write them as 14:30 or 14:30:05", source,
           quote(column.name));
  }
  if (trained.is_percent) {
    context.run.monitor.warn(
        fmt::format("{}: column {} held percentages in training, so 12 is read as 12%. If it holds fractions, "
                    "multiply them by 100",
                    source, quote(column.name)));
  }
}

void report_other_dates(const Column& column, const CellStyle& trained, const InferenceContext& context) {
  const CellStyle& found = column.style;
  const std::string subject = fmt::format("{}: column {}", context.origins.source(), quote(column.name));
  if (found.is_day_first && trained.is_day_first && found.is_day_first != trained.is_day_first) {
    context.run.monitor.note(
        fmt::format("{} has the {} first, unlike training's dates", subject, *found.is_day_first ? "day" : "month"));
  }
  warn_of_other_zone(column, trained, context.origins, context.run.monitor);
}

}  // namespace

void warn_of_other_zone(const Column& column, const CellStyle& trained, const RowOrigins& origins, Monitor& monitor) {
  if (!column.style.utc_offset || !trained.utc_offset) return;
  const int shift = *column.style.utc_offset - *trained.utc_offset;
  if (std::abs(shift) <= kMaxDaylightSavingSeconds) return;
  monitor.warn(
      fmt::format("{}: column {} is in a time zone {:+} hours from training's. Times are read as written, so convert "
                  "them if they are of the same place",
                  origins.source(), quote(column.name), static_cast<double>(shift) / kSecondsAnHour));
}

ColumnSpec convert_first_rows(Column& column, const WantedColumn& wanted, const InferenceContext& context) {
  const ColumnSpec trained = wanted.spec();
  if (wanted.kind == ColumnKind::Strings) return trained;
  if (wanted.may_be_dates && holds_dates(column, context.options)) {
    const WantedColumn dates{.name = wanted.name, .kind = ColumnKind::Date};
    return convert_first_rows(column, dates, context);
  }
  infer_kind(column, wanted.kind, context, wanted.style);
  column = apply_spec(trained, std::move(column), context.origins, context.run);

  ColumnSpec spec = with_options(trained, context.options);
  if (wanted.kind == ColumnKind::Date) {
    report_other_dates(column, wanted.style, context);
    spec.style.is_day_first = column.style.is_day_first;
  } else if (wanted.kind == ColumnKind::Number) {
    spec.style.decimal_mark = column.style.decimal_mark;
    if (!shows_its_unit(column, context.run.collective)) return spec;
    check_bare_numbers(column, wanted.style, context);
    spec.style.unit = column.style.unit;
    spec.style.is_percent = column.style.is_percent;
    spec.unit_rule = UnitRule::Exact;
  }
  return spec;
}

}  // namespace sparseflow
