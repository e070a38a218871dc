#include "learning/training/start_model.h"

#include <algorithm>
#include <set>

#include "base/core/fail.h"
#include "base/platform/file.h"
#include "learning/inference/read.h"
#include "learning/training/model_input.h"
#include "learning/training/wording.h"

namespace sparseflow {
namespace {

std::shared_ptr<const SupervisedModel> read_start_model(const std::string& path, const Trainer& trainer) {
  const std::string bytes = read_file(path);
  ModelReader file(bytes, path);
  if (file.kind() != trainer.kind)
    refuse_usage("--start-from needs a model that `train {}` made, but {} is of another kind", trainer.name, path);
  auto model = std::dynamic_pointer_cast<const SupervisedModel>(trainer.read_model(file));
  file.finish();
  return model;
}

void refuse_other_loss(const SupervisedOptions& options, const Task& task) {
  const LossInfo& loss = task.loss();
  if (options.loss != Loss::Auto && options.loss != loss.id) {
    refuse_usage("the model to start from has the {0} loss, so the new one must too. Pass --loss {0}", loss.name);
  }
  if (!loss.parameter) return;
  const auto given = options.loss_parameters.find(loss.parameter->name);
  if (given == options.loss_parameters.end() || given->second == loss.parameter->default_value) return;
  if (given->second && *given->second != task.objective->parameter()) {
    refuse_usage("--{} is {}, but the model to start from has {}", loss.parameter->name, *given->second,
                 task.objective->parameter());
  }
}

// An export lists a frame's categories, which must include those of the earlier frame.
void include_earlier_levels(TrainingSource& source, const Schema& start) {
  for (HeldColumn& held : source.held_columns) {
    const auto input = std::ranges::find(start.columns(), held.name, &InputColumn::name);
    if (held.levels.empty() || input == start.columns().end()) continue;
    const std::set<std::string> listed(held.levels.begin(), held.levels.end());
    for (const std::string& value : input->categories.values()) {
      if (!value.empty() && !listed.contains(value)) held.levels.push_back(value);
    }
  }
}

}  // namespace

void load_start_model(SupervisedOptions& options, const Trainer& trainer) {
  if (!options.start_model && !options.start_from.empty())
    options.start_model = read_start_model(options.start_from, trainer);
  if (!options.start_model) return;
  if (options.start_model->kind() != trainer.kind)
    refuse_usage("--start-from needs a model that `train {}` made, but this is of another kind", trainer.name);
  const ModelFrame& start = options.start_model->frame();
  if (start.task.is_multi_label || options.multi_label || !options.label_separator.empty()) {
    refuse_usage(
        "--start-from cannot go with several labels a row: new rows and labels need new label trees. Train on all the "
        "rows");
  }
  refuse_other_loss(options, start.task);
  if (start.record.outcome.contains("custom_loss") && !options.custom_loss)
    refuse_usage("the model to start from has a custom loss, which no file holds. Pass the same function as the loss");
  if (options.label.empty() && !start.schema.is_sparse) options.label = start.schema.label;
  if (options.offset.empty()) options.offset = start.schema.offset;
  if (options.offset != start.schema.offset)
    refuse_usage("the model to start from was not trained with the offset {}", quote(options.offset));
}

Dataset read_for_start_model(const std::vector<std::string>& paths, const SupervisedOptions& options,
                             const RunContext& context) {
  const ModelFrame& start = options.start_model->frame();
  WantedColumn label = wanted_label(start.schema, start.task);
  if (!options.label.empty()) label.name = options.label;
  const WantedColumn weight{.name = options.weight.empty() ? start.schema.weight : options.weight,
                            .kind = ColumnKind::Number};
  const WantedColumn query{.name = options.query.empty() ? start.schema.query : options.query,
                           .kind = ColumnKind::Category};
  SupervisedOptions reading = options;
  FileOptions& file_options = reading;
  file_options = with_options_of_training(file_options, start.schema);
  return read_dataset(paths, reading, context, {.wanted = wanted_columns(start.schema, {label, weight, query})});
}

Schema schema_to_start_from(const ModelFrame& start, const Dataset& data, const ColumnRoles& roles, Monitor& monitor) {
  Schema schema = start.schema;
  schema.label = data.columns[*roles.label].name;
  if (roles.weight) schema.weight = data.columns[*roles.weight].name;
  if (schema.is_sparse || data.sparse) return schema;

  const ColumnNames names(data);
  std::vector<bool> is_known(names.size());
  for (const InputColumn& input : schema.columns()) {
    const size_t position = names.at(input.name, "that the model to start from needs");
    if (!roles.is_feature(position))
      refuse_usage("the model to start from reads the column {}, so it must stay a feature", quote(input.name));
    is_known[position] = true;
  }
  std::vector<std::string> unused;
  for (size_t position = 0; position < names.size(); ++position) {
    const std::string& name = names[position];
    if (is_known[position] || name == schema.weight || std::ranges::count(schema.ignored, name) > 0) continue;
    if (roles.is_feature(position) && position != roles.split) unused.push_back(name);
    if (roles.is_feature(position) || roles.is_ignored[position]) schema.ignored.push_back(name);
  }
  if (!unused.empty())
    monitor.note(
        fmt::format("the model to start from does not read {}, so neither does the new one", first_names(unused)));
  return schema;
}

void warn_of_risky_update(const TrainingSet& set, const SupervisedOptions& options, const RunContext& context) {
  constexpr size_t kFewRows = 100;
  const ModelFrame& start = set.start->frame();
  const auto warn_if_dropped = [&](std::string_view name, bool is_given, std::string_view effect) {
    const std::string value = recorded_option(start.record, name);
    if (is_given || value.empty()) return;
    context.monitor.warn(fmt::format(
        "the model to start from had --{0} {1}, but this run has not, so {2}. Pass --{0} {1}", name, value, effect));
  };
  warn_if_dropped("validate-by-group", !set.split.column.empty(),
                  "it may learn the new groups by heart and score too well");
  warn_if_dropped("class-weight", !options.class_weight.empty(), "the probabilities will shift");
  if (!start.schema.weight.empty() && !set.has_weight_column) {
    context.monitor.warn(fmt::format("the model to start from was weighted by {}, but the new rows have no weights",
                                     quote(start.schema.weight)));
  }

  // A linear model's weights are held by the earlier rows, but nothing holds new trees.
  if (set.start->kind() != ModelKind::Trees) return;
  const auto& labels = set.examples.targets.labels;
  const size_t rows = context.collective.total(labels.size());
  bool lacks_a_class = false;
  for (size_t number = 0; number < set.start->classes().size() && !lacks_a_class; ++number) {
    lacks_a_class = !context.collective.any(std::ranges::find(labels, static_cast<double>(number)) != labels.end());
  }
  if (rows >= kFewRows && !lacks_a_class) return;
  context.monitor.warn(
      fmt::format("the new rows {}, and what new trees learn from them applies to all rows, so the model may get "
                  "worse. Keep the earlier "
                  "model, and gather more rows",
                  lacks_a_class ? "lack a class" : fmt::format("are only {}", rows)));
}

void include_earlier_rows(ModelFrame& frame, const ModelFrame& start) {
  const double earlier = static_cast<double>(start.record.rows) + earlier_rows(start.record);
  frame.record.outcome.set("earlier_rows", earlier);
  const double earlier_share = earlier / (earlier + static_cast<double>(frame.record.rows));
  const auto blend = [&](double& own, double other) { own += earlier_share * (other - own); };
  for (size_t i = 0; i < frame.task.constant.size(); ++i) blend(frame.task.constant[i], start.task.constant[i]);

  // Without the earlier ranges, those of the new rows would make ordinary values look strange.
  if (start.profiles.empty()) frame.profiles.clear();
  for (size_t column = 0; column < frame.profiles.size(); ++column) {
    ColumnProfile& profile = frame.profiles[column];
    blend(profile.missing_share, start.profiles[column].missing_share);
    profile.min = std::min(profile.min, start.profiles[column].min);
    profile.max = std::max(profile.max, start.profiles[column].max);
  }
  if (frame.source.label_type.empty()) frame.source.label_type = start.source.label_type;
  if (frame.source.form == SourceForm::Unknown) frame.source = start.source;
  include_earlier_levels(frame.source, start.schema);
}

double earlier_rows(const TrainingRecord& record) {
  return record.outcome.contains("earlier_rows") ? static_cast<double>(recorded_count(record, "earlier_rows")) : 0;
}

}  // namespace sparseflow
