#include "learning/recommender/holdout.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/core/random.h"
#include "learning/recommender/event_log.h"

namespace sparseflow::recommender {
namespace {

// Scoring a list takes time for each user, and for each of their events. More than this would tell little more.
constexpr size_t kMaxChosenUsers = 10'000;
constexpr size_t kMaxChosenEvents = 400'000;
constexpr size_t kEnoughChosenUsers = 1000;
// A log with twice as many events is sampled down to this.
constexpr size_t kSampleEvents = 1'000'000;

// A user with one item has nothing to hold out, and links no items.
std::vector<uint32_t> shuffled_users_with_pairs(const Histories& all, const std::vector<std::string>& ids,
                                                uint64_t seed) {
  std::vector<std::pair<uint64_t, uint32_t>> keyed;
  const uint64_t salt = Random(seed).bits();
  for (uint32_t user = 0; user < all.users(); ++user) {
    if (all[user].size() >= 2) keyed.emplace_back(mix_bits(hash_of_id(ids[user]) ^ salt), user);
  }
  std::ranges::sort(keyed);
  std::vector<uint32_t> users;
  users.reserve(keyed.size());
  for (const auto& [key, user] : keyed) users.push_back(user);
  return users;
}

size_t held_out_count(History history, double share) {
  const auto count = static_cast<size_t>(std::lround(share * static_cast<double>(history.size())));
  return std::clamp<size_t>(count, 1, history.size() - 1);
}

}  // namespace

Holdout::Holdout(const Histories& all, const std::vector<std::string>& user_ids, double share, uint64_t seed)
    : all_(all), is_chosen_(all.users()), needs_sample_(all.events.size() > 2 * kSampleEvents) {
  size_t events_in_sample = 0;
  for (const uint32_t user : shuffled_users_with_pairs(all, user_ids, seed)) {
    const bool has_enough = earlier_.users() >= kMaxChosenUsers ||
                            (earlier_.users() >= kEnoughChosenUsers && earlier_.events.size() >= kMaxChosenEvents);
    if (has_enough && events_in_sample >= kSampleEvents) break;
    const History history = all[user];
    events_in_sample += history.size();
    const size_t held_out = held_out_count(history, share);
    std::vector<uint32_t> later_items;
    for (const Event& event : history.last(held_out)) {
      if (event.value > 0) later_items.push_back(event.item);
    }
    if (has_enough || later_items.empty()) {
      others_in_sample_.push_back(user);
      continue;
    }
    is_chosen_[user] = true;
    std::ranges::sort(later_items);
    later_.items.push_back(std::move(later_items));
    std::vector<Event> earlier(history.begin(), history.end() - static_cast<ptrdiff_t>(held_out));
    for (Event& event : earlier) event.age -= std::min<size_t>(event.age, held_out);
    earlier_.add(earlier);
  }
  for (size_t user = 0; user < earlier_.users(); ++user) later_.histories.push_back(earlier_[user]);
}

Histories Holdout::sample() const { return with_others(others_in_sample_); }

Histories Holdout::whole() const {
  std::vector<uint32_t> others;
  for (uint32_t user = 0; user < all_.users(); ++user) {
    if (!is_chosen_[user]) others.push_back(user);
  }
  return with_others(others);
}

Histories Holdout::with_others(const std::vector<uint32_t>& other_users) const {
  Histories histories{.items = all_.items};
  for (const History history : later_.histories) histories.add(history);
  for (const uint32_t user : other_users) histories.add(all_[user]);
  return histories;
}

}  // namespace sparseflow::recommender
