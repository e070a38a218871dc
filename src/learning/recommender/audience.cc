#include "learning/recommender/audience.h"

#include <algorithm>
#include <optional>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/recommender/list_scores.h"
#include "learning/table/names.h"

namespace sparseflow::recommender {
namespace {

void note_unknown_items(const Tally& unknown, Monitor& monitor) {
  if (unknown.count == 0) return;
  monitor.note(fmt::format("left out the events of {} that training did not have", unknown.phrase("item")));
}

// Without a column of weights, a row of a model that had one is a typical event.
double typical_weight_for(const RecommenderState& state, bool has_weights) {
  return has_weights || state.columns.weight.empty() ? state.typical_weight : 1;
}

}  // namespace

std::string Tally::phrase(std::string_view noun) const {
  return fmt::format("{} ({}{})", counted(count, noun), count > 1 ? "such as " : "", quote(first));
}

std::vector<uint32_t> model_items_of(const EventLog& log, const RecommenderState& state) {
  std::vector<uint32_t> items(log.items.size());
  for (uint32_t code = 0; code < items.size(); ++code) {
    items[code] = state.item_index.find(log.items[code]).value_or(kUnknownItem);
  }
  return items;
}

AudienceHistories::AudienceHistories(const RecommenderState& state, const Audience& audience, const RunContext& context)
    : state_(state), is_everyone_(!audience.users && !audience.events) {
  if (audience.is_new && !audience.events) refuse_usage("new users need a table of their events");
  if (is_everyone_) {
    for (size_t user = 0; user < state.users.size(); ++user) histories_.push_back(state.histories[user]);
    return;
  }
  EventLog log;
  if (audience.events) {
    log = group_events(*audience.events, FileOptions(), state.columns, LogUse::Later, context);
    if (!state.columns.order.empty() && !ColumnNames(*audience.events).find(state.columns.order)) {
      context.monitor.note(fmt::format("{} has no column {}, so each user's last row is taken for the latest",
                                       audience.events->origins.source(), quote(state.columns.order)));
    }
    if (!state.columns.weight.empty() && !log.has_weights) {
      context.monitor.note(fmt::format("{} has no column {}, so each row is a typical event",
                                       audience.events->origins.source(), quote(state.columns.weight)));
    }
    join_log(log, audience.is_new, context.monitor);
  }
  users_ = audience.users ? *audience.users : log.users.texts();
  for (const std::string& user : users_) {
    const std::optional<uint32_t> in_log = log.users.find(user);
    if (in_log) {
      histories_.push_back(joined_[*in_log]);
    } else {
      histories_.push_back(audience.is_new ? History() : known_history(user));
    }
  }
}

AudienceHistories::AudienceHistories(const RecommenderState& state, const UserHistory& history, Monitor& monitor)
    : state_(state), users_{history.user} {
  const bool has_weights = !history.weights.empty();
  if (has_weights && history.weights.size() != history.items.size()) {
    refuse("a history has {}, but {}", counted(history.items.size(), "item"),
           counted(history.weights.size(), "weight"));
  }
  Tally unknown;
  std::vector<LoggedEvent> events;
  for (size_t position = 0; position < history.items.size(); ++position) {
    const double weight = has_weights ? history.weights[position] : 1;
    if (!is_valid_weight(weight)) refuse("a history has the weight {}, but each must be {}", weight, kValidWeights);
    const std::optional<uint32_t> item = state.item_index.find(history.items[position]);
    if (item) {
      events.push_back({*item, static_cast<float>(weight), static_cast<double>(position)});
    } else {
      unknown.add(history.items[position]);
    }
  }
  note_unknown_items(unknown, monitor);
  events.resize(merge_repeats(events));
  add_joined(known_history(history.user), events, typical_weight_for(state, has_weights));
  histories_ = {joined_[0]};
}

History AudienceHistories::known_history(std::string_view user) const {
  const std::optional<uint32_t> known = state_.user_index.find(user);
  return known ? state_.histories[*known] : History();
}

void AudienceHistories::add_joined(History earlier, std::span<LoggedEvent> later, double typical_weight) {
  std::ranges::sort(later, {}, &LoggedEvent::item);
  // From the latest back, since an event's age counts those after it that stay.
  std::vector<Event> history;
  uint32_t age = later.size();
  uint32_t age_before = 0;
  for (size_t position = earlier.size(); position-- > 0;) {
    const Event& event = earlier[position];
    if (std::ranges::binary_search(later, event.item, {}, &LoggedEvent::item)) continue;
    if (event.age != age_before) age = later.size() + history.size();
    age_before = event.age;
    history.push_back({.item = event.item, .age = age, .value = event.value});
  }
  std::ranges::reverse(history);
  const size_t kept = history.size();
  history.resize(kept + later.size());
  write_history(later, typical_weight, /*seed=*/0, history.data() + kept);
  joined_.add(history);
}

void AudienceHistories::join_log(EventLog& log, bool is_new, Monitor& monitor) {
  const std::vector<uint32_t> model_items = model_items_of(log, state_);
  Tally unknown_items;
  for (uint32_t code = 0; code < model_items.size(); ++code) {
    if (model_items[code] == kUnknownItem) unknown_items.add(log.items[code]);
  }
  note_unknown_items(unknown_items, monitor);

  Tally known_users;
  std::vector<LoggedEvent> later;
  for (uint32_t user = 0; user < log.users.size(); ++user) {
    later.clear();
    for (LoggedEvent event : log.of_user(user)) {
      event.item = model_items[event.item];
      if (event.item != kUnknownItem) later.push_back(event);
    }
    const History earlier = is_new ? History() : known_history(log.users[user]);
    if (!earlier.empty()) known_users.add(log.users[user]);
    add_joined(earlier, later, typical_weight_for(state_, log.has_weights));
  }
  if (known_users.count == 0) return;
  monitor.note(
      fmt::format("training knew {}, so these events follow the ones that it had", known_users.phrase("user")));
  const std::optional<OrderRange> trained = OrderRange::recorded_in(state_.record);
  if (trained && log.order && trained->holds_dates == log.order->holds_dates && log.order->last < trained->first) {
    monitor.warn(fmt::format("these events have {}, and training's had {}. Though earlier, they count as the latest",
                             log.order->phrase(), trained->phrase()));
  }
}

}  // namespace sparseflow::recommender
