// What every entry of the table of trainers must do, so that a new one is held to it too.

#include "learning/trainers/trainers.h"

#include <gmock/gmock.h>

#include <cmath>

#include "base/core/random.h"
#include "sparseflow/data/supervised_options.h"
#include "sparseflow/model/supervised_model.h"

namespace sparseflow {
namespace {

// A label that follows from `x`, and events of items in groups, so that any trainer finds something to learn.
InMemoryData data_for_any_trainer() {
  Random random(1);
  std::vector<double> xs;
  std::vector<double> labels;
  std::vector<std::string> items;
  std::vector<std::string> groups;
  for (int row = 0; row < 200; ++row) {
    xs.push_back(random.unit());
    labels.push_back(3 * xs.back() + random.unit());
    items.push_back("item " + std::to_string(random.below(8)));
    groups.push_back("group " + std::to_string(row / 10));
  }
  return {.rows = Dataset{.columns = {Column::of_numbers("x", xs), Column::of_numbers("label", labels),
                                      Column::of_strings("item", items), Column::of_strings("group", groups)}}};
}

std::shared_ptr<Model> train_through_entry(const Trainer& trainer, const std::shared_ptr<Model>& start = nullptr) {
  const std::unique_ptr<TrainingJob> job = trainer.make_job();
  for (const Option& option : job->options().all()) {
    if (option.name == "item" || option.name == "group") option.set(option.name);
    if (option.name == "user") option.set("group");
  }
  SupervisedOptions* const supervised = job->supervised_options();
  if (start && supervised != nullptr) supervised->start_model = std::dynamic_pointer_cast<SupervisedModel>(start);
  if (start && trainer.kind == ModelKind::Trees) {
    supervised->custom_loss = [](std::span<const double> labels, std::span<const double> scores) {
      return LossTerms{.gradients = std::vector(scores.size(), 0.0),
                       .hessians = std::vector(scores.size(), 1.0),
                       .losses = std::vector(labels.size(), 1.0)};
    };
  }
  const RunContext context{.pool = ThreadPool(1)};
  job->take_data(data_for_any_trainer(), context);
  return job->train(context);
}

// Empty unless the trainer gives a row several labels.
Metrics outcome_of_tagging(const Trainer& trainer) {
  if (trainer.kind != ModelKind::Linear) return {};
  const std::unique_ptr<TrainingJob> job = trainer.make_job();
  job->options().set("label", "item");
  job->options().set("multi-label", "true");
  job->options().set("l2", "1");
  job->options().set("solver", "sdca");
  const RunContext context{.pool = ThreadPool(1)};
  job->take_data(data_for_any_trainer(), context);
  return job->train(context)->record().outcome;
}

TEST(Trainers, EachIsFoundByItsOwnNameAndKind) {
  for (const Trainer& trainer : all_trainers()) {
    EXPECT_EQ(&trainer_named(trainer.name), &trainer);
    EXPECT_EQ(find_trainer(trainer.kind), &trainer);
    EXPECT_THAT(std::string(trainer.example), testing::StartsWith("sparseflow train " + std::string(trainer.name)));
  }
  EXPECT_EQ(find_trainer(static_cast<ModelKind>(200)), nullptr);
  EXPECT_THAT([] { trainer_named("forest"); }, testing::ThrowsMessage<UsageError>(testing::HasSubstr("linear, trees")));
}

TEST(Trainers, EachReadsAndDescribesTheModelThatItTrained) {
  for (const Trainer& trainer : all_trainers()) {
    SCOPED_TRACE(trainer.name);
    const std::shared_ptr<Model> model = train_through_entry(trainer);
    EXPECT_EQ(&trainer_of(*model), &trainer);
    EXPECT_EQ(dynamic_cast<const SupervisedModel*>(model.get()) != nullptr, trainer.is_supervised);

    const std::string bytes = model->to_bytes();
    ModelReader file(bytes, "the model");
    const std::shared_ptr<Model> loaded = trainer.read_model(file);
    file.finish();
    EXPECT_TRUE(loaded->to_bytes() == bytes);
    EXPECT_EQ(trainer.model_phrase(*loaded), trainer.model_phrase(*model));
    EXPECT_THAT(trainer.outcome_phrase(loaded->record()), testing::EndsWith("."));

    // Only a model that went on from another, with a custom loss if it can have one, has every entry but
    // those of several labels.
    Metrics outcome = outcome_of_tagging(trainer);
    const std::shared_ptr<Model> continued = train_through_entry(trainer, loaded);
    for (const auto& [name, value] : continued->record().outcome) outcome.set(name, value);
    for (const std::string_view name : trainer.integer_outcomes) {
      const double value = outcome.at(name);
      EXPECT_EQ(value, std::floor(value)) << name;
    }
    for (const std::string_view name : trainer.boolean_outcomes) {
      EXPECT_THAT(outcome.at(name), testing::AnyOf(0, 1)) << name;
    }
    EXPECT_EQ(trainer.importance_phrase.empty(), !trainer.is_supervised);
    EXPECT_EQ(trainer.coefficients == nullptr, trainer.intercepts == nullptr);
  }
}

TEST(Trainers, TwoJobsShareNoOptions) {
  for (const Trainer& trainer : all_trainers()) {
    const std::unique_ptr<TrainingJob> changed = trainer.make_job();
    const std::unique_ptr<TrainingJob> untouched = trainer.make_job();
    changed->options().set("checkpoint", "state");
    changed->options().set("separator", ";");
    EXPECT_EQ(changed->checkpoint(), "state");
    EXPECT_EQ(changed->file_options().separator, ";");
    EXPECT_EQ(untouched->checkpoint(), "");
  }
}

TEST(Trainers, ASupervisedOneRefusesSentences) {
  for (const Trainer& trainer : all_trainers()) {
    if (!trainer.is_supervised) continue;
    const auto take_sentences = [&] { trainer.make_job()->take_data({.sentences = {{"one"}}}, RunContext()); };
    EXPECT_THAT(take_sentences, testing::ThrowsMessage<Error>(testing::HasSubstr("not sentences")));
  }
}

}  // namespace
}  // namespace sparseflow
