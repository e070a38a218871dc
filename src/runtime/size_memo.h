#pragma once

#include <span>
#include <vector>

#include "sparseflow/core/tensor.h"

namespace sparseflow {

// The last results of a step that computes with sizes alone. Half of an estimator's steps do, and sizes seldom change
// from one run to the next.
class SizeMemo {
 public:
  // Shape, Size and Rank do not look at their input's elements.
  explicit SizeMemo(bool only_measures) : only_measures_(only_measures) {}

  // Fills the outputs, if the inputs are as they were.
  bool recall(std::span<const Tensor> inputs, std::span<Tensor> outputs) const;
  // Keeps copies, since a tensor may be the caller's memory. It keeps nothing that is large.
  void remember(std::span<const Tensor> inputs, std::span<const Tensor> outputs);

 private:
  bool only_measures_;
  Shape measured_;
  std::vector<Tensor> inputs_, outputs_;
};

}  // namespace sparseflow
