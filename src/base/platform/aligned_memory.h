#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>

// Aligned blocks from plain malloc. glibc 2.36's aligned_alloc does not reuse a freed block for another of
// its size, so the heap of a loop over batches grows to several times what it holds.

namespace sparseflow {

// Null if there is no memory. The alignment is a power of two.
inline void* allocate_aligned(size_t bytes, size_t alignment) {
  const size_t slack = sizeof(void*) + alignment;
  void* const block = bytes <= SIZE_MAX - slack ? std::malloc(bytes + slack) : nullptr;
  if (block == nullptr) return nullptr;
  // The block's own address is kept just before the data.
  char* data = static_cast<char*>(block) + sizeof block;
  data += -reinterpret_cast<uintptr_t>(data) & (alignment - 1);
  std::memcpy(data - sizeof block, &block, sizeof block);
  return data;
}

inline void free_aligned(void* data) {
  if (data == nullptr) return;
  void* block = nullptr;
  std::memcpy(&block, static_cast<char*>(data) - sizeof block, sizeof block);
  std::free(block);
}

}  // namespace sparseflow
