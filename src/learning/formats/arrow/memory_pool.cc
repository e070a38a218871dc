// Arrow's memory. Its default pool holds tens of megabytes back, and its other one fragments: see aligned_memory.h.

#include <arrow/memory_pool.h>

#include <algorithm>
#include <cstring>

#include "base/platform/aligned_memory.h"
#include "learning/formats/arrow/parts.h"

namespace sparseflow::arrow_files {
namespace {

class MallocPool final : public arrow::MemoryPool {
 public:
  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** data) override {
    void* const block = size >= 0 ? allocate_aligned(size, alignment) : nullptr;
    if (block == nullptr) return arrow::Status::OutOfMemory("cannot allocate ", size, " bytes");
    *data = static_cast<uint8_t*>(block);
    return arrow::Status::OK();
  }

  arrow::Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment, uint8_t** data) override {
    uint8_t* const old_data = *data;
    ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, data));
    std::memcpy(*data, old_data, std::min(old_size, new_size));
    free_aligned(old_data);
    return arrow::Status::OK();
  }

  void Free(uint8_t* data, int64_t /*size*/, int64_t /*alignment*/) override { free_aligned(data); }

  // Nothing asks for statistics.
  int64_t bytes_allocated() const override { return 0; }
  int64_t total_bytes_allocated() const override { return 0; }
  int64_t num_allocations() const override { return 0; }
  std::string backend_name() const override { return "malloc"; }
};

}  // namespace

arrow::MemoryPool* memory_pool() {
  static MallocPool pool;
  return &pool;
}

}  // namespace sparseflow::arrow_files
