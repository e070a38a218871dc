#include "cli/command.h"
#include "cli/json.h"
#include "core/text.h"
#include "data/declared_options.h"
#include "sparseflow/interchange/files.h"
#include "sparseflow/model/supervised_model.h"

namespace sparseflow::cli {
namespace {

struct EvaluateSettings : FileOptions {
  std::string by;
};

Json evaluation_json(const Evaluation& evaluation) {
  Json object = {{"rows", evaluation.rows},
                 {"metrics", to_json(evaluation.metrics)},
                 {"constant", to_json(evaluation.constant_metrics)}};
  for (const auto& [value, group] : evaluation.groups) {
    object["groups"].push_back({{"value", value}});
    object["groups"].back().update(evaluation_json(group));
  }
  return object;
}

std::string group_table(const Evaluation& evaluation, const std::string& by) {
  std::vector<std::vector<std::string>> rows = {{by, "rows"}};
  for (const auto& [name, value] : evaluation.metrics) rows[0].push_back(name);
  for (const auto& [value, group] : evaluation.groups) {
    rows.push_back({value.empty() ? "(empty)" : value, with_commas(group.rows)});
    for (const auto& [name, overall] : evaluation.metrics)
      rows.back().push_back(group.metrics.contains(name) ? short_number(group.metrics.at(name)) : "");
  }
  return "\n" + format_table(rows);
}

void evaluate_supervised(Invocation& invocation, const SupervisedModel& model, const EvaluateSettings& settings) {
  const Evaluation evaluation = model.evaluate_files(invocation.operands, settings, settings.by, invocation.terminal);
  if (invocation.wants_json) return print_json(evaluation_json(evaluation), invocation.terminal);
  print(fmt::format("On {}:\n{}{}", counted(evaluation.rows, "row"),
                    format_metrics(evaluation.metrics, evaluation.constant_metrics),
                    settings.by.empty() ? "" : group_table(evaluation, settings.by)));
}

}  // namespace

Command evaluate_command() {
  Command command{.name = "evaluate",
                  .summary = "Score a model on labelled data, beside a constant",
                  .example = "sparseflow evaluate houses.model test.csv --by city",
                  .operand_name = "DATA",
                  .operand_help = "Files with the label. For embeddings, scored word pairs or analogies"};
  const auto settings = std::make_shared<EvaluateSettings>();
  command.options.text("by", "NAME", settings->by, "Also score each group of rows that share this column's value");
  declare_options(command.options, *settings);
  command.run = [settings](Invocation& invocation) {
    const std::shared_ptr<Model> model = load_model(invocation.model);
    evaluate_supervised(invocation, dynamic_cast<const SupervisedModel&>(*model), *settings);
  };
  return command;
}

}  // namespace sparseflow::cli
