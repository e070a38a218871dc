#include "learning/recommender/order_range.h"

#include <algorithm>
#include <cmath>

#include "base/core/fail.h"
#include "learning/table/dates.h"

namespace sparseflow::recommender {
namespace {

// A day and a month in either order, and then a year.
bool ends_with_year(double number) {
  if (number != std::floor(number) || number < 0 || number >= 1e8) return false;
  const auto digits = static_cast<int>(number);
  const int year = digits % 10'000;
  const int smaller = std::min(digits / 1'000'000, digits / 10'000 % 100);
  const int larger = std::max(digits / 1'000'000, digits / 10'000 % 100);
  return year >= 1900 && year <= 2100 && smaller >= 1 && smaller <= 12 && larger <= 31;
}

}  // namespace

std::optional<OrderRange> OrderRange::of(const Column& order) {
  std::optional<OrderRange> range;
  for (const double time : order.numbers) {
    if (!std::isfinite(time)) continue;
    if (!range) range = OrderRange{order.kind == ColumnKind::Date, time, time};
    range->first = std::min(range->first, time);
    range->last = std::max(range->last, time);
  }
  return range;
}

std::optional<OrderRange> OrderRange::recorded_in(const TrainingRecord& record) {
  const Metrics& outcome = record.outcome;
  if (!outcome.contains("order_holds_dates")) return std::nullopt;
  return OrderRange{outcome.at("order_holds_dates") != 0, outcome.at("order_first"), outcome.at("order_last"),
                    outcome.at("order_mean_last")};
}

void OrderRange::record_in(TrainingRecord& record) const {
  record.outcome.set("order_holds_dates", holds_dates ? 1 : 0);
  record.outcome.set("order_first", first);
  record.outcome.set("order_last", last);
  record.outcome.set("order_mean_last", mean_last);
}

std::string OrderRange::phrase() const {
  // Some 30,000 years.
  constexpr double kMaxSeconds = 1e12;
  if (holds_dates && std::abs(first) < kMaxSeconds && std::abs(last) < kMaxSeconds) {
    return fmt::format("dates from {} to {}", iso_date(first), iso_date(last));
  }
  return fmt::format("numbers from {} to {}", first, last);
}

void warn_of_dates_as_numbers(const Column& order, Monitor& monitor) {
  if (order.kind != ColumnKind::Number || order.size() == 0 || !std::ranges::all_of(order.numbers, ends_with_year))
    return;
  monitor.warn(
      fmt::format("the order {} is read as numbers, but {} looks like a date that ends with its year. If so, "
                  "pass --date-format %d%m%Y or --date-format %m%d%Y",
                  quote(order.name), order.text(0)));
}

}  // namespace sparseflow::recommender
