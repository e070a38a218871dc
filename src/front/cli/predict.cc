// `sparseflow predict`: streams files through a model, and writes its predictions as a table.

#include <sstream>

#include "front/cli/command.h"
#include "front/cli/json.h"
#include "front/cli/output_paths.h"
#include "front/cli/saved_models.h"
#include "front/cli/table_writer.h"
#include "learning/objectives/label_sets.h"
#include "learning/trainers/trainers.h"
#include "learning/training/declared_options.h"
#include "learning/training/frame.h"
#include "learning/training/output_names.h"
#include "sparseflow/interchange/files.h"
#include "sparseflow/model/supervised_model.h"

namespace sparseflow::cli {
namespace {

struct PredictSettings : PredictOptions {
  bool raw_text = false;
  SignatureFlags signature;
  LoadingFlags loading;
};

bool gives_probabilities(const SupervisedModel& model) {
  return model.frame().task.has_probabilities() || model.is_multi_label();
}

// The columns that follow a classifier's prediction.
std::vector<std::string> class_column_names(const SupervisedModel& model) {
  if (model.classes().size() == 2 && !gives_probabilities(model)) return {"score"};
  const std::string prefix = gives_probabilities(model) ? "probability_" : "score_";
  std::vector<std::string> names;
  for (const std::string& name : model.classes()) names.push_back(prefix + name);
  return names;
}

std::vector<OutputColumn> prediction_columns(const SupervisedModel& model, size_t top) {
  const std::vector<std::string>& classes = model.classes();
  if (classes.empty()) return {OutputColumn::of_numbers("prediction")};
  std::vector<OutputColumn> columns;
  OutputColumn label = OutputColumn::of_labels("prediction", classes);
  for (size_t rank = 1; rank <= std::min(top, classes.size()); ++rank) {
    label.name = fmt::format("label_{}", rank);
    columns.push_back(label);
    const char* const prefix = gives_probabilities(model) ? "probability" : "score";
    columns.push_back(OutputColumn::of_numbers(fmt::format("{}_{}", prefix, rank)));
  }
  if (top > 0) return columns;
  if (model.is_multi_label()) return {OutputColumn::of_text("prediction"), OutputColumn::of_text("probabilities")};
  columns.push_back(label);
  for (const std::string& name : class_column_names(model)) columns.push_back(OutputColumn::of_numbers(name));
  return columns;
}

// In the order of the labels, and with their separator unless a number could hold that.
std::string probabilities_cell(const Task& task, const Ranking& labels) {
  const bool suits_numbers = task.label_separator != 0 &&
                             std::string_view("0123456789.e+-").find(task.label_separator) == std::string_view::npos;
  std::string cell;
  for (const RankedClass& label : labels) {
    if (!cell.empty()) cell += suits_numbers ? task.label_separator : '|';
    cell += fmt::format("{}", label.score);
  }
  return cell;
}

std::vector<OutputColumn> header_for(const SupervisedModel& model, const PredictedBatch& batch,
                                     const PredictOptions& options) {
  std::vector<OutputColumn> columns = prediction_columns(model, options.top);
  if (options.explain) {
    for (const std::string& name : model.contribution_names())
      columns.push_back(OutputColumn::of_numbers("contribution_" + name));
  }
  return after_kept_columns(batch.kept, columns);
}

void write_batch(TableWriter& writer, const SupervisedModel& model, const PredictedBatch& batch) {
  const Predictions& predictions = batch.predictions;
  const std::vector<std::string>& classes = model.classes();
  const std::vector<double>& class_values = gives_probabilities(model) ? predictions.probabilities : predictions.scores;
  writer.write_rows(predictions.rows(), [&](size_t row, RowFields& fields) {
    const auto add_row_of = [&](std::span<const double> matrix) {
      const size_t width = matrix.size() / predictions.rows();
      for (const double value : matrix.subspan(row * width, width)) fields.add(value);
    };
    for (const Column& column : batch.kept) fields.add(column.text(row));
    if (!predictions.top.empty()) {
      for (const auto [position, score] : predictions.top[row]) {
        fields.add(classes[position]);
        fields.add(score);
      }
    } else if (model.is_multi_label()) {
      fields.add(spell_labels(model.frame().task, predictions.likely[row]));
      fields.add(probabilities_cell(model.frame().task, predictions.likely[row]));
    } else if (classes.empty()) {
      fields.add(predictions.values[row]);
    } else {
      fields.add(classes[static_cast<size_t>(predictions.values[row])]);
      add_row_of(class_values);
    }
    add_row_of(predictions.contributions);
  });
}

PredictTotals predict_with_model_file(Invocation& invocation, const PredictSettings& settings, TableWriter& writer) {
  if (settings.signature.profiles) refuse_usage("--profile needs a SavedModel, not one of sparseflow's own models");
  if (!settings.signature.lists.empty()) refuse_usage("--lists needs a SavedModel, not one of sparseflow's own models");
  const std::shared_ptr<Model> loaded = load_model(invocation.model);
  const auto* model = dynamic_cast<const SupervisedModel*>(loaded.get());
  if (loaded->kind() == ModelKind::Recommender) {
    refuse_usage("{} is a recommender, which predicts no label. Try: sparseflow recommend", invocation.model);
  }
  if (model == nullptr) {
    refuse_usage("{} holds {}, which predict nothing. Try: sparseflow similar", invocation.model,
                 trainer_of(*loaded).name);
  }
  PredictTotals totals;
  const auto take = [&](const PredictedBatch& batch) {
    writer.write_header(header_for(*model, batch, settings));
    write_batch(writer, *model, batch);
    totals.rows += batch.predictions.rows();
    totals.read_seconds += batch.read_seconds;
    totals.predict_seconds += batch.predict_seconds;
  };
  model->predict_files(invocation.operands, settings, take, invocation.terminal);
  return totals;
}

void check_predict_output(const Invocation& invocation) {
  const bool uses_standard_output = invocation.output.empty() || invocation.output == "-";
  if (invocation.wants_json && uses_standard_output) {
    refuse_usage("with --json, the predictions need a file. Pass -o FILE");
  }
  // Standard output may be appended to an input, which would then grow as it is read.
  CommandFiles files{.inputs = invocation.operands,
                     .outputs = {uses_standard_output ? "/dev/stdout" : invocation.output}};
  files.inputs.push_back(invocation.model);
  check_outputs(files);
}

Json profile_json(const Profile& profile) {
  Json ops = Json::array();
  for (const Profile::Op& op : profile.ops()) {
    ops.push_back({{"op", op.op}, {"nodes", op.nodes}, {"calls", op.calls}, {"seconds", op.seconds}});
  }
  Json nodes = Json::array();
  for (const Profile::Node& node : profile.nodes) {
    nodes.push_back({{"name", node.name},
                     {"op", node.op},
                     {"calls", node.calls},
                     {"seconds", node.seconds},
                     {"fused", node.fused}});
  }
  return {{"runs", profile.runs}, {"ops", ops}, {"nodes", nodes}};
}

// On standard error, since the predictions may be on standard output.
void say_profile(const Profile& profile) {
  std::istringstream lines(profile.to_string());
  for (std::string line; std::getline(lines, line);) Terminal::say("", line);
}

void run_predict(Invocation& invocation, const PredictSettings& settings) {
  check_predict_output(invocation);
  if (settings.top > 0 && is_saved_model(invocation.model))
    refuse_usage("--top needs one of sparseflow's own models: a SavedModel does not say what its classes are");
  TableWriter writer(invocation.output, /*guards_formulas=*/!settings.raw_text);
  const PredictTotals totals =
      is_saved_model(invocation.model)
          ? predict_with_saved_model(invocation, settings, settings.loading, settings.signature, writer)
          : predict_with_model_file(invocation, settings, writer);
  writer.finish();
  Terminal::clear_bar();
  keep_summary_out_of({invocation.output});
  if (invocation.wants_json) {
    const Json seconds = {{"read", totals.read_seconds}, {"predict", totals.predict_seconds}};
    Json summary = {{"rows", totals.rows}, {"seconds", seconds}};
    if (totals.profile) summary["profile"] = profile_json(*totals.profile);
    print_json(std::move(summary), invocation.terminal);
  } else if (totals.profile) {
    say_profile(*totals.profile);
  }
}

}  // namespace

Command predict_command() {
  Command command{.name = "predict",
                  .summary = "Write a model's predictions as CSV, Parquet or JSON Lines",
                  .example = "sparseflow predict houses.model new.csv --keep id -o prices.csv",
                  .operand_name = "DATA",
                  .operand_help = "Files or folders of parts, or - for standard input",
                  .output = Command::Output::Optional,
                  .output_help = kOutputTableHelp};
  const auto settings = std::make_shared<PredictSettings>();
  command.options.list("keep", "NAMES", settings->keep, "Input columns to copy to the front");
  command.options.add(top_option(settings->top, "Write each row's best classes or labels, this many"));
  command.options.flag("explain", settings->explain, "Add what each column contributes to the score");
  command.options.flag("raw-text", settings->raw_text,
                       "Write text as it is, even if a spreadsheet would run it as a formula");
  command.options.text("signature", "NAME", settings->signature.name,
                       "For a SavedModel: by default serving_default, else predict, else the only one");
  command.options.list("lists", "NAMES", settings->signature.lists,
                       "For a SavedModel: outputs to write as one column of lists");
  command.options.flag("profile", settings->signature.profiles,
                       "For a SavedModel: show the time by op and by node, and what was fused");
  settings->loading.declare(command.options);
  declare_options(command.options, *settings);
  command.run = [settings](Invocation& invocation) { run_predict(invocation, *settings); };
  return command;
}

}  // namespace sparseflow::cli
