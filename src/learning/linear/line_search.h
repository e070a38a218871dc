#pragma once

#include "learning/linear/problem.h"

// Finds how far to go along a direction of descent. It needs no pass over the matrix, only the rows' scores and how
// they change along the direction.

namespace sparseflow::linear {

// With respect to the length of the step.
struct Derivatives {
  double first;
  double second;
};

// Those of the weighted sum of one output's losses, at scores + length·changes.
Derivatives loss_derivatives_along(const Problem& problem, size_t output, const Buffer<double>& scores,
                                   const Buffer<double>& changes, double length);

// The first of those, for a ranker's pairs.
double pair_derivative_along(const Problem& problem, const Buffer<double>& scores, const Buffer<double>& changes,
                             double length);

// A length at which the first derivative of a convex function is about 0, given that at length 0, which is negative.
// It is 0 if no step was found to descend.
double find_step_length(double initial_derivative, FunctionRef<Derivatives(double length)> derivatives_at);

}  // namespace sparseflow::linear
