// `sparseflow train NAME`, for each trainer of the table: reads the files, trains, and saves and describes the model.

#include <filesystem>

#include "front/cli/command.h"
#include "front/cli/describe.h"
#include "front/cli/output_paths.h"
#include "front/cli/report_file.h"
#include "learning/trainers/trainers.h"
#include "learning/training/checkpoint.h"

namespace sparseflow::cli {
namespace {

struct TrainSettings {
  std::unique_ptr<TrainingJob> job;
  ReportFile report;
};

struct TrainSeconds {
  double read = 0;
  double fit = 0;
  double write = 0;
};

// Empty if the trainer has no such option.
std::string option_value(const TrainingJob& job, std::string_view name) {
  const std::vector<Option>& options = job.options().all();
  const auto found = std::ranges::find(options, name, &Option::name);
  return found != options.end() ? found->get() : "";
}

void check_train_outputs(const Invocation& invocation, const TrainSettings& settings) {
  if (invocation.output.empty()) refuse_usage("the output's path is empty");
  std::error_code ignored;
  if (std::filesystem::is_directory(invocation.output, ignored)) {
    refuse("cannot write the model to {}: it is a folder", invocation.output);
  }
  CommandFiles files{.inputs = invocation.operands, .outputs = {settings.job->checkpoint()}};
  // It may be a fraction, or empty, which are no file's names.
  files.inputs.push_back(option_value(*settings.job, "validate"));
  // The new model may replace the one that it goes on from.
  const std::string start = option_value(*settings.job, "start-from");
  if (!std::filesystem::equivalent(start, invocation.output, ignored)) files.inputs.push_back(start);
  // The other processes may be on machines that do not have these folders.
  if (invocation.collective.process() == 0)
    files.outputs.insert(files.outputs.end(), {invocation.output, settings.report.path()});
  check_outputs(files);
}

std::string summary_as_text(const Invocation& invocation, const Model& model, const TrainSeconds& seconds) {
  // About a screenful. `inspect` lists more.
  constexpr size_t kMaxColumns = 30;
  return fmt::format("{}\nWrote {}. Reading took {:.2f} s and training {:.2f} s.\n", describe(model, kMaxColumns),
                     printable(invocation.output), seconds.read, seconds.fit);
}

Json summary_as_json(const Invocation& invocation, const TrainingJob& job, const Model& model,
                     const TrainSeconds& seconds) {
  Json object = describe_as_json(model);
  object["model"] = invocation.output;
  if (!job.checkpoint().empty()) object["resumed_from"] = invocation.terminal.resumed_from;
  const Transport* const transport = invocation.collective.transport();
  if (transport != nullptr) {
    object["ranks"] = invocation.collective.processes();
    object["bytes_given"] = transport->bytes_sent;
  }
  object["seconds"] = {{"read", seconds.read}, {"fit", seconds.fit}, {"write", seconds.write}};
  return object;
}

// Where no rows were held out, the training files have to do for the charts.
void write_training_report(Invocation& invocation, const TrainSettings& settings, const SupervisedModel& model) {
  const auto can_be_read_again = [](const std::string& path) { return std::filesystem::is_regular_file(path); };
  const bool has_validation = !model.record().validation.empty();
  if (has_validation || !std::ranges::all_of(invocation.operands, can_be_read_again)) {
    settings.report.write(invocation, model, nullptr, "");
    return;
  }
  const Evaluation evaluation = model.evaluate_files(invocation.operands, settings.job->file_options());
  settings.report.write(invocation, model, &evaluation,
                        "the training data, which flatters a model (pass --validate 0.2)");
}

void run_train(Invocation& invocation, TrainSettings& settings) {
  check_train_outputs(invocation, settings);
  TrainingJob& job = *settings.job;
  const RunContext context = invocation.context();
  Stopwatch watch;
  TrainSeconds seconds;
  job.read_files(invocation.operands, context);
  seconds.read = watch.lap();
  const std::shared_ptr<Model> model = job.train(context);
  seconds.fit = watch.lap();

  // Every process has the model, and the first writes it.
  const bool is_first_process = context.collective.process() == 0;
  if (is_first_process) model->save(invocation.output);
  remove_checkpoint(job.checkpoint(), context.collective);
  seconds.write = watch.lap();
  if (!is_first_process) return;

  // The report comes first, so that it is written whatever becomes of standard output.
  if (const auto* recommender = dynamic_cast<const RecommenderModel*>(model.get())) {
    settings.report.write(invocation, *recommender, nullptr, "");
  } else if (settings.report.is_wanted()) {
    write_training_report(invocation, settings, dynamic_cast<const SupervisedModel&>(*model));
  }
  keep_summary_out_of({invocation.output, settings.report.path()});
  if (invocation.wants_json) {
    print_json(summary_as_json(invocation, job, *model, seconds), invocation.terminal);
  } else {
    print(summary_as_text(invocation, *model, seconds));
  }
}

Command train_command(const Trainer& trainer) {
  const auto settings = std::make_shared<TrainSettings>();
  settings->job = trainer.make_job();
  Command command{.name = std::string(trainer.name),
                  .summary = std::string(trainer.summary),
                  .example = std::string(trainer.example),
                  .takes_model = false,
                  .operand_name = "DATA",
                  .operand_help = "Files or folders of parts, or - for standard input",
                  .output = Command::Output::Required,
                  .output_help = "The model file to write",
                  .runs_on_several_processes = trainer.runs_on_several_processes,
                  .options = settings->job->options()};
  if (trainer.is_supervised || trainer.has_report) settings->report.declare(command.options);
  command.run = [settings](Invocation& invocation) { run_train(invocation, *settings); };
  return command;
}

}  // namespace

std::vector<Command> train_commands() {
  std::vector<Command> commands;
  for (const Trainer& trainer : all_trainers()) commands.push_back(train_command(trainer));
  return commands;
}

}  // namespace sparseflow::cli
