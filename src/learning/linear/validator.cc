#include "learning/linear/validator.h"

#include <algorithm>
#include <numeric>

#include "learning/linear/batches.h"
#include "learning/linear/row_sums.h"

namespace sparseflow::linear {
namespace {

constexpr size_t kMaxFolds = 5;

Problem problem_of_fold(const Problem& problem, const Fold& fold) {
  Problem part = problem;
  part.rows = fold.fitted;
  part.perfect_loss = perfect_loss_of(part.task, part.targets, part.rows, part.context.collective);
  return part;
}

// A solver takes consecutive classes, so these are the blocks of them that the most held-out rows have.
std::vector<OutputRange> common_classes(const Validation& validation) {
  constexpr size_t kBlockClasses = 16;
  const size_t outputs = validation.training.task.outputs();
  std::vector<int64_t> rows_of_block((outputs + kBlockClasses - 1) / kBlockClasses);
  for (const Fold& fold : validation.folds) {
    for (const uint32_t row : fold.held_out)
      ++rows_of_block[static_cast<size_t>(validation.held_out_targets().labels[row]) / kBlockClasses];
  }
  validation.training.context.collective.sum(rows_of_block);
  std::vector<OutputRange> ranges;
  for (size_t first = 0; first < outputs; first += kBlockClasses)
    ranges.push_back({first, std::min(kBlockClasses, outputs - first)});
  std::ranges::stable_sort(ranges, std::greater(),
                           [&](OutputRange range) { return rows_of_block[range.first / kBlockClasses]; });
  ranges.resize(kMaxClassesAtOnce / kBlockClasses);
  return ranges;
}

std::vector<double> scores_of_all_classes(const Validation& validation, const DesignProblem& data, const Fold& fold,
                                          const FitRequest& request) {
  const RowList& rows = fold.held_out;
  const size_t outputs = validation.training.task.outputs();
  std::vector<double> scores(rows.size() * outputs);
  const auto score_batch = [&](OutputRange range, const Solution& batch) {
    for (size_t position = 0; position < rows.size(); ++position) {
      const SparseRow row = data.held_out_matrix().row(rows[position]);
      double* const own = &scores[position * outputs + range.first];
      std::ranges::copy(batch.intercepts, own);
      for (size_t i = 0; i < row.size; ++i) {
        const float* const column = &batch.weights[row.indices[i] * range.count];
        for (size_t k = 0; k < range.count; ++k) own[k] += row.values[i] * column[k];
      }
    }
  };
  fit_in_batches(problem_of_fold(data.problem(), fold), validation.training.options, request, score_batch);
  return scores;
}

}  // namespace

Validation::Validation(const Training& shared)
    : training(shared),
      folds(validation_folds(shared.set, kMaxFolds, /*first_validation_row=*/0, shared.context.collective)) {}

const Targets& Validation::held_out_targets() const {
  return training.set.validation ? training.set.validation->targets : training.set.examples.targets;
}

bool Validation::calibrates() const {
  return training.task.has_probabilities() && training.task.outputs() > 1 && !training.options.l2 &&
         !training.set.schema.is_sparse;
}

double Validation::tolerance() const {
  return std::max(training.options.tolerance, training.task.loss().linear.value().validation_tolerance);
}

Validator::Validator(const Validation& validation, const DesignProblem& data, StageName stage)
    : validation_(validation),
      data_(data),
      name_(std::move(stage)),
      ranges_{{0, validation.training.task.outputs()}},
      task_(validation.training.task),
      targets_(validation.held_out_targets()) {
  for (const Fold& fold : validation.folds) held_out_rows_.push_back(fold.held_out);
  if (has_many_classes(task_)) take_common_classes();
  for (const Fold& fold : validation.folds)
    solvers_.emplace_back(problem_of_fold(data.problem(), fold), validation.training.options, ranges_);
  // Last, since it restores the solvers.
  stage_.emplace(name_, [this](Snapshot& state) { transfer(state); });
}

void Validator::take_common_classes() {
  constexpr double kNotFitted = -1;
  ranges_ = common_classes(validation_);
  std::vector<double> new_labels(task_.outputs(), kNotFitted);
  std::vector<std::string> classes;
  for (const auto [first, count] : ranges_) {
    for (size_t output = first; output < first + count; ++output) {
      new_labels[output] = static_cast<double>(classes.size());
      classes.push_back(task_.classes[output]);
    }
  }
  task_.classes = std::move(classes);
  Buffer<double> labels(targets_.labels.size(), validation_.training.context.memory);
  std::ranges::transform(targets_.labels, labels.begin(),
                         [&](double label) { return new_labels[static_cast<size_t>(label)]; });
  targets_.labels = std::move(labels).share();
  for (RowList& rows : held_out_rows_)
    std::erase_if(rows, [&](uint32_t row) { return targets_.labels[row] == kNotFitted; });
}

void Validator::transfer(Snapshot& state) {
  state(saved_scores_, is_finished_);
  size_t rows = 0;
  for (const RowList& of_fold : held_out_rows_) rows += of_fold.size();
  for (Scores& scores : saved_scores_) {
    if (task_.is_ranking()) scores.held_out.transfer_queries(state);
    state.require([&] {
      return scores.held_out.suits(task_) && scores.held_out.scores().size() == rows * task_.outputs() &&
             scores.sample.size() == validation_.sample.size() * task_.outputs();
    });
  }
  if (is_finished_) return;
  for (Solver& solver : solvers_) state(solver);
}

Validator::Scores Validator::score_folds(double l2, size_t trial) {
  const Problem& problem = data_.problem();
  const std::string title = fmt::format("Trying l2 = {:.3g}", l2);
  Scores scores;
  for (size_t fold = 0; fold < solvers_.size(); ++fold) {
    const RowList& rows = held_out_rows_[fold];
    solvers_[fold].solve(l2, validation_.tolerance(), name_ / fmt::format("trial {} fold {}", trial, fold), title);
    scores.held_out.add(targets_, rows, solvers_[fold].scores(data_.held_out_matrix(), targets_, rows));
  }
  scores.sample = solvers_[0].scores(problem.matrix, problem.targets, validation_.sample);
  if (!validation_.training.options.checkpoint.empty()) saved_scores_.push_back(scores);
  stage_->keep(static_cast<int>(trial + 1));
  return scores;
}

Trial Validator::try_l2(double l2) {
  const size_t number = trials_;
  ++trials_;
  Scores scores = number < saved_scores_.size() ? saved_scores_[number] : score_folds(l2, number);
  Trial trial = Trial::of(std::move(scores.held_out), task_, validation_.calibrates(), validation_.training.context);
  trial.sample_scores = std::move(scores.sample);
  return trial;
}

void Validator::finish() {
  is_finished_ = true;
  stage_->keep(static_cast<int>(saved_scores_.size()));
}

Trial try_all_classes(Validation& validation, const DesignProblem& data, double l2, const StageName& name) {
  constexpr size_t kMaxScores = 4'000'000;
  constexpr size_t kMinRows = 100;
  const Task& task = validation.training.task;
  const RunContext& context = validation.training.context;
  const size_t wanted = std::max(kMinRows, kMaxScores / task.outputs()) / validation.folds.size();
  size_t rows = 0;
  for (Fold& fold : validation.folds) {
    fold.held_out = sampled_rows(fold.held_out, wanted, context.collective);
    rows += fold.held_out.size();
  }
  HeldOutScores held_out;
  Stage stage(name, [&](Snapshot& state) {
    state(held_out);
    state.require([&] { return held_out.suits(task) && held_out.scores().size() == rows * task.outputs(); });
  });
  if (!stage.was_restored()) {
    for (size_t number = 0; number < validation.folds.size(); ++number) {
      const Fold& fold = validation.folds[number];
      const FitRequest request{l2, validation.tolerance(), name / fmt::format("fold {}", number), "Validating"};
      held_out.add(validation.held_out_targets(), fold.held_out,
                   scores_of_all_classes(validation, data, fold, request));
    }
    stage.keep(1);
  }
  return Trial::of(std::move(held_out), task, validation.calibrates(), context);
}

}  // namespace sparseflow::linear
