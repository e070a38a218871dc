#include "base/execution/buffer.h"

#include <cstring>

#include "base/core/fail.h"
#include "base/execution/scratch_space.h"
#include "base/platform/aligned_memory.h"
#include "base/platform/mapping.h"

namespace sparseflow {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

bool is_mapped(size_t bytes) { return bytes >= kHugePage; }

[[noreturn]] void out_of_memory(size_t count, size_t element_bytes) {
  fail(Code::ResourceExhausted, "out of memory: cannot allocate {:.0f} MB",
       static_cast<double>(count) * static_cast<double>(element_bytes) / 1e6);
}

size_t rounded_bytes(size_t count, size_t element_bytes) {
  constexpr size_t kMaxBytes = size_t{1} << 62;  // so that rounding up cannot overflow
  if (count > kMaxBytes / element_bytes) out_of_memory(count, element_bytes);
  const size_t bytes = count * element_bytes;
  const size_t unit = is_mapped(bytes) ? kHugePage : kCacheLine;
  return (bytes + unit - 1) / unit * unit;
}

void* allocate_zeroed(size_t bytes) {
  if (is_mapped(bytes)) return map_huge_pages(bytes);
  void* const data = allocate_aligned(bytes, kCacheLine);
  if (data != nullptr) std::memset(data, 0, bytes);
  return data;
}

}  // namespace

Pages::Pages(size_t count, size_t element_bytes, MemoryBudget budget, Use use)
    : bytes_(rounded_bytes(count, element_bytes)), budget_(std::move(budget)), use_(use) {
  if (bytes_ == 0) return;
  if (budget_.belongs_on_disk(bytes_, use)) {
    std::unique_ptr<SpilledBlock> block = budget_.make_spilled_block(use);
    block->grow(bytes_);
    spilled_ = block.release();
    data_ = spilled_->data();
    bytes_ = spilled_->bytes();
    return;
  }
  data_ = allocate_zeroed(bytes_);
  if (data_ == nullptr) out_of_memory(count, element_bytes);
  budget_.add_block(bytes_);
}

Pages::~Pages() {
  if (spilled_ != nullptr) {
    delete spilled_;
    return;
  }
  budget_.remove_block(bytes_);
  if (is_mapped(bytes_)) {
    unmap(data_, bytes_);
  } else {
    free_aligned(data_);
  }
}

void Pages::grow(size_t count, size_t element_bytes) {
  const size_t new_bytes = rounded_bytes(count, element_bytes);
  if (spilled_ != nullptr) {
    spilled_->grow(new_bytes);
    data_ = spilled_->data();
    bytes_ = spilled_->bytes();
  } else if (is_mapped(bytes_) && !budget_.belongs_on_disk(new_bytes, use_)) {
    void* const moved = grow_mapping(data_, bytes_, new_bytes);
    if (moved == nullptr) out_of_memory(count, element_bytes);
    budget_.remove_block(bytes_);
    budget_.add_block(new_bytes);
    data_ = moved;
    bytes_ = new_bytes;
  } else {
    Pages larger(count, element_bytes, budget_, use_);
    if (bytes_ > 0) std::memcpy(larger.data_, data_, bytes_);
    *this = std::move(larger);
  }
}

}  // namespace sparseflow
