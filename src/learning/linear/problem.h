#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "base/execution/run_context.h"
#include "learning/linear/row_kernels.h"
#include "learning/objectives/task.h"
#include "learning/training/checkpoint.h"
#include "sparseflow/model/model.h"

// The problem that both solvers solve, for each class against the rest. With c for a row's weight:
//
//   min over w, b of  P = Σ c·loss(w·x + b + offset, y) + l1·‖w‖₁ + (l2/2)·‖w‖²
//
// Its dual is D = -Σ c·dual(α, y) - Σ c·α·offset - ‖shrunk(Σ c·α·x, l1)‖² / (2·l2), where an intercept also asks that
// Σ c·α = 0. For any w and α, the duality gap P - D bounds how far P is from its minimum.

namespace sparseflow {
class PairwiseLoss;
}

namespace sparseflow::linear {

// For `count` consecutive classes: +1 for the row's own, and -1 for the others.
inline void write_class_labels(size_t own_class, size_t first_class, size_t count, double* labels) {
  std::fill_n(labels, count, -1.0);
  if (own_class >= first_class && own_class < first_class + count) labels[own_class - first_class] = 1;
}

// A `row` is a row of the matrix, and a `position` is a place in `rows`.
struct Problem {
  const Objective& objective() const { return *task.objective; }
  const LinearTraits& traits() const { return task.loss().linear.value(); }

  // The class that an output scores against the rest.
  size_t class_of(size_t output) const { return task.outputs() == 1 ? 1 : output; }
  // -1 or +1 for a class.
  double label(size_t row, size_t output) const {
    if (!task.has_classes()) return targets.labels[row];
    if (task.is_multi_label) return std::ranges::binary_search(targets.label_sets.of(row), output) ? 1 : -1;
    return targets.labels[row] == static_cast<double>(class_of(output)) ? 1 : -1;
  }
  // The same for `count` consecutive outputs.
  void write_labels(size_t row, size_t first_output, size_t count, double* labels) const {
    if (count == 1) {
      labels[0] = label(row, first_output);
    } else if (task.is_multi_label) {
      std::fill_n(labels, count, -1.0);
      for (const size_t own : targets.label_sets.of(row)) {
        if (own >= first_output && own < first_output + count) labels[own - first_output] = 1;
      }
    } else {
      write_class_labels(static_cast<size_t>(targets.labels[row]), first_output, count, labels);
    }
  }
  double weight_at(size_t position) const { return targets.weight(rows[position]); }

  const RunContext& context;
  const SparseMatrix& matrix;
  const Targets& targets;
  const Task& task;
  std::span<const uint32_t> rows;       // those to fit, on this process
  std::span<const float> square_norms;  // of every row of the matrix
  double mean_square_norm;
  bool has_intercept;
  double l1;
  double perfect_loss = 0;  // see perfect_loss_of()
  double l2 = 0;
  // Over all processes.
  size_t all_rows = 0;
  double entries_per_row = 0;
  // For a ranker: the loss of these rows' pairs, in place of the sum over single rows. The Solver sets it.
  std::shared_ptr<const PairwiseLoss> pairs = nullptr;
};

// Σ c·loss of a model that predicts every label exactly, over these rows and those of the other processes.
double perfect_loss_of(const Task& task, const Targets& targets, std::span<const uint32_t> rows,
                       const Collective& collective);

Buffer<float> square_norms_of(const SparseMatrix& matrix, const RunContext& context);
// Refuses features whose squares overflow.
double checked_mean_square_norm(const Buffer<float>& square_norms, std::span<const uint32_t> rows,
                                const Collective& collective);

// The model of some consecutive outputs, and where a solver left off.
struct Fit {
  Fit() = default;
  // It starts as the best constant.
  Fit(const Problem& problem, size_t first_output, size_t output_count);
  void transfer(Snapshot& state) { state(first, count, lanes, weights, intercepts, duals, l2_of_duals, gaps); }
  // Whether what was read from a checkpoint can be the fit of these outputs. Only SDCA needs the duals.
  bool suits(const Problem& problem, size_t first_output, size_t output_count, bool needs_duals) const;

  size_t first = 0;
  size_t count = 0;
  size_t lanes = 0;       // `count`, padded to whole vectors
  Buffer<float> weights;  // `lanes` a column
  std::vector<double> intercepts;
  // SDCA's, `lanes` for each row of the matrix, and the l2 that they were for: 0 before the first solve.
  Buffer<float> duals;
  double l2_of_duals = 0;
  std::vector<double> gaps;  // as estimated after each epoch of the last solve
};

// How good a solution is: its objective, and how far above the minimum that can be.
struct Certificate {
  // Relative to the part of the objective that a model can change.
  double relative_gap() const;
  bool meets(double tolerance) const { return relative_gap() <= tolerance; }

  double objective = 0;
  double gap = 0;
  int epochs = 0;
  double perfect_loss = 0;  // the problem's
};

void record_certificate(TrainingRecord& record, const Certificate& certificate, double l2, double tolerance);
void warn_if_not_converged(const Certificate& certificate, double tolerance, Monitor& monitor);

struct Stopping {
  double tolerance;
  int max_epochs;
  uint64_t seed;
  // Gets an estimate of the relative gap after each epoch, and may throw.
  FunctionRef<void(int epoch, double gap)> report;
  StageName stage;
};

// Both solvers estimate the gap cheaply, and compute it only when the estimate is good enough. If it then falls short,
// later estimates are multiplied by how far off that one was, up to this.
inline constexpr double kMaxEstimateCorrection = 10;

Certificate solve_by_sdca(const Problem& problem, Fit& fit, const Stopping& stopping);
Certificate solve_by_newton(const Problem& problem, Fit& fit, const Stopping& stopping);

}  // namespace sparseflow::linear
