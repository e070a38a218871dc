#include "base/core/block_cache.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "base/platform/huge_pages.h"

namespace sparseflow {
namespace {

constexpr int kSmallestClassBits = 8;
constexpr int kClassBitsPerDoubling = 2;
constexpr size_t kClassesPerDoubling = size_t{1} << kClassBitsPerDoubling;
// A cache this small is never trimmed, so that runs on a few rows need no malloc at all.
constexpr size_t kAlwaysHeldBytes = size_t{1} << 20;
// The memory of an unusually large request is given back after at most two windows of this many runs.
constexpr int kRunsPerWindow = 256;

thread_local constinit BlockCache* current_cache = nullptr;

// The largest class whose capacity is at most `bytes`, which is at least the smallest one's.
size_t class_within(size_t bytes) {
  const size_t bits = std::bit_width(bytes) - 1;
  const size_t fraction = (bytes >> (bits - kClassBitsPerDoubling)) - kClassesPerDoubling;
  return (bits - kSmallestClassBits) * kClassesPerDoubling + fraction;
}

size_t class_that_holds(size_t bytes) {
  return bytes <= (size_t{1} << kSmallestClassBits) ? 0 : class_within(bytes - 1) + 1;
}

size_t capacity_of(size_t size_class) {
  const size_t bits = kSmallestClassBits + size_class / kClassesPerDoubling;
  return (kClassesPerDoubling + size_class % kClassesPerDoubling) << (bits - kClassBitsPerDoubling);
}

}  // namespace

BlockCache::Run::Run(BlockCache& cache) : outer_(std::exchange(current_cache, &cache)) {}

BlockCache::Run::~Run() { std::exchange(current_cache, outer_)->end_run(); }

BlockCache::~BlockCache() {
  for (size_t size_class = 0; size_class < kClassCount; ++size_class) {
    while (lists_[size_class] != nullptr) std::free(pop(size_class));
  }
}

BlockCache::Header* BlockCache::new_block(size_t capacity) {
  auto* const block = static_cast<Header*>(std::malloc(sizeof(Header) + capacity));
  if (block != nullptr) block->capacity = capacity;
  return block;
}

void* BlockCache::allocate(size_t bytes) {
  BlockCache* const cache = current_cache;
  if (cache != nullptr && bytes <= capacity_of(kClassCount - 1)) {
    Header* const block = cache->take(bytes);
    return block == nullptr ? nullptr : block + 1;
  }
  Header* const block = new_block(std::max(bytes, capacity_of(0)));
  if (block == nullptr) return nullptr;
  if (bytes > kHugePageBytes) prefer_huge_pages(block, bytes);
  return block + 1;
}

void BlockCache::free(void* block) noexcept {
  Header* const header = static_cast<Header*>(block) - 1;
  if (BlockCache* const cache = current_cache) {
    cache->give(header);
  } else {
    std::free(header);
  }
}

BlockCache::Header* BlockCache::pop(size_t size_class) {
  Header* const block = lists_[size_class];
  lists_[size_class] = block->next;
  held_bytes_ -= block->capacity;
  return block;
}

// A block of up to twice the size will do, so that requests of varying size share the blocks of the largest.
BlockCache::Header* BlockCache::take(size_t bytes) {
  const size_t wanted = class_that_holds(bytes);
  const size_t last = std::min(wanted + kClassesPerDoubling, kClassCount - 1);
  size_t size_class = wanted;
  while (size_class < last && lists_[size_class] == nullptr) ++size_class;
  Header* block = nullptr;
  if (lists_[size_class] != nullptr) {
    block = pop(size_class);
  } else {
    ++misses_;
    // The request has probably grown, and the new block takes over from a slightly smaller one.
    for (size_t smaller = wanted; smaller > 0 && wanted - smaller < kClassesPerDoubling; --smaller) {
      if (held_bytes_ + bytes <= kAlwaysHeldBytes || lists_[smaller - 1] == nullptr) continue;
      std::free(pop(smaller - 1));
      break;
    }
    shrink_for(capacity_of(wanted));
    block = new_block(capacity_of(wanted));
    if (block == nullptr) return nullptr;
    if (bytes > kHugePageBytes) prefer_huge_pages(block, bytes);
  }
  used_bytes_ += static_cast<int64_t>(block->capacity);
  peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  return block;
}

void BlockCache::give(Header* block) noexcept {
  const size_t size_class = std::min(class_within(block->capacity), kClassCount - 1);
  block->next = lists_[size_class];
  lists_[size_class] = block;
  held_bytes_ += block->capacity;
  used_bytes_ -= static_cast<int64_t>(block->capacity);
}

// Frees blocks, the largest first, until those held and those in use are within twice the recent peak.
void BlockCache::shrink_for(size_t more_bytes) noexcept {
  const int64_t used = std::max<int64_t>(used_bytes_, 0) + static_cast<int64_t>(more_bytes);
  const int64_t peak = std::max({peak_bytes_, earlier_peak_bytes_, used});
  const size_t limit = std::max(kAlwaysHeldBytes, static_cast<size_t>(2 * peak - used));
  size_t size_class = kClassCount - 1;
  while (held_bytes_ > limit) {
    while (lists_[size_class] == nullptr) --size_class;
    std::free(pop(size_class));
  }
}

void BlockCache::end_run() noexcept {
  used_bytes_ = 0;
  ++runs_in_window_;
  if (runs_in_window_ == kRunsPerWindow) {
    earlier_peak_bytes_ = std::exchange(peak_bytes_, 0);
    runs_in_window_ = 0;
  }
  shrink_for(0);
}

}  // namespace sparseflow
