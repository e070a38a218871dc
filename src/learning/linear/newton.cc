// A quasi-Newton method on the problem of problem.h, for dense or correlated columns, on which SDCA is slow.
//
// It is L-BFGS, started from a sampled Hessian. The outputs of a fit are separate problems (newton_output.h) that share
// the two passes over the matrix in each epoch: one for the gradients, and one for the scores of the directions.

#include <atomic>

#include "learning/linear/dual_objective.h"
#include "learning/linear/newton_output.h"
#include "learning/linear/row_sums.h"
#include "learning/objectives/pairwise_loss.h"

namespace sparseflow::linear {
namespace {

class Newton {
 public:
  Newton(const Problem& problem, Fit& fit, const Stopping& stopping)
      : problem_(problem), fit_(fit), stopping_(stopping) {
    fit.duals = {};
    outputs_.reserve(fit.count);
    for (size_t k = 0; k < fit.count; ++k) outputs_.emplace_back(problem, fit, k);
    score_points();
  }

  Certificate solve() {
    Stage stage(stopping_.stage, [this](Snapshot& state) { transfer(state); });
    while (true) {
      update_gradients();
      const Certificate estimate = estimated_certificate();
      if (!std::isfinite(estimate.objective)) return {.gap = NAN};
      stopping_.report(epoch_, estimate.relative_gap());
      if (const std::optional<Certificate> certificate = final_certificate(estimate)) {
        store_weights(&NewtonOutput::point);
        for (size_t k = 0; k < fit_.count; ++k) fit_.intercepts[k] = outputs_[k].point.back();
        if (problem_.pairs) fit_.intercepts[0] = 0;  // it only served the preconditioner, to centre the columns
        return *certificate;
      }
      take_steps();
      ++epoch_;
      stage.offer(epoch_);
    }
  }

 private:
  void transfer(Snapshot& state) {
    state(epoch_, estimate_correction_);
    state.fixed(outputs_);
    state(fit_.gaps);
    state.require([&] { return epoch_ >= 0 && epoch_ <= stopping_.max_epochs; });
  }

  void for_each_output(FunctionRef<void(size_t)> work) const {
    problem_.context.for_each_with_collective(fit_.count, [&](size_t k, int) { work(k); });
  }

  // Puts one vector of each output into the fit's weights, which is the layout that the row kernels read.
  void store_weights(Vector NewtonOutput::* vector) {
    for (size_t k = 0; k < fit_.count; ++k) {
      const Vector& values = outputs_[k].*vector;
      for (size_t j = 0; j < problem_.matrix.columns; ++j)
        fit_.weights[j * fit_.lanes + k] = static_cast<float>(values[j]);
    }
  }

  // One pass over the matrix: scores each row with each output's `vector`, as weights and an intercept.
  void score(Vector NewtonOutput::* vector, Buffer<double> NewtonOutput::* results, bool adds_offsets) {
    store_weights(vector);
    const RowKernels kernels = row_kernels(fit_.lanes, /*shrinks=*/false);
    problem_.context.pool.parallel_blocks(problem_.rows.size(), kRowsPerTask, [&](size_t begin, size_t end) {
      float products[kMaxLanes];
      for (size_t position = begin; position < end; ++position) {
        const uint32_t row = problem_.rows[position];
        kernels.score(problem_.matrix.row(row), fit_.weights.data(), 0, products);
        const double offset = adds_offsets ? problem_.targets.offset(row) : 0;
        for (size_t k = 0; k < fit_.count; ++k) {
          const double intercept = (outputs_[k].*vector).back();
          (outputs_[k].*results)[position] = products[k] + intercept + offset;
        }
      }
    });
  }

  void score_points() { score(&NewtonOutput::point, &NewtonOutput::scores, /*adds_offsets=*/true); }
  void score_directions() { score(&NewtonOutput::direction, &NewtonOutput::row_scratch, /*adds_offsets=*/false); }

  void write_row_gradients() {
    if (problem_.pairs) {
      problem_.pairs->write_gradients(outputs_[0].scores, outputs_[0].row_scratch, problem_.context.pool);
      return;
    }
    problem_.context.pool.parallel_blocks(problem_.rows.size(), kRowsPerTask, [&](size_t begin, size_t end) {
      for (NewtonOutput& output : outputs_) output.write_row_gradients(begin, end);
    });
  }

  // Each remembered step takes two vectors as long as the weights, so a large model remembers fewer.
  size_t max_remembered_steps() const {
    constexpr size_t kManyWeights = 1'000'000;
    constexpr size_t kStepsForManyWeights = 5;
    constexpr size_t kSteps = 20;
    return problem_.matrix.columns * fit_.count > kManyWeights ? kStepsForManyWeights : kSteps;
  }

  void update_gradients() {
    write_row_gradients();
    const Buffer<double> sums = sum_scaled_rows(problem_, fit_.lanes, [&](size_t position, float* factors) {
      for (size_t k = 0; k < fit_.count; ++k) factors[k] = static_cast<float>(outputs_[k].row_scratch[position]);
      return true;
    });
    for_each_output([&](size_t k) { outputs_[k].set_gradient(sums.data() + k, fit_.lanes, max_remembered_steps()); });
  }

  Certificate estimated_certificate() const {
    Certificate estimate{.epochs = epoch_, .perfect_loss = problem_.perfect_loss};
    for (const NewtonOutput& output : outputs_) {
      estimate.objective += output.objective;
      estimate.gap += output.gap_estimate;
    }
    return estimate;
  }

  // The dual variables are the negative gradients of the rows' losses.
  Certificate certify(Certificate estimate) const {
    // With no penalty at all there is no dual bound, and the estimate has to do.
    if (problem_.l1 == 0 && problem_.l2 == 0) return estimate;
    // Pairs have no intercept to spoil it, so with L2 the estimate is a bound already.
    if (problem_.pairs) return estimate;
    const Objective& objective = problem_.objective();
    const auto duals = [&](size_t position, double* alphas) {
      const uint32_t row = problem_.rows[position];
      for (size_t k = 0; k < fit_.count; ++k)
        alphas[k] = -objective.gradient(outputs_[k].scores[position], problem_.label(row, fit_.first + k));
    };
    estimate.gap = estimate.objective - dual_objective(problem_, fit_, duals);
    return estimate;
  }

  // Nothing, if the solver should go on.
  std::optional<Certificate> final_certificate(const Certificate& estimate) {
    const bool is_cut_short = epoch_ > 0 && stopping_.stage.must_end();  // without a step, it would be a constant
    if (is_cut_short || epoch_ >= stopping_.max_epochs || std::ranges::all_of(outputs_, &NewtonOutput::is_stuck))
      return certify(estimate);
    if (!(estimate.relative_gap() * estimate_correction_ <= stopping_.tolerance)) return std::nullopt;
    const Certificate certificate = certify(estimate);
    if (certificate.meets(stopping_.tolerance)) return certificate;
    estimate_correction_ = estimate.gap > 0 ? std::min(certificate.gap / estimate.gap, kMaxEstimateCorrection) : 1;
    return std::nullopt;
  }

  void take_steps() {
    // Steps update the scores in place, so rounding errors add up until they are computed afresh.
    constexpr int kEpochsBetweenRescoring = 20;
    for_each_output([&](size_t k) { outputs_[k].choose_direction(epoch_, stopping_.seed); });
    score_directions();
    std::atomic<bool> is_projected = false;
    for_each_output([&](size_t k) {
      if (outputs_[k].take_step()) is_projected = true;
    });
    if (is_projected || (epoch_ + 1) % kEpochsBetweenRescoring == 0) {
      score_points();
      if (problem_.l1 > 0) backtrack();
    }
  }

  // After weights were stopped at zero, a step may have done harm. It is then halved until it does not.
  void backtrack() {
    constexpr int kMaxHalvings = 31;
    for (int halvings = 1; halvings <= kMaxHalvings; ++halvings) {
      bool is_shortened = false;
      for (NewtonOutput& output : outputs_) {
        if (!output.has_worsened()) continue;
        output.shorten_step(halvings);
        is_shortened = true;
      }
      if (!is_shortened) return;
      score_points();
    }
  }

  const Problem& problem_;
  Fit& fit_;
  const Stopping& stopping_;
  std::vector<NewtonOutput> outputs_;
  int epoch_ = 0;
  double estimate_correction_ = 1;
};

}  // namespace

Certificate solve_by_newton(const Problem& problem, Fit& fit, const Stopping& stopping) {
  return Newton(problem, fit, stopping).solve();
}

}  // namespace sparseflow::linear
