#include "learning/training/label_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/formats/numbers.h"
#include "learning/training/ranking_checks.h"
#include "learning/training/row_sample.h"
#include "learning/training/wording.h"

namespace sparseflow {
namespace {

constexpr int64_t kMaxRowsOfStrayClass = 2;
constexpr int64_t kMinRowsOfCommonClass = 20;

std::vector<int64_t> rows_of_each_class(const Task& task, const Targets& targets, const Collective& collective) {
  std::vector<int64_t> rows(task.classes.size());
  for (size_t row = 0; row < targets.labels.size(); ++row)
    rows[static_cast<size_t>(targets.labels[row])] += targets.weight(row) > 0 ? 1 : 0;
  collective.sum(rows);
  return rows;
}

bool is_named_like_missing_value(const std::string& name) {
  // As Python, pandas and databases write one. In lower case, "none" is usually meant as a class.
  static const std::vector<std::string> kOtherMarks = {"None", "<NA>", "NaT", "\\N"};
  return is_missing_word(trimmed(name), kOtherMarks);
}

// Whether one letter that is added, dropped or changed, or two that are swapped, turn one name into the other.
bool differ_by_one_slip(std::string_view a, std::string_view b) {
  constexpr size_t kMinLetters = 3;
  if (std::max(a.size(), b.size()) < kMinLetters) return false;
  while (!a.empty() && !b.empty() && a.front() == b.front()) {
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  while (!a.empty() && !b.empty() && a.back() == b.back()) {
    a.remove_suffix(1);
    b.remove_suffix(1);
  }
  // Numbered classes, such as "type 1" and "type 2", are meant to differ by little.
  if (std::ranges::any_of(a, is_digit) || std::ranges::any_of(b, is_digit)) return false;
  const bool is_swap = a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0];
  return is_swap || (a.size() <= 1 && b.size() <= 1);
}

// Where many classes are small, a tiny one is ordinary. It stands out if all others are common, or if it is spelt
// nearly like a common one.
void warn_of_stray_classes(const std::string& label, const std::vector<std::string>& classes,
                           const std::vector<int64_t>& rows, Monitor& monitor) {
  constexpr size_t kMaxComparedPairs = 1'000'000;
  std::vector<std::string> strays;
  std::vector<std::string> common;
  bool has_middling_class = false;
  for (size_t k = 0; k < classes.size(); ++k) {
    if (rows[k] >= kMinRowsOfCommonClass) {
      common.push_back(classes[k]);
    } else if (rows[k] > kMaxRowsOfStrayClass) {
      has_middling_class = true;
    } else if (rows[k] > 0 && classes[k] != label && !is_named_like_missing_value(classes[k])) {
      strays.push_back(classes[k]);
    }
  }
  if (common.empty() || strays.size() * common.size() > kMaxComparedPairs) return;
  if (has_middling_class) {
    std::erase_if(strays, [&](const std::string& stray) {
      return std::ranges::none_of(common, [&](const std::string& name) { return differ_by_one_slip(stray, name); });
    });
  }
  if (strays.empty()) return;
  monitor.warn(
      fmt::format("the label {} has {} of only one or two rows, too few to learn: {}. Correct any typo, or "
                  "remove those rows",
                  quote(label), counted(strays.size(), "class", "classes"), first_names(strays)));
}

void warn_of_suspect_classes(const std::string& label, const Task& task, const Targets& targets,
                             const RunContext& context) {
  // A label such as "spam" may well have a class of its own name. A header is one row for each file that was joined.
  constexpr int64_t kMinRowsPerHeader = 50;
  const std::vector<int64_t> rows = rows_of_each_class(task, targets, context.collective);
  const auto all_rows = static_cast<int64_t>(context.collective.total(targets.labels.size()));
  for (size_t k = 0; k < rows.size(); ++k) {
    if (rows[k] == 0) continue;
    const std::string& name = task.classes[k];
    const bool is_as_rare_as_header = rows[k] == 1 || rows[k] * kMinRowsPerHeader <= all_rows;
    if (is_named_like_missing_value(name)) {
      context.monitor.warn(
          fmt::format("the label {} is {} in {}, which is learned as a class. If it means a missing label, pass "
                      "--missing {} --skip-unlabelled",
                      quote(label), quote(name), counted(rows[k], "row"), quote(name)));
    } else if (name == label && is_as_rare_as_header && rows.size() > 2) {
      context.monitor.warn(
          fmt::format("the label {} holds its own name in {}, which looks like a repeated header. Remove such lines, "
                      "or pass the files one by one instead of joining them",
                      quote(label), counted(rows[k], "row")));
    }
  }
  warn_of_stray_classes(label, task.classes, rows, context.monitor);
}

void warn_of_labels_for_missing(const std::string& label, const Task& task, Monitor& monitor) {
  for (const std::string& name : task.classes) {
    if (!is_named_like_missing_value(name)) continue;
    monitor.warn(
        fmt::format("in the column {}, {} is learned as a label. If it means that a row has none, pass --missing {}",
                    quote(label), quote(name), quote(name)));
  }
}

// The smallest or largest of sorted values, if it repeats and lies far from all the others, as -999 does among ages.
std::optional<double> fill_value_among(const std::vector<double>& sorted) {
  constexpr size_t kMinRepeats = 3;
  constexpr size_t kMinOtherValues = 20;
  constexpr double kMinDistanceInRanges = 5;
  std::vector<double> distinct = sorted;
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  if (distinct.size() <= kMinOtherValues) return std::nullopt;
  const auto is_fill = [&](double value, double nearest, double farthest) {
    const auto repeats = static_cast<size_t>(std::ranges::count(sorted, value));
    const bool is_far = std::abs(value - nearest) > kMinDistanceInRanges * std::abs(nearest - farthest);
    // Zero is a real amount, as for customers who bought nothing.
    return is_far && value != 0 && repeats >= kMinRepeats;
  };
  if (is_fill(distinct.front(), distinct[1], distinct.back())) return distinct.front();
  if (is_fill(distinct.back(), distinct[distinct.size() - 2], distinct.front())) return distinct.back();
  return std::nullopt;
}

void warn_of_suspect_quantity(const std::string& label, const Targets& targets, const RunContext& context) {
  constexpr size_t kSampledLabels = 2000;
  std::vector<double> sample;
  for (const uint32_t row : sample_rows(targets, kSampledLabels, context.collective))
    sample.push_back(targets.labels[row]);
  sample = context.collective.concatenate(std::move(sample));
  std::ranges::sort(sample);
  if (const std::optional<double> fill = fill_value_among(sample)) {
    context.monitor.warn(
        fmt::format("the label {0} is {1} in several rows, far from all its other values. If that means a missing "
                    "label, pass --missing={1} --skip-unlabelled",
                    quote(label), *fill));
  }
}

// Logarithms that are this far apart would mean exposures that differ by seventeen orders of magnitude.
void warn_of_raw_exposure(const Targets& targets, const RunContext& context) {
  constexpr double kMaxSpanOfLogarithms = 40;
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  for (const double offset : targets.offsets) {
    lowest = std::min(lowest, offset);
    highest = std::max(highest, offset);
  }
  lowest = -context.collective.max(-lowest);
  highest = context.collective.max(highest);
  if (lowest < 0 || highest - lowest <= kMaxSpanOfLogarithms) return;
  context.monitor.warn(
      fmt::format("the offsets run from {:g} to {:g}, which looks like an exposure. This loss needs the exposure's "
                  "logarithm as its offset",
                  lowest, highest));
}

}  // namespace

void warn_of_suspect_labels(const std::string& label, const Task& task, const Targets& targets,
                            const RunContext& context) {
  if (task.is_multi_label) {
    warn_of_labels_for_missing(label, task, context.monitor);
    return;
  }
  if (task.has_classes()) {
    warn_of_suspect_classes(label, task, targets, context);
  } else if (task.is_ranking()) {
    warn_of_suspect_relevance(label, targets, context.monitor);
  } else {
    warn_of_suspect_quantity(label, targets, context);
  }
  if (task.loss().link == Link::Log) warn_of_raw_exposure(targets, context);
}

// Kish's effective sample size: the square of the weights' sum, over the sum of their squares.
std::optional<size_t> few_effective_rows(std::span<const double> weights, const Collective& collective) {
  constexpr double kMinEffectiveRows = 20;
  constexpr double kMinEffectiveShare = 0.1;
  const double largest = collective.max(weights.empty() ? 0 : std::ranges::max(weights));
  if (largest == 0) return std::nullopt;
  std::array<double, 3> sums = {};
  auto& [rows, sum, sum_of_squares] = sums;
  for (const double weight : weights) {
    const double scaled = weight / largest;  // so that its square cannot overflow
    rows += weight > 0 ? 1 : 0;
    sum += scaled;
    sum_of_squares += scaled * scaled;
  }
  collective.sum(sums);
  const double effective = sum * sum / sum_of_squares;
  if (effective >= std::min(kMinEffectiveRows, kMinEffectiveShare * rows)) return std::nullopt;
  return static_cast<size_t>(std::lround(effective));
}

}  // namespace sparseflow
