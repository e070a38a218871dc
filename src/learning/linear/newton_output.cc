#include "learning/linear/newton_output.h"

#include <bit>
#include <numeric>

#include "base/math/losses.h"
#include "learning/linear/line_search.h"
#include "learning/linear/row_sums.h"
#include "learning/objectives/pairwise_loss.h"

namespace sparseflow::linear {
namespace {

// Epochs 0, 2, 5, 10, 20, 40 and so on: the Hessian changes less as the point converges.
bool is_preconditioner_due(int epoch) {
  return epoch == 0 || epoch == 2 || (epoch % 5 == 0 && std::has_single_bit(epoch / 5U));
}

}  // namespace

NewtonOutput::NewtonOutput(const Problem& problem, const Fit& fit, size_t lane)
    : scores(problem.rows.size(), problem.context.memory),
      row_scratch(problem.rows.size(), problem.context.memory),
      problem_(&problem),
      output_(fit.first + lane) {
  for (size_t j = 0; j < columns(); ++j) point.push_back(fit.weights[j * fit.lanes + lane]);
  point.push_back(fit.intercepts[lane]);
}

void NewtonOutput::transfer(Snapshot& state) {
  state.fixed(point);
  state(gradient_, last_step_);
  state.fixed(scores);
  state(preconditioner_, is_free_, memory_, objective, gap_estimate, is_stuck);
  state.require([&] {
    const size_t size = point.size();
    return gradient_.size() == size && last_step_.size() == size && preconditioner_.has_size(size) &&
           memory_.has_size(size);
  });
}

double NewtonOutput::current_objective() const {
  const Problem& problem = *problem_;
  const auto add_losses = [&](const RowChunk& chunk, double* sums) {
    RowChunk::Values losses;
    problem.objective().primals(chunk.part_of(scores), chunk.labels, losses);
    double sum = sums[0];
    for (size_t i = 0; i < chunk.size; ++i) sum += chunk.weights[i] * losses[i];
    sums[0] = sum;
  };
  const std::vector<double> sums = problem.pairs ? problem.pairs->losses(scores, problem.context.pool)
                                                 : sum_over_chunks(problem, output_, 1, add_losses);
  double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  for (size_t j = 0; j < columns(); ++j)
    total += problem.l1 * std::abs(point[j]) + problem.l2 / 2 * point[j] * point[j];
  return total;
}

void NewtonOutput::write_row_gradients(size_t begin, size_t end) {
  for_each_chunk(*problem_, output_, begin, end, [&](const RowChunk& chunk) {
    RowChunk::Values gradients;
    problem_->objective().gradients(chunk.part_of(scores), chunk.labels, gradients);
    for (size_t i = 0; i < chunk.size; ++i) row_scratch[chunk.first + i] = chunk.weights[i] * gradients[i];
  });
}

void NewtonOutput::set_gradient(const double* sums, size_t stride, size_t max_pairs) {
  const Problem& problem = *problem_;
  Vector gradient(columns() + 1);
  for (size_t j = 0; j < columns(); ++j) gradient[j] = sums[j * stride] + problem.l2 * point[j];
  if (problem.has_intercept && !problem.pairs)
    gradient.back() = problem.context.collective.total(std::accumulate(row_scratch.begin(), row_scratch.end(), 0.0));
  if (!gradient_.empty()) {
    Vector change = std::move(gradient_);
    for (size_t j = 0; j < change.size(); ++j) change[j] = gradient[j] - change[j];
    memory_.add(last_step_, std::move(change), max_pairs);
  }
  gradient_ = std::move(gradient);
  objective = current_objective();
  // This bound comes from strong convexity. Without L2, choose_direction() makes the estimate.
  if (problem.l2 > 0) {
    const Vector steepest = pseudo_gradient();
    gap_estimate = dot(steepest.data(), steepest.data(), columns()) / (2 * problem.l2);
  }
}

// The gradient with the L1 term's, which at a weight of 0 cancels as much of it as it can.
Vector NewtonOutput::pseudo_gradient() const {
  const double l1 = problem_->l1;
  Vector gradient = gradient_;
  if (l1 == 0) return gradient;
  for (size_t j = 0; j < columns(); ++j)
    gradient[j] = point[j] == 0 ? shrunk(gradient[j], l1) : gradient[j] + std::copysign(l1, point[j]);
  return gradient;
}

void NewtonOutput::write_row_hessians() {
  const Problem& problem = *problem_;
  if (problem.pairs) {
    problem.pairs->write_hessians(scores, row_scratch, problem.context.pool);
    return;
  }
  const double min_hessian = problem.traits().min_hessian;
  for_each_chunk(problem, output_, 0, problem.rows.size(), [&](const RowChunk& chunk) {
    RowChunk::Values hessians;
    problem.objective().hessians(chunk.part_of(scores), chunk.labels, hessians);
    for (size_t i = 0; i < chunk.size; ++i)
      row_scratch[chunk.first + i] = chunk.weights[i] * std::max(hessians[i], min_hessian);
  });
}

void NewtonOutput::update_preconditioner(const Vector& gradient, int epoch, uint64_t seed) {
  const Problem& problem = *problem_;
  std::vector<bool> is_free(columns() + 1, problem.has_intercept);
  for (size_t j = 0; j < columns(); ++j) is_free[j] = problem.l1 == 0 || point[j] != 0 || gradient[j] != 0;
  const bool is_dense = Preconditioner::is_dense(problem);
  const bool hessian_may_differ = epoch == 0 || !problem.traits().has_constant_hessian;
  const bool is_worthwhile = is_preconditioner_due(epoch) || (is_dense && Preconditioner::is_cheap(problem));
  if (is_free == is_free_ && !(hessian_may_differ && is_worthwhile)) return;

  is_free_ = std::move(is_free);
  write_row_hessians();
  Random random(seed, mix_bits(output_) + epoch);
  preconditioner_.update(problem, row_scratch, is_free_, random);
  if (is_dense) memory_.clear();  // a fresh Hessian knows more than the old steps do
}

void NewtonOutput::choose_direction(int epoch, uint64_t seed) {
  const Vector gradient = pseudo_gradient();
  update_preconditioner(gradient, epoch, seed);
  // If the direction does not descend, the second attempt is without the memory.
  for (int attempt = 0; attempt < 2; ++attempt) {
    direction = gradient;
    memory_.apply(direction, preconditioner_);
    for (size_t j = 0; j < direction.size(); ++j) {
      const bool is_penalised_zero = problem_->l1 > 0 && j < columns() && point[j] == 0;
      const bool leaves_orthant = is_penalised_zero && direction[j] * gradient[j] <= 0;
      direction[j] = leaves_orthant || !is_free_[j] ? 0 : -direction[j];
    }
    if (inner_product(direction, gradient) < 0) break;
    memory_.clear();
  }
  // Newton's decrement: about twice what the step will gain.
  if (problem_->l2 == 0) gap_estimate = std::abs(inner_product(direction, gradient));
}

double NewtonOutput::search_line() const {
  const Problem& problem = *problem_;
  const double initial_derivative = inner_product(pseudo_gradient(), direction);
  if (!(initial_derivative < 0)) return 0;

  // Within an orthant, the penalties are a parabola along the direction.
  Derivatives penalty{.first = problem.l2 * dot(point.data(), direction.data(), columns()),
                      .second = problem.l2 * dot(direction.data(), direction.data(), columns())};
  if (problem.l1 > 0) {
    for (size_t j = 0; j < columns(); ++j) {
      const double orthant = point[j] != 0 ? point[j] : direction[j];
      penalty.first += std::copysign(problem.l1, orthant) * direction[j];
    }
  }
  return find_step_length(initial_derivative, [&](double length) {
    if (problem.pairs) {
      const double first =
          pair_derivative_along(problem, scores, row_scratch, length) + penalty.first + length * penalty.second;
      return Derivatives{.first = first, .second = (first - initial_derivative) / length};  // the secant's
    }
    const Derivatives losses = loss_derivatives_along(problem, output_, scores, row_scratch, length);
    return Derivatives{.first = losses.first + penalty.first + length * penalty.second,
                       .second = losses.second + penalty.second};
  });
}

// Says whether a weight stopped at 0.
bool NewtonOutput::move(double length, bool replaces_last_step) {
  bool is_projected = false;
  last_step_.resize(point.size());
  for (size_t j = 0; j < point.size(); ++j) {
    const double from = replaces_last_step ? point[j] - last_step_[j] : point[j];
    const double to = from + length * direction[j];
    const bool crosses_zero = problem_->l1 > 0 && j < columns() && from * to < 0;
    is_projected |= crosses_zero;
    point[j] = crosses_zero ? 0 : to;
    last_step_[j] = point[j] - from;
  }
  return is_projected;
}

bool NewtonOutput::take_step() {
  last_length_ = search_line();
  is_stuck = last_length_ == 0;
  add_scaled(last_length_, row_scratch.data(), scores.data(), scores.size());
  return move(last_length_, /*replaces_last_step=*/false);
}

bool NewtonOutput::has_worsened() const {
  constexpr double kRoundingError = 1e-7;  // scores come from float weights
  return !(current_objective() <= objective + kRoundingError * std::abs(objective));
}

void NewtonOutput::shorten_step(int halvings) {
  move(std::ldexp(last_length_, -halvings), /*replaces_last_step=*/true);
}

}  // namespace sparseflow::linear
