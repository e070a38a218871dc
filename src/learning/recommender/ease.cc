// EASE (Steck 2019): a ridge regression of each item on all the others, which one inverse gives for all of them.
//
//   P = (X'X + l2·I)⁻¹,   and the link from i to j is -P[i,j] / P[j,j].
//
// P is dense, so only a bounded number of the most popular items take part, and each keeps its strongest links.

#include <algorithm>
#include <utility>

#include "learning/recommender/methods.h"
#include "learning/recommender/symmetric.h"

namespace sparseflow::recommender {
namespace {

// The inverse takes the cube of this in operations: a fraction of a second, or where the log is large a few seconds.
size_t ease_items(const TrainingEvents& events) {
  constexpr size_t kLargeLog = 2'000'000;
  return std::min<size_t>(events.histories.items, events.occurrences.size() < kLargeLog ? 2048 : 4096);
}

// The lower triangle of X'X + l2·I. Each row has a spare element after the diagonal.
void fill_item_gram(const FitRequest& request, size_t size, size_t step, float* gram) {
  constexpr size_t kPrefetchDistance = 8;
  const Histories& histories = request.events.histories;
  request.pool.parallel_for(size, [&](size_t item, int worker) {
    if (worker == 0) request.show_progress(static_cast<double>(item) / static_cast<double>(size));
    float* const row = gram + item * step;
    const auto occurrences = request.events.occurrences[item];
    for (size_t i = 0; i < occurrences.size(); ++i) {
      if (i + kPrefetchDistance < occurrences.size()) {
        __builtin_prefetch(&histories.starts[occurrences[i + kPrefetchDistance].user]);
        __builtin_prefetch(&histories.events[occurrences[i + kPrefetchDistance].event]);
      }
      const float value = occurrences[i].value;
      // Later items go to the spare element, which saves a branch.
      for (const Event& event : histories[occurrences[i].user]) {
        row[std::min<size_t>(event.item, item + 1)] += value * event.value;
      }
    }
    row[item] += static_cast<float>(request.settings.l2);
  });
}

}  // namespace

Links fit_ease(const FitRequest& request) {
  // Rows that are a power of two apart would compete for the same places in the cache.
  constexpr size_t kPadding = 16;
  const size_t size = ease_items(request.events);
  const size_t step = size + kPadding;
  Buffer<float> precision(size * step);
  fill_item_gram(request, size, step, precision.data());
  invert_symmetric(precision.data(), size, step, request.pool);

  std::vector<float> diagonal(size);
  for (size_t item = 0; item < size; ++item) diagonal[item] = precision[item * step + item];
  std::vector<uint32_t> limits(request.events.histories.items);
  std::fill_n(limits.begin(), size, std::min<size_t>(request.options.links, size));
  LinksBuilder builder(limits);
  request.pool.parallel_for(size, [&](size_t source, int) {
    std::vector<Link> links;
    links.reserve(size);
    for (uint32_t target = 0; target < size; ++target) {
      const float element = precision[source * step + target];
      if (target != source && element != 0) links.push_back({target, -element / diagonal[target]});
    }
    builder.set(source, links);
  });
  return std::move(builder).finish();
}

}  // namespace sparseflow::recommender
