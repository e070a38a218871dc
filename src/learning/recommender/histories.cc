#include "learning/recommender/histories.h"

namespace sparseflow::recommender {

std::vector<uint32_t> popularity_of(const Histories& histories) {
  std::vector<uint32_t> users(histories.items);
  for (const Event& event : histories.events) users[event.item] += event.value > 0 ? 1 : 0;
  return users;
}

Occurrences::Occurrences(const Histories& histories) : starts_{0} {
  for (const uint32_t users : popularity_of(histories)) starts_.push_back(starts_.back() + users);
  all_.resize(starts_.back());
  std::vector<uint64_t> next = starts_;
  for (uint32_t user = 0; user < histories.users(); ++user) {
    for (uint64_t position = histories.starts[user]; position < histories.starts[user + 1]; ++position) {
      const Event& event = histories.events[position];
      if (event.value > 0) all_[next[event.item]++] = {user, static_cast<uint32_t>(position), event.value};
    }
  }
}

}  // namespace sparseflow::recommender
