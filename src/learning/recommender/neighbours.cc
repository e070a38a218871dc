// Item-to-item neighbours (Deshpande and Karypis 2004), counted within a window of each history.
//
// The link from i to j sums the users who had both. With an order, a pair counts less the further apart it is, and less
// if j came first. The sum is divided by powers of both items' popularity. One row is held at a time.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "learning/recommender/methods.h"

namespace sparseflow::recommender {
namespace {

// A rare item has too few events to tell many neighbours, and most items are rare. So the links grow with the events.
std::vector<uint32_t> link_limits(const TrainingEvents& events, int max_links) {
  constexpr double kAlwaysAffordable = 2e7;
  constexpr double kMinLinksPerEvent = 2;
  constexpr double kMinLinks = 10;
  const auto all_events = static_cast<double>(std::max<size_t>(events.occurrences.size(), 1));
  const double links_per_event = std::max(kMinLinksPerEvent, kAlwaysAffordable / all_events);
  const double most = std::min<double>(max_links, static_cast<double>(events.histories.items));
  std::vector<uint32_t> limits(events.histories.items);
  for (size_t item = 0; item < limits.size(); ++item) {
    const auto users = static_cast<double>(events.occurrences[item].size());
    if (users > 0) limits[item] = static_cast<uint32_t>(std::min(most, std::max(kMinLinks, links_per_event * users)));
  }
  return limits;
}

std::vector<float> popularity_factors(const TrainingEvents& events, double discount) {
  // As if each item had this many more users, so that one chance pair of rare items is no strong link.
  constexpr double kShrinkage = 5;
  std::vector<float> factors(events.histories.items);
  for (size_t item = 0; item < factors.size(); ++item) {
    const auto users = static_cast<double>(events.occurrences[item].size());
    factors[item] = static_cast<float>(std::pow(users + kShrinkage, -discount));
  }
  return factors;
}

// What a pair counts for, by the difference of the two events' ages.
struct PairWeights {
  explicit PairWeights(const FitSettings& settings) {
    // Events of one moment, which without an order are all of a user's, are in random order. The nearest are a sample.
    constexpr size_t kMinReach = 200;
    const auto window = static_cast<size_t>(settings.window);
    reach = std::max(window, kMinReach);
    const auto tied = static_cast<float>((1 + settings.backward) / 2);
    forward = {tied};
    backward = {tied};
    for (size_t distance = 1; distance <= window; ++distance) {
      // Steep at first for the very next items, and with a long tail for those after them.
      const double nearness = std::pow(1 - static_cast<double>(distance - 1) / settings.window, 4);
      forward.push_back(static_cast<float>(nearness));
      backward.push_back(static_cast<float>(settings.backward * nearness));
    }
  }

  // The most events that are looked at on each side.
  size_t reach;
  std::vector<float> forward;
  std::vector<float> backward;
};

// One thread's sums for one source item.
class alignas(64) PairCounter {
 public:
  PairCounter(const FitRequest& request, const PairWeights& weights)
      : events_(request.events),
        user_discount_(static_cast<float>(request.settings.user_discount)),
        weights_(weights),
        sums_(events_.histories.items),
        // One more, since an item is written before it is known to be new.
        targets_(events_.histories.items + 1) {}

  // The links of the item, with their sums as weights. They are valid until the next call.
  std::span<Link> count(size_t source) {
    constexpr size_t kPrefetchDistance = 8;
    const Histories& histories = events_.histories;
    const auto occurrences = events_.occurrences[source];
    size_t found = 0;
    for (size_t i = 0; i < occurrences.size(); ++i) {
      if (i + kPrefetchDistance < occurrences.size()) {
        __builtin_prefetch(&histories.starts[occurrences[i + kPrefetchDistance].user]);
        __builtin_prefetch(&histories.events[occurrences[i + kPrefetchDistance].event]);
      }
      found = add_pairs(occurrences[i], found);
    }
    const std::span<Link> links(targets_.data(), found);
    for (Link& link : links) link.weight = std::exchange(sums_[link.target], 0.0F);
    return links;
  }

 private:
  // Takes and gives the number of targets that have been found.
  size_t add_pairs(const Occurrences::Occurrence& occurrence, size_t found) {
    const History history = events_.histories[occurrence.user];
    const size_t position = occurrence.event - events_.histories.starts[occurrence.user];
    const uint32_t age = history[position].age;
    float factor = occurrence.value;
    if (user_discount_ > 0) factor *= std::pow(static_cast<float>(history.size()), -user_discount_);
    const auto add = [&, sums = sums_.data(), targets = targets_.data()](const Event& event, float nearness) {
      const float before = sums[event.item];
      const float amount = factor * nearness * event.value;
      sums[event.item] = before + amount;
      // Without a branch, which could not be predicted.
      targets[found].target = event.item;
      found += static_cast<size_t>(before == 0) & static_cast<size_t>(amount > 0);
    };

    const size_t end = std::min(history.size(), position + 1 + weights_.reach);
    for (size_t later = position + 1; later < end; ++later) {
      const size_t distance = age - history[later].age;
      if (distance >= weights_.forward.size()) break;
      add(history[later], weights_.forward[distance]);
    }
    const size_t begin = position - std::min(position, weights_.reach);
    for (size_t earlier = position; earlier-- > begin;) {
      const size_t distance = history[earlier].age - age;
      if (distance >= weights_.backward.size()) break;
      add(history[earlier], weights_.backward[distance]);
    }
    return found;
  }

  const TrainingEvents& events_;
  const float user_discount_;
  const PairWeights& weights_;
  std::vector<float> sums_;
  std::vector<Link> targets_;
};

}  // namespace

Links fit_neighbours(const FitRequest& request) {
  constexpr size_t kItemsPerTask = 16;
  // The popular items come first, and these get their links whatever the time.
  constexpr size_t kMinItems = 1024;
  const TrainingEvents& events = request.events;
  const size_t items = events.histories.items;
  const PairWeights weights(request.settings);
  const std::vector<float> source_factors = popularity_factors(events, request.settings.source_discount);
  const std::vector<float> target_factors = popularity_factors(events, request.settings.discount);

  LinksBuilder builder(link_limits(events, request.options.links));
  std::vector<std::optional<PairCounter>> counters(request.pool.size());
  request.pool.parallel_for((items + kItemsPerTask - 1) / kItemsPerTask, [&](size_t task, int worker) {
    const size_t first = task * kItemsPerTask;
    if (first >= kMinItems && request.stage.must_end()) return;
    if (worker == 0) request.show_progress(static_cast<double>(first) / static_cast<double>(items));
    if (!counters[worker]) counters[worker].emplace(request, weights);
    for (size_t source = first; source < std::min(items, first + kItemsPerTask); ++source) {
      const std::span<Link> links = counters[worker]->count(source);
      for (Link& link : links) link.weight *= source_factors[source] * target_factors[link.target];
      builder.set(source, links);
    }
  });
  return std::move(builder).finish();
}

}  // namespace sparseflow::recommender
