// A trained recommender as a Python object.

#include "sparseflow/recommender/recommender.h"

#include "bindings.h"
#include "monitor.h"
#include "sparseflow/core/threads.h"
#include "sparseflow/report/report.h"

namespace sparseflow::python {
namespace {

// Like the other calls that read rows, it gives its result and then what it has to say of the rows.
nb::tuple read_events(const RecommenderModel& model, const std::vector<std::string>& paths,
                      const GivenOptions& file_options, int threads) {
  const FileOptions options = file_options_of(file_options);
  const ThreadCount count(threads);
  SignalMonitor monitor;
  Dataset events = without_gil([&] { return model.read_events(paths, options, monitor); });
  return nb::make_tuple(std::move(events), monitor.notes_and_warnings());
}

// The lists one after another.
struct FlatLists {
  void add(UserRecommendations& list, bool explains) {
    users.push_back(std::move(list.user));
    lengths.push_back(std::ssize(list.items));
    for (const Recommendation& recommendation : list.items) {
      items.push_back(recommendation.item);
      scores.push_back(recommendation.score);
      if (!explains) continue;
      for (const Reason& reason : recommendation.reasons) reasons.push_back(reason.item);
      reasons.insert(reasons.end(), Recommendation::kMaxReasons - recommendation.reasons.size(), -1);
    }
  }

  std::vector<std::string> users;
  std::vector<int64_t> lengths;
  std::vector<int64_t> items;
  std::vector<float> scores;
  std::vector<int64_t> reasons;  // kMaxReasons for each item, with -1 for none
};

nb::tuple recommend(const RecommenderModel& model, std::optional<std::vector<std::string>> users, const Dataset* events,
                    bool is_new, size_t top, std::optional<std::vector<std::string>> allowed,
                    std::vector<std::string> barred, bool explains, int threads) {
  Audience audience{.users = std::move(users), .is_new = is_new};
  if (events != nullptr) audience.events = *events;
  const RecommendOptions options{top, std::move(allowed), std::move(barred), explains};
  const ThreadCount count(threads);
  SignalMonitor monitor;
  FlatLists flat;
  const auto take = [&](std::span<UserRecommendations> lists) {
    for (UserRecommendations& list : lists) flat.add(list, explains);
  };
  without_gil([&] { model.recommend_in_batches(audience, options, take, monitor); });
  return nb::make_tuple(flat.users, numpy_array(std::move(flat.lengths)), numpy_array(std::move(flat.items)),
                        numpy_array(std::move(flat.scores)), numpy_array(std::move(flat.reasons)),
                        monitor.notes_and_warnings());
}

nb::list similar_items(const RecommenderModel& model, const std::vector<std::string>& items, size_t top) {
  nb::list found;
  for (const Recommendation& similar : model.similar(items, top))
    found.append(nb::make_tuple(similar.item, similar.score));
  return found;
}

nb::tuple evaluate_lists(const RecommenderModel& model, const Dataset& events, size_t top, int threads) {
  const ThreadCount count(threads);
  SignalMonitor monitor;
  RecommenderEvaluation evaluation = without_gil([&] { return model.evaluate(events, top, monitor); });
  return nb::make_tuple(std::move(evaluation), monitor.notes_and_warnings());
}

nb::tuple column_names_of(const RecommenderModel& model) {
  const EventColumns& columns = model.columns();
  return nb::make_tuple(columns.user, columns.item, columns.order, columns.weight);
}

}  // namespace

void bind_recommender(nb::module_& module) {
  nb::class_<RecommenderEvaluation>(module, "RecommenderEvaluation")
      .def_prop_ro("metrics", [](const RecommenderEvaluation& evaluation) { return dict_of(evaluation.metrics); })
      .def_prop_ro("popular",
                   [](const RecommenderEvaluation& evaluation) { return dict_of(evaluation.popular_metrics); })
      .def_ro("users", &RecommenderEvaluation::users);
  const auto report_on = [](const RecommenderModel& model, const RecommenderEvaluation* evaluation) {
    return python_text(html_report(model, evaluation));
  };
  nb::class_<RecommenderModel, Model>(module, "RecommenderModel")
      .def_prop_ro("users", &RecommenderModel::users)
      .def_prop_ro("items", &RecommenderModel::items)
      .def_prop_ro("columns", column_names_of)
      .def_prop_ro("popular_validation",
                   [](const RecommenderModel& model) { return dict_of(model.record().constant_validation); })
      .def("read_events", read_events)
      .def("recommend", recommend, nb::arg("users").none(), nb::arg("events").none(), nb::arg("is_new"), nb::arg("top"),
           nb::arg("allowed").none(), nb::arg("barred"), nb::arg("explains"), nb::arg("threads"))
      .def("similar", similar_items)
      .def("evaluate", evaluate_lists)
      .def("report", report_on, nb::arg("evaluation").none());
}

}  // namespace sparseflow::python
