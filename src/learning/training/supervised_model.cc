// What every supervised model does in the same way: describing itself, and predicting from rows or files.

#include "sparseflow/model/supervised_model.h"

#include <cmath>
#include <numeric>

#include "base/core/stopwatch.h"
#include "base/core/text.h"
#include "learning/features/dataset_checks.h"
#include "learning/inference/wanted_column.h"
#include "learning/objectives/metrics.h"
#include "learning/table/names.h"
#include "learning/table/row_ranges.h"
#include "learning/training/frame.h"
#include "learning/training/input_checks.h"
#include "learning/training/model_input.h"
#include "learning/training/output_names.h"

namespace sparseflow {
namespace {

// 4 GiB of doubles.
constexpr size_t kMaxContributions = size_t{1} << 29;

void refuse_overflow(const std::vector<double>& scores, size_t outputs, const RowOrigins& origins) {
  const auto found = std::ranges::find_if_not(scores, [](double score) { return std::isfinite(score); });
  if (found == scores.end()) return;
  refuse("{}: a value in this row is too large to predict from", origins.place((found - scores.begin()) / outputs));
}

// With more than two classes, a row is explained for its predicted one.
std::vector<size_t> explained_outputs(const Predictions& predictions, size_t outputs) {
  std::vector<size_t> explained(predictions.rows());
  if (outputs > 1) std::ranges::copy(predictions.values, explained.begin());
  return explained;
}

// A batch of a file is predicted in parts of about this many output values (32 MiB), so that memory does not grow with
// the number of classes or contributions.
size_t max_rows_at_once(const SupervisedModel& model, const PredictOptions& options) {
  constexpr size_t kMaxOutputValues = size_t{1} << 22;
  if (model.is_multi_label()) {
    constexpr size_t kValuesForLikelyLabels = 32;
    const size_t values = 2 * std::min(options.top, model.classes().size()) + kValuesForLikelyLabels;
    return std::max<size_t>(kMaxOutputValues / values, 1);
  }
  const size_t scores_and_probabilities = model.frame().task.outputs() + model.classes().size();
  const size_t contributions = options.explain ? model.contribution_names().size() : 0;
  return std::max<size_t>(kMaxOutputValues / (scores_and_probabilities + contributions), 1);
}

// Of two classes that share a score, the first has its negative.
std::vector<Ranking> best_classes(const Task& task, const Predictions& predictions, size_t top) {
  const size_t classes = task.classes.size();
  std::vector<Ranking> rankings(predictions.rows());
  Ranking all(classes);
  const auto kept_end = all.begin() + static_cast<ptrdiff_t>(std::min(top, classes));
  for (size_t row = 0; row < rankings.size(); ++row) {
    for (uint32_t k = 0; k < classes; ++k) {
      const double shared_score = k == 0 ? -predictions.scores[row] : predictions.scores[row];
      all[k] = {k, classes == 2 ? shared_score : predictions.scores[row * classes + k]};
    }
    // By score, since probabilities may round to the same number.
    std::ranges::partial_sort(all, kept_end, ranks_before);
    rankings[row].assign(all.begin(), kept_end);
    if (!task.has_probabilities()) continue;
    for (RankedClass& best : rankings[row]) best.score = predictions.probabilities[row * classes + best.position];
  }
  return rankings;
}

void report_unfamiliar_rows(const ModelFrame& frame, const Dataset& data, const Predictions& predictions,
                            Monitor& monitor) {
  warn_of_other_zones(frame.schema, data, monitor);
  if (predictions.unseen == 0 && predictions.unfamiliar.empty()) return;
  InputChecks checks(frame);
  checks.add(data, predictions);
  checks.report(monitor);
}

}  // namespace

const TrainingRecord& SupervisedModel::record() const { return frame_->record; }
Loss SupervisedModel::loss() const { return frame_->task.loss().id; }
const std::vector<std::string>& SupervisedModel::classes() const { return frame_->task.classes; }
bool SupervisedModel::is_multi_label() const { return frame_->task.is_multi_label; }
const std::string& SupervisedModel::label() const { return frame_->schema.label; }

std::vector<ColumnSummary> SupervisedModel::columns() const {
  std::vector<ColumnSummary> summaries;
  for (const InputColumn& column : frame_->schema.columns()) {
    const size_t values = column.categories.size() + size_t{column.vocabulary.size()};
    summaries.push_back({column.name, column.kind, values, column.vocabulary.holds_tags()});
  }
  return summaries;
}

std::vector<std::string> SupervisedModel::contribution_names() const {
  std::vector<std::string> names = part_names();
  if (!frame_->schema.offset.empty()) names.push_back(frame_->schema.offset);
  // Sparse features are numbers, and may be very many.
  const bool can_clash = !frame_->schema.is_sparse || !frame_->schema.offset.empty();
  if (can_clash) names = names_apart_from(std::move(names), {"base"});
  names.emplace_back("base");
  return names;
}

std::vector<Importance> SupervisedModel::importances() const {
  const std::vector<std::string> names = part_names();
  const std::vector<double> amounts = part_importances();
  const double total = std::accumulate(amounts.begin(), amounts.end(), 0.0);
  std::vector<Importance> all;
  for (size_t part = 0; part < names.size(); ++part)
    all.push_back({names[part], total > 0 ? amounts[part] / total : 0});
  std::ranges::stable_sort(all, std::greater(), &Importance::share);
  return all;
}

Predictions SupervisedModel::predict(const Dataset& data, bool with_contributions) const {
  return predict_rows(data, with_contributions, /*top=*/0);
}

Predictions SupervisedModel::predict_rows(const Dataset& data, bool with_contributions, size_t top) const {
  if (top > 0 && classes().empty()) refuse_usage("--top needs a model of classes, but this one predicts a number");
  if (with_contributions && is_multi_label()) {
    refuse_usage(
        "a model of several labels a row has no one score to explain. `inspect` lists the terms of each label");
  }
  check_dataset(data);
  const RunContext context;
  const Features features = frame_->schema.encode(data, context);
  const Array<double> offsets = frame_->schema.offsets_of(data, context);
  const size_t outputs = frame_->task.outputs();
  Predictions predictions;
  if (is_multi_label()) {
    predictions = rank_labels(features, data.origins, top, context);
  } else {
    std::vector<double> scores(features.rows * outputs);
    std::ranges::copy(offsets, scores.begin());  // only a model of one output has offsets
    add_scores(features, data.origins, scores, context);
    refuse_overflow(scores, outputs, data.origins);
    predictions = predictions_of(frame_->task, std::move(scores), context);
    if (top > 0) predictions.top = best_classes(frame_->task, predictions, top);
  }
  predictions.unseen = features.unseen;
  predictions.unfamiliar = count_unfamiliar_cells(frame_->schema, frame_->profiles, features, context);
  for (const UnfamiliarCells& cells : predictions.unfamiliar) predictions.new_gaps += cells.new_gaps;
  if (!with_contributions) return predictions;

  const size_t width = contribution_names().size();
  if (width * features.rows > kMaxContributions) {
    fail(Code::ResourceExhausted, "the model uses {} features, too many to explain {} at once. Pass fewer rows",
         with_commas(width - 1), counted(features.rows, "row"));
  }
  predictions.contributions.resize(features.rows * width);
  explain(features, explained_outputs(predictions, outputs), width, predictions.contributions, context);
  const size_t offset_position = width - 2;  // just before the base
  for (size_t row = 0; row < offsets.size(); ++row)
    predictions.contributions[row * width + offset_position] = offsets[row];
  return predictions;
}

Predictions SupervisedModel::predict_encoded(const Features& features, std::span<const double> offsets) const {
  const RunContext context;
  std::vector<double> scores(features.rows * frame_->task.outputs());
  if (frame_->task.outputs() == 1) std::ranges::copy(offsets, scores.begin());
  add_scores(features, RowOrigins(), scores, context);
  return predictions_of(frame_->task, std::move(scores), context);
}

Predictions SupervisedModel::predict(const Dataset& data, bool with_contributions, Monitor& monitor) const {
  Predictions predictions = predict(data, with_contributions);
  report_unfamiliar_rows(*frame_, data, predictions, monitor);
  return predictions;
}

Predictions SupervisedModel::predict_top(const Dataset& data, size_t top, Monitor& monitor) const {
  if (top == 0) refuse_usage("--top must be at least 1");
  Predictions predictions = predict_rows(data, /*explain=*/false, top);
  report_unfamiliar_rows(*frame_, data, predictions, monitor);
  return predictions;
}

Predictions SupervisedModel::rank_labels(const Features& /*features*/, const RowOrigins& /*origins*/, size_t /*top*/,
                                         const RunContext& /*context*/) const {
  fail(Code::Internal, "this kind of model gives a row only one label");
}

void SupervisedModel::predict_files(const std::vector<std::string>& paths, const PredictOptions& options,
                                    const std::function<void(const PredictedBatch&)>& take, Monitor& monitor) const {
  std::vector<BatchReader::Wanted> kept;
  for (const std::string& entry : options.keep)
    kept.push_back(
        {.name = entry, .kind = ColumnKind::Strings, .purpose = "for --keep", .is_list = true, .is_copied = true});
  const RunContext context{.monitor = monitor};
  BatchReader reader = open_model_input(frame_->schema, paths, options, kept, context);
  InputChecks checks(*frame_);
  Stopwatch watch;
  const size_t max_rows = max_rows_at_once(*this, options);
  const auto predict_part = [&](Dataset part) {
    PredictedBatch predicted{.kept = take_columns(part, reader.listed_columns()), .read_seconds = watch.lap()};
    predicted.predictions = predict_rows(part, options.explain, options.top);
    predicted.predict_seconds = watch.lap();
    checks.add(part, predicted.predictions);
    take(predicted);
    watch.lap();  // the caller's time is not reading time
  };
  while (std::optional<Dataset> batch = reader.next()) {
    if (batch->rows() <= max_rows) {
      predict_part(std::move(*batch));
      continue;
    }
    for (size_t first = 0; first < batch->rows(); first += max_rows)
      predict_part(rows_of(*batch, {first, std::min(max_rows, batch->rows() - first)}));
  }
  checks.report(monitor);
}

}  // namespace sparseflow
