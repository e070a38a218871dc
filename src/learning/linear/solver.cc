#include "learning/linear/solver.h"

#include <atomic>
#include <cmath>

#include "learning/linear/imbalance.h"
#include "learning/linear/preconditioner.h"
#include "learning/linear/row_sums.h"
#include "learning/objectives/pairwise_loss.h"

namespace sparseflow::linear {
namespace {

// A tolerance at which the light rows' part of the objective is still solved. An imbalance up to `ordinary` changes
// nothing.
double tolerance_for_imbalance(double tolerance, double imbalance, double ordinary) {
  constexpr double kSmallestGap = 1e-9;  // about what weights in floats can reach
  return std::min(tolerance, std::max(kSmallestGap, tolerance * ordinary / imbalance));
}

// As a few hundred documents are. Newton's method would factorise a matrix of all their columns for each class.
bool has_few_sparse_rows(const Problem& problem) {
  constexpr double kMaxDensity = 0.1;
  constexpr size_t kMaxRowsPerColumn = 2;
  constexpr double kMaxMeanSquare = 4;  // larger values may be unscaled measurements, on which SDCA is slow
  const size_t columns = problem.matrix.columns;
  if (problem.task.outputs() == 1 || problem.mean_square_norm > kMaxMeanSquare * problem.entries_per_row) return false;
  return problem.all_rows < kMaxRowsPerColumn * columns &&
         problem.entries_per_row < kMaxDensity * static_cast<double>(columns);
}

}  // namespace

void check_solver_options(const LinearOptions& options) {
  // The losses that Loss::Auto may become suit both solvers.
  const LossInfo* const loss = find_loss(options.loss);
  const LinearTraits traits = loss != nullptr ? loss->linear.value() : LinearTraits();
  const std::string_view name = loss_name(options.loss);
  const std::string_view smooth_loss = loss != nullptr && loss->is_for_classes ? "smooth-hinge" : "huber";
  if (options.solver == LinearSolver::Newton && !traits.is_smooth) {
    refuse_usage("--solver newton needs a smooth loss, which {} is not. Pass --solver sdca, or try --loss {}", name,
                 smooth_loss);
  }
  if (options.solver == LinearSolver::Sdca && !traits.has_dual_step)
    refuse_usage("--solver sdca cannot fit --loss {}. Pass --solver newton", name);
  if (options.l2 == 0 && !traits.is_smooth)
    refuse_usage("--l2 must be above 0 for SDCA, which the {} loss needs", name);
  if (options.l2 == 0 && options.solver == LinearSolver::Sdca)
    refuse_usage("--l2 must be above 0 for SDCA. Raise it, or pass --solver newton");
}

Solver::Solver(const Problem& problem, const LinearOptions& options, std::vector<OutputRange> ranges)
    : problem_(problem), weight_imbalance_(weight_imbalance(problem)), options_(options), ranges_(std::move(ranges)) {
  const Collective& collective = problem.context.collective;
  problem_.all_rows = collective.total(problem.rows.size());
  const auto entries = static_cast<double>(collective.total(problem.matrix.indices.size()));
  problem_.entries_per_row = entries / static_cast<double>(collective.total(problem.matrix.rows()));
  if (problem.task.is_ranking()) problem_.pairs = std::make_shared<PairwiseLoss>(problem.targets, problem.rows);
}

// The classes stay in the groups that were saved, however many threads the resumed run has.
void Solver::transfer(Snapshot& state) {
  state(uses_newton_, fits_);
  state.require([&] {
    auto fit = fits_.begin();
    for (const auto [first, count] : ranges_) {
      size_t next_output = first;
      for (; next_output < first + count && fit != fits_.end(); ++fit) {
        if (!fit->suits(problem_, next_output, fit->count, /*needs_duals=*/!uses_newton_)) return false;
        next_output += fit->count;
      }
      if (next_output != first + count) return false;
    }
    return fit == fits_.end();
  });
}

size_t Solver::outputs() const {
  size_t total = 0;
  for (const OutputRange& range : ranges_) total += range.count;
  return total;
}

bool Solver::suits_newton() const {
  if (options_.solver != LinearSolver::Auto) return options_.solver == LinearSolver::Newton;
  if (!problem_.traits().is_smooth) return false;
  if (!problem_.traits().has_dual_step || problem_.l2 == 0) return true;
  // SDCA's epochs grow with the mean of weight·‖x‖²·hessian / l2, unless most columns are rare, so that rows hardly
  // overlap.
  if (!Preconditioner::is_dense(problem_) || has_few_sparse_rows(problem_)) return false;
  const Targets& targets = problem_.targets;
  const Objective& objective = problem_.objective();
  double curvature = 0;
  for (const uint32_t row : problem_.rows)
    curvature += targets.weight(row) * problem_.square_norms[row] * objective.typical_hessian(targets.labels[row]);
  return problem_.context.collective.total(curvature) > problem_.l2 * static_cast<double>(problem_.all_rows);
}

// SDCA gives each thread classes of its own. Newton's method splits the rows, and keeps many vectors for each class.
void Solver::make_fits() {
  const RunContext& context = problem_.context;
  const size_t max_group_size = uses_newton_ ? kMaxLanes / 2 : kMaxLanes;
  const size_t threads = uses_newton_ || context.collective.is_distributed() ? 1 : context.pool.size();
  const size_t threads_per_range = (threads + ranges_.size() - 1) / ranges_.size();
  for (const auto [first, count] : ranges_) {
    const size_t min_groups = (count + max_group_size - 1) / max_group_size;
    const size_t groups_per_thread = (min_groups + threads_per_range - 1) / threads_per_range;
    const size_t groups = std::min(count, groups_per_thread * threads_per_range);
    for (size_t group = 0; group < groups; ++group) {
      const size_t begin = count * group / groups;
      const size_t end = count * (group + 1) / groups;
      fits_.emplace_back(problem_, first + begin, end - begin);
    }
  }
}

Certificate Solver::solve_fit(Fit& fit, double tolerance, int max_epochs, const StageName& stage, Report report) const {
  const size_t first = fit.first;
  const size_t count = fit.count;
  const StageName name = stage / fmt::format("{} {}+{}", uses_newton_ ? "newton" : "sdca", first, count);
  Certificate certificate{.perfect_loss = problem_.perfect_loss};
  Stage whole(name, [&](Snapshot& state) {
    state(fit, certificate.objective, certificate.gap, certificate.epochs);
    state.require([&] {
      return fit.suits(problem_, first, count, /*needs_duals=*/!uses_newton_) && certificate.epochs >= 0 &&
             certificate.epochs <= max_epochs;
    });
  });
  if (whole.was_restored()) return certificate;
  const Stopping stopping{.tolerance = tolerance,
                          .max_epochs = max_epochs,
                          .seed = options_.seed,
                          .report = report,
                          .stage = name / "epochs"};
  certificate = uses_newton_ ? solve_by_newton(problem_, fit, stopping) : solve_by_sdca(problem_, fit, stopping);
  whole.keep(certificate.epochs);
  return certificate;
}

Certificate Solver::solve_fits(double tolerance, int max_epochs, const StageName& stage, Report report) {
  std::vector<Certificate> certificates(fits_.size());
  // When one thread fails, the others stop after their epoch, and only the first error is passed on.
  std::atomic<bool> has_failed = false;
  const auto solve_one = [&](size_t number, int worker) {
    const auto after_epoch = [&](int epoch, double gap) {
      if (has_failed) fail(Code::Cancelled, "training was stopped");
      if (number == 0 && std::isfinite(gap)) fits_[0].gaps.push_back(gap);
      if (worker == 0) report(epoch, gap);
    };
    try {
      certificates[number] = solve_fit(fits_[number], tolerance, max_epochs, stage, after_epoch);
    } catch (...) {
      const bool is_first_failure = !has_failed.exchange(true);
      if (is_first_failure) throw;
    }
  };
  if (uses_newton_) {
    for (size_t number = 0; number < fits_.size(); ++number) solve_one(number, 0);
  } else {
    problem_.context.for_each_with_collective(fits_.size(), solve_one);
  }
  Certificate total{.perfect_loss = problem_.perfect_loss};
  for (const Certificate& part : certificates) {
    total.objective += part.objective;
    total.gap += part.gap;
    total.epochs = std::max(total.epochs, part.epochs);
  }
  return total;
}

double Solver::tightened(double tolerance) const {
  constexpr double kOrdinaryImbalance = 20;
  return tolerance_for_imbalance(tolerance, weight_imbalance_, kOrdinaryImbalance);
}

// Of a regression's weighted losses, at the current solution.
double Solver::loss_imbalance() const {
  constexpr double kSmallLossShare = 0.25;
  const Targets& targets = problem_.targets;
  const Objective& objective = problem_.objective();
  const std::vector<uint32_t> rows = rows_for_imbalance(problem_);
  const std::vector<double> row_scores = scores(problem_.matrix, targets, rows);
  std::vector<double> losses;
  for (size_t i = 0; i < rows.size(); ++i) {
    const double label = targets.labels[rows[i]];
    losses.push_back(targets.weight(rows[i]) * (objective.primal(row_scores[i], label) - objective.min_primal(label)));
  }
  return imbalance_of(std::move(losses), kSmallLossShare, problem_.context.collective);
}

// Where the noise in some rows' large labels is nearly all of the objective, the other rows may be far off within the
// tolerance, so the solver goes on. It need not get there, since rows that are fitted exactly look the same.
Certificate Solver::refine(const Certificate& certificate, double tolerance, const StageName& stage, Report report) {
  constexpr double kOrdinaryImbalance = 100;  // with normal noise it is about 10
  constexpr int kMaxEpochs = 30;
  const int epochs = std::min(kMaxEpochs, options_.max_epochs - certificate.epochs);
  if (problem_.task.has_classes() || problem_.pairs || !problem_.traits().is_smooth || epochs <= 0) return certificate;
  const double finer = tolerance_for_imbalance(tolerance, loss_imbalance(), kOrdinaryImbalance);
  if (certificate.meets(finer)) return certificate;

  if (options_.solver == LinearSolver::Auto) uses_newton_ = true;
  Certificate refined = solve_fits(finer, epochs, stage / "refinement", report);
  refined.epochs += certificate.epochs;
  // The earlier lower bound on the objective still holds.
  refined.gap = std::min(refined.gap, certificate.gap + std::max(0.0, refined.objective - certificate.objective));
  return refined;
}

Certificate Solver::solve(double l2, double given_tolerance, const StageName& stage, std::string_view title) {
  // Where SDCA suits the data it needs far fewer, so after these `auto` changes to Newton's method.
  constexpr int kEpochsBeforeNewton = 60;
  const double tolerance = tightened(given_tolerance);
  problem_.l2 = l2;
  uses_newton_ = uses_newton_ || suits_newton();
  if (fits_.empty()) make_fits();
  fits_[0].gaps.clear();

  int earlier_epochs = 0;
  int reported_epochs = 0;  // of all the groups of classes that this thread solves
  const auto report = [&](int epoch, double gap) {
    // The gap falls by about the same factor each epoch, so its logarithm measures the progress.
    const double progress = std::log(gap) / std::log(std::min(tolerance, 0.5));
    problem_.context.monitor.progress(title, std::clamp(progress, 0.0, 1.0),
                                      fmt::format("epoch {}, gap {:.2g}", earlier_epochs + epoch, gap));
    if (epoch > 0) stage.after_round(++reported_epochs);
  };
  const bool may_switch = !uses_newton_ && options_.solver == LinearSolver::Auto && problem_.traits().is_smooth &&
                          options_.max_epochs > kEpochsBeforeNewton;
  Certificate certificate =
      solve_fits(tolerance, may_switch ? kEpochsBeforeNewton : options_.max_epochs, stage, report);
  const bool has_overflowed = !std::isfinite(certificate.gap);
  if (may_switch && !certificate.meets(tolerance) && (has_overflowed || !stage.must_end())) {
    uses_newton_ = true;
    if (has_overflowed) {
      fits_.clear();
      make_fits();
    }
    earlier_epochs = certificate.epochs;
    certificate = solve_fits(tolerance, options_.max_epochs - kEpochsBeforeNewton, stage, report);
    certificate.epochs += earlier_epochs;
  }
  if (certificate.meets(tolerance)) certificate = refine(certificate, given_tolerance, stage, report);
  if (!std::isfinite(certificate.objective + certificate.gap))
    refuse("training overflowed: the features, labels or weights are too large. Rescale them, or raise --l2");
  return certificate;
}

std::vector<double> Solver::scores(const SparseMatrix& matrix, const Targets& targets,
                                   std::span<const uint32_t> rows) const {
  const size_t width = outputs();
  std::vector<double> all(rows.size() * width);
  size_t place = 0;
  for (const Fit& fit : fits_) {
    const RowKernels kernels = row_kernels(fit.lanes, /*shrinks=*/false);
    problem_.context.pool.parallel_blocks(rows.size(), kRowsPerTask, [&](size_t begin, size_t end) {
      float products[kMaxLanes];
      for (size_t i = begin; i < end; ++i) {
        kernels.score(matrix.row(rows[i]), fit.weights.data(), 0, products);
        for (size_t k = 0; k < fit.count; ++k)
          all[i * width + place + k] = products[k] + fit.intercepts[k] + targets.offset(rows[i]);
      }
    });
    place += fit.count;
  }
  return all;
}

void Solver::move_weights_to(Buffer<float>& weights, std::vector<double>& intercepts) && {
  constexpr size_t kColumnsPerTask = 1 << 14;
  for (Fit& fit : fits_) {
    fit.duals = {};  // freed before the weights are copied
    intercepts.insert(intercepts.end(), fit.intercepts.begin(), fit.intercepts.end());
  }
  const size_t width = outputs();
  if (width == 1) {
    weights = std::move(fits_[0].weights);
    return;
  }
  weights.resize(problem_.matrix.columns * width);
  problem_.context.pool.parallel_blocks(problem_.matrix.columns, kColumnsPerTask, [&](size_t begin, size_t end) {
    for (size_t column = begin; column < end; ++column) {
      float* next = &weights[column * width];
      for (const Fit& fit : fits_) next = std::copy_n(&fit.weights[column * fit.lanes], fit.count, next);
    }
  });
}

}  // namespace sparseflow::linear
