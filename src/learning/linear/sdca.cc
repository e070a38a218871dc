// Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang 2013; with L1, 2014) on the problem of problem.h.
//
// The weights are kept unshrunk, as v = Σ c·α·x / l2. The intercept is a feature whose penalty is centred on its last
// value, which is the method of multipliers for Σ c·α = 0.
//
// Several processes merge by CoCoA+ (Ma et al. 2015) with σ' = their number: each moves its weights as though all took
// its steps, and the mean of those weights is then the sum of the steps.

#include <array>

#include "base/math/losses.h"
#include "learning/linear/dual_objective.h"
#include "learning/linear/row_sums.h"
#include "learning/linear/visits.h"

namespace sparseflow::linear {
namespace {

// GCC drops a call to a function that only prefetches, since it has no effect, unless the call is inlined first.
[[gnu::always_inline]] inline void prefetch_lines(const void* first, size_t bytes) {
  // Always four cache lines, since a loop's end would be mispredicted. The processor fetches the rest of a long row.
#pragma GCC unroll 4
  for (size_t at = 0; at < 256; at += 64) __builtin_prefetch(static_cast<const char*>(first) + std::min(at, bytes));
}

// The square of the feature that stands for the intercept, which is half as long as a typical row. A longer one would
// move the intercept faster, and shorten every step.
double intercept_square_for(const Problem& problem) {
  if (!problem.has_intercept) return 0;
  return problem.mean_square_norm > 0 ? problem.mean_square_norm / 4 : 1;
}

// Processes merge their weights as often in an epoch as that costs little beside the visits.
size_t merges_per_epoch(const Problem& problem) {
  constexpr double kEntriesPerMergedWeight = 16;
  constexpr size_t kLatencyInWeights = 200;
  constexpr size_t kMaxMerges = 64;
  const Collective& collective = problem.context.collective;
  if (!collective.is_distributed()) return 1;
  const double entries_per_process =
      problem.entries_per_row * static_cast<double>(problem.all_rows) / static_cast<double>(collective.processes());
  const auto affordable_weights = static_cast<size_t>(entries_per_process / kEntriesPerMergedWeight);
  return std::clamp<size_t>(affordable_weights / (problem.matrix.columns + kLatencyInWeights), 1, kMaxMerges);
}

class Sdca {
 public:
  Sdca(const Problem& problem, Fit& fit, const Stopping& stopping)
      : problem_(problem),
        objective_(problem.objective()),
        memory_(problem.context.memory),
        collective_(problem.context.collective),
        fit_(fit),
        stopping_(stopping),
        kernels_(row_kernels(fit.lanes, problem.l1 > 0)),
        shrink_(static_cast<float>(problem.l1 / problem.l2)),
        intercept_square_(intercept_square_for(problem)),
        random_(stopping.seed, 2),
        visits_(make_visits(problem)) {
    fit.duals = std::move(fit.duals).moved_to(memory_);
    const bool is_cold_start = fit.l2_of_duals == 0;
    if (is_cold_start) {
      fit.duals.resize(problem.matrix.rows() * fit.lanes);
    } else {
      warm_start();
    }
    fit.l2_of_duals = problem.l2;
  }

  Certificate solve() {
    const Certificate certificate = run_epochs();
    if (shrink_ > 0) {
      for (float& weight : fit_.weights) weight = shrunk(weight, shrink_);
    }
    return certificate;
  }

 private:
  Certificate run_epochs() {
    // The gap is estimated from a small share of the rows, but from enough to be steady.
    constexpr size_t kMinSampledRows = 4000;
    constexpr size_t kRowsPerSampledRow = 32;
    const size_t sample_size = std::max(kMinSampledRows, problem_.all_rows / kRowsPerSampledRow);
    const std::vector<uint32_t> sample = sampled_rows(problem_.rows, sample_size, collective_);
    Stage stage(stopping_.stage, [this](Snapshot& state) { transfer(state); });
    while (true) {
      ++epoch_;
      pass_over_rows();
      const Certificate estimate = measure(sample);
      if (!std::isfinite(estimate.gap)) return {.gap = NAN};
      stopping_.report(epoch_, estimate.relative_gap());
      if (const std::optional<Certificate> certificate = final_certificate(estimate)) return *certificate;
      if (problem_.has_intercept) move_intercepts();
      stage.offer(epoch_);
    }
  }

  void transfer(Snapshot& state) {
    const size_t first = fit_.first;
    const size_t count = fit_.count;
    state(epoch_, estimate_correction_, random_);
    state.fixed(visits_);
    state(fit_);
    state.require([&] {
      return epoch_ >= 0 && epoch_ < stopping_.max_epochs && fit_.suits(problem_, first, count, /*needs_duals=*/true) &&
             std::ranges::all_of(visits_, [&](const Visit& visit) { return is_visit_to_row(visit, problem_); });
    });
  }

  // Nothing, if the solver should go on.
  std::optional<Certificate> final_certificate(const Certificate& estimate) {
    constexpr double kSamplingMargin = 1.1;
    // An estimate that is too low by more than this suggests that skipped rows hold much of the gap.
    constexpr double kSuspectCorrection = 2;
    if (epoch_ >= stopping_.max_epochs || stopping_.stage.must_end()) return certify();
    if (!(estimate.relative_gap() * estimate_correction_ <= stopping_.tolerance * kSamplingMargin)) return std::nullopt;
    const Certificate certificate = certify();
    if (certificate.meets(stopping_.tolerance)) return certificate;
    const double ratio = estimate.gap > 0 ? certificate.relative_gap() / estimate.relative_gap() : 1;
    estimate_correction_ = std::clamp(ratio, 1.0, kMaxEstimateCorrection);
    if (estimate_correction_ > kSuspectCorrection) stop_skipping_rows();
    return std::nullopt;
  }

  SparseRow row_of(const Visit& visit) const {
    memory_.note_jump();
    return {problem_.matrix.indices.data() + visit.start, problem_.matrix.values.data() + visit.start, visit.size};
  }

  void write_feasible_duals(uint32_t row, double* alphas) const {
    std::copy_n(&fit_.duals[row * fit_.lanes], fit_.count, alphas);
    if (!has_classes_) alphas[0] = objective_.nearest_feasible(alphas[0], problem_.targets.labels[row]);
  }

  // Starts from the duals of another l2. With a weaker penalty the same duals would give far larger weights, and the
  // same weights far smaller duals, so it takes the geometric mean of the two.
  void warm_start() {
    const auto factor = static_cast<float>(std::sqrt(std::min(1.0, problem_.l2 / fit_.l2_of_duals)));
    for (float& dual : fit_.duals) dual *= factor;
    std::ranges::fill(fit_.weights, 0);
    for (const Visit& visit : visits_) {
      float steps[kMaxLanes];
      for (size_t k = 0; k < fit_.lanes; ++k)
        steps[k] = static_cast<float>(fit_.duals[visit.row * fit_.lanes + k] * (visit.weight / problem_.l2));
      kernels_.add(row_of(visit), steps, fit_.weights.data());
    }
    collective_.sum(fit_.weights);
  }

  void pass_over_rows() {
    const size_t merges = merges_per_epoch(problem_);
    const std::vector<std::span<Visit>> stretches = plan_epoch(visits_, problem_, fit_.lanes, merges, random_);
    for (size_t merge = 0; merge < merges; ++merge) {
      const size_t begin = stretches.size() * merge / merges;
      const size_t end = stretches.size() * (merge + 1) / merges;
      for (size_t i = begin; i < end; ++i) {
        if (fit_.lanes == 1) {
          visit_rows</*kHasOneOutput=*/true>(stretches[i]);
        } else {
          visit_rows</*kHasOneOutput=*/false>(stretches[i]);
        }
      }
      average_over_processes(fit_.weights);
      average_over_processes(fit_.intercepts);
    }
  }

  void average_over_processes(auto& values) const {
    if (!collective_.is_distributed()) return;
    collective_.sum(values);
    const auto processes = static_cast<float>(collective_.processes());
    for (auto& value : values) value /= processes;
  }

  [[gnu::always_inline]] void prefetch_row(const Visit& visit) const {
    const SparseRow row = row_of(visit);
    prefetch_lines(row.indices, sizeof(uint32_t) * row.size);
    prefetch_lines(row.values, sizeof(float) * row.size);
    __builtin_prefetch(&fit_.duals[visit.row * fit_.lanes]);
    __builtin_prefetch(&fit_.duals[(visit.row + 1) * fit_.lanes - 1]);
  }

  [[gnu::always_inline]] void prefetch_weights(const Visit& visit) const {
    constexpr size_t kMaxPrefetchedColumns = 64;
    const SparseRow row = row_of(visit);
    for (size_t i = 0; i < std::min(row.size, kMaxPrefetchedColumns); ++i) {
      const float* const column = &fit_.weights[row.indices[i] * fit_.lanes];
      __builtin_prefetch(column);
      __builtin_prefetch(column + fit_.lanes - 1);
    }
  }

  // Lists the visits that are due, and counts down the skips of the others. It has no branch, since which rows are
  // skipped cannot be predicted.
  static std::span<Visit*> due_visits(std::span<Visit> visits, std::span<Visit*> room) {
    size_t count = 0;
    for (Visit& visit : visits) {
      const bool is_due = visit.skips_left == 0;
      room[count] = &visit;
      count += static_cast<size_t>(is_due);
      visit.skips_left -= static_cast<uint16_t>(!is_due);
    }
    return room.first(count);
  }

  // Skipped rows are taken out first, so that the prefetches stay as far ahead however many there are.
  template <bool kHasOneOutput>
  void visit_rows(std::span<Visit> visits) {
    constexpr size_t kBlockVisits = 1024;  // they stay in the L1 or L2 cache between the two steps
    std::array<Visit*, kBlockVisits> room;
    for (size_t first = 0; first < visits.size(); first += kBlockVisits) {
      const std::span<Visit> block = visits.subspan(first, std::min(kBlockVisits, visits.size() - first));
      visit_due_rows<kHasOneOutput>(due_visits(block, room));
    }
  }

  template <bool kHasOneOutput>
  void visit_due_rows(std::span<Visit* const> visits) {
    constexpr size_t kPrefetchDistance = 6;
    constexpr uint16_t kMaxBackoff = 15;
    const double inverse_l2 = static_cast<double>(collective_.processes()) / problem_.l2;
    float steps[kMaxLanes] = {};  // the lanes past the last output stay 0
    for (size_t i = 0; i < std::min(kPrefetchDistance, visits.size()); ++i) prefetch_row(*visits[i]);
    for (size_t i = 0; i < visits.size(); ++i) {
      Visit& visit = *visits[i];
      if (!kHasOneOutput && i + 1 < visits.size()) prefetch_weights(*visits[i + 1]);
      float products[kMaxLanes];
      kernels_.score(row_of(visit), fit_.weights.data(), shrink_, products);
      // This costs nothing here, since the dual step has to wait for the score.
      if (i + kPrefetchDistance < visits.size()) prefetch_row(*visits[i + kPrefetchDistance]);
      const bool has_moved = update_duals<kHasOneOutput>(visit, products, inverse_l2, steps);
      if (has_moved) kernels_.add(row_of(visit), steps, fit_.weights.data());
      visit.backoff = has_moved ? 0 : std::min<uint16_t>(2 * visit.backoff + 1, kMaxBackoff);
      visit.skips_left = visit.backoff / 2;
    }
  }

  // Moves one row's duals and the intercepts. It says whether the weights must move too, and then leaves in `steps`
  // how many times the row is to be added to each output's.
  template <bool kHasOneOutput>
  [[gnu::always_inline]] bool update_duals(const Visit& visit, const float* products, double inverse_l2, float* steps) {
    const size_t count = kHasOneOutput ? 1 : fit_.count;
    const double step_per_dual = visit.weight * inverse_l2;
    const double curvature = step_per_dual * (visit.square_norm + intercept_square_);
    const double offset = problem_.targets.offset(visit.row);
    const double intercept_square = intercept_square_;  // a copy, which the stores below cannot alias
    float* const duals = &fit_.duals[visit.row * fit_.lanes];
    double* const intercepts = fit_.intercepts.data();

    double scores[kMaxLanes];
    for (size_t k = 0; k < count; ++k) scores[k] = products[k] + intercepts[k] + offset;
    float next_duals[kMaxLanes];
    if constexpr (kHasOneOutput) {
      const double class_label = visit.label == static_cast<float>(first_class_) ? 1 : -1;
      const double label = visit_has_class_ ? class_label : problem_.label(visit.row, fit_.first);
      next_duals[0] = static_cast<float>(objective_.dual_step(duals[0], label, scores[0], curvature));
    } else {
      double labels[kMaxLanes];
      if (visit_has_class_) {
        write_class_labels(static_cast<size_t>(visit.label), first_class_, count, labels);
      } else {
        problem_.write_labels(visit.row, fit_.first, count, labels);
      }
      objective_.dual_steps({duals, count}, labels, scores, curvature, next_duals);
    }

    if (std::equal(duals, duals + count, next_duals)) return false;
    for (size_t k = 0; k < count; ++k) {
      const double step = step_per_dual * (double{next_duals[k]} - duals[k]);
      duals[k] = next_duals[k];
      intercepts[k] += intercept_square * step;
      steps[k] = static_cast<float>(step);
    }
    return step_per_dual != 0;  // a tiny weight rounds to 0
  }

  void stop_skipping_rows() {
    memory_.scan(0, visits_.size(), [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) {
        visits_[i].backoff = 0;
        visits_[i].skips_left = 0;
      }
    });
  }

  // The method of multipliers: centres each intercept's penalty on its current value.
  void move_intercepts() {
    const auto processes = static_cast<double>(collective_.processes());
    for (const uint32_t row : problem_.rows) {
      const double step_per_dual = processes * intercept_square_ * problem_.targets.weight(row) / problem_.l2;
      for (size_t k = 0; k < fit_.count; ++k) fit_.intercepts[k] += step_per_dual * fit_.duals[row * fit_.lanes + k];
    }
    average_over_processes(fit_.intercepts);
  }

  double penalty() const {
    const auto add_block = [&](size_t begin, size_t end, double* sum) {
      for (size_t i = begin; i < end; ++i) {
        const double weight = shrunk(fit_.weights[i], shrink_);
        *sum += problem_.l1 * std::abs(weight) + problem_.l2 / 2 * weight * weight;
      }
    };
    return sum_blocks(fit_.weights.size(), 1, problem_.context.pool, add_block)[0];
  }

  // The sums over rows that measure() needs.
  enum Sum : uint8_t { kLoss, kGap, kPenalty, kSums };

  void add_gap_terms(uint32_t row, double* sums) const {
    const size_t count = fit_.count;
    const double weight = problem_.targets.weight(row);
    const double offset = problem_.targets.offset(row);
    float products[kMaxLanes];
    kernels_.score(problem_.matrix.row(row), fit_.weights.data(), shrink_, products);
    double scores[kMaxLanes];
    for (size_t k = 0; k < count; ++k) scores[k] = products[k] + fit_.intercepts[k] + offset;
    double labels[kMaxLanes];
    problem_.write_labels(row, fit_.first, count, labels);
    double alphas[kMaxLanes];
    write_feasible_duals(row, alphas);

    double losses[kMaxLanes];
    objective_.primals({scores, count}, labels, losses);
    double conjugates[kMaxLanes];
    objective_.duals({alphas, count}, labels, conjugates);
    for (size_t k = 0; k < count; ++k) {
      sums[kLoss] += weight * losses[k];
      sums[kGap] += weight * (losses[k] + conjugates[k] + alphas[k] * scores[k]);
      sums[kPenalty] += weight * alphas[k] * products[k] / 2;
    }
  }

  // The gap is a sum over rows of terms that are never negative, so some rows give a fair estimate of it.
  // For a sample, the penalty is estimated too: at the optimum without L1, it is half of Σ c·α·w·x.
  Certificate measure(std::span<const uint32_t> rows) const {
    const auto add_row = [&](size_t i, double* sums) { add_gap_terms(rows[i], sums); };
    const std::vector<double> sums = sum_over_rows(rows.size(), kSums, problem_.context, add_row);
    const size_t sample_size = collective_.total(rows.size());
    if (sample_size == problem_.all_rows)
      return {.objective = sums[kLoss] + penalty(), .gap = sums[kGap], .perfect_loss = problem_.perfect_loss};
    const double scale = static_cast<double>(problem_.all_rows) / static_cast<double>(sample_size);
    return {.objective = scale * sums[kLoss] + scale * std::max(sums[kPenalty], 0.0),
            .gap = scale * sums[kGap],
            .perfect_loss = scale * perfect_loss_of(problem_.task, problem_.targets, rows, collective_)};
  }

  Certificate certify() const {
    Certificate certificate = measure(problem_.rows);
    certificate.epochs = epoch_;
    if (!problem_.has_intercept) return certificate;
    // With an intercept, that gap holds only once Σ c·α is exactly 0.
    const auto duals = [&](size_t position, double* alphas) { write_feasible_duals(problem_.rows[position], alphas); };
    certificate.gap = certificate.objective - dual_objective(problem_, fit_, duals);
    return certificate;
  }

  const Problem& problem_;
  const Objective& objective_;
  const MemoryBudget memory_;
  const Collective& collective_;
  Fit& fit_;
  const Stopping& stopping_;
  const RowKernels kernels_;
  const float shrink_;  // how far L1 moves each weight towards zero
  const double intercept_square_;
  const bool has_classes_ = problem_.task.has_classes();
  const bool visit_has_class_ = has_classes_ && !problem_.task.is_multi_label;
  const size_t first_class_ = problem_.class_of(fit_.first);
  Random random_;
  Buffer<Visit> visits_;
  int epoch_ = 0;
  double estimate_correction_ = 1;
};

}  // namespace

Certificate solve_by_sdca(const Problem& problem, Fit& fit, const Stopping& stopping) {
  return Sdca(problem, fit, stopping).solve();
}

}  // namespace sparseflow::linear
