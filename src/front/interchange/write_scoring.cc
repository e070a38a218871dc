// From the sums to the outputs, and the notes on a graph's inputs.

#include "front/interchange/write_scoring.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/core/text.h"

namespace sparseflow::exporting {
namespace {

// min(x, 0) - ln(1 + e^-|x|), which is finite for every score.
Value log_sigmoid(Value scores) {
  const Value negative_parts = replace_where(scores > 0, scores, 0);
  return negative_parts - map(Function::Log, map(Function::Exp, map(Function::Abs, scores) * -1) + 1);
}

void write_value_output(ScoringGraph& graph, const scoring::Description& model, Value scores) {
  Value values = as_vector(scores);
  if (model.link == Link::Log) values = map(Function::Exp, replace_where(values > kMaxExponent, values, kMaxExponent));
  graph.output({.name = "prediction"}, as_type(graph.conventions().number_type, values));
}

void write_class_outputs(ScoringGraph& graph, const scoring::Description& model, Value scores, FeatureGraph& features) {
  const std::vector<int64_t> by_class = {Port::kRows, std::ssize(model.classes)};
  // Give the first of two classes its score of 0. The sigmoid is then a softmax.
  if (model.outputs() == 1) scores = graph.concat({as_column(features.zeros()), scores}, /*axis=*/1);
  const Value best_class = graph.first_maximum_of_each_row(scores);
  const Value classes = graph.vector(model.classes);
  graph.output({.name = "prediction"}, rows_at(classes, best_class));
  if (graph.conventions().lists_classes) {
    // A server splits every output by rows, so each row lists the classes.
    std::vector<int64_t> positions(model.classes.size());
    std::iota(positions.begin(), positions.end(), 0);
    const Value zero_per_row = as_column(best_class * 0);
    graph.output({"classes", by_class}, rows_at(classes, zero_per_row + graph.vector(positions)));
  }
  if (model.link != Link::Logit) return;

  // The softmax of logarithms divides each number by their sum.
  if (model.outputs() > 1 && !model.is_softmax) scores = log_sigmoid(scores);
  graph.output({"probabilities", by_class}, as_type(graph.conventions().number_type, map(Function::Softmax, scores)));
}

void note_inputs(const scoring::Description& model, const ScoringGraph::Conventions& conventions, Monitor& monitor) {
  const std::vector<std::string> names = input_names(model, conventions);
  const std::vector<scoring::SourceColumn>& columns = model.preprocessing.columns;
  for (size_t position = 0; position < names.size(); ++position) {
    const std::string& name = position < columns.size() ? columns[position].name : model.offset_column;
    if (names[position] == name) continue;
    monitor.note(fmt::format("the input for the column {} is {}, since an output has its name", quote(name),
                             quote(names[position])));
  }
  for (size_t position = 0; position < columns.size(); ++position) {
    const scoring::SourceColumn& column = columns[position];
    const bool is_float = column.kind == ColumnKind::Number && conventions.number_type == DataType::Float;
    if (is_float && needs_doubles(model, position)) {
      monitor.note(
          fmt::format("the input {} is float64, since float32 cannot tell its values apart", quote(column.name)));
    }
    if (column.had_zone && !column.is_in_utc) {
      monitor.note(fmt::format(
          "the model reads the times in {} as they are written. Feed the seconds since 1970 on that clock: drop the "
          "zone, and do not convert to UTC",
          quote(column.name)));
    }
  }
  for (const scoring::TextFeatures& text : model.preprocessing.texts) {
    if (text.splitting != WordSplitting::Extended) continue;
    monitor.note(fmt::format(
        "where a text in {} has full-width or half-width letters, the export converts only those, and sparseflow also "
        "the text's ligatures, superscripts and the like. Feed such a text in the normal form NFKC for the same answer",
        quote(columns[text.column].name)));
  }
}

}  // namespace

void write_scoring(ScoringGraph& graph, const scoring::Description& model, Monitor& monitor) {
  FeatureGraph features(graph, model);
  const auto sum = [&](const auto& arithmetic) { return write_sums(arithmetic, model.outputs(), features); };
  const Value sums = std::visit(sum, model.arithmetic);
  Value scores = sums + graph.vector(model.base_scores);
  if (features.offsets()) scores = scores + as_column(as_type(DataType::Double, *features.offsets()));
  if (model.classes.empty()) {
    write_value_output(graph, model, scores);
  } else {
    write_class_outputs(graph, model, scores, features);
  }
  note_inputs(model, graph.conventions(), monitor);
}

}  // namespace sparseflow::exporting
