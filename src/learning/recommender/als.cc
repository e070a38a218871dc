// Alternating least squares for implicit feedback (Hu, Koren and Volinsky 2008), by conjugate gradients (Takács,
// Pilászy and Tikk 2011). It minimises
//   Σ c (p - x·y)² + l2 (Σ |x|² + Σ |y|²)
// over all pairs of a user and an item, where an event has p = 1 and c = confidence · value, and any other pair p = 0
// and c = 1. The side that is held fixed is whitened first: see factors.h.

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/core/fail.h"
#include "base/core/random.h"
#include "base/math/matrix_product.h"
#include "learning/recommender/methods.h"
#include "learning/recommender/symmetric.h"

namespace sparseflow::recommender {
namespace {

// A task's rows, which are multiplied as one matrix.
constexpr size_t kRowsPerTask = 48;

// The users' or the items' vectors. They are rows · basis, so that no pass is needed to bring the rows back.
struct Side {
  Side(size_t row_count, size_t width) : count(row_count), rows(row_count * width), basis(Square::identity(width)) {}
  void transfer(Snapshot& snapshot) { snapshot.fixed(rows, basis.values); }

  size_t count;
  Buffer<float> rows;
  Square basis;
};

// Multiplies blocks of rows by one matrix, in place.
class RowTransform {
 public:
  explicit RowTransform(const Square& matrix) : width_(matrix.size), packed_(packed_size(width_, width_)) {
    pack_matrix({matrix.values.data(), width_, 1}, width_, width_, packed_.data());
  }

  void apply(float* rows, size_t count, float* scratch) const {
    std::copy_n(rows, count * width_, scratch);
    multiply({.rows = count,
              .depth = width_,
              .columns = width_,
              .a = {scratch, width_, 1},
              .packed_b = packed_.data(),
              .c = rows,
              .c_step = width_});
  }

 private:
  size_t width_;
  Buffer<float> packed_;
};

class AlsFit {
 public:
  explicit AlsFit(const FitRequest& request)
      : request_(request),
        factors_(static_cast<size_t>(request.settings.factors)),
        width_((factors_ + kFactorAlignment - 1) / kFactorAlignment * kFactorAlignment),
        confidence_(static_cast<float>(request.settings.confidence)),
        users_(request.events.histories.users(), width_),
        items_(request.events.histories.items, width_) {
    for (int worker = 0; worker < request.pool.size(); ++worker) {
      workers_.push_back({.scratch = Buffer<float>(kRowsPerTask * width_)});
    }
    draw_first_vectors();
  }

  ItemFactors run() && {
    const TrainingEvents& events = request_.events;
    Stage stage(request_.stage, [this](Snapshot& snapshot) {
      snapshot(iteration_, users_, items_);
      snapshot.require([&] { return iteration_ >= 0; });
    });
    while (iteration_ < request_.options.iterations) {
      solve_side(users_, items_, [&](size_t user) { return events.histories[user]; }, &Event::item);
      solve_side(items_, users_, [&](size_t item) { return events.occurrences[item]; }, &Occurrences::Occurrence::user);
      ++iteration_;
      stage.offer(iteration_);
      if (request_.stage.must_end()) break;
    }
    whiten(items_);
    // No whitened vector is longer than 1, but for rounding.
    const auto is_in_range = [](float value) { return std::abs(value) < 100; };
    if (!std::ranges::all_of(items_.rows, is_in_range)) refuse("training diverged. Raise --l2, or lower --confidence");
    return {std::move(items_.rows), width_, confidence_};
  }

 private:
  struct alignas(64) Worker {
    Buffer<float> scratch;
    std::vector<FactorTerm> terms;
  };

  void draw_first_vectors() {
    constexpr double kRange = 0.2;
    Random random(request_.options.seed);
    for (size_t item = 0; item < items_.count; ++item) {
      float* const row = &items_.rows[item * width_];
      for (size_t i = 0; i < factors_; ++i) row[i] = static_cast<float>(kRange * (random.unit() - 0.5));
    }
  }

  // Calls work(first row, rows, worker).
  void for_each_block(const Side& side, FunctionRef<void(size_t, size_t, Worker&)> work) {
    request_.pool.parallel_for((side.count + kRowsPerTask - 1) / kRowsPerTask, [&](size_t task, int worker) {
      constexpr size_t kTasksPerProgress = 64;
      if (worker == 0 && task % kTasksPerProgress == 0) {
        request_.show_progress(static_cast<double>(iteration_) / request_.options.iterations);
      }
      const size_t first = task * kRowsPerTask;
      work(first, std::min(kRowsPerTask, side.count - first), workers_[worker]);
    });
  }

  // Y'Y + l2·I
  Square regularised_gram(const Side& side) const {
    constexpr size_t kMaxParts = 32;
    constexpr size_t kMinRowsPerPart = 256;
    const size_t rows_per_part = std::max(kMinRowsPerPart, side.count / kMaxParts + 1);
    std::vector<Square> parts((side.count + rows_per_part - 1) / rows_per_part, Square(width_));
    request_.pool.parallel_blocks(side.count, rows_per_part, [&](size_t begin, size_t end) {
      const float* const rows = &side.rows[begin * width_];
      multiply_add({rows, 1, width_}, rows, width_, parts[begin / rows_per_part].values.data(), width_, width_,
                   end - begin, width_);
    });
    Square sum(width_);
    for (const Square& part : parts) {
      for (size_t i = 0; i < sum.values.size(); ++i) sum.values[i] += part.values[i];
    }

    Square gram = side.basis.transposed() * sum * side.basis;
    // With more factors than rows, an l2 that is lost in the rounding would leave the matrix singular.
    constexpr float kMinShareOfTrace = 1e-6F;
    float trace = 0;
    for (size_t i = 0; i < width_; ++i) trace += gram(i, i);
    const float l2 = std::max(static_cast<float>(request_.settings.l2), kMinShareOfTrace * trace);
    for (size_t i = 0; i < width_; ++i) gram(i, i) += l2;
    return gram;
  }

  Cholesky whiten(Side& side) {
    Cholesky cholesky(regularised_gram(side));
    const RowTransform transform(side.basis * cholesky.lower_inverse.transposed());
    for_each_block(side, [&](size_t first, size_t count, Worker& worker) {
      transform.apply(&side.rows[first * width_], count, worker.scratch.data());
    });
    side.basis = cholesky.lower.transposed();
    return cholesky;
  }

  // events_of(row) gives the row's events, and their member `other` is a row of the fixed side.
  void solve_side(Side& solved, Side& fixed, auto events_of, auto other) {
    // Each row starts from its last solution, so a few steps are enough.
    constexpr int kSteps = 3;
    const Cholesky cholesky = whiten(fixed);
    const RowTransform to_whitened(solved.basis * cholesky.lower);
    for_each_block(solved, [&](size_t first, size_t count, Worker& worker) {
      to_whitened.apply(&solved.rows[first * width_], count, worker.scratch.data());
      for (size_t row = first; row < first + count; ++row) {
        const auto events = events_of(row);
        if (worker.terms.size() < events.size()) worker.terms.resize(events.size());
        for (size_t i = 0; i < events.size(); ++i) {
          worker.terms[i] = term_of(&fixed.rows[events[i].*other * width_], confidence_, events[i].value, 1);
        }
        solve_row({worker.terms.data(), events.size()}, width_, kSteps, &solved.rows[row * width_],
                  worker.scratch.data());
      }
    });
    solved.basis = cholesky.lower_inverse;
  }

  const FitRequest& request_;
  const size_t factors_;
  const size_t width_;
  const float confidence_;
  std::vector<Worker> workers_;

  int iteration_ = 0;
  Side users_;
  Side items_;
};

}  // namespace

ItemFactors fit_als(const FitRequest& request) { return AlsFit(request).run(); }

}  // namespace sparseflow::recommender
