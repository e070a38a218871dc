#include "runtime/size_memo.h"

#include <algorithm>

#include "core/elements.h"

namespace sparseflow {
namespace {

bool is_small(const Tensor& tensor) {
  constexpr int64_t kMostElements = 8;
  return tensor.has_value() && is_plain(tensor.dtype()) && tensor.size() <= kMostElements;
}

}  // namespace

bool SizeMemo::recall(std::span<const Tensor> inputs, std::span<Tensor> outputs) const {
  if (outputs_.empty() || !(only_measures_ ? inputs[0].shape() == measured_ : std::ranges::equal(inputs, inputs_)))
    return false;
  std::ranges::copy(outputs_, outputs.begin());
  return true;
}

void SizeMemo::remember(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  inputs_.clear();
  outputs_.clear();
  if (!std::ranges::all_of(outputs, is_small) || !(only_measures_ || std::ranges::all_of(inputs, is_small))) return;
  if (only_measures_) {
    measured_ = inputs[0].shape();
  } else {
    for (const Tensor& input : inputs) inputs_.push_back(input.clone());
  }
  for (const Tensor& output : outputs) outputs_.push_back(output.is_sole_owner() ? output : output.clone());
}

}  // namespace sparseflow
