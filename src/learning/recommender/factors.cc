#include "learning/recommender/factors.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/math/matrix_product.h"

namespace sparseflow::recommender {

ItemFactors::ItemFactors(Buffer<float> whitened_rows, size_t row_width, float event_confidence)
    : rows(std::move(whitened_rows)), width(row_width), confidence(event_confidence) {
  // So that rounding never lifts a product above the product of the norms.
  constexpr float kSlack = 1.001F;
  const size_t items = rows.size() / width;
  packed.resize(packed_size(width, items));
  pack_matrix(Strided{rows.data(), width, 1}.transposed(), width, items, packed.data());

  norms.resize(items);
  norm_bounds.resize((items + kItemsPerChunk - 1) / kItemsPerChunk);
  float largest = 0;
  for (size_t item = items; item-- > 0;) {
    norms[item] = kSlack * std::sqrt(dot((*this)[item], (*this)[item], width));
    largest = std::max(largest, norms[item]);
    norm_bounds[item / kItemsPerChunk] = largest;
  }
}

}  // namespace sparseflow::recommender
