// Scores a model's lists against later events.

#include <algorithm>
#include <optional>
#include <utility>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/recommender/audience.h"
#include "learning/recommender/list_scores.h"

namespace sparseflow::recommender {
namespace {

// For each user, the items of a later log that a list could be asked to foresee.
class LaterItemFinder {
 public:
  LaterItemFinder(const RecommenderState& state, EventLog& log)
      : state_(state), log_(log), model_items_(model_items_of(log, state)) {}

  LaterItems find() {
    LaterItems later;
    for (uint32_t user = 0; user < log_.users.size(); ++user) {
      const std::optional<uint32_t> known = state_.user_index.find(log_.users[user]);
      const History history = known ? state_.histories[*known] : History();
      std::vector<uint32_t> items = new_items_of(user, history);
      if (items.empty()) continue;
      if (!known) unknown_users_.add(log_.users[user]);
      later.histories.push_back(history);
      later.items.push_back(std::move(items));
    }
    return later;
  }

  void tell(Monitor& monitor) const {
    if (repeats_ > 0) {
      monitor.note(fmt::format("left out {} that the user had in training, since such items are never recommended",
                               counted(repeats_, "item")));
    }
    if (unknown_users_.count > 0) {
      monitor.note(fmt::format("training did not have {}, for whom the most popular items are scored",
                               unknown_users_.phrase("user")));
    }
    if (unknown_items_.count > 0) {
      monitor.note(fmt::format("{} of an item that training did not have, such as {}. Each counts as a miss",
                               counted(unknown_items_.count, "event is", "events are"), quote(unknown_items_.first)));
    }
  }

 private:
  std::vector<uint32_t> new_items_of(uint32_t user, History history) {
    std::vector<uint32_t> had;
    for (const Event& event : history) had.push_back(event.item);
    std::ranges::sort(had);
    std::vector<uint32_t> items;
    for (const LoggedEvent& event : log_.of_user(user)) {
      if (event.weight == 0) continue;
      const uint32_t item = model_items_[event.item];
      if (item == kUnknownItem) unknown_items_.add(log_.items[event.item]);
      if (std::ranges::binary_search(had, item)) {
        ++repeats_;
      } else {
        items.push_back(item);
      }
    }
    std::ranges::sort(items);
    return items;
  }

  const RecommenderState& state_;
  EventLog& log_;
  const std::vector<uint32_t> model_items_;
  size_t repeats_ = 0;
  Tally unknown_users_;
  Tally unknown_items_;
};

}  // namespace
}  // namespace sparseflow::recommender

namespace sparseflow {

RecommenderEvaluation RecommenderModel::evaluate(const Dataset& later_events, size_t top, Monitor& monitor) const {
  using namespace recommender;
  if (top == 0) refuse_usage("the number of items to list must be at least 1");
  const RunContext context{.monitor = monitor};
  EventLog log = group_events(later_events, FileOptions(), columns(), LogUse::Later, context);
  LaterItemFinder finder(*state_, log);
  const LaterItems later = finder.find();
  if (later.histories.empty()) {
    refuse(
        "{} has no event of an item that is new to its user, and only those are recommended. Evaluate on events "
        "that training did not have",
        later_events.origins.source());
  }
  finder.tell(monitor);
  // A user's later events may well come before another's earlier ones, so only the means are compared.
  const std::optional<OrderRange> trained = OrderRange::recorded_in(record());
  if (trained && log.order && trained->holds_dates == log.order->holds_dates &&
      log.order->mean_last < trained->mean_last) {
    monitor.warn("on average, users' events here end earlier than in training, but the lists are made for later ones");
  }
  if (!columns().weight.empty() && !log.has_weights) {
    monitor.note(fmt::format("{} has no column {}, so every event counts", later_events.origins.source(),
                             quote(columns().weight)));
  }
  const Scorer popular{.popular = state_->scorer.popular};
  return {.rows = log.rows,
          .users = later.histories.size(),
          .top = top,
          .metrics = score_lists(state_->scorer, later, top, top, context.pool).as_metrics(),
          .popular_metrics = score_lists(popular, later, top, top, context.pool).as_metrics()};
}

}  // namespace sparseflow
