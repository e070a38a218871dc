#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/execution/buffer.h"

// The items' vectors from ALS, and the least-squares problem that gives a row its vector.
//
// The vectors are whitened: Y'Y + l2·I has become the identity. So a row's problem (Hu, Koren and Volinsky 2008) is
//   (I + Σ (c - 1) y y') x = Σ c p y
// over its own events alone, with the confidence c and the preference p. A step of conjugate gradients then needs no
// product with Y'Y, and is preconditioned by it.

namespace sparseflow::recommender {

// A vector's length is a multiple of this, with zeros after the last factor.
inline constexpr size_t kFactorAlignment = 16;

struct ItemFactors {
  // Scoring takes this many items at a time.
  static constexpr size_t kItemsPerChunk = 256;

  ItemFactors(Buffer<float> whitened_rows, size_t row_width, float event_confidence);

  const float* operator[](size_t item) const { return &rows[item * width]; }

  Buffer<float> rows;
  size_t width;
  // Of an event with the value 1.
  float confidence;

  // Derived from the rows.
  Buffer<float> packed;
  std::vector<float> norms;
  // For each chunk, the largest norm in it or after it. Rare items come last and have short vectors.
  std::vector<float> norm_bounds;
};

// One event in a row's problem.
struct FactorTerm {
  const float* y;
  float extra_confidence;  // c - 1
  float target;            // c p
};

// An event with the value 0 counts as any other pair does.
inline FactorTerm term_of(const float* y, float confidence, float value, float preference) {
  const float weight = confidence * value;
  return {.y = y, .extra_confidence = value > 0 ? weight - 1 : 0, .target = weight * preference};
}

// Improves x by up to `steps` of conjugate gradients. `scratch` has room for three vectors.
void solve_row(std::span<const FactorTerm> terms, size_t width, int steps, float* x, float* scratch);
// The same, with `right_side` in place of Σ c p y.
void solve_row_for(const float* right_side, std::span<const FactorTerm> terms, size_t width, int steps, float* x,
                   float* scratch);

// The first position from `begin` on whose score is at least `threshold`, or else `end`.
size_t find_score_from(const float* scores, size_t begin, size_t end, float threshold);

}  // namespace sparseflow::recommender
