#include "learning/training/wording.h"

#include <fmt/format.h>

#include <cmath>

#include "base/core/text.h"
#include "learning/objectives/loss_table.h"
#include "learning/training/frame.h"

namespace sparseflow {
namespace {

std::string task_phrase(const Task& task) {
  constexpr size_t kMaxNamedClasses = 4;
  const std::vector<std::string>& classes = task.classes;
  if (classes.empty()) return "regression";
  std::string phrase =
      task.is_multi_label ? "any of " + counted(classes.size(), "label") : counted(classes.size(), "class", "classes");
  if (classes.size() <= kMaxNamedClasses) phrase += fmt::format(" ({})", fmt::join(classes, ", "));
  return phrase;
}

std::string inputs_phrase(const Schema& schema) {
  if (schema.is_sparse) return counted(schema.ids.seen_count(), "sparse feature");
  return counted(schema.columns().size(), "column");
}

}  // namespace

std::string_view kind_name(ColumnKind kind) {
  constexpr std::array kNames = {"number", "category", "text", "date", "strings"};
  return kNames[static_cast<size_t>(kind)];
}

std::string first_names(const std::vector<std::string>& names) {
  constexpr size_t kMaxListed = 5;
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kMaxListed); ++i) list += (i == 0 ? "" : ", ") + quote(names[i]);
  if (names.size() > kMaxListed) list += fmt::format(" and {} more", with_commas(names.size() - kMaxListed));
  return list;
}

std::string column_phrase(const ColumnSummary& column) {
  if (column.kind == ColumnKind::Category) return counted(column.values, "category", "categories");
  if (column.holds_tags) return counted(column.values, "tag");
  if (column.kind == ColumnKind::Text) return "text, " + counted(column.values, "term");
  return std::string(kind_name(column.kind));
}

std::string short_number(double value) {
  // Below the first, four digits need no exponent. Above the second, a double no longer holds every digit.
  constexpr double kMinWhole = 1e4;
  constexpr double kMaxWhole = 1e15;
  const double magnitude = std::abs(value);
  const bool is_shown_whole = magnitude >= kMinWhole && magnitude < kMaxWhole;
  if (!is_shown_whole) return fmt::format("{:.4g}", value);
  const char* const sign = value < 0 ? "-" : "";
  return sign + with_commas(std::llround(magnitude));
}

std::string short_metric(const Metrics& metrics, std::string_view name) {
  return metrics.contains(name) ? short_number(metrics.at(name)) : "";
}

std::vector<std::vector<std::string>> group_rows(const Evaluation& evaluation, const std::string& heading) {
  std::vector<std::string> header = {heading, "rows"};
  for (const auto& [name, overall] : evaluation.metrics) header.push_back(name);
  std::vector<std::vector<std::string>> rows = {header};
  for (const Evaluation& group : evaluation.groups) {
    std::vector<std::string> row = {group.value.empty() ? "(empty)" : group.value, with_commas(group.rows)};
    for (const auto& [name, overall] : evaluation.metrics) row.push_back(short_metric(group.metrics, name));
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string supervised_phrase(std::string_view title, const SupervisedModel& model) {
  std::string rows = counted(model.record().rows, "row");
  if (model.record().outcome.contains("earlier_rows"))
    rows += " after " + counted(recorded_count(model.record(), "earlier_rows"), "earlier one");
  return fmt::format("{} of {}: {}, {} loss, {}, {}.", title, quote(model.label()),
                     model.frame().task.is_ranking() ? "order within queries" : task_phrase(model.frame().task),
                     model.record().outcome.contains("custom_loss") ? "custom" : loss_name(model.loss()), rows,
                     inputs_phrase(model.frame().schema));
}

std::string recorded_option(const TrainingRecord& record, std::string_view name) {
  for (const auto& [option, value] : record.options) {
    if (option == name) return value;
  }
  return "";
}

uint64_t recorded_count(const TrainingRecord& record, std::string_view name) {
  // The record may come from a crafted file, and the cast is defined only within range.
  constexpr double kMaxCount = 1e18;
  return static_cast<uint64_t>(std::clamp(record.outcome.at(name), 0.0, kMaxCount));
}

std::string_view how_chosen(const TrainingRecord& record, std::string_view option) {
  const bool was_tuned = recorded_option(record, option) == "auto" && !record.validation.empty();
  return was_tuned ? ", chosen by validation" : "";
}

}  // namespace sparseflow
