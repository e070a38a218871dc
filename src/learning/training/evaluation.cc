// A supervised model's metrics on labelled rows, overall and for each group of them.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/core/dictionary.h"
#include "base/core/fail.h"
#include "base/core/random.h"
#include "base/core/text.h"
#include "learning/features/dataset_checks.h"
#include "learning/objectives/classes.h"
#include "learning/objectives/metrics.h"
#include "learning/training/frame.h"
#include "learning/training/input_checks.h"
#include "learning/training/label_evaluation.h"
#include "learning/training/model_input.h"
#include "learning/training/ranking_checks.h"
#include "learning/training/score_checks.h"
#include "learning/training/unlabelled_rows.h"
#include "learning/training/wording.h"

namespace sparseflow {
namespace {

// Numbers come first, in order of value, and then words.
std::pair<double, std::string> group_order(const Evaluation& group) {
  const double number = parse_double(group.value).value_or(INFINITY);
  return {std::isnan(number) ? INFINITY : number, group.value};
}

bool was_trained_to_skip_unlabelled(const TrainingRecord& record) {
  return std::ranges::any_of(record.options, [](const auto& option) { return option.first == "skip-unlabelled"; });
}

// An even sample of a stream of rows. It takes each row with a chance, which it halves whenever it holds too much.
class StreamSampler {
 public:
  explicit StreamSampler(const ModelFrame& frame)
      : schema_(frame.schema),
        time_feature_(time_feature(schema_, recorded_option(frame.record, "validate-by-time"))),
        sample_{.time = time_column(schema_, time_feature_)} {}

  // `first` is the position of the batch's first row.
  void add(const Dataset& batch, const Targets& targets, size_t first, const RunContext& context) {
    // A batch may be a whole table, which is not to be encoded again in full.
    while ((batch.rows() >> halvings_) > EvaluatedRows::kMaxRows) halve();
    RowList rows;
    for (uint32_t row = 0; row < batch.rows(); ++row) {
      if (takes(first + row) && targets.weight(row) > 0) rows.push_back(row);
    }
    if (rows.empty()) return;
    Dataset part = batch;
    keep_rows(part, rows, context);
    const Features features = schema_.encode(part, context);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (!takes(first + rows[i])) continue;
      const double moment = time_feature_ ? features.numbers[*time_feature_][i] : NAN;
      sample_.add(features, i, first + rows[i], targets.offset(rows[i]), moment);
      values_ += sample_.values.back().size();
      if (sample_.size() > EvaluatedRows::kMaxRows || values_ > kMaxValues) halve();
    }
  }

  const EvaluatedRows& sample() const { return sample_; }

 private:
  static constexpr size_t kMaxValues = 1'000'000;

  bool takes(size_t position) const { return std::countl_zero(mix_bits(position + 1)) >= halvings_; }

  void halve() {
    ++halvings_;
    std::vector<size_t> places;
    values_ = 0;
    for (size_t place = 0; place < sample_.size(); ++place) {
      if (!takes(sample_.positions[place])) continue;
      places.push_back(place);
      values_ += sample_.values[place].size();
    }
    sample_.keep_only(places);
  }

  const Schema& schema_;
  const std::optional<size_t> time_feature_;
  EvaluatedRows sample_;
  size_t values_ = 0;
  int halvings_ = 0;
};

// Gathers the labels and scores of batches.
class Evaluator {
 public:
  Evaluator(const SupervisedModel& model, bool skips_unlabelled, size_t top = 0)
      : model_(model),
        task_(model.frame().task),
        skips_unlabelled_(skips_unlabelled || was_trained_to_skip_unlabelled(model.record())),
        checks_(model.frame()),
        sampler_(model.frame()) {
    if (task_.is_multi_label) label_evaluator_.emplace(task_, top);
  }

  // `groups` is the column to group the rows by, or null.
  void add(Dataset data, const Column* groups) {
    std::optional<Column> kept_groups;
    if (skips_unlabelled_) {
      kept_groups = remove_unlabelled(data, groups);
      if (kept_groups) groups = &*kept_groups;
    }
    if (label_evaluator_) {
      add_label_sets(data, groups);
      return;
    }
    const Predictions predictions = model_.predict(data);
    const Targets targets = task_.targets_of(data, model_.frame().schema, context_);
    checks_.add(data, predictions);
    sampler_.add(data, targets, rows_.size(), context_);
    scores_.insert(scores_.end(), predictions.scores.begin(), predictions.scores.end());
    for (size_t row = 0; row < data.rows(); ++row) {
      if (groups != nullptr) add_to_group(groups->text(row), rows_.size());
      rows_.push_back({targets.labels[row], targets.weight(row), targets.offset(row)});
    }
    queries_.insert(queries_.end(), targets.queries.begin(), targets.queries.end());
  }

  Evaluation finish(const std::string& source, Monitor& monitor) const {
    const size_t rows = label_evaluator_ ? label_evaluator_->rows() : rows_.size();
    report_unlabelled_rows(unlabelled_, rows, source, monitor);
    if (rows == 0) refuse("{} has no rows of data", source);
    if (label_evaluator_) {
      label_evaluator_->report(source, monitor);
      Evaluation evaluation = label_evaluator_->evaluation();
      std::ranges::sort(evaluation.groups, {}, group_order);
      return evaluation;
    }
    std::vector<size_t> all(rows_.size());
    std::iota(all.begin(), all.end(), 0);
    Evaluation evaluation = evaluate(all);
    evaluation.sample = std::make_shared<const EvaluatedRows>(sampler_.sample());
    for (uint32_t group = 0; group < group_rows_.size(); ++group) {
      evaluation.groups.push_back(evaluate(group_rows_[group]));
      evaluation.groups.back().value = group_names_[group];
    }
    if (task_.is_ranking()) report_on_scored_queries(task_, evaluation, source, monitor);
    std::ranges::sort(evaluation.groups, {}, group_order);
    return evaluation;
  }

  const InputChecks& checks() const { return checks_; }

 private:
  struct Row {
    double label;
    double weight;
    double offset;
  };

  // Returns the groups of the rows that stay.
  std::optional<Column> remove_unlabelled(Dataset& data, const Column* groups) {
    check_dataset(data);
    const Column label = task_.label_of(data, model_.frame().schema, context_);
    if (groups != nullptr) data.columns.push_back(*groups);
    unlabelled_ += remove_unlabelled_rows(data, label, context_);
    if (groups == nullptr) return std::nullopt;
    Column kept_groups = std::move(data.columns.back());
    data.columns.pop_back();
    return kept_groups;
  }

  void add_label_sets(const Dataset& data, const Column* groups) {
    const Predictions predictions = model_.predict_top(data, label_evaluator_->top());
    const Targets targets = task_.targets_of(data, model_.frame().schema, context_);
    checks_.add(data, predictions);
    for (size_t row = 0; row < data.rows(); ++row) {
      const std::string group = groups != nullptr ? groups->text(row) : "";
      label_evaluator_->add(targets, row, predictions.top[row], predictions.likely[row],
                            groups != nullptr ? &group : nullptr);
    }
  }

  void add_to_group(const std::string& name, size_t row) {
    const uint32_t group = group_names_.add(name);
    group_rows_.resize(group_names_.size());
    group_rows_[group].push_back(row);
  }

  Evaluation evaluate(const std::vector<size_t>& chosen) const {
    Evaluation evaluation{.rows = chosen.size()};
    std::vector<double> offsets;
    std::vector<double> scores;
    for (const size_t row : chosen) {
      evaluation.labels.push_back(rows_[row].label);
      evaluation.weights.push_back(rows_[row].weight);
      offsets.push_back(rows_[row].offset);
      if (task_.is_ranking()) evaluation.queries.push_back(queries_[row]);
      std::ranges::copy(std::span(scores_).subspan(row * task_.outputs(), task_.outputs()), std::back_inserter(scores));
    }
    const Targets targets{.labels = Array<double>::borrow(evaluation.labels),
                          .weights = Array<double>::borrow(evaluation.weights),
                          .offsets = std::move(offsets),
                          .queries = Array<uint64_t>::borrow(evaluation.queries)};
    evaluation.metrics = metrics_of(task_, targets, scores, context_);
    evaluation.constant_metrics = metrics_of(task_, targets, constant_scores(task_, targets), context_);
    evaluation.predictions = predictions_of(task_, std::move(scores), context_);
    return evaluation;
  }

  const SupervisedModel& model_;
  const Task& task_;
  const bool skips_unlabelled_;
  const RunContext context_;
  std::vector<Row> rows_;
  std::vector<double> scores_;
  std::vector<uint64_t> queries_;
  Dictionary group_names_;
  std::vector<std::vector<size_t>> group_rows_;
  InputChecks checks_;
  StreamSampler sampler_;
  std::optional<LabelEvaluator> label_evaluator_;  // with several labels a row, in place of the rows and scores
  size_t unlabelled_ = 0;
};

}  // namespace

Evaluation SupervisedModel::evaluate(const Dataset& data, const std::string& by) const {
  return evaluate(data, by, Monitor::silent());
}

Evaluation SupervisedModel::evaluate(const Dataset& data, const std::string& by, Monitor& monitor) const {
  const Column* const groups = by.empty() ? nullptr : &data.columns[ColumnNames(data).at(by, "for --by")];
  Evaluator evaluator(*this, /*skips_unlabelled=*/false);
  evaluator.add(data, groups);
  evaluator.checks().report(monitor);
  Evaluation evaluation = evaluator.finish(data.origins.source(), monitor);
  warn_of_evaluation(*frame_, evaluation, monitor);
  return evaluation;
}

Evaluation SupervisedModel::evaluate_files(const std::vector<std::string>& paths, const FileOptions& options,
                                           const std::string& by, Monitor& monitor) const {
  return evaluate_files(paths, EvaluateOptions{options, by}, monitor);
}

Evaluation SupervisedModel::evaluate_files(const std::vector<std::string>& paths, const EvaluateOptions& options,
                                           Monitor& monitor) const {
  const std::string& by = options.by;
  const Schema& schema = frame_->schema;
  std::vector<BatchReader::Wanted> extra;
  if (!by.empty()) extra.push_back({by, ColumnKind::Strings, {}, "for --by"});
  if (!options.query.empty() && !frame_->task.is_ranking()) refuse_usage("--query is for a model of --loss ranking");
  const std::string& query = options.query.empty() && !schema.is_sparse ? schema.query : options.query;
  if (query.empty() && frame_->task.is_ranking() && !schema.is_sparse)
    refuse_usage("this ranker's queries were not a column in training. Pass --query with the column that has them");
  if (!query.empty()) extra.push_back({query, ColumnKind::Strings, {}, "for the queries"});
  extra.push_back(wanted_label(schema, frame_->task));
  if (!schema.weight.empty()) extra.push_back({schema.weight, ColumnKind::Number});
  const RunContext context{.monitor = monitor};
  BatchReader reader = open_model_input(schema, paths, options, extra, context);
  Evaluator evaluator(*this, options.skip_unlabelled, options.top);
  while (std::optional<Dataset> batch = reader.next()) {
    const std::vector<Column> groups = take_columns(*batch, by.empty() ? 0 : 1);
    if (!query.empty()) batch->queries = take_columns(*batch, 1)[0];
    batch->columns[0].name = schema.label;
    blank_missing_labels(batch->columns[0], options.missing, frame_->task.classes);
    // The file need not have the weight column, which then has no rows.
    std::erase_if(batch->columns, [&](const Column& column) { return column.size() < batch->rows(); });
    evaluator.add(*batch, groups.empty() ? nullptr : &groups[0]);
  }
  evaluator.checks().report(monitor);
  Evaluation evaluation = evaluator.finish(RowOrigins{paths}.source(), monitor);
  warn_of_evaluation(*frame_, evaluation, monitor);
  return evaluation;
}

}  // namespace sparseflow
