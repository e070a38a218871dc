#include "algorithms/class_distributions.h"

#include <algorithm>
#include <numeric>

namespace sparseflow {

AliasTable::AliasTable(std::span<const float> weights) : columns_(weights.size()) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<double> heights(weights.size());
  std::vector<uint32_t> small, large;
  for (uint32_t i = 0; i < weights.size(); ++i) {
    heights[i] = weights[i] * static_cast<float>(weights.size()) / total;
    (heights[i] < 1 ? small : large).push_back(i);
    columns_[i] = {1, i};
  }
  while (!small.empty() && !large.empty()) {
    const uint32_t low = small.back(), high = large.back();
    small.pop_back();
    large.pop_back();
    columns_[low] = {static_cast<float>(heights[low]), high};
    heights[high] -= 1 - heights[low];
    (heights[high] < 1 ? small : large).push_back(high);
  }
}

CountTree::CountTree(int32_t range) : range_(range), total_(range) {
  for (int64_t child_classes = 1; levels_.empty() || child_classes < range; child_classes *= kWays) {
    Level& level = levels_.emplace_back();
    level.added.resize((range - 1) / (child_classes * kWays) + 1);
    for (int way = 0; way < kWays; ++way)
      level.initial[way] = static_cast<int32_t>(std::min<int64_t>((way + 1) * child_classes, range));
  }
}

void CountTree::transfer(Snapshot& state) {
  state.fixed(levels_);
  state(total_);
  state.require([&] { return adds_up(); });
}

bool CountTree::adds_up() const {
  CountTree recounted(range_);
  for (int32_t id = 0; id < range_; ++id) {
    const auto& sums = levels_[0].added[id >> kBits];
    const int32_t way = id % kWays, before = way > 0 ? sums[way - 1] : 0;
    if (sums[way] < before) return false;
    recounted.add(id, sums[way] - before);
  }
  return total_ == recounted.total_ && std::ranges::equal(levels_, recounted.levels_, [](const auto& a, const auto& b) {
           return a.initial == b.initial && std::ranges::equal(a.added, b.added);
         });
}

int32_t CountTree::count(int64_t id) const {
  const auto& sums = levels_[0].added[id >> kBits];
  const int64_t way = id % kWays;
  return 1 + sums[way] - (way > 0 ? sums[way - 1] : 0);
}

void CountTree::add(int64_t id, int32_t amount) {
  amount = std::min(amount, kMostTotal - total_);
  total_ += amount;
  for (Level& level : levels_) {
    const auto first = static_cast<int32_t>(id % kWays);
    auto& sums = level.added[id >>= kBits];
    for (int32_t way = 0; way < kWays; ++way) sums[way] += way >= first ? amount : 0;
  }
}

// A batch descends a level at a time, so that its cache misses overlap.
void CountTree::pick_all(std::span<int64_t> numbers) const {
  constexpr size_t kBatch = 64;
  for (size_t first = 0; first < numbers.size(); first += kBatch) {
    const std::span<int64_t> batch = numbers.subspan(first, std::min(kBatch, numbers.size() - first));
    std::array<int32_t, kBatch> nodes{};
    for (size_t depth = levels_.size(); depth-- > 0;) {
      const Level& level = levels_[depth];
      for (size_t i = 0; i < batch.size(); ++i) {
        const auto& sums = level.added[nodes[i]];
        const auto number = static_cast<int32_t>(batch[i]);
        int32_t passed = 0;
        for (int way = 0; way < kWays; ++way) passed += sums[way] + level.initial[way] <= number;
        const int32_t last_passed = (passed - 1) & (kWays - 1);
        batch[i] -= (sums[last_passed] + level.initial[last_passed]) & -static_cast<int32_t>(passed > 0);
        nodes[i] = nodes[i] * kWays + passed;
        if (depth > 0) __builtin_prefetch(&levels_[depth - 1].added[nodes[i]]);
      }
    }
    std::copy_n(nodes.begin(), batch.size(), batch.begin());
  }
}

}  // namespace sparseflow
