#pragma once

#include <cstdint>

namespace sparseflow {

// What a supervised trainer minimises. Model files hold these numbers, so a new loss goes last.
enum class Loss : uint8_t {
  Auto,  // Logistic for classes, and Squared for other numbers
  Logistic,
  Hinge,
  SmoothHinge,
  Squared,
  Poisson,
  Quantile,
  Tweedie,
  Gamma,
  Huber,
  Absolute,
  Ranking,  // orders the rows of each query by their labels
};

}  // namespace sparseflow
