// Trains a recommender: numbers the log's items, lets validation choose a blend, and fits that to all the events.

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/core/fail.h"
#include "base/core/random.h"
#include "base/core/text.h"
#include "learning/recommender/search.h"
#include "learning/recommender/state.h"
#include "learning/training/recorded_options.h"
#include "learning/training/wording.h"

namespace sparseflow::recommender {
namespace {

// The most popular first, so that a scan of the items can end early, and EASE can take the first ones.
void number_items(EventLog& log, RecommenderState& state) {
  std::vector<uint32_t> popularity(log.items.size());
  for (size_t user = 0; user < log.users.size(); ++user) {
    for (const LoggedEvent& event : log.of_user(user)) popularity[event.item] += event.weight > 0 ? 1 : 0;
  }
  std::vector<uint32_t> codes(log.items.size());
  std::iota(codes.begin(), codes.end(), 0);
  std::ranges::sort(codes, [&](uint32_t a, uint32_t b) {
    return popularity[a] != popularity[b] ? popularity[a] > popularity[b] : log.items[a] < log.items[b];
  });
  std::vector<uint32_t> number_of_code(codes.size());
  for (const uint32_t code : codes) number_of_code[code] = state.item_index.add(log.items[code]);
  state.items = state.item_index.texts();
  for (size_t user = 0; user < log.users.size(); ++user) {
    for (LoggedEvent& event : log.of_user(user)) event.item = number_of_code[event.item];
  }
}

double median_weight(EventLog& log) {
  std::vector<float> weights;
  for (size_t user = 0; user < log.users.size(); ++user) {
    for (const LoggedEvent& event : log.of_user(user)) {
      if (event.weight > 0) weights.push_back(event.weight);
    }
  }
  if (weights.empty()) refuse("every event has the weight 0, so there is nothing to learn from");
  const auto middle = weights.begin() + std::ssize(weights) / 2;
  std::ranges::nth_element(weights, middle);
  return *middle;
}

// It takes the log by value, so that its memory is free for the fits.
void store_events(EventLog log, uint64_t seed, const ThreadPool& pool, RecommenderState& state) {
  constexpr size_t kUsersPerTask = 128;
  if (log.rows == 0) refuse("no row has both a user and an item");
  state.record.rows = log.rows;
  if (log.order) log.order->record_in(state.record);
  state.typical_weight = median_weight(log);
  number_items(log, state);

  Histories& histories = state.histories;
  histories.items = state.items.size();
  for (const uint32_t length : log.lengths) histories.starts.push_back(histories.starts.back() + length);
  histories.events.resize(histories.starts.back());
  pool.parallel_blocks(log.users.size(), kUsersPerTask, [&](size_t begin, size_t end) {
    for (size_t user = begin; user < end; ++user) {
      write_history(log.of_user(user), state.typical_weight, Random(seed, hash_of_id(log.users[user])).bits(),
                    &histories.events[histories.starts[user]]);
    }
  });
  state.users = log.users.texts();
  state.user_index = std::move(log.users);
  state.scorer.popular.resize(histories.items);
  std::iota(state.scorer.popular.begin(), state.scorer.popular.end(), 0);
}

class RecommenderTraining {
 public:
  RecommenderTraining(const RecommenderOptions& options, const std::function<double()>& clock, Checkpoint& checkpoint,
                      const RunContext& context, RecommenderState& state)
      : options_(options),
        clock_(clock),
        checkpoint_(checkpoint),
        context_(context),
        state_(state),
        size_{state.users.size(), state.items.size(), state.histories.events.size()} {}

  void run() {
    warn_if_nothing_links_items();
    Choice choice = choose();
    fit(choice);
    record_outcome(choice);
  }

 private:
  void warn_if_nothing_links_items() const {
    if (size_.events == size_.users) {
      context_.monitor.warn("no user has two items, so only the popular items can be recommended. Check --user");
    } else if (size_.events == size_.items && size_.users > 1) {
      context_.monitor.warn(
          "no item has two users, so nothing that one user has had says what suits another. "
          "Check --item");
    }
  }

  Choice choose() {
    // With fewer, the choice would be worse than the first settings.
    constexpr size_t kMinUsers = 20;
    constexpr double kShareOfTime = 0.6;
    if (options_.validate == 0) return choose_without_validation(options_, size_);
    const Holdout holdout(state_.histories, state_.users, options_.validate, options_.seed);
    if (holdout.users() < kMinUsers) {
      context_.monitor.note(
          fmt::format("nothing was validated, since that needs {} users with two items or more, and "
                      "the log has {}. The settings are the defaults",
                      kMinUsers, holdout.users()));
      return choose_without_validation(options_, size_);
    }
    Pace pace(options_.time_limit, clock_);
    pace.allow_share(kShareOfTime);
    Choice choice = choose_by_validation(holdout, options_, size_, {&checkpoint_, "validation", &pace}, context_);
    if (pace.has_ended_early()) {
      context_.monitor.note(
          fmt::format("--time-limit ended the search after {}", counted(choice.progress.size(), "trial")));
    }
    record_validation(holdout, choice);
    warn_if_no_better_than_popular(choice);
    return choice;
  }

  void warn_if_no_better_than_popular(const Choice& choice) const {
    if (choice.methods.empty() || choice.scores.ndcg > choice.popular_scores.ndcg) return;
    context_.monitor.warn(choice.blend().empty()
                              ? "no method did as well as the most popular items in validation, so the model lists "
                                "those. For personal lists all the same, pass --method neighbours"
                              : "the model did no better than the most popular items in validation");
  }

  // A method that there is no time for loses its share.
  void fit(Choice& choice) {
    const TrainingEvents events(state_.histories);
    Pace pace(options_.time_limit, clock_);
    for (TunedMethod& method : choice.methods) {
      if (!state_.scorer.parts.empty() && method.share > 0 && pace.must_end()) method.share = 0;
      if (method.share == 0) continue;
      const std::string_view name = name_of(method.settings.method);
      const StageName stage = StageName{&checkpoint_, "fit", &pace} / name;
      const auto show_progress = [&](double share) { context_.monitor.progress("Training", share, name); };
      const Part part = fit_part({events, method.settings, options_, stage, context_.pool, show_progress});
      state_.scorer.parts.push_back(with_settings(part, method.settings));
    }
    if (pace.has_ended_early()) {
      context_.monitor.warn("--time-limit cut the last fit short, so the model may be worse than its validation says");
    }
  }

  void record_validation(const Holdout& holdout, const Choice& choice) {
    TrainingRecord& record = state_.record;
    record.validation = choice.scores.as_metrics();
    record.constant_validation = choice.popular_scores.as_metrics();
    record.validation_method =
        fmt::format("{} {}% of the items of {}, with lists of {}", options_.order.empty() ? "a random" : "the last",
                    short_number(100 * options_.validate), counted(holdout.users(), "user"), kValidationTop);
    record.curve = {.x_name = "trial", .y_name = "ndcg", .y = choice.progress};
    record.curve.x.resize(choice.progress.size());
    std::iota(record.curve.x.begin(), record.curve.x.end(), 1);
  }

  void record_outcome(const Choice& choice) {
    Metrics& outcome = state_.record.outcome;
    outcome.set("users", static_cast<double>(size_.users));
    outcome.set("items", static_cast<double>(size_.items));
    outcome.set("pairs", static_cast<double>(size_.events));
    for (const TunedMethod& method : choice.methods) {
      const auto set = [&](std::string_view name, double value) {
        outcome.set(fmt::format("{}_{}", name_of(method.settings.method), name), value);
      };
      set("share", method.share);
      if (method.scores) set("ndcg", method.scores->ndcg);
      for (const Parameter& parameter : parameters_of(method.settings.method, options_, size_)) {
        set(parameter.name, method.settings.*parameter.member);
      }
    }
  }

  const RecommenderOptions& options_;
  const std::function<double()>& clock_;
  Checkpoint& checkpoint_;
  const RunContext& context_;
  RecommenderState& state_;
  const LogSize size_;
};

}  // namespace
}  // namespace sparseflow::recommender

namespace sparseflow {

RecommenderModel train_recommender(recommender::EventLog log, const RecommenderOptions& options,
                                   const std::function<double()>& clock, const RunContext& context) {
  const RecordedOptions recorded = recorded_options(options);
  const auto state = std::make_shared<RecommenderState>();
  state->record.options = set_options(recorded);
  state->columns = static_cast<const EventColumns&>(options);
  recommender::store_events(std::move(log), options.seed, context.pool, *state);

  const auto write_data = [&](ByteWriter& writer) {
    writer.texts(state->users);
    writer.values(state->histories.starts);
    writer.values(state->histories.events);
  };
  Checkpoint checkpoint(options.checkpoint, {recorded, write_data}, context);
  checkpoint.begin({{"validation"}, {"fit"}});
  recommender::RecommenderTraining(options, clock, checkpoint, context, *state).run();
  return RecommenderModel(state);
}

}  // namespace sparseflow
