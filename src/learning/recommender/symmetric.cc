#include "learning/recommender/symmetric.h"

#include <algorithm>
#include <cmath>

#include "base/core/fail.h"
#include "base/execution/buffer.h"
#include "base/math/dense.h"

namespace sparseflow::recommender {
namespace {

// The sweep operator (Goodnight 1979), on a block of pivots K at a time:
//   A[K,K] ← -A[K,K]⁻¹,   A[K,j] ← A[K,K]⁻¹ A[K,j],   A[i,j] ← A[i,j] - A[i,K] A[K,K]⁻¹ A[K,j]
// It keeps the matrix symmetric, so only the lower triangle is worked on. After all pivots, that is minus the inverse.
class Sweep {
 public:
  // A multiple of the rows and of the columns of multiply_add's tiles.
  static constexpr size_t kBlock = 96;

  Sweep(float* matrix, size_t size, size_t step)
      : matrix_(matrix), size_(size), step_(step), pivot_rows_(kBlock * step), minus_solved_(kBlock * step) {}

  void sweep_block(size_t first, const ThreadPool& pool) {
    const size_t count = std::min(kBlock, size_ - first);
    for (size_t column = 0; column < size_; ++column) {
      for (size_t k = 0; k < count; ++k) pivot_rows_[k * step_ + column] = lower(first + k, column);
    }
    const Square minus_inverse = minus_inverse_of_pivots(first, count);
    std::ranges::fill(minus_solved_, 0.0F);
    multiply_add({minus_inverse.values.data(), count, 1}, pivot_rows_.data(), step_, minus_solved_.data(), step_, count,
                 count, size_);

    // The longest rows come first, so that the threads end together.
    const size_t blocks = (size_ + kBlock - 1) / kBlock;
    pool.parallel_for(blocks, [&](size_t task, int) { update_rows((blocks - 1 - task) * kBlock, count); });

    for (size_t column = 0; column < size_; ++column) {
      const bool is_pivot = column >= first && column < first + count;
      for (size_t k = 0; k < count; ++k) {
        lower(first + k, column) = is_pivot ? minus_inverse(k, column - first) : -minus_solved_[k * step_ + column];
      }
    }
  }

  void negate_and_mirror() {
    for (size_t row = 0; row < size_; ++row) {
      for (size_t column = 0; column <= row; ++column) {
        const float value = -lower(row, column);
        matrix_[row * step_ + column] = value;
        matrix_[column * step_ + row] = value;
      }
    }
  }

 private:
  float& lower(size_t i, size_t j) { return matrix_[std::max(i, j) * step_ + std::min(i, j)]; }

  Square minus_inverse_of_pivots(size_t first, size_t count) {
    Square pivots(count);
    for (size_t k = 0; k < count; ++k) std::copy_n(&pivot_rows_[k * step_ + first], count, &pivots(k, 0));
    const Cholesky cholesky(pivots);
    Square inverse = cholesky.lower_inverse.transposed() * cholesky.lower_inverse;
    for (float& value : inverse.values) value = -value;
    return inverse;
  }

  void update_rows(size_t first_row, size_t pivots) {
    const size_t rows = std::min(kBlock, size_ - first_row);
    // A copy that fits the first cache.
    float left[kBlock * kBlock];
    for (size_t k = 0; k < pivots; ++k) std::copy_n(&pivot_rows_[k * step_ + first_row], rows, &left[k * kBlock]);
    multiply_add({left, 1, kBlock}, minus_solved_.data(), step_, matrix_ + first_row * step_, step_, rows, pivots,
                 first_row + rows);
  }

  float* const matrix_;
  const size_t size_;
  const size_t step_;
  Buffer<float> pivot_rows_;    // A[K, :]
  Buffer<float> minus_solved_;  // -A[K,K]⁻¹ A[K, :]
};

}  // namespace

Square Square::identity(size_t size) {
  Square matrix(size);
  for (size_t i = 0; i < size; ++i) matrix(i, i) = 1;
  return matrix;
}

Square Square::transposed() const {
  Square result(size);
  for (size_t row = 0; row < size; ++row) {
    for (size_t column = 0; column < size; ++column) result(column, row) = (*this)(row, column);
  }
  return result;
}

Square Square::operator*(const Square& right) const {
  Square product(size);
  multiply_add({values.data(), size, 1}, right.values.data(), size, product.values.data(), size, size, size, size);
  return product;
}

Cholesky::Cholesky(const Square& matrix) : lower(matrix.size), lower_inverse(matrix.size) {
  const size_t size = matrix.size;
  std::vector<double> factor(size * size);
  std::vector<double> inverse(size * size);
  for (size_t i = 0; i < size; ++i) {
    double* const row = &factor[i * size];
    for (size_t j = 0; j < i; ++j) row[j] = (matrix(i, j) - dot(row, &factor[j * size], j)) / factor[j * size + j];
    const double pivot = matrix(i, i) - dot(row, row, i);
    if (!(pivot > 0)) refuse("the equations of training are too near to singular for float32. Raise --l2");
    row[i] = std::sqrt(pivot);

    double* const inverse_row = &inverse[i * size];
    for (size_t j = 0; j < i; ++j) add_scaled(-row[j] / row[i], &inverse[j * size], inverse_row, j + 1);
    inverse_row[i] = 1 / row[i];
  }
  const auto to_float = [](double value) { return static_cast<float>(value); };
  std::ranges::transform(factor, lower.values.begin(), to_float);
  std::ranges::transform(inverse, lower_inverse.values.begin(), to_float);
}

void invert_symmetric(float* matrix, size_t size, size_t step, const ThreadPool& pool) {
  Sweep sweep(matrix, size, step);
  for (size_t first = 0; first < size; first += Sweep::kBlock) sweep.sweep_block(first, pool);
  sweep.negate_and_mirror();
}

}  // namespace sparseflow::recommender
