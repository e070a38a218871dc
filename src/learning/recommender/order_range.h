#pragma once

#include <optional>
#include <string>

#include "sparseflow/core/monitor.h"
#include "sparseflow/data/dataset.h"
#include "sparseflow/model/model.h"

// When a log's events were. The summary shows it, so that a misread order is seen, and later logs are compared with it.

namespace sparseflow::recommender {

struct OrderRange {
  // Nothing if no value is finite.
  static std::optional<OrderRange> of(const Column& order);
  static std::optional<OrderRange> recorded_in(const TrainingRecord& record);
  void record_in(TrainingRecord& record) const;

  // As "dates from 2024-03-01 to 2024-03-28".
  std::string phrase() const;

  bool holds_dates;
  double first;
  double last;
  // The mean over the users of their last times. of() leaves it to the caller.
  double mean_last = 0;
};

// 31012024 is a number too, but as one it is out of order.
void warn_of_dates_as_numbers(const Column& order, Monitor& monitor);

}  // namespace sparseflow::recommender
