#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

// The allocator of tensors uses this from base/core, so it is inline and needs nothing else of ours.

namespace sparseflow {

inline constexpr size_t kHugePageBytes = size_t{2} << 20;

// Huge pages save page faults, and misses of the TLB in an embedding table. It is only a hint, where there is one.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  const auto start = reinterpret_cast<uintptr_t>(memory);
  const uintptr_t first = (start + kHugePageBytes - 1) & ~(kHugePageBytes - 1);
  const uintptr_t last = (start + bytes) & ~(kHugePageBytes - 1);
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
#endif
}

}  // namespace sparseflow
