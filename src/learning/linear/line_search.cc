#include "learning/linear/line_search.h"

#include "base/math/dense.h"
#include "learning/linear/row_sums.h"
#include "learning/objectives/pairwise_loss.h"

namespace sparseflow::linear {

Derivatives loss_derivatives_along(const Problem& problem, size_t output, const Buffer<double>& scores,
                                   const Buffer<double>& changes, double length) {
  const auto add_chunk = [&](const RowChunk& chunk, double* sums) {
    const std::span<const double> start = chunk.part_of(scores);
    const std::span<const double> change = chunk.part_of(changes);
    RowChunk::Values moved;
    for (size_t i = 0; i < chunk.size; ++i) moved[i] = start[i] + length * change[i];
    RowChunk::Values gradients;
    RowChunk::Values hessians;
    problem.objective().derivatives({moved.data(), chunk.size}, chunk.labels, gradients, hessians);
    double first = sums[0];
    double second = sums[1];
    for (size_t i = 0; i < chunk.size; ++i) {
      first += chunk.weights[i] * gradients[i] * change[i];
      second += chunk.weights[i] * hessians[i] * change[i] * change[i];
    }
    sums[0] = first;
    sums[1] = second;
  };
  const std::vector<double> sums = sum_over_chunks(problem, output, 2, add_chunk);
  return {.first = sums[0], .second = sums[1]};
}

double pair_derivative_along(const Problem& problem, const Buffer<double>& scores, const Buffer<double>& changes,
                             double length) {
  Buffer<double> moved(scores.size(), problem.context.memory);
  for (size_t i = 0; i < moved.size(); ++i) moved[i] = scores[i] + length * changes[i];
  Buffer<double> gradients(scores.size(), problem.context.memory);
  problem.pairs->write_gradients(moved, gradients, problem.context.pool);
  return dot(gradients.data(), changes.data(), changes.size());
}

// Newton's method within a bracket. Where it does not serve, the length grows until there is an upper bound, and is
// then found by bisection.
double find_step_length(double initial_derivative, FunctionRef<Derivatives(double)> derivatives_at) {
  constexpr int kMaxTrials = 60;  // enough for bisection to use up a double's digits
  // The strong Wolfe condition's constant, as is usual for a nearly exact search.
  constexpr double kFlatEnough = 0.1;
  // Newton's method can crawl, as it does down an exponential, so within a bracket it gets only the first few trials.
  constexpr int kNewtonTrials = 3;
  constexpr double kMaxNewtonGrowth = 8;
  constexpr double kGrowth = 4;

  double low = 0;
  double high = INFINITY;
  double length = 1;
  for (int trial = 0; trial < kMaxTrials; ++trial) {
    const Derivatives derivatives = derivatives_at(length);
    if (std::abs(derivatives.first) <= kFlatEnough * -initial_derivative) return length;
    if (derivatives.first < 0) {
      low = length;
    } else {
      high = length;
    }
    const bool is_bracketed = !std::isinf(high);
    const double newton = length - derivatives.first / derivatives.second;
    const bool is_safe = newton > low && newton < high && newton < kMaxNewtonGrowth * length;
    if (is_safe && (trial < kNewtonTrials || !is_bracketed)) {
      length = newton;
    } else if (is_bracketed) {
      length = (low + high) / 2;
    } else {
      length *= kGrowth;
    }
  }
  return low;
}

}  // namespace sparseflow::linear
