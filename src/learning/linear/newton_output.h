#pragma once

#include "learning/linear/curvature_memory.h"
#include "learning/linear/problem.h"

// One output's part in the quasi-Newton method of newton.cc: its state, and each step that needs no pass over the
// matrix. With L1, a step stays within an orthant (Andrew and Gao 2007).

namespace sparseflow::linear {

// A Vector runs over the columns and then the intercept, and a Buffer over the problem's rows.
class NewtonOutput {
 public:
  NewtonOutput() = default;
  // It starts from output number `lane` of the fit.
  NewtonOutput(const Problem& problem, const Fit& fit, size_t lane);
  void transfer(Snapshot& state);

  // Puts weight times gradient of these positions into `row_scratch`.
  void write_row_gradients(size_t begin, size_t end);
  // Takes the gradient of the losses, which is every `stride`th of `sums`, and updates the objective.
  void set_gradient(const double* sums, size_t stride, size_t max_pairs);
  void choose_direction(int epoch, uint64_t seed);
  // Moves the point and the scores along the direction, whose scores must be in `row_scratch`. It says whether a weight
  // would have changed its sign and so stopped at 0, which leaves the scores out of date.
  bool take_step();
  // Whether the objective at the current scores is above that before the last step.
  bool has_worsened() const;
  // Takes the last step again, with its first length halved this many times.
  void shorten_step(int halvings);

  Vector point;
  Vector direction;
  Buffer<double> scores;
  // By turns the rows' gradients, their hessians, and how their scores change along the direction.
  Buffer<double> row_scratch;
  double objective = 0;
  double gap_estimate = INFINITY;
  bool is_stuck = false;

 private:
  size_t columns() const { return problem_->matrix.columns; }
  double current_objective() const;
  Vector pseudo_gradient() const;
  void write_row_hessians();
  void update_preconditioner(const Vector& gradient, int epoch, uint64_t seed);
  double search_line() const;
  bool move(double length, bool replaces_last_step);

  const Problem* problem_ = nullptr;
  size_t output_ = 0;
  Vector gradient_;  // without the L1 term's
  Vector last_step_;
  double last_length_ = 0;
  Preconditioner preconditioner_;
  std::vector<bool> is_free_;  // false for a weight that L1 holds at 0, and for an intercept that is not fitted
  CurvatureMemory memory_;
};

}  // namespace sparseflow::linear
