#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "algorithms/losses.h"
#include "sparseflow/embeddings/embeddings.h"

namespace sparseflow::embeddings {

// Turns the scores of one context token into the loss's slopes. Score 0 is the true token's, and the rest are the
// sampled ones'. `shifts` are added first: 0 for negative sampling (Mikolov et al. 2013), less the logarithm of the
// expected count for NCE (Mnih and Teh 2012) and sampled softmax (Jean et al. 2015), and -infinity for a sampled token
// that is the true one.
inline void scores_to_slopes(EmbeddingLoss loss, std::span<const float> shifts, std::span<float> scores) {
  std::ranges::transform(scores, shifts, scores.begin(), std::plus());
  if (loss == EmbeddingLoss::SampledSoftmax) {
    softmax_in_place(scores);
  } else {
    for (float& score : scores) score = 1 / (1 + std::exp(-score));
  }
  scores[0] -= 1;
}

}  // namespace sparseflow::embeddings
