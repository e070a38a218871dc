// Trained models as Python objects: what every model offers, and what supervised models and embeddings add.

#include <algorithm>
#include <cmath>
#include <iterator>

#include "bindings.h"
#include "learning/objectives/ranking_metrics.h"
#include "learning/table/tags.h"
#include "learning/trainers/trainers.h"
#include "learning/training/declared_options.h"
#include "learning/training/frame.h"
#include "learning/training/input_checks.h"
#include "learning/training/model_input.h"
#include "learning/training/ranking_checks.h"
#include "monitor.h"
#include "sparseflow/core/threads.h"
#include "sparseflow/embeddings/embeddings.h"
#include "sparseflow/interchange/files.h"
#include "sparseflow/linear/linear.h"
#include "sparseflow/report/report.h"

namespace sparseflow::python {
namespace {

using Strings = std::vector<std::string>;

// Pairs of a position and a score. The position -1 ends each row.
std::vector<double> flat_rankings(const std::vector<Ranking>& rankings) {
  std::vector<double> flat;
  for (const Ranking& ranking : rankings) {
    for (const auto [position, score] : ranking) flat.insert(flat.end(), {static_cast<double>(position), score});
    flat.insert(flat.end(), {-1, 0});
  }
  return flat;
}

// Python asks for one member of Predictions at a time, by its name. It is moved out, unless they are const.
template <class GivenPredictions>
std::vector<double> part_of(GivenPredictions& predictions, std::string_view name) {
  if (name == "values") return std::move(predictions.values);
  if (name == "scores") return std::move(predictions.scores);
  if (name == "probabilities") return std::move(predictions.probabilities);
  if (name == "contributions") return std::move(predictions.contributions);
  if (name == "top") return flat_rankings(predictions.top);
  if (name == "likely") return flat_rankings(predictions.likely);
  refuse("predictions have no part {}", quote(name));
}

Predictions predict_part(const SupervisedModel& model, const Dataset& data, std::string_view part, size_t top,
                         Monitor& monitor) {
  return top > 0 ? model.predict_top(data, top, monitor) : model.predict(data, part == "contributions", monitor);
}

// Like the other calls that read rows, it gives its result and then what it has to say of the rows.
nb::tuple predict(const SupervisedModel& model, const Dataset& data, std::string_view part, int threads, size_t top) {
  const ThreadCount count(threads);
  SignalMonitor monitor;
  Predictions predictions = without_gil([&] { return predict_part(model, data, part, top, monitor); });
  return nb::make_tuple(numpy_array(part_of(predictions, part)), monitor.notes_and_warnings());
}

// For an iterator of Datasets. What is to be said of the rows is said once, of all together.
nb::tuple predict_batches(const SupervisedModel& model, const nb::iterable& batches, std::string_view part, int threads,
                          size_t top) {
  const ThreadCount count(threads);
  SignalMonitor monitor;
  InputChecks checks(model.frame());
  std::vector<double> all;
  for (const nb::handle batch : batches) {
    const auto& data = nb::cast<const Dataset&>(batch);
    const Predictions predictions =
        without_gil([&] { return predict_part(model, data, part, top, Monitor::silent()); });
    if (all.empty()) warn_of_other_zones(model.frame().schema, data, monitor);
    checks.add(data, predictions);
    std::ranges::copy(part_of(predictions, part), std::back_inserter(all));
  }
  checks.report(monitor);
  return nb::make_tuple(numpy_array(std::move(all)), monitor.notes_and_warnings());
}

nb::tuple predict_files(const SupervisedModel& model, const Strings& paths, const GivenOptions& file_options,
                        std::string_view part, int threads, size_t top) {
  PredictOptions options{file_options_of(file_options)};
  options.explain = part == "contributions";
  options.top = top;
  const ThreadCount count(threads);
  SignalMonitor monitor;
  std::vector<double> all;
  const auto take = [&](const PredictedBatch& batch) {
    const std::vector<double> values = part_of(batch.predictions, part);
    all.insert(all.end(), values.begin(), values.end());
  };
  without_gil([&] { model.predict_files(paths, options, take, monitor); });
  return nb::make_tuple(numpy_array(std::move(all)), monitor.notes_and_warnings());
}

Strings column_names(const SupervisedModel& model) {
  Strings names;
  for (const ColumnSummary& column : model.columns()) names.push_back(column.name);
  return names;
}

Strings labels_in(const SupervisedModel& model, std::string_view cell) {
  Strings labels;
  for_each_tag(cell, model.frame().task.label_separator, [&](std::string_view label) { labels.emplace_back(label); });
  return labels;
}

const TrainingSource& source_of(const SupervisedModel& model) { return model.frame().source; }

std::map<std::string, double> importances_by_name(const SupervisedModel& model) {
  std::map<std::string, double> shares;
  for (const auto& [name, share] : model.importances()) shares[name] = share;
  return shares;
}

// On the data, or else on the files.
Evaluation evaluation_of(const SupervisedModel& model, const Dataset* data, const Strings& paths,
                         const GivenOptions& file_options, Monitor& monitor) {
  if (data != nullptr) return model.evaluate(*data, "", monitor);
  return model.evaluate_files(paths, file_options_of(file_options), "", monitor);
}

// Any weights take the place of those that the data has.
nb::tuple evaluate_ranker(const SupervisedModel& model, const Dataset* data, const Strings& paths,
                          const GivenOptions& file_options, std::optional<std::vector<double>> weights) {
  SignalMonitor monitor;
  Evaluation evaluation = without_gil([&] { return evaluation_of(model, data, paths, file_options, monitor); });
  if (weights) {
    if (weights->size() != evaluation.rows) refuse("with sample_weight, every row needs a label");
    if (!std::ranges::all_of(*weights, [](double weight) { return weight >= 0 && std::isfinite(weight); }))
      refuse("sample_weight must be finite, and not negative");
    evaluation.weights = std::move(*weights);
    evaluation.metrics =
        ranking_metrics(model.frame().task, ranked_targets(evaluation), evaluation.predictions.scores, ThreadPool());
    if (evaluation.metrics.empty()) refuse("sample_weight leaves no query with two rows, of which one is relevant");
  }
  return nb::make_tuple(dict_of(evaluation.metrics), monitor.notes_and_warnings());
}

// On the data, or else on the files, or else on the rows that training held out.
nb::tuple report_on(const SupervisedModel& model, const Dataset* data, const Strings& paths,
                    const GivenOptions& file_options) {
  if (data == nullptr && paths.empty()) return nb::make_tuple(html_report(model), nb::list());
  SignalMonitor monitor;
  const Evaluation evaluation = evaluation_of(model, data, paths, file_options, monitor);
  return nb::make_tuple(html_report(model, {.evaluation = &evaluation}), monitor.notes_and_warnings());
}

const Trainer& trainer_with_coefficients(const SupervisedModel& model) {
  const Trainer& trainer = trainer_of(model);
  if (trainer.coefficients == nullptr) refuse("a model of the kind {} has no coefficients", trainer.name);
  return trainer;
}

std::vector<double> intercepts_of(const SupervisedModel& model) {
  return trainer_with_coefficients(model).intercepts(model);
}

// The terms' names, and all their values in one flat array.
nb::tuple coefficients_of(const SupervisedModel& model) {
  Strings names;
  std::vector<double> values;
  for (const Coefficient& term : trainer_with_coefficients(model).coefficients(model)) {
    names.push_back(term.name);
    values.insert(values.end(), term.values.begin(), term.values.end());
  }
  return nb::make_tuple(names, numpy_array(std::move(values)));
}

void bind_supervised(nb::module_& module) {
  nb::class_<SupervisedModel, Model>(module, "SupervisedModel")
      .def_prop_ro("classes", &SupervisedModel::classes)
      .def_prop_ro("class_values", [](const SupervisedModel& model) { return model.frame().task.class_values; })
      .def_prop_ro("is_multi_label", &SupervisedModel::is_multi_label)
      .def("labels_in", labels_in)
      .def_prop_ro("label", &SupervisedModel::label)
      .def_prop_ro("columns", column_names)
      .def_prop_ro("offset", [](const SupervisedModel& model) { return model.frame().schema.offset; })
      .def_prop_ro("is_ranker", [](const SupervisedModel& model) { return model.frame().task.is_ranking(); })
      .def_prop_ro("query", [](const SupervisedModel& model) { return model.frame().schema.query; })
      .def_prop_ro("sparse_width", [](const SupervisedModel& model) { return model.frame().schema.ids.width(); })
      .def_prop_ro("source", source_of)
      .def("contribution_names", &SupervisedModel::contribution_names)
      .def("importances", importances_by_name)
      .def("intercepts", intercepts_of)
      .def("coefficients", coefficients_of)
      .def("predict", predict)
      .def("predict_batches", predict_batches)
      .def("predict_files", predict_files)
      .def("evaluate_ranker", evaluate_ranker, nb::arg("data").none(), nb::arg("paths"), nb::arg("file_options"),
           nb::arg("weights").none())
      .def("report", report_on, nb::arg("data").none(), nb::arg("paths"), nb::arg("file_options"));
}

nb::object vectors_of(const EmbeddingsModel& model, const Strings& tokens) {
  std::vector<float> all;
  for (const std::string& token : tokens) std::ranges::copy(model.vector(token), std::back_inserter(all));
  return numpy_array(std::move(all)).attr("reshape")(tokens.size(), model.dim());
}

nb::list similar_tokens(const EmbeddingsModel& model, const Strings& plus, const Strings& minus, size_t top) {
  nb::list found;
  for (const auto& [token, cosine] : model.similar(plus, minus, top)) found.append(nb::make_tuple(token, cosine));
  return found;
}

nb::dict evaluate_embeddings(const EmbeddingsModel& model, const std::string& path) {
  return dict_of(without_gil([&] { return model.evaluate_file(path); }));
}

void bind_embeddings(nb::module_& module) {
  nb::class_<EmbeddingsModel, Model>(module, "EmbeddingsModel")
      .def_prop_ro("tokens", &EmbeddingsModel::tokens)
      .def("vectors", vectors_of)
      .def("similar", similar_tokens)
      .def("evaluate", evaluate_embeddings);
}

nb::bytes bytes_of_model(const Model& model) {
  const std::string bytes = model.to_bytes();
  return nb::bytes(bytes.data(), bytes.size());
}

nb::object model_of_bytes(const nb::bytes& bytes) {
  return python_model(model_from_bytes({bytes.c_str(), bytes.size()}));
}

nb::list export_with_notes(const Model& model, const std::string& format, const std::string& path) {
  SignalMonitor monitor;
  export_model(model, format, path, monitor);
  return monitor.notes_and_warnings();
}

}  // namespace

nb::dict dict_of(const Metrics& metrics) {
  nb::dict named;
  for (const auto& [name, value] : metrics) named[name.c_str()] = value;
  return named;
}

FileOptions file_options_of(const GivenOptions& given) {
  FileOptions options;
  OptionList list;
  declare_options(list, options);
  for (const auto& [name, value] : given) list.set(name, value);
  return options;
}

nb::object python_model(const std::shared_ptr<Model>& model) {
  // nanobind tries only an object's own class and the pointer's, and would miss this one between them.
  const std::shared_ptr<SupervisedModel> supervised = std::dynamic_pointer_cast<SupervisedModel>(model);
  return supervised ? nb::cast(supervised) : nb::cast(model);
}

void bind_models(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_prop_ro("kind", [](const Model& model) { return trainer_of(model).name; })
      .def_prop_ro("options", [](const Model& model) { return model.record().options; })
      .def_prop_ro("outcome", [](const Model& model) { return dict_of(model.record().outcome); })
      .def_prop_ro("validation", [](const Model& model) { return dict_of(model.record().validation); })
      .def("save", &Model::save)
      .def("export", export_with_notes)
      .def("to_bytes", bytes_of_model);
  bind_supervised(module);
  bind_embeddings(module);
  bind_recommender(module);
  module.def("load_model", [](const std::string& path) { return python_model(load_model(path)); });
  module.def("model_from_bytes", model_of_bytes);
  module.def("rescue_saved_model", rescue_saved_model);
}

}  // namespace sparseflow::python
