#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/execution/buffer.h"

// Sparse weights from item to item. Having had an item adds each of its links' weights to the target's score.

namespace sparseflow::recommender {

// Model files hold these.
struct Link {
  uint32_t target;
  float weight;
};

struct Links {
  std::span<const Link> operator[](size_t source) const {
    return {all.data() + starts[source], starts[source + 1] - starts[source]};
  }

  std::vector<uint64_t> starts;
  Buffer<Link> all;
};

class LinksBuilder {
 public:
  // The most links that each item may have.
  explicit LinksBuilder(const std::vector<uint32_t>& limits);

  // Keeps the candidates of the largest magnitudes. Threads may set different sources at once.
  void set(size_t source, std::span<const Link> candidates);
  Links finish() &&;

 private:
  Links links_;
  std::vector<uint32_t> counts_;
};

}  // namespace sparseflow::recommender
