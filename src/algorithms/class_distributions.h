#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/snapshot.h"

// Distributions over classes 0 … range - 1. They turn random numbers into classes, and leave the numbers to the caller.

namespace sparseflow {

// How often a class of this probability comes up in `draws` draws that gave `kept` classes. If repeats were
// dropped, that is the chance that it comes up at all.
inline double expected_count(double probability, int64_t kept, int64_t draws) {
  if (draws == kept) return static_cast<double>(kept) * probability;
  return -std::expm1(static_cast<double>(draws) * std::log1p(-probability));
}

class LogUniform {
 public:
  explicit LogUniform(int64_t range) : range_(range), log_range_(std::log1p(static_cast<double>(range))) {}

  int64_t pick(double unit) const {
    return static_cast<int64_t>((static_cast<uint64_t>(std::exp(unit * log_range_)) - 1) % range_);
  }
  double probability(int64_t id) const {
    return std::log((static_cast<double>(id) + 2) / (static_cast<double>(id) + 1)) / log_range_;
  }

 private:
  uint64_t range_;
  double log_range_;
};

// Walker's alias method, built in TensorFlow's order so that seeded draws agree with it.
class AliasTable {
 public:
  explicit AliasTable(std::span<const float> weights);

  uint32_t range() const { return static_cast<uint32_t>(columns_.size()); }
  // `column` is uniform below range(), and `unit` in [0, 1).
  uint32_t pick(uint32_t column, float unit) const {
    return unit < columns_[column].height ? column : columns_[column].alias;
  }

 private:
  struct Column {
    float height;
    uint32_t alias;
  };
  std::vector<Column> columns_;
};

// A count for each class, which starts at 1. It is a 16-way tree of running sums, so that a node is one cache line and
// is searched without a branch. Only what was added is stored, so classes that never came up cost no memory.
class CountTree {
 public:
  static constexpr int32_t kMostClasses = 1 << 30;
  static constexpr int32_t kMostTotal = INT32_MAX;

  explicit CountTree(int32_t range);

  void transfer(Snapshot& state);

  int32_t total() const { return total_; }
  int32_t count(int64_t id) const;
  // The total stops at kMostTotal.
  void add(int64_t id, int32_t amount = 1);
  // Replaces each number below total() by the first class whose running count exceeds it.
  void pick_all(std::span<int64_t> numbers) const;

 private:
  static constexpr int kBits = 4, kWays = 1 << kBits;
  struct Level {
    void transfer(Snapshot& state) {
      state(initial);
      state.fixed(added);
    }

    std::array<int32_t, kWays> initial;
    Buffer<std::array<int32_t, kWays>> added;
  };

  bool adds_up() const;

  std::vector<Level> levels_;  // from the leaves up
  int32_t range_, total_;
};

}  // namespace sparseflow
