#include "base/platform/mapping.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "base/core/text.h"

namespace sparseflow {

size_t page_bytes() { return static_cast<size_t>(getpagesize()); }

void release_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void* map_huge_pages(size_t bytes) {
  void* const data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

void* grow_mapping(void* data, size_t bytes, size_t new_bytes) {
  void* const moved = mremap(data, bytes, new_bytes, MREMAP_MAYMOVE);
  return moved == MAP_FAILED ? nullptr : moved;
}

void populate_pages(void* data, size_t bytes) {
  constexpr int kPopulateForWriting = 23;  // MADV_POPULATE_WRITE, which the old headers of a wheel's build lack
  if (std::align(page_bytes(), page_bytes(), data, bytes) == nullptr) return;
  madvise(data, bytes - bytes % page_bytes(), kPopulateForWriting);
}

char* reserve_addresses(size_t bytes) {
  void* const address = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return address == MAP_FAILED ? nullptr : static_cast<char*>(address);
}

bool map_file_at(char* address, const File& file, size_t offset, size_t bytes) {
  const void* const mapped = mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file.descriptor(),
                                  static_cast<off_t>(offset));
  return mapped != MAP_FAILED;
}

void unmap(void* data, size_t bytes) { munmap(data, bytes); }

void drop_mapped_pages(void* data, size_t bytes) { madvise(data, bytes, MADV_DONTNEED); }

void punch_hole(const File& file, size_t offset, size_t bytes) {
  fallocate(file.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(bytes));
}

MemoryUsage MemoryMeter::read() const {
  // See proc(5): the file is a line of page counts.
  constexpr size_t kResidentField = 1;
  constexpr size_t kSharedField = 2;
  char text[128];
  const size_t length = statm_.read_at(0, text);
  const std::vector<std::string_view> fields = split({text, length}, ' ');
  const auto bytes_in = [&](size_t field) { return parse_integer(fields.at(field)).value_or(0) * page_bytes(); };
  return {.resident_bytes = bytes_in(kResidentField), .file_bytes = bytes_in(kSharedField)};
}

}  // namespace sparseflow
