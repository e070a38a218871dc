#include "trainings.h"

#include <filesystem>

#include "base/core/random.h"
#include "base/platform/file.h"
#include "learning/embeddings/table.h"
#include "learning/linear/weights.h"
#include "learning/recommender/trainer.h"
#include "learning/trees/forest.h"

namespace sparseflow::testing {
namespace {

Dataset table(int classes) {
  Random random(1);
  std::vector<double> sizes, labels;
  std::vector<std::string> kinds;
  for (int row = 0; row < 60; ++row) {
    sizes.push_back(row % classes + 2 * random.unit());
    kinds.push_back("k" + std::to_string(row % classes + random.below(2)));
    labels.push_back(row % classes);
  }
  return {{Column::of_numbers("size", sizes), Column::of_strings("kind", kinds), Column::of_numbers("y", labels)}};
}

Training linear(int classes, LinearSolver solver, std::optional<double> l2) {
  return [=](const std::string& checkpoint, const RunContext& context) {
    LinearOptions options{{.checkpoint = checkpoint}, l2, 0, 1e-4, 8, false, solver, 0};
    if (!l2) options.validation_data = table(classes);
    return std::make_shared<LinearModel>(train_linear(table(classes), options, context));
  };
}

// Validation adds ramps, and a cross.
Training linear_with_added_terms() {
  return [](const std::string& checkpoint, const RunContext& context) {
    std::vector<double> sizes, labels;
    std::vector<std::string> kinds, sides;
    for (int row = 0; row < 200; ++row) {
      sizes.push_back(row * 37 % 101 / 50.5 - 1);
      kinds.push_back(row % 2 == 0 ? "even" : "odd");
      sides.push_back(row % 4 < 2 ? "left" : "right");
      labels.push_back(3 * sizes.back() * sizes.back() + (row % 4 % 3 == 0 ? 1 : 0) + row % 7 / 10.0);
    }
    Dataset data{{Column::of_numbers("size", sizes), Column::of_strings("kind", kinds),
                  Column::of_strings("side", sides), Column::of_numbers("y", labels)}};
    const LinearOptions options{{.validate = "0.25", .checkpoint = checkpoint}};
    return std::make_shared<LinearModel>(train_linear(std::move(data), options, context));
  };
}

Training trees(int classes, bool validates) {
  return [=](const std::string& checkpoint, const RunContext& context) {
    TreesOptions options{{.checkpoint = checkpoint}, 4, 0.3, 3};
    if (validates) options.validation_data = table(classes);
    return std::make_shared<TreesModel>(train_trees(table(classes), options, context));
  };
}

Dataset searches() {
  Dataset data = table(3);
  std::vector<double> queries(data.rows());
  for (size_t row = 0; row < queries.size(); ++row) queries[row] = static_cast<double>(row % 7);
  data.queries = Column::of_numbers("query", queries);
  return data;
}

Training ranker(ModelKind kind) {
  return [=](const std::string& checkpoint, const RunContext& context) -> std::shared_ptr<Model> {
    const SupervisedOptions shared{.loss = Loss::Ranking, .validate = "0.3", .checkpoint = checkpoint};
    if (kind == ModelKind::Trees)
      return std::make_shared<TreesModel>(train_trees(searches(), {shared, 4, 0.3, 3}, context));
    LinearOptions options{shared};
    options.bins = 0;
    return std::make_shared<LinearModel>(train_linear(searches(), options, context));
  };
}

Training embeddings(EmbeddingSampler sampler) {
  return [=](const std::string& checkpoint, const RunContext& context) {
    std::vector<std::string> words(40);
    for (size_t i = 0; i < words.size(); ++i) words[i] = std::to_string(i % 18);
    const EmbeddingsOptions options{
        .dim = 2, .min_count = 1, .epochs = 3, .sampler = sampler, .checkpoint = checkpoint};
    return std::make_shared<EmbeddingsModel>(train_embeddings(Corpus::of_sentences({words}), options, context));
  };
}

// It validates if the log has enough users.
Training recommender_of(int users, const std::vector<std::pair<std::string, std::string>>& options) {
  return [=](const std::string& checkpoint, const RunContext& context) {
    std::vector<double> user_ids;
    std::vector<double> item_ids;
    for (int user = 0; user < users; ++user) {
      for (const int step : {0, 1, 3}) {
        user_ids.push_back(user);
        item_ids.push_back((user + step) % 6);
      }
    }
    const std::unique_ptr<TrainingJob> job = recommender_trainer().make_job();
    job->options().set("checkpoint", checkpoint);
    for (const auto& [name, value] : options) job->options().set(name, value);
    job->take_data({.rows = Dataset{{Column::of_numbers("user", user_ids), Column::of_numbers("item", item_ids)}}},
                   context);
    return job->train(context);
  };
}

struct StoppingMonitor : Monitor {
  explicit StoppingMonitor(int calls) : calls_left(calls) {}
  void progress(std::string_view, double, std::string_view) override {
    if (--calls_left <= 0) stop.request();  // the first calls come before there is a checkpoint
  }

  int calls_left;
  StopRequest stop;
};

}  // namespace

const std::vector<Training>& trainings() {
  static const std::vector<Training> all = {
      linear(2, LinearSolver::Sdca, 0.1),
      linear(3, LinearSolver::Sdca, {}),
      linear(3, LinearSolver::Newton, 0.1),
      linear(2, LinearSolver::Newton, {}),
      linear_with_added_terms(),
      trees(2, false),
      trees(3, true),
      ranker(ModelKind::Linear),
      ranker(ModelKind::Trees),
      embeddings(EmbeddingSampler::Unigram),
      embeddings(EmbeddingSampler::LearnedUnigram),
      recommender_of(20, {{"method", "ease"}}),
      recommender_of(3, {{"method", "als"}, {"factors", "2"}, {"iterations", "3"}})};
  return all;
}

std::vector<std::string> checkpoints_of(const Training& training, const std::string& path) {
  std::vector<std::string> checkpoints;
  for (int calls = 1;; calls += 1 + calls / 4) {
    std::filesystem::remove(path);
    try {
      StoppingMonitor monitor(calls);
      training(path, {.monitor = monitor, .stop = &monitor.stop});
      return checkpoints;
    } catch (const Error& error) {
      if (error.code() != Code::Cancelled) throw;
      checkpoints.push_back(read_file(path));
    }
  }
}

}  // namespace sparseflow::testing
