#include "learning/training/setup.h"

#include <algorithm>
#include <cmath>

#include "learning/training/copied_rows.h"
#include "learning/training/folds.h"
#include "learning/training/identifying_features.h"
#include "learning/training/input_checks.h"
#include "learning/training/learn_split.h"
#include "learning/training/row_sample.h"
#include "learning/training/score_checks.h"
#include "learning/training/start_model.h"

namespace sparseflow {
namespace {

// Passes on only that work goes on, by which the caller can also stop it.
class TrialMonitor final : public Monitor {
 public:
  explicit TrialMonitor(Monitor& outer) : outer_(outer) {}
  void progress(std::string_view /*stage*/, double /*fraction*/, std::string_view detail) override {
    outer_.progress("Choosing columns", -1, detail);
  }

 private:
  Monitor& outer_;
};

RunContext with_budget(RunContext context, const MemoryLimit& limit) {
  context.memory = limit.budget();
  return context;
}

TrainingSet encode_for(Dataset data, const SupervisedOptions& options, const TrainerNeeds& needs,
                       const RunContext& context) {
  TrainingSet set(std::move(data), options, needs.missing_sparse_values, context);
  if (set.task.is_multi_label && !needs.takes_several_labels) {
    refuse_usage("the column {} gives a row several labels, but trees predict only one. Train a linear model",
                 quote(set.schema.label));
  }
  set.task.is_softmax = needs.uses_softmax;
  set.task.custom_loss = options.custom_loss;
  return set;
}

Checkpoint open_checkpoint(const std::string& path, const TrainingSet& set, const RecordedOptions& options,
                           const RunContext& context) {
  const auto write_data = [&](ByteWriter& writer) { set.write(writer); };
  return {path, {.options = options, .write_data = write_data}, context};
}

void warn_of_unlike_validation_rows(const Features& features, const ModelFrame& frame, const RunContext& context) {
  const Collective& collective = context.collective;
  InputChecks checks(frame);
  checks.add(collective.total(features.rows),
             collective.concatenate(count_unfamiliar_cells(frame.schema, frame.profiles, features, context)));
  checks.warn_of_columns("the validation rows", context.monitor);
}

Examples sample_to_check(const TrainingSet& set, const RunContext& context) {
  // These trade how small a gain can be seen against the time to score the sample.
  constexpr size_t kMaxRows = 2000;
  constexpr size_t kMaxScores = 20'000;
  const size_t max_rows = std::min(kMaxRows, kMaxScores / set.task.outputs());
  const size_t wanted = affordable_rows(set.examples.features, max_rows, context.collective);
  return copy_rows(set.examples, sample_rows(set.examples.targets, wanted, context.collective), context);
}

}  // namespace

TrainingSetup::TrainingSetup(Dataset data, const SupervisedOptions& options, const RecordedOptions& recorded,
                             const TrainerNeeds& needs, const RunContext& caller)
    : clock_(training_clock(options)),
      limit_(options.memory_limit, options.cache_dir, data.scratch),
      context_(with_budget(caller, limit_)),
      set_(with_useful_features(encode_for(std::move(data), options, needs, context_), options, needs)),
      checkpoint_(open_checkpoint(options.checkpoint, set_, recorded, context_)),
      frame_(std::make_shared<ModelFrame>(set_, recorded, context_)),
      search_pace_(std::make_shared<Pace>(options, clock_, context_.collective, /*is_final_fit=*/false)),
      fit_pace_(std::make_shared<Pace>(options, clock_, context_.collective, /*is_final_fit=*/true)) {
  if (options.time_limit) {
    // The refit takes about 1.4 times as long as a trial on one split, and 0.4 times as long as one on all folds.
    constexpr double kShareWithOneSplit = 0.4;
    constexpr double kShareWithFolds = 0.7;
    search_pace_->allow_share(is_small_enough_for_folds(set_, context_.collective) ? kShareWithFolds
                                                                                   : kShareWithOneSplit);
  }
  if (set_.start) warn_of_risky_update(set_, options, context_);
  if (set_.validation) warn_of_unlike_validation_rows(set_.validation->features, *frame_, context_);
  if (set_.task.is_multi_label) return;  // the samples are for checks and charts of one label
  if (needs.tunes_settings || set_.asks_for_validation()) {
    frame_->report_sample = sample_for_report(set_, context_.collective);
    const bool holds_out_at_random = !set_.validation && set_.split.is_random();
    // New rows often span a single day.
    if (holds_out_at_random && !set_.start) suggest_split_by_time(set_.schema, context_.monitor);
    // A row's copies share its moment or group, and so its side of such a split.
    if (holds_out_at_random || set_.validation) warn_of_copied_rows(set_, context_);
  } else {
    sample_ = sample_to_check(set_, context_);
  }
}

TrainingSetup::TrainingSetup(TrainingSet set, const std::shared_ptr<Pace>& pace, const RunContext& context)
    : limit_("", ""),
      context_(context),
      set_(std::move(set)),
      checkpoint_(open_checkpoint("", set_, {}, context_)),
      frame_(std::make_shared<ModelFrame>(set_, RecordedOptions(), context_)),
      search_pace_(pace),
      fit_pace_(pace) {}

TrainingSet TrainingSetup::with_useful_features(TrainingSet set, const SupervisedOptions& options,
                                                const TrainerNeeds& needs) const {
  constexpr double kShareOfTime = 0.3;
  // What identifies a group or a moment moves all rows of a query alike, so it cannot flatter a ranker.
  if (!needs.validate || set.start || set.split.is_random() || set.task.is_ranking()) return set;
  if (set.task.is_multi_label) return set;  // the trials compare one score a row
  const auto pace = std::make_shared<Pace>(options, clock_, context_.collective, /*is_final_fit=*/false);
  pace->allow_share(kShareOfTime);
  TrialMonitor monitor(context_.monitor);
  const RunContext quiet{monitor, context_.pool, context_.collective, context_.memory, context_.stop};
  // A trial that the time limit cuts short says nothing.
  const auto validate = [&](TrainingSet candidate) -> std::shared_ptr<const Evaluation> {
    if (pace->must_end()) return nullptr;
    TrainingSetup trial(std::move(candidate), pace, quiet);
    trial.frame_->report_sample = sample_for_report(trial.set_, quiet.collective);
    needs.validate(trial);
    const std::shared_ptr<const Evaluation>& held_out = trial.frame_->held_out;
    return !held_out || held_out->metrics.empty() || pace->has_ended_early() ? nullptr : held_out;
  };
  drop_identifying_features(set, needs.kept_columns, validate, context_);
  return set;
}

void TrainingSetup::note_early_end() {
  if (fit_pace_->has_run_out_of_time()) {
    context_.monitor.warn(
        "--time-limit ended the final fit early, so the model may be worse than any held-out score says");
  } else if (fit_pace_->has_ended_early() && frame_->held_out) {
    context_.monitor.warn(
        "the callback ended the final fit early, so the model may be worse than its held-out score says");
  } else if (search_pace_->has_run_out_of_time()) {
    context_.monitor.note("--time-limit ended the search for settings early. With more time, the model may be better");
  }
}

void TrainingSetup::set_start_scores(const SupervisedModel& start) {
  const auto score = [&](Examples& examples) {
    Buffer<double> scores(examples.features.rows * frame_->task.outputs(), context_.memory, Use::Bulk);
    if (!scores.empty()) start.add_scores(examples.features, RowOrigins(), scores, context_);
    if (!std::ranges::all_of(scores, [](double value) { return std::isfinite(value); }))
      refuse("a value in the new rows is too large for the model to start from");
    examples.targets.start_scores = std::move(scores).share();
  };
  score(set_.examples);
  if (set_.validation) score(*set_.validation);
}

void TrainingSetup::revise_schema(FunctionRef<bool(Schema&, std::span<Features* const>)> revise) {
  std::vector<Features*> all = {&set_.examples.features};
  if (set_.validation) all.push_back(&set_.validation->features);
  if (sample_.features.rows > 0) all.push_back(&sample_.features);
  frame_->schema = {};  // so that what is revised away is freed at once
  const bool has_changed = revise(set_.schema, all);
  frame_->schema = set_.schema;
  if (has_changed && context_.collective.any(frame_->report_sample.size() > 0)) {
    frame_->report_sample = {};  // so that the two are not held at once
    frame_->report_sample = sample_for_report(set_, context_.collective);
  }
}

void TrainingSetup::check_outcome(const SupervisedModel& model, size_t coefficients) const {
  limit_.warn_if_exceeded(context_.monitor);
  // The checks below go by a metric that such a model does not aim at.
  if (frame_->task.custom_loss || frame_->task.is_multi_label) return;
  if (frame_->held_out) {
    warn_of_held_out_score(*frame_, set_.validation || !set_.has_dominant_weights, context_.monitor);
    return;
  }
  // A sample would miss the few rows that such weights make the model fit.
  if (set_.has_dominant_weights) return;
  // Nor does it hold whole queries.
  if (frame_->task.is_ranking()) return;
  std::vector<double> scores(sample_.features.rows * frame_->task.outputs());
  std::ranges::copy(sample_.targets.offsets, scores.begin());  // only a model of one output has offsets
  if (!scores.empty()) model.add_scores(sample_.features, RowOrigins(), scores, RunContext{.pool = context_.pool});
  warn_of_training_fit(*frame_, sample_.targets, scores, coefficients, context_);
}

}  // namespace sparseflow
