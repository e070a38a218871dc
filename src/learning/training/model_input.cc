#include "learning/training/model_input.h"

#include <algorithm>

#include "base/core/text.h"
#include "learning/inference/read.h"

namespace sparseflow {

WantedColumn wanted_label(const Schema& schema, const Task& task) {
  return {.name = schema.is_sparse ? kLibsvmLabel : schema.label,
          .kind = task.label_kind(),
          .style = task.label_style(),
          .purpose = "for the label"};
}

std::vector<WantedColumn> wanted_columns(const Schema& schema, std::vector<WantedColumn> wanted) {
  const auto give_target_style = [&](WantedColumn& column) {
    const ColumnSpec spec = schema.target_spec(column.name, column.kind, column.style);
    column.style = spec.style;
    column.unit_rule = spec.unit_rule;
  };
  for (WantedColumn& column : wanted) {
    if (column.kind == ColumnKind::Number) give_target_style(column);
  }
  for (const InputColumn& column : schema.columns()) {
    wanted.push_back({.name = column.name,
                      .kind = column.kind,
                      .style = column.style,
                      .purpose = "that the model needs",
                      .unit_rule = column.spec().unit_rule});
  }
  if (!schema.offset.empty()) {
    wanted.push_back({.name = schema.offset, .kind = ColumnKind::Number, .purpose = "for the offset"});
    give_target_style(wanted.back());
  }
  return wanted;
}

FileOptions with_options_of_training(FileOptions options, const Schema& schema) {
  const FileOptions& trained_with = schema.file_options;
  for (const std::string& word : trained_with.missing) {
    if (std::ranges::count(options.missing, word) == 0) options.missing.push_back(word);
  }
  if (options.date_format.empty()) options.date_format = trained_with.date_format;
  return options;
}

Dataset read_validation_file(const Schema& schema, const WantedColumn& label, const std::string& path,
                             const FileOptions& options, const RunContext& context) {
  std::vector<WantedColumn> targets = {label};
  if (!schema.weight.empty()) targets.push_back({.name = schema.weight, .kind = ColumnKind::Number});
  if (!schema.query.empty()) targets.push_back({.name = schema.query, .kind = ColumnKind::Category});
  const ColumnOptions reading{options, schema.label};
  return read_dataset({path}, reading, context, {.wanted = wanted_columns(schema, std::move(targets))});
}

BatchReader open_model_input(const Schema& schema, const std::vector<std::string>& paths, const FileOptions& given,
                             std::vector<BatchReader::Wanted> extra, const RunContext& context) {
  BatchReader::Expectation expected{.is_sparse = schema.is_sparse,
                                    .columns = wanted_columns(schema, std::move(extra)),
                                    .headerless_width = schema.headerless_width,
                                    .optional_fields = {schema.label, schema.weight},
                                    .query_field = schema.query};
  return {paths, with_options_of_training(given, schema), std::move(expected), context};
}

std::vector<Column> take_columns(Dataset& batch, size_t count) {
  const auto end = batch.columns.begin() + static_cast<ptrdiff_t>(count);
  std::vector<Column> taken(batch.columns.begin(), end);
  batch.columns.erase(batch.columns.begin(), end);
  return taken;
}

void note_unseen(size_t unseen, const Schema& schema, Monitor& monitor) {
  if (unseen == 0) return;
  const std::string subject = schema.is_sparse ? counted(unseen, "value has an index", "values have indices")
                                               : counted(unseen, "cell holds a category", "cells hold categories");
  monitor.note(subject + " that training did not have");
}

void warn_of_other_zones(const Schema& schema, const Dataset& data, Monitor& monitor) {
  for (const InputColumn& input : schema.columns()) {
    if (!input.style.utc_offset) continue;
    const Column& given = data.columns[ColumnNames(data).at(input.name, "that the model needs")];
    warn_of_other_zone(given, input.style, data.origins, monitor);
  }
}

}  // namespace sparseflow
