// The table of trainers, as Python sees it: their names, options and losses, and one function that runs any of them.

#include "base/execution/common_simd.h"
#include "bindings.h"
#include "learning/objectives/loss_table.h"
#include "learning/trainers/trainers.h"
#include "learning/training/aligned_columns.h"
#include "learning/training/checkpoint.h"
#include "learning/training/declared_options.h"
#include "learning/training/source.h"
#include "monitor.h"
#include "ranks_transport.h"
#include "sparseflow/model/supervised_model.h"

namespace sparseflow::python {
namespace {

std::vector<std::string_view> trainer_names() {
  std::vector<std::string_view> names;
  for (const Trainer& trainer : all_trainers()) names.push_back(trainer.name);
  return names;
}

// For each option: its name, its value's name, its help, whether it is a list, and its default.
nb::list options_of(std::string_view trainer) {
  const std::unique_ptr<TrainingJob> job = trainer_named(trainer).make_job();
  nb::list described;
  for (const Option& option : job->options().all()) {
    described.append(nb::make_tuple(option.name, option.value_name, option.help, option.is_list, option.get()));
  }
  return described;
}

// Those that say how a file is written, which prediction needs too.
std::vector<std::string> file_option_names() {
  FileOptions options;
  OptionList list;
  declare_options(list, options);
  std::vector<std::string> names;
  for (const Option& option : list.all()) names.push_back(option.name);
  return names;
}

// For each loss's name, whether it is for classes.
std::map<std::string_view, bool> loss_is_for_classes() {
  std::map<std::string_view, bool> answers;
  for (const LossInfo* const loss : all_losses()) answers[loss->name] = loss->is_for_classes;
  return answers;
}

// 0 means the default number. ThreadCount refuses a number that is out of range.
ThreadPool pool_of(int threads) {
  const ThreadCount count(threads);
  return ThreadPool(thread_count());
}

// The function gives a list of two or three flat arrays.
CustomLoss custom_loss_of(nb::handle function) {
  using Terms = nb::ndarray<const double, nb::ndim<1>, nb::c_contig>;
  return [function](std::span<const double> labels, std::span<const double> scores) {
    const nb::gil_scoped_acquire gil;
    // The function gets copies, which it may keep or change.
    const nb::object arrays = function(numpy_array(std::vector(labels.begin(), labels.end())),
                                       numpy_array(std::vector(scores.begin(), scores.end())));
    const auto values_of = [&](size_t position) {
      if (position >= nb::len(arrays)) return std::vector<double>();
      const auto terms = nb::cast<Terms>(arrays[position]);
      return std::vector(terms.data(), terms.data() + terms.size());
    };
    return LossTerms{.gradients = values_of(0), .hessians = values_of(1), .losses = values_of(2)};
  };
}

// What only a supervised trainer takes. The functions may be None, and must outlive the training.
struct SupervisedArguments {
  const TrainingSource* source;
  std::shared_ptr<Model> start;
  nb::handle after_round;
  nb::handle loss;
};

void set_arguments(SupervisedOptions& options, const SupervisedArguments& given, SignalMonitor& monitor) {
  if (given.source != nullptr) options.source = std::make_shared<TrainingSource>(*given.source);
  options.start_model = std::dynamic_pointer_cast<const SupervisedModel>(given.start);
  if (given.start && !options.start_model) refuse_usage("--start-from needs a model that predicts a label");
  if (!given.after_round.is_none()) {
    options.after_round = [function = given.after_round, &monitor](const TrainingRound& round) {
      bool wants_to_stop = false;
      monitor.call_python([&] {
        const char* const phase = round.is_final_fit ? "fit" : "validation";
        wants_to_stop = nb::cast<bool>(function(phase, round.number, round.held_out_loss));
      });
      return wants_to_stop;
    };
  }
  if (given.loss.is_none()) return;
  options.custom_loss = [loss = custom_loss_of(given.loss), &monitor](std::span<const double> labels,
                                                                      std::span<const double> scores) {
    // A call that Ctrl-C cuts short is made again, so that the round can end and be saved.
    std::optional<LossTerms> terms;
    while (!terms) monitor.call_python([&] { terms = loss(labels, scores); });
    return std::move(*terms);
  };
}

// Trains on the files, or if there are none on the data in memory. Gives the model, the notes and the warnings.
nb::tuple train(std::string_view trainer, const GivenOptions& options, int threads,
                const std::vector<std::string>& paths, const TrainingSource* source, const Dataset* rows,
                const Dataset* validation_rows, std::vector<std::vector<std::string>> sentences,
                const std::shared_ptr<Model>& start, nb::handle progress, nb::handle after_round, nb::handle loss,
                nb::handle ranks) {
  SignalMonitor monitor(progress);
  const std::unique_ptr<TrainingJob> job = trainer_named(trainer).make_job();
  for (const auto& [name, value] : options) job->options().set(name, value);
  if (SupervisedOptions* const supervised = job->supervised_options())
    set_arguments(*supervised, {.source = source, .start = start, .after_round = after_round, .loss = loss}, monitor);
  // A copy of a Dataset shares its arrays.
  InMemoryData data{.sentences = std::move(sentences)};
  if (rows != nullptr) data.rows = *rows;
  if (validation_rows != nullptr) data.validation_rows = *validation_rows;

  RanksTransport transport(ranks);
  const RunContext context{
      .monitor = monitor, .pool = pool_of(threads), .collective = transport.collective(), .stop = &monitor.stop()};
  std::shared_ptr<Model> model;
  try {
    model = without_gil([&] {
      agree_on_simd(context.collective);
      if (paths.empty()) {
        if (data.rows) align_columns(*data.rows, context);
        if (data.validation_rows) align_columns(*data.validation_rows, context);
        job->take_data(std::move(data), context);
      } else {
        job->read_files(paths, context);
      }
      return job->train(context);
    });
  } catch (const Error& error) {
    if (error.code() == Code::Cancelled) monitor.raise_any_interrupt();
    throw;
  }
  // One that came after the last chance to save leaves the checkpoint as it is.
  monitor.raise_any_interrupt();
  remove_checkpoint(job->checkpoint(), context.collective);
  return nb::make_tuple(python_model(model), monitor.notes(), monitor.warnings());
}

}  // namespace

void bind_training(nb::module_& module) {
  module.def("trainer_names", trainer_names);
  module.def("options_of", options_of);
  module.def("file_option_names", file_option_names);
  module.def("loss_is_for_classes", loss_is_for_classes);
  module.def("train", train, nb::arg("trainer"), nb::arg("options"), nb::arg("threads"), nb::arg("paths"),
             nb::arg("source") = nb::none(), nb::arg("rows") = nb::none(), nb::arg("validation_rows") = nb::none(),
             nb::arg("sentences") = nb::list(), nb::arg("start") = nb::none(), nb::arg("progress") = nb::none(),
             nb::arg("after_round") = nb::none(), nb::arg("loss") = nb::none(), nb::arg("ranks") = nb::none());
}

}  // namespace sparseflow::python
