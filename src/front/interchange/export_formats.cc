// Sends a model to the format that was asked for, or refuses it and names the formats that can hold it.

#include "front/interchange/export_formats.h"

#include <fmt/format.h>

#include <cmath>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "sparseflow/interchange/files.h"
#include "sparseflow/model/supervised_model.h"

namespace sparseflow {
namespace {

Exportable as_exportable(const Model& model) {
  if (const auto* supervised = dynamic_cast<const SupervisedModel*>(&model))
    return {.description = supervised->describe()};
  return {.embeddings = dynamic_cast<const EmbeddingsModel*>(&model)};
}

const ExportFormat* find_format(std::string_view name) {
  for (const ExportFormat* format : all_export_formats()) {
    if (format->name == name) return format;
  }
  return nullptr;
}

std::string join_with_or(std::span<const std::string_view> names) {
  if (names.size() == 1) return std::string(names.front());
  return fmt::format("{} or {}", fmt::join(names.first(names.size() - 1), ", "), names.back());
}

// What to do after a refusal.
std::string advice_for(const Exportable& model) {
  std::vector<std::string_view> working;
  for (const ExportFormat* format : all_export_formats()) {
    if (format->takes(model) && !format->find_obstacle(model)) working.push_back(format->name);
  }
  if (working.empty()) return "No format can hold this model, so predict with sparseflow";
  return "Pass --format " + join_with_or(working);
}

}  // namespace

std::span<const ExportFormat* const> all_export_formats() {
#define SF_ADDRESS_OF_EXPORT_FORMAT(name) &(name),
  static constexpr const ExportFormat* kFormats[] = {SF_FOR_EACH_EXPORT_FORMAT(SF_ADDRESS_OF_EXPORT_FORMAT)};
  return kFormats;
}

std::string export_format_names() {
  std::vector<std::string_view> names;
  for (const ExportFormat* format : all_export_formats()) names.push_back(format->name);
  return join_with_or(names);
}

Obstacle find_scaled_column(const scoring::Description& model) {
  const auto* const forest = std::get_if<scoring::Forest>(&model.arithmetic);
  if (forest == nullptr) return std::nullopt;
  for (const scoring::ForestInput& input : forest->inputs) {
    if (input.origin == 0 && input.factor == 1) continue;
    const std::string& name = model.preprocessing.columns[model.preprocessing.numbers[input.index].column].name;
    return fmt::format("the column {}, whose values float32 cannot tell apart (centre and scale it before training)",
                       quote(name));
  }
  return std::nullopt;
}

Obstacle find_text_or_date_column(const scoring::Preprocessing& preprocessing) {
  for (const scoring::SourceColumn& column : preprocessing.columns) {
    if (column.kind != ColumnKind::Text && column.kind != ColumnKind::Date) continue;
    const char* const kind = column.kind == ColumnKind::Text ? "text" : "date";
    return fmt::format("the preprocessing of the {} column {}, which --ignore leaves out of training", kind,
                       quote(column.name));
  }
  return std::nullopt;
}

Obstacle find_number_for_missing(const scoring::Preprocessing& preprocessing) {
  if (preprocessing.numbers.empty()) return std::nullopt;
  for (const std::string& word : preprocessing.missing_words) {
    const std::optional<double> number = parse_double(word);
    if (number && !std::isnan(*number))
      return fmt::format("the number {} as a missing value (empty those cells, and train)", word);
  }
  return std::nullopt;
}

Obstacle find_obstacle_to_graphs(const Exportable& model) {
  return find_number_for_missing(model.description->preprocessing);
}

void export_model(const Model& model, const std::string& format_name, const std::string& path, Monitor& monitor) {
  Exportable exportable = as_exportable(model);
  exportable.monitor = &monitor;
  if (!exportable.description && exportable.embeddings == nullptr) {
    refuse_usage(
        "a recommender cannot be written in any format, since it searches its items for each user. Recommend with "
        "sparseflow, or serve it");
  }
  const ExportFormat* const format = find_format(format_name);
  if (format == nullptr || !format->takes(exportable))
    refuse_usage("this model cannot be written as {}. {}", quote(format_name), advice_for(exportable));
  if (const Obstacle obstacle = format->find_obstacle(exportable))
    refuse("{} cannot hold {}. {}", format->title, *obstacle, advice_for(exportable));
  format->write(exportable, path);
}

}  // namespace sparseflow
