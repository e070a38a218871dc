#pragma once

#include <cstdint>

namespace sparseflow {

// Model files hold these numbers.
enum class Loss : uint8_t { Auto, Logistic, Hinge, SmoothHinge, Squared, Poisson, Quantile };

}  // namespace sparseflow
