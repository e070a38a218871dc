#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "learning/recommender/state.h"

// Finds the histories of those who are to get recommendations, from training and from later events.

namespace sparseflow::recommender {

// Counts the cases of something that the user should hear of, and keeps the first as an example.
struct Tally {
  void add(std::string_view example) {
    if (count++ == 0) first = example;
  }
  // As `1 user ("a")` or `2 users (such as "a")`.
  std::string phrase(std::string_view noun) const;

  size_t count = 0;
  std::string first;
};

// It refers to the state.
class AudienceHistories {
 public:
  AudienceHistories(const RecommenderState& state, const Audience& audience, const RunContext& context);
  AudienceHistories(const RecommenderState& state, const UserHistory& history, Monitor& monitor);

  const std::vector<std::string>& users() const { return is_everyone_ ? state_.users : users_; }
  // An unknown user's is empty.
  const std::vector<History>& histories() const { return histories_; }

 private:
  History known_history(std::string_view user) const;
  // The events' items are the model's. An item that was had before takes the later event's place and value.
  void add_joined(History earlier, std::span<LoggedEvent> later, double typical_weight);
  void join_log(EventLog& log, bool is_new, Monitor& monitor);

  const RecommenderState& state_;
  bool is_everyone_ = false;
  std::vector<std::string> users_;
  std::vector<History> histories_;
  Histories joined_;
};

// For each of the log's items, its position in the model or kUnknownItem.
std::vector<uint32_t> model_items_of(const EventLog& log, const RecommenderState& state);

}  // namespace sparseflow::recommender
