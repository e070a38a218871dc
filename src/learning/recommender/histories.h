#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/execution/buffer.h"

// A log of events as the methods see it: each user's distinct items in order, and the same by item.

namespace sparseflow::recommender {

// All that a user did with one item. Model files hold these.
struct Event {
  uint32_t item;
  // How many of the user's items came later. Those of one moment have one age, and without an order all have 0.
  uint32_t age;
  // 1 for a typical event. With 0, the user has had the item, but that says nothing of their taste.
  float value;
};

// The oldest first.
using History = std::span<const Event>;

struct Histories {
  size_t users() const { return starts.size() - 1; }
  History operator[](size_t user) const { return {events.data() + starts[user], starts[user + 1] - starts[user]}; }
  void add(History history) {
    events.append(history);
    starts.push_back(events.size());
  }

  // Every event's item is below it.
  size_t items = 0;
  std::vector<uint64_t> starts = {0};
  Buffer<Event> events;
};

// For each item, the users whose event with it has a value above 0.
std::vector<uint32_t> popularity_of(const Histories& histories);

// Where each item occurs with a value above 0.
class Occurrences {
 public:
  struct Occurrence {
    uint32_t user;
    uint32_t event;  // a position in Histories::events
    float value;
  };

  explicit Occurrences(const Histories& histories);

  std::span<const Occurrence> operator[](size_t item) const {
    return {all_.data() + starts_[item], starts_[item + 1] - starts_[item]};
  }
  size_t size() const { return all_.size(); }

 private:
  std::vector<uint64_t> starts_;
  Buffer<Occurrence> all_;
};

// What a method is fitted to.
struct TrainingEvents {
  explicit TrainingEvents(const Histories& all) : histories(all), occurrences(all) {}

  const Histories& histories;
  const Occurrences occurrences;
};

}  // namespace sparseflow::recommender
