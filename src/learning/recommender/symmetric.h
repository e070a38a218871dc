#pragma once

#include <cstddef>
#include <vector>

#include "base/execution/thread_pool.h"

// Factoring and inverting positive definite matrices. Each refuses one that rounding has made singular.

namespace sparseflow::recommender {

// A small matrix, by rows.
struct Square {
  explicit Square(size_t rows) : size(rows), values(rows * rows) {}
  static Square identity(size_t size);

  float& operator()(size_t row, size_t column) { return values[row * size + column]; }
  float operator()(size_t row, size_t column) const { return values[row * size + column]; }
  Square transposed() const;
  Square operator*(const Square& right) const;

  size_t size;
  std::vector<float> values;
};

// A = L L'
struct Cholesky {
  // It reads the lower triangle.
  explicit Cholesky(const Square& matrix);

  Square lower;
  Square lower_inverse;
};

// Reads the lower triangle of a large matrix whose rows are `step` apart, and leaves its whole inverse there.
void invert_symmetric(float* matrix, size_t size, size_t step, const ThreadPool& pool);

}  // namespace sparseflow::recommender
