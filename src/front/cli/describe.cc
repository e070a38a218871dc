#include "front/cli/describe.h"

#include <fmt/format.h>

#include <map>

#include "base/core/text.h"
#include "learning/objectives/loss_table.h"
#include "learning/recommender/trainer.h"
#include "learning/trainers/trainers.h"
#include "learning/training/wording.h"

namespace sparseflow::cli {
namespace {

std::string column_table(const SupervisedModel& model, size_t max_columns) {
  const std::vector<ColumnSummary> columns = model.columns();
  if (columns.empty()) return "";
  std::map<std::string, std::string> kinds;
  for (const ColumnSummary& column : columns) kinds[column.name] = column_phrase(column);
  TableRows rows = {{"column", "read as", "importance"}};
  for (const auto& [name, share] : top_importances(model, max_columns)) {
    rows.push_back({name, kinds[name], percentage(share)});
  }
  if (columns.size() > max_columns) {
    rows.push_back({fmt::format("and {} more", with_commas(columns.size() - max_columns))});
  }
  return "\n" + format_table(rows, /*text_columns=*/2);
}

std::string method_table(const TrainingRecord& record) {
  TableRows rows = method_rows(record);
  if (rows.size() == 1) return "";
  // The settings are too wide for a cell.
  std::string settings;
  for (std::vector<std::string>& row : rows) {
    if (&row != &rows.front()) settings += fmt::format("For {}: {}.\n", row[0], printable(row[1]));
    row.erase(row.begin() + 1);
  }
  return fmt::format("\n{}\n{}", format_table(rows), settings);
}

// A record holds every outcome as a double, and the trainer knows which mean something else.
Json outcome_json(const Trainer& trainer, std::string_view name, double value) {
  if (std::ranges::count(trainer.boolean_outcomes, name) > 0) return value != 0;
  if (std::ranges::count(trainer.integer_outcomes, name) > 0) return static_cast<int64_t>(value);
  return value;
}

Json supervised_json(const SupervisedModel& model) {
  Json columns = Json::array();
  for (const ColumnSummary& column : model.columns()) {
    columns.push_back({{"name", column.name},
                       {"kind", column.holds_tags ? "tags" : kind_name(column.kind)},
                       {"values", column.values}});
  }
  Json object = {
      {"loss", loss_name(model.loss())}, {"label", model.label()}, {"classes", model.classes()}, {"columns", columns}};
  if (model.is_multi_label()) object["multi_label"] = true;
  return object;
}

}  // namespace

std::vector<Importance> top_importances(const SupervisedModel& model, size_t max_count) {
  std::vector<Importance> importances = model.importances();
  importances.resize(std::min(importances.size(), max_count));
  return importances;
}

std::string percentage(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string describe(const Model& model, size_t max_columns) {
  const Trainer& trainer = trainer_of(model);
  const TrainingRecord& record = model.record();
  std::string text = printable(trainer.model_phrase(model)) + "\n";
  text += printable(trainer.outcome_phrase(record)) + "\n";
  const auto* supervised = dynamic_cast<const SupervisedModel*>(&model);
  if (supervised != nullptr) text += column_table(*supervised, max_columns);
  if (model.kind() == ModelKind::Recommender) text += method_table(record);
  if (!record.validation.empty()) {
    text += fmt::format("\nValidation on {}:\n", record.validation_method);
    text += format_metrics(record.validation, record.constant_validation, trainer.baseline_name);
  }
  return text;
}

Json describe_as_json(const Model& model) {
  const Trainer& trainer = trainer_of(model);
  const TrainingRecord& record = model.record();
  Json object = {{"kind", trainer.name}, {"rows", record.rows}};
  for (const auto& [name, value] : record.outcome) object[name] = outcome_json(trainer, name, value);
  const auto* supervised = dynamic_cast<const SupervisedModel*>(&model);
  if (supervised != nullptr) object.update(supervised_json(*supervised));
  if (!record.validation.empty()) {
    object["validation"] = {{"method", record.validation_method},
                            {"metrics", metrics_json(record.validation)},
                            {trainer.baseline_name, metrics_json(record.constant_validation)}};
  }
  for (const auto& [name, value] : record.options) object["options"][name] = value;
  return object;
}

}  // namespace sparseflow::cli
