#include "learning/training/training_set.h"

#include <numeric>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/features/dataset_checks.h"
#include "learning/formats/file_share.h"
#include "learning/inference/label_kind.h"
#include "learning/objectives/classes.h"
#include "learning/objectives/label_sets.h"
#include "learning/objectives/loss_options.h"
#include "learning/training/class_weights.h"
#include "learning/training/column_checks.h"
#include "learning/training/label_checks.h"
#include "learning/training/learn_schema.h"
#include "learning/training/learn_split.h"
#include "learning/training/model_input.h"
#include "learning/training/query_order.h"
#include "learning/training/start_model.h"
#include "learning/training/unlabelled_rows.h"

namespace sparseflow {
namespace {

// Nothing if --validate names a file, or is not given.
std::optional<double> parse_validation_fraction(const std::string& text) {
  const std::optional<double> fraction = parse_double(text);
  if (fraction && !(*fraction > 0 && *fraction < 1))
    refuse_usage("--validate is {}, but must be a file, or a fraction between 0 and 1", text);
  return fraction;
}

Dataset validation_data(const SupervisedOptions& options, const TrainingSet& set, const RunContext& context) {
  if (options.validation_data) return *options.validation_data;
  const WantedColumn label{.name = set.schema.label,
                           .kind = set.task.label_kind(),
                           .style = set.task.label_style(),
                           .purpose = "for the label"};
  return read_validation_file(set.schema, label, options.validate, options, context);
}

void skip_unlabelled_rows(Dataset& data, const Column& label, const RunContext& context) {
  const size_t removed = context.collective.total(remove_unlabelled_rows(data, label, context));
  report_unlabelled_rows(removed, context.collective.total(data.rows()), data.origins.source(), context.monitor);
}

ClassOrder class_order_for(const TrainingSource& source) {
  if (!source.label_type.empty()) return ClassOrder::AsListed;
  return source.is_from_python ? ClassOrder::ByCodePoint : ClassOrder::Natural;
}

Examples examples_of(const Dataset& data, const TrainingSet& set, TrainingSet::MissingValues missing,
                     const RunContext& context) {
  Examples examples{set.schema.encode(data, context), set.task.targets_of(data, set.schema, context)};
  if (missing == TrainingSet::MissingValues::Refused)
    refuse_missing_values(examples.features.sparse, data.origins, context);
  return examples;
}

void weigh_classes(TrainingSet& set, const std::vector<std::string>& entries, const RunContext& context) {
  const std::vector<double> factors = class_weight_factors(entries, set.task, set.examples.targets, context.collective);
  set.unweighted_constant = best_constant(set.task, set.examples.targets, set.weighted_rows(), context);
  apply_class_weights(set.examples.targets, factors, context.memory);
  if (set.validation) apply_class_weights(set.validation->targets, factors, context.memory);
  if (set.task.has_probabilities())
    context.monitor.note("classes are weighted, so the probabilities are no longer calibrated");
}

void warn_of_dominant_weights(TrainingSet& set, const RunContext& context) {
  const std::optional<size_t> effective = few_effective_rows(set.examples.targets.weights, context.collective);
  if (!effective) return;
  set.has_dominant_weights = true;
  context.monitor.warn(
      fmt::format("the model and its score rest on about {} with nearly all the weight. Check the column {}, or cap "
                  "its largest values",
                  counted(*effective, "row"), quote(set.schema.weight)));
}

void refuse_options_for_one_label(const SupervisedOptions& options, const Collective& collective) {
  const auto refuse_if = [](bool is_given, std::string_view subject, std::string_view cause) {
    if (is_given) refuse_usage("{} cannot go with several labels a row: {}", subject, cause);
  };
  refuse_if(options.loss != Loss::Auto && !find_loss(options.loss)->is_for_classes,
            fmt::format("--loss {}", loss_name(options.loss)), "it is for a label of numbers");
  refuse_if(!options.class_weight.empty(), "--class-weight", "a row has no one class to be weighted by. Use --weight");
  refuse_if(!options.offset.empty(), "--offset", "one offset cannot tell labels apart");
  refuse_if(options.after_round != nullptr, "a callback", "each node of a label tree has epochs of its own");
  refuse_if(collective.is_distributed(), "training on several processes",
            "a node of a label tree needs all its rows. Train with sparseflow, on one machine");
}

// The columns whose kind the user gave.
std::vector<std::string> declared_columns(const Dataset& data, const ColumnRoles& roles) {
  std::vector<std::string> names;
  for (size_t position = 0; position < data.columns.size(); ++position) {
    if (roles.kinds[position] != ColumnKind::Strings) names.push_back(data.columns[position].name);
  }
  return names;
}

void write_examples(ByteWriter& writer, const Examples& examples) {
  const auto& [features, targets] = examples;
  writer.values(targets.labels);
  if (!targets.label_sets.offsets.empty()) {
    writer.values(targets.label_sets.offsets);
    writer.values(targets.label_sets.labels);
  }
  writer.values(targets.weights);
  writer.values(targets.offsets);
  for (const Array<double>& values : features.numbers) writer.values(values);
  for (const CategoryFeature& category : features.categories) writer.values(category.codes);
  writer.values(features.sparse.offsets);
  writer.values(features.sparse.indices);
  writer.values(features.sparse.values);
  if (!targets.queries.empty()) writer.values(targets.queries);
}

}  // namespace

TrainingSet::TrainingSet(Dataset data, const SupervisedOptions& options, MissingValues missing,
                         const RunContext& context)
    : has_class_weights(!options.class_weight.empty()), seed(options.seed) {
  check_dataset(data);
  if (context.collective.total(data.rows()) == 0) refuse("{} has no rows", data.origins.source());
  const ColumnNames names(data);
  const ColumnRoles roles(names, options);
  if (!roles.label)
    refuse_usage("{}: which column is to be predicted? Pass --label with one of {}", names.source(), names.listing());
  validation_fraction = parse_validation_fraction(options.validate);

  start = options.start_model;
  Column& label = data.columns[*roles.label];
  std::optional<char> label_separator;  // if a row may have several labels
  if (start) {
    if (!options.start_from.empty()) require_same_files({options.start_from}, context.collective);
    task = start->frame().task;
    schema = schema_to_start_from(start->frame(), data, roles, context.monitor);
    schema.file_options =
        with_options_of_training({.missing = options.missing, .date_format = options.date_format}, schema);
    if (options.skip_unlabelled) skip_unlabelled_rows(data, task.label_of(data, schema, context), context);
    schema.learn_more(data, context);
  } else {
    infer_label_kind(label, roles.kinds[*roles.label], {options, data.origins, context});
    blank_missing_labels(label, options.missing);
    if (has_several_labels(data, roles, options, context)) {
      refuse_options_for_one_label(options, context.collective);
      label_separator = find_label_separator(data, label, options, context.monitor);
      label = as_label_cells(label, *label_separator, context.memory);
    }
    if (options.skip_unlabelled) skip_unlabelled_rows(data, label, context);
    schema = learn_schema(data, roles, options, context);
  }
  schema.takes_infinite_numbers = missing == MissingValues::Allowed;
  source = learn_source(options.source.get(), data, roles, schema);
  if (label_separator) {
    task = multi_label_task(data, label, *label_separator, options.loss, class_order_for(source));
  } else if (!start) {
    task = Task(data, label, options.loss, context, class_order_for(source));
  }
  if (!schema.offset.empty() && task.outputs() > 1)
    refuse_usage("--offset needs a regression or two classes: one offset cannot tell more classes apart");
  check_query_options(options, task, context.collective);
  if (roles.query) schema.query = data.columns[*roles.query].name;
  examples = examples_of(data, *this, missing, context);
  RowList given_rows;  // where each row is in `data`, if they have moved
  if (task.is_ranking()) {
    data.sparse.reset();  // so that the rows are not held in both orders
    given_rows = order_by_query(examples, names.source(), context);
  }
  has_weight_column = context.collective.any(!examples.targets.weights.empty());

  const bool has_validation_file = !options.validate.empty() && !validation_fraction;
  if (options.validation_data || has_validation_file) {
    Dataset other = validation_data(options, *this, context);
    check_dataset(other);
    if (options.skip_unlabelled) skip_unlabelled_rows(other, task.label_of(other, schema, context), context);
    validation = examples_of(other, *this, missing, context);
    if (task.is_ranking())
      order_by_query(*validation, other.origins.files.empty() ? "the validation data" : other.origins.source(),
                     context);
  }
  warn_of_dominant_weights(*this, context);
  if (has_class_weights) weigh_classes(*this, options.class_weight, context);

  const RowList rows = weighted_rows();
  if (!context.collective.any(!rows.empty())) refuse("{}: the weight of every row is zero", names.source());
  split = learn_split(data, roles, examples.targets, given_rows, options, context);
  // The checks below judge a table as a whole, which a day's rows are not.
  if (start) return;
  set_loss_parameter(task, options, examples.targets, rows, context);
  warn_of_suspect_labels(schema.label, task, examples.targets, context);
  if (!task.is_multi_label) warn_of_suspect_columns(schema, task, examples, context);
  warn_of_unlearnable_columns(schema, examples, declared_columns(data, roles), context);
}

RowList TrainingSet::weighted_rows() const {
  RowList rows(examples.features.rows);
  std::iota(rows.begin(), rows.end(), 0);
  if (!examples.targets.weights.empty())
    std::erase_if(rows, [&](uint32_t row) { return examples.targets.weights[row] == 0; });
  return rows;
}

void TrainingSet::write(ByteWriter& writer) const {
  schema.write(writer);
  task.write(writer);
  write_examples(writer, examples);
  if (validation) write_examples(writer, *validation);
  if (!split.is_random()) writer.values(split.ranks);
  if (start) start->write(writer);
}

double mean_weight(const Targets& targets, std::span<const uint32_t> rows, const Collective& collective) {
  const auto count = static_cast<double>(collective.total(rows.size()));
  // Each weight is divided first, so that the sum of huge ones cannot overflow.
  double mean = 0;
  for (const uint32_t row : rows) mean += targets.weight(row) / count;
  return collective.total(mean);
}

}  // namespace sparseflow
