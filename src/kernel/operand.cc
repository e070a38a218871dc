#include "kernel/operand.h"

#include "core/elements.h"
#include "core/fail.h"

namespace sparseflow {

std::string Operand::name() const {
  return position_ < 0 ? std::string(name_) : fmt::format("{}[{}]", name_, position_);
}

const Operand& Operand::shaped(std::span<const int64_t> sizes) const {
  const auto fits = [](int64_t wanted, int64_t size) { return wanted == kAny || wanted == size; };
  if (std::ranges::equal(sizes, tensor_->shape().sizes(), fits)) return *this;
  std::string wanted;
  for (const int64_t size : sizes)
    wanted += (wanted.empty() ? "" : ", ") + (size == kAny ? "any" : std::to_string(size));
  refuse("{} must {}, but has the shape {}", name(), sizes.empty() ? "be a scalar" : "have the shape [" + wanted + "]",
         tensor_->shape().to_string());
}

const Operand& Operand::of_rank_at_least(int rank) const {
  if (tensor_->rank() >= rank) return *this;
  refuse("{} must have at least {} axes, but has the shape {}", name(), rank, tensor_->shape().to_string());
}

Array<int64_t> Operand::integers() const {
  if (tensor_->dtype() == DataType::Int64) return Array<int64_t>::borrow(tensor_->values<int64_t>());
  if (tensor_->dtype() == DataType::Int32) {
    const std::span<const int32_t> narrow = tensor_->values<int32_t>();
    auto wide = std::make_shared_for_overwrite<int64_t[]>(narrow.size());
    const std::span<const int64_t> values(wide.get(), std::ranges::copy(narrow, wide.get()).out);
    return {values, std::move(wide)};
  }
  const auto wide = std::make_shared<const Tensor>(cast(*tensor_, DataType::Int64));
  return {wide->values<int64_t>(), wide};
}

Shape Operand::as_shape() const {
  const Array<int64_t> sizes = shaped({kAny}).integers();
  for (const int64_t size : sizes) {
    if (size < 0) refuse("{} holds the negative size {}", name(), size);
  }
  return std::span<const int64_t>(sizes);
}

void Operand::refuse_index(int64_t value, int64_t limit) const {
  refuse("{} holds {}, which is outside [0, {})", name(), value, limit);
}

int checked_axis(int64_t axis, int rank, std::string_view name) {
  if (axis < -rank || axis >= rank) refuse("{} is {}, which is outside [{}, {})", name, axis, -rank, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace sparseflow
