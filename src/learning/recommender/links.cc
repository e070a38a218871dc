#include "learning/recommender/links.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/math/largest_values.h"

namespace sparseflow::recommender {

LinksBuilder::LinksBuilder(const std::vector<uint32_t>& limits) : counts_(limits.size()) {
  links_.starts = {0};
  for (const uint32_t limit : limits) links_.starts.push_back(links_.starts.back() + limit);
  links_.all.resize(links_.starts.back());
}

void LinksBuilder::set(size_t source, std::span<const Link> candidates) {
  Link* const kept = links_.all.data() + links_.starts[source];
  const size_t count = std::min(links_[source].size(), candidates.size());
  counts_[source] = count;
  if (count == 0) return;
  if (count == candidates.size()) {
    std::ranges::copy(candidates, kept);
    return;
  }
  std::vector<float> magnitudes(candidates.size());
  std::ranges::transform(candidates, magnitudes.begin(), [](const Link& link) { return std::abs(link.weight); });
  LargestValues largest(count);
  largest.add(magnitudes.data(), magnitudes.size(), 0);
  std::vector<int32_t> positions(count);
  largest.take(magnitudes.data(), positions.data());
  for (size_t i = 0; i < count; ++i) kept[i] = candidates[positions[i]];
}

// Closes the gaps that items with fewer links than their limits have left.
Links LinksBuilder::finish() && {
  uint64_t end = 0;
  for (size_t source = 0; source < counts_.size(); ++source) {
    const uint64_t start = std::exchange(links_.starts[source], end);
    if (start != end) std::copy_n(links_.all.data() + start, counts_[source], links_.all.data() + end);
    end += counts_[source];
  }
  links_.starts.back() = end;
  links_.all.resize(end);
  return std::move(links_);
}

}  // namespace sparseflow::recommender
