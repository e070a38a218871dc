// Lays out the report's page, one function a section.

#include "sparseflow/report/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/core/text.h"
#include "learning/report/chart.h"
#include "learning/report/diagnostics.h"
#include "learning/report/questions.h"
#include "learning/report/ranking_sections.h"
#include "learning/report/recommender_sections.h"
#include "learning/trainers/trainers.h"
#include "learning/training/frame.h"
#include "learning/training/wording.h"

namespace sparseflow::report {
namespace {

using Marks = ChartStyle::Marks;
using Row = std::vector<Html>;

Html metrics_section(const Metrics& metrics, const Metrics& constant, const std::string& scored_on) {
  std::vector<Row> rows = {{"metric", "model", "constant"}};
  for (const auto& [name, value] : metrics) rows.push_back({name, short_number(value), short_metric(constant, name)});
  return section("Scores", fmt::format("On {}, beside the best guess that uses no column.", scored_on), table(rows));
}

// On the rows that the caller gave, or else on the validation set, if there was one.
Html scores_section(const TrainingRecord& record, const ReportOptions& options) {
  if (options.evaluation != nullptr) {
    std::string scored_on = counted(options.evaluation->rows, "row");
    if (!options.evaluated_on.empty()) scored_on += " of " + options.evaluated_on;
    return metrics_section(options.evaluation->metrics, options.evaluation->constant_metrics, scored_on);
  }
  if (record.validation.empty()) return {};
  return metrics_section(record.validation, record.constant_validation, record.validation_method);
}

Html classes_section(const std::vector<std::string>& classes, const Evaluation& evaluation) {
  constexpr size_t kMaxClassesInOneColumn = 6;
  // Of two classes, each can be mistaken only for the other.
  const bool shows_mistakes = classes.size() > 2;
  Row header = {"class"};
  if (shows_mistakes) header.emplace_back("mistaken for");
  const size_t text_columns = header.size();
  header.insert(header.end(), {"rows", "precision", "recall"});

  std::vector<Row> rows = {header};
  const std::vector<ClassResult> results = class_results(evaluation, classes.size());
  for (size_t k = 0; k < classes.size(); ++k) {
    const ClassResult& result = results[k];
    Row row = {classes[k]};
    if (shows_mistakes) row.emplace_back(result.usual_mistake ? classes[*result.usual_mistake] : "");
    row.insert(row.end(), {with_commas(result.rows), percent(result.precision), percent(result.recall)});
    rows.push_back(std::move(row));
  }
  const Width width = classes.size() > kMaxClassesInOneColumn ? Width::WholePage : Width::OneColumn;
  return section("Classes",
                 "Precision is the share of a class's predictions that are right, and recall the share of its rows "
                 "that are found.",
                 table(rows, text_columns), width);
}

Html labels_section(const std::vector<std::string>& labels, const std::vector<LabelTotals>& totals) {
  constexpr size_t kMaxListed = 100;
  std::vector<size_t> order(totals.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t label) { return totals[label].actual; });
  std::vector<Row> rows = {{"label", "rows", "predicted", "precision", "recall", "F1"}};
  for (const size_t label : std::span(order).first(std::min(order.size(), kMaxListed))) {
    const auto [actual, predicted, correct] = totals[label];
    rows.push_back({labels[label], short_number(actual), short_number(predicted), percent(correct / predicted),
                    percent(correct / actual), percent(2 * correct / (actual + predicted))});
  }
  if (order.size() > kMaxListed) rows.push_back({fmt::format("and {} more", with_commas(order.size() - kMaxListed))});
  return section("Labels",
                 "The commonest first. Precision is the share of a label's predictions that are right, and recall the "
                 "share of its rows that are found.",
                 table(rows), Width::WholePage);
}

Html regression_sections(const Evaluation& evaluation) {
  const Html scatter = chart(labels_by_prediction(evaluation), {.marks = Marks::Cloud, .has_diagonal = true});
  const Html histogram = chart(residual_histogram(evaluation), {.marks = Marks::Bars});
  return section("Labels and predictions", "Each dot is a row. On the dashed line, the prediction is right.", scatter) +
         section("Residuals", "The errors of the middle 99% of rows.", histogram);
}

Html roc_section(const std::vector<std::string>& classes, const Evaluation& evaluation) {
  const std::string subject = classes.size() == 2 ? quote(classes[1]) : "each class against the rest, pooled";
  return section("ROC curve", fmt::format("For {}. The dashed line is chance.", subject),
                 chart(roc_curve(evaluation), {.has_diagonal = true}));
}

Html calibration_section(const std::vector<std::string>& classes, const Evaluation& evaluation) {
  if (evaluation.predictions.probabilities.empty()) return {};
  const std::string subject = classes.size() == 2 ? quote(classes[1]) : "the predicted class";
  return section("Calibration", fmt::format("For {}. Near the dashed line, probabilities can be trusted.", subject),
                 chart(calibration_curve(evaluation), {.marks = Marks::DottedLine, .has_diagonal = true}));
}

Html diagnostic_sections(const std::vector<std::string>& classes, const Evaluation& evaluation) {
  if (classes.empty()) return regression_sections(evaluation);
  return roc_section(classes, evaluation) + calibration_section(classes, evaluation) +
         threshold_sections(classes, evaluation) + classes_section(classes, evaluation) +
         confusion_section(classes, evaluation);
}

Html learning_section(const Curve& curve, const Trainer& trainer) {
  // More dots would run together.
  constexpr size_t kMaxDottedPoints = 20;
  if (curve.x.empty()) return {};
  const CurveStyle style = trainer.curve_style != nullptr ? trainer.curve_style(curve) : CurveStyle();
  const Marks marks = curve.x.size() <= kMaxDottedPoints ? Marks::DottedLine : Marks::Line;
  return section("Learning curve", style.explanation,
                 chart(curve, {.marks = marks, .is_log_x = style.is_log_x, .is_log_y = style.is_log_y}));
}

Html columns_section(const SupervisedModel& model, const Trainer& trainer) {
  // Sparse rows can have millions of features.
  constexpr size_t kMaxListed = 200;
  std::map<std::string, std::string> kinds;
  for (const ColumnSummary& column : model.columns()) kinds[column.name] = column_phrase(column);
  const std::vector<Importance> importances = model.importances();
  const size_t listed = std::min(importances.size(), kMaxListed);

  std::vector<Row> rows = {{kinds.empty() ? "index" : "column", "read as", "importance"}};
  for (const auto& [name, share] : std::span(importances).first(listed)) {
    const std::string kind = kinds.contains(name) ? kinds[name] : "number";
    rows.push_back({name, kind, bar(share > 0 ? share / importances.front().share : 0) + percent(share)});
  }
  if (importances.size() > listed) {
    rows.push_back({fmt::format("and {} more", with_commas(importances.size() - listed))});
  }
  for (const std::string& name : model.frame().schema.ignored) rows.push_back({name, "left out", ""});
  return section("Columns", trainer.importance_phrase, table(rows, /*text_columns=*/2));
}

Html groups_section(const Evaluation& evaluation) {
  if (evaluation.groups.empty()) return {};
  std::vector<Row> rows;
  for (const std::vector<std::string>& cells : group_rows(evaluation, "group")) {
    rows.emplace_back(cells.begin(), cells.end());
  }
  return section("Groups", "The scores of each group of rows.", table(rows), Width::WholePage);
}

Html provenance_section(const TrainingRecord& record, const ReportOptions& options) {
  Html content;
  if (!options.command.empty()) content += element("pre", options.command);
  for (const std::string& note : options.notes) content += element("p", "Note: " + note);
  std::vector<Row> rows = {{"option", "value"}};
  for (const auto& [name, value] : record.options) rows.push_back({name, value});
  content += element("details", element("summary", "All options of training") + table(rows, /*text_columns=*/2));
  return section("How it was made", "", element("div", content), Width::WholePage);
}

Html whole_page(const Model& model, const Html& title, const Html& sections, const ReportOptions& options) {
  const Trainer& trainer = trainer_of(model);
  Html heading = element("h1", title);
  heading += element("p", trainer.model_phrase(model));
  heading += element("p", trainer.outcome_phrase(model.record()));
  for (const std::string& warning : options.warnings) heading += element("p class=warning", "Warning: " + warning);
  return page(title, heading + element("main", sections + provenance_section(model.record(), options)));
}

Html report_page(const SupervisedModel& model, const ReportOptions& options) {
  const Trainer& trainer = trainer_of(model);
  const TrainingRecord& record = model.record();
  const Html title = "A model of " + model.label();

  Html sections = scores_section(record, options);
  sections += columns_section(model, trainer);
  sections += learning_section(record.curve, trainer);
  const Evaluation* const evaluation =
      options.evaluation != nullptr ? options.evaluation : model.frame().held_out.get();
  if (evaluation != nullptr && model.is_multi_label()) {
    sections += labels_section(model.classes(), evaluation->label_totals);
    sections += groups_section(*evaluation);
  } else if (evaluation != nullptr && evaluation->rows > 0) {
    if (model.frame().task.is_ranking()) {
      sections += ranking_sections(model.frame().task, *evaluation);
    } else {
      sections += diagnostic_sections(model.classes(), *evaluation);
      sections += worst_groups_section(model, *evaluation);
      sections += time_section(model, *evaluation);
    }
    sections += effect_sections(model, *evaluation);
    sections += groups_section(*evaluation);
  }
  return whole_page(model, title, sections, options);
}

}  // namespace
}  // namespace sparseflow::report

std::string sparseflow::html_report(const SupervisedModel& model, const ReportOptions& options) {
  return report::report_page(model, options).markup();
}

std::string sparseflow::html_report(const RecommenderModel& model, const RecommenderEvaluation* evaluation,
                                    const ReportOptions& options) {
  const report::Html sections = report::recommender_sections(model, evaluation, options.evaluated_on);
  return report::whole_page(model, "A recommender of " + model.columns().item, sections, options).markup();
}
