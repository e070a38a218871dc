#include "learning/recommender/trainer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/core/stopwatch.h"
#include "base/core/text.h"
#include "learning/recommender/settings.h"
#include "learning/recommender/state.h"
#include "learning/training/wording.h"

namespace sparseflow {
namespace {

class RecommenderJob final : public TrainingJob {
 public:
  explicit RecommenderJob(RecommenderOptions options = {}) : options_(std::move(options)) {
    declare_options(option_list_, options_);
  }

  const OptionList& options() const override { return option_list_; }
  const FileOptions& file_options() const override { return options_; }
  const std::string& checkpoint() const override { return options_.checkpoint; }

  void read_files(const std::vector<std::string>& paths, const RunContext& context) override {
    start();
    take_table(recommender::read_event_table(paths, options_, options_, kUse, context), context);
  }

  void take_data(InMemoryData data, const RunContext& context) override {
    start();
    if (data.validation_rows) refuse("a recommender takes no validation set. It holds out each user's last events");
    if (!data.rows) refuse("a recommender is trained on a table of events, not sentences");
    take_table(*data.rows, context);
  }

  std::shared_ptr<Model> train(const RunContext& context) override {
    return std::make_shared<RecommenderModel>(trained(context));
  }

  RecommenderModel trained(const RunContext& context) {
    return train_recommender(std::move(log_), options_, [this] { return watch_.seconds(); }, context);
  }

 private:
  static constexpr recommender::LogUse kUse = recommender::LogUse::Training;

  void start() {
    check_recommender_options(options_);
    watch_.lap();
  }

  void take_table(const Dataset& table, const RunContext& context) {
    log_ = recommender::group_events(table, options_, options_, kUse, context);
  }

  RecommenderOptions options_;
  OptionList option_list_;
  Stopwatch watch_;
  recommender::EventLog log_;
};

std::unique_ptr<TrainingJob> make_recommender_job() { return std::make_unique<RecommenderJob>(); }

std::shared_ptr<Model> read_shared_recommender_model(ModelReader& file) {
  return std::make_shared<RecommenderModel>(read_recommender_model(file));
}

std::string recommender_model_phrase(const Model& model) {
  const auto& recommender = dynamic_cast<const RecommenderModel&>(model);
  const std::optional<recommender::OrderRange> order = recommender::OrderRange::recorded_in(model.record());
  return fmt::format("Recommender of {} to {}: {}, {}, {}, {}.", quote(recommender.columns().item),
                     quote(recommender.columns().user), counted(recommender.items().size(), "item"),
                     counted(recommender.users().size(), "user"), counted(model.record().rows, "event"),
                     order ? "ordered by " + order->phrase() : "in no order");
}

// What the record says of one method.
struct RecordedMethod {
  std::string_view name;
  double share = 0;
  std::string ndcg;
  // As "l2 30".
  std::vector<std::string> settings;
};

// The largest share first.
std::vector<RecordedMethod> recorded_methods(const TrainingRecord& record) {
  std::vector<RecordedMethod> methods;
  for (const recommender::Method kind : recommender::kLearningMethods) {
    RecordedMethod method{.name = recommender::name_of(kind)};
    const std::string prefix = std::string(method.name) + "_";
    for (const auto& [key, value] : record.outcome) {
      if (!key.starts_with(prefix)) continue;
      const std::string name = key.substr(prefix.size());
      if (name == "share") {
        method.share = value;
      } else if (name == "ndcg") {
        method.ndcg = short_number(value);
      } else {
        method.settings.push_back(fmt::format("{} {}", name, value));
      }
    }
    if (!method.settings.empty()) methods.push_back(std::move(method));
  }
  std::ranges::stable_sort(methods, std::greater(), &RecordedMethod::share);
  return methods;
}

std::string recommender_outcome_phrase(const TrainingRecord& record) {
  std::vector<std::string> parts;
  for (const RecordedMethod& method : recorded_methods(record)) {
    if (method.share > 0) parts.push_back(fmt::format("{:.0f}% {}", 100 * method.share, method.name));
    if (method.share == 1) parts.back() = method.name;
  }
  if (parts.empty()) return "It lists the most popular items.";
  return fmt::format(
      "{} {}{}.", parts.size() > 1 ? "A blend of" : "The method is", fmt::join(parts, " and "),
      record.validation.empty() || recorded_option(record, "method") != "auto" ? "" : ", chosen by validation");
}

}  // namespace

std::vector<std::vector<std::string>> method_rows(const TrainingRecord& record) {
  std::vector<std::vector<std::string>> rows = {{"method", "settings", "ndcg alone", "share"}};
  for (const RecordedMethod& method : recorded_methods(record)) {
    rows.push_back({std::string(method.name), fmt::to_string(fmt::join(method.settings, ", ")), method.ndcg,
                    fmt::format("{:.0f}%", 100 * method.share)});
  }
  if (record.validation.empty()) {
    for (std::vector<std::string>& row : rows) row.erase(row.begin() + 2);
  }
  return rows;
}

Trainer recommender_trainer() {
  return {
      .name = "recommender",
      .kind = ModelKind::Recommender,
      .summary = "Items for each user, from a log of events",
      .example = "sparseflow train recommender orders.csv --user customer --item product --order date -o shop.model",
      .has_report = true,
      .make_job = make_recommender_job,
      .read_model = read_shared_recommender_model,
      .model_phrase = recommender_model_phrase,
      .outcome_phrase = recommender_outcome_phrase,
      .integer_outcomes = {"users", "items", "pairs"},
      .baseline_name = "popular"};
}

RecommenderModel train_recommender(const Dataset& events, const RecommenderOptions& options, Monitor& monitor) {
  const RunContext context{.monitor = monitor};
  RecommenderJob job(options);
  job.take_data({.rows = events}, context);
  return job.trained(context);
}

RecommenderModel train_recommender_on_files(const std::vector<std::string>& paths, const RecommenderOptions& options,
                                            Monitor& monitor) {
  const RunContext context{.monitor = monitor};
  RecommenderJob job(options);
  job.read_files(paths, context);
  return job.trained(context);
}

}  // namespace sparseflow
