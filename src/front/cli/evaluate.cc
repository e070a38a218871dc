// `sparseflow evaluate`: a model's metrics on labelled files, a recommender's on later events, or those of
// embeddings on word pairs and analogies.

#include "base/core/text.h"
#include "front/cli/command.h"
#include "front/cli/json.h"
#include "front/cli/output_paths.h"
#include "front/cli/report_file.h"
#include "front/cli/saved_models.h"
#include "learning/objectives/queries.h"
#include "learning/trainers/trainers.h"
#include "learning/training/declared_options.h"
#include "sparseflow/embeddings/embeddings.h"
#include "sparseflow/interchange/files.h"
#include "sparseflow/model/supervised_model.h"

namespace sparseflow::cli {
namespace {

struct EvaluateSettings : EvaluateOptions {
  ReportFile report;
};

Json evaluation_json(const Evaluation& evaluation) {
  Json object = {{"rows", evaluation.rows},
                 {"metrics", metrics_json(evaluation.metrics)},
                 {"constant", metrics_json(evaluation.constant_metrics)}};
  if (!evaluation.queries.empty()) object["queries"] = group_by_query(evaluation.queries).size();
  for (const Evaluation& group : evaluation.groups) {
    Json group_object = {{"value", group.value}};
    group_object.update(evaluation_json(group));
    object["groups"].push_back(std::move(group_object));
  }
  return object;
}

void evaluate_supervised(Invocation& invocation, const SupervisedModel& model, const EvaluateSettings& settings) {
  const Evaluation evaluation = model.evaluate_files(invocation.operands, settings, invocation.terminal);
  const std::string file_names = RowOrigins{.files = invocation.operands}.source();
  settings.report.write(invocation, model, &evaluation, file_names);
  keep_summary_out_of({settings.report.path()});
  if (invocation.wants_json) {
    print_json(evaluation_json(evaluation), invocation.terminal);
    return;
  }
  std::string scored_on = counted(evaluation.rows, "row");
  if (!evaluation.queries.empty())
    scored_on += " in " + counted(group_by_query(evaluation.queries).size(), "query", "queries");
  std::string text = fmt::format("On {}:\n", scored_on);
  text += format_metrics(evaluation.metrics, evaluation.constant_metrics);
  if (!settings.by.empty()) text += "\n" + format_table(group_rows(evaluation, settings.by));
  print(text);
}

void evaluate_recommender(Invocation& invocation, const RecommenderModel& model, const EvaluateSettings& settings) {
  if (!settings.by.empty() || !settings.query.empty() || settings.skip_unlabelled) {
    refuse_usage("--by, --query and --skip-unlabelled are for a model that predicts a label, but {} is a recommender",
                 invocation.model);
  }
  const Dataset events = model.read_events(invocation.operands, settings, invocation.terminal);
  const RecommenderEvaluation evaluation =
      model.evaluate(events, settings.top > 0 ? settings.top : RecommendOptions().top, invocation.terminal);
  settings.report.write(invocation, model, &evaluation, events.origins.source());
  keep_summary_out_of({settings.report.path()});
  if (invocation.wants_json) {
    print_json({{"rows", evaluation.rows},
                {"users", evaluation.users},
                {"top", evaluation.top},
                {"metrics", metrics_json(evaluation.metrics)},
                {"popular", metrics_json(evaluation.popular_metrics)}},
               invocation.terminal);
    return;
  }
  print(fmt::format("On {} of {}, with lists of {}:\n{}", counted(evaluation.rows, "event"),
                    counted(evaluation.users, "user"), evaluation.top,
                    format_metrics(evaluation.metrics, evaluation.popular_metrics, "popular")));
}

void evaluate_embeddings(Invocation& invocation, const EmbeddingsModel& model, const FileOptions& options) {
  size_t total_rows = 0;
  Json metrics = Json::object();  // each from the first file that has it
  Json files = Json::array();
  TableRows table = {{"file", "metric", "value", "rows", "skipped"}};
  for (const std::string& path : invocation.operands) {
    const Metrics results = model.evaluate_file(path, options);
    // The first entry is the file's one metric. The others are counts of rows.
    const auto& [metric, value] = *results.begin();
    const auto rows = static_cast<size_t>(results.at("rows"));
    const auto skipped = static_cast<size_t>(results.at("skipped"));
    total_rows += rows;
    if (!metrics.contains(metric)) metrics[metric] = value;
    files.push_back({{"path", path}, {metric, value}, {"rows", rows}, {"skipped", skipped}});
    table.push_back({path, metric, short_number(value), with_commas(rows), with_commas(skipped)});
  }
  if (invocation.wants_json) {
    print_json({{"rows", total_rows}, {"metrics", metrics}, {"files", files}}, invocation.terminal);
  } else {
    print(format_table(table, /*text_columns=*/2));
  }
}

void run_evaluate(Invocation& invocation, const EvaluateSettings& settings) {
  if (is_saved_model(invocation.model)) {
    refuse_usage("a SavedModel does not say what its label is, so it cannot be evaluated. Try: sparseflow predict");
  }
  CommandFiles files{.inputs = invocation.operands, .outputs = {settings.report.path()}};
  files.inputs.push_back(invocation.model);
  check_outputs(files);
  const std::shared_ptr<Model> model = load_model(invocation.model);
  if (const auto* recommender = dynamic_cast<const RecommenderModel*>(model.get())) {
    evaluate_recommender(invocation, *recommender, settings);
    return;
  }
  const auto* supervised = dynamic_cast<const SupervisedModel*>(model.get());
  if (settings.top > 0 && (supervised == nullptr || !supervised->is_multi_label()))
    refuse_usage("--top is for a recommender or for several labels a row, but {} is neither", invocation.model);
  if (supervised != nullptr) {
    evaluate_supervised(invocation, *supervised, settings);
    return;
  }
  const std::string_view kind = trainer_of(*model).name;
  if (settings.report.is_wanted()) {
    refuse_usage("--report is for a model that predicts a label, but {} holds {}", invocation.model, kind);
  }
  const auto* embeddings = dynamic_cast<const EmbeddingsModel*>(model.get());
  if (embeddings == nullptr) refuse_usage("{} holds {}, which cannot be evaluated", invocation.model, kind);
  evaluate_embeddings(invocation, *embeddings, settings);
}

}  // namespace

Command evaluate_command() {
  Command command{
      .name = "evaluate",
      .summary = "Score a model on labelled data, beside a constant",
      .example = "sparseflow evaluate houses.model test.csv --by city",
      .operand_name = "DATA",
      .operand_help =
          "Files with the label. For a recommender, later events. For embeddings, scored word pairs or analogies"};
  const auto settings = std::make_shared<EvaluateSettings>();
  command.options.text("by", "NAME", settings->by, "Also score each group of rows that share this column's value");
  command.options.text("query", "NAME", settings->query,
                       "For a ranker: the column of queries, if training had another");
  command.options.flag("skip-unlabelled", settings->skip_unlabelled, "Leave out the rows whose label is missing");
  command.options.add(top_option(
      settings->top, "For a recommender: the length of the lists (10). With several labels a row: a further k"));
  settings->report.declare(command.options);
  declare_options(command.options, *settings);
  command.run = [settings](Invocation& invocation) { run_evaluate(invocation, *settings); };
  return command;
}

}  // namespace sparseflow::cli
