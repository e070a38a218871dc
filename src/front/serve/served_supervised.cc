// Serves a linear model or boosted trees, with the outputs of its exported SavedModel in full precision.

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "base/core/fail.h"
#include "front/serve/json_tensors.h"
#include "front/serve/row_reader.h"
#include "front/serve/served_kinds.h"
#include "learning/objectives/label_sets.h"
#include "learning/trainers/trainers.h"
#include "learning/training/frame.h"

namespace sparseflow::serve {
namespace {

constexpr int64_t kAnyRows = -1;

std::string_view column_kind_name(ColumnKind kind) {
  constexpr std::string_view kNames[] = {"number", "category", "text", "date", "text"};
  return kNames[static_cast<size_t>(kind)];
}

// With several labels a row, an answer has only the best, since there may be very many.
size_t classes_in_answer(const SupervisedModel& model) {
  constexpr size_t kBestLabels = 10;
  return model.is_multi_label() ? std::min(kBestLabels, model.classes().size()) : model.classes().size();
}

Signature signature_of(const SupervisedModel& model, const RowLayout& layout) {
  Signature signature{.method = kPredictMethod};
  const auto add_input = [&](const std::string& name, DataType dtype, const PartialShape& shape) {
    signature.inputs[name] = {name, dtype, shape};
  };
  for (size_t column = 0; column < layout.names.size(); ++column) {
    const bool is_number = layout.specs[column].kind == ColumnKind::Number;
    add_input(layout.names[column], is_number ? DataType::Double : DataType::String, {kAnyRows});
  }
  if (layout.frame.schema.is_sparse) {
    add_input("indices", DataType::Int64, {kAnyRows, 2});
    add_input("values", DataType::Float, {kAnyRows});
    add_input("dense_shape", DataType::Int64, {2});
  }
  const auto classes = static_cast<int64_t>(classes_in_answer(model));
  if (model.is_multi_label()) signature.outputs["labels"] = {"labels", DataType::String, {kAnyRows, classes}};
  signature.outputs["prediction"] = {"prediction", classes > 0 ? DataType::String : DataType::Double, {kAnyRows}};
  if (layout.frame.task.has_probabilities() || model.is_multi_label()) {
    signature.outputs["probabilities"] = {"probabilities", DataType::Double, {kAnyRows, classes}};
  } else if (layout.frame.task.outputs() > 1) {
    signature.outputs["scores"] = {"scores", DataType::Double, {kAnyRows, classes}};
  } else if (classes > 0) {
    signature.outputs["score"] = {"score", DataType::Double, {kAnyRows}};
  }
  return signature;
}

class ServedSupervisedModel final : public Servable {
 public:
  ServedSupervisedModel(std::shared_ptr<const SupervisedModel> model, const Limits& limits)
      : model_(std::move(model)),
        limits_(limits),
        layout_(*model_),
        signatures_({{std::string(kDefaultSignature), signature_of(*model_, layout_)}}) {
    try_a_row();
  }

  std::string_view kind() const override { return trainer_of(*model_).name; }
  const std::map<std::string, Signature>& signatures() const override { return signatures_; }

  void describe(JsonWriter& json) const override {
    json.key("label").text(model_->label());
    json.key("classes").list([&] {
      for (const std::string& name : model_->classes()) json.text(name);
    });
    if (model_->is_multi_label()) json.key("multi_label").boolean(true);
    json.key("sparse").boolean(layout_.frame.schema.is_sparse);
    json.key("columns").list([&] {
      for (size_t column = 0; column < layout_.names.size(); ++column)
        json.object([&] { describe_column(column, json); });
    });
  }

  const UnfamiliarCounts* unfamiliar_counts() const override { return &unfamiliar_; }

  NamedTensors predict_tensors(std::string_view name, NamedTensors inputs,
                               std::span<const std::string> wanted) const override {
    RowReader reader = reader_for(name);
    reader.add_tensors(inputs);
    return filtered(outputs_of(predict(reader.finish())), wanted);
  }

  NamedTensors predict_json(const PredictBody& body) const override { return outputs_of(predict(rows_of(body))); }

  bool merges_requests() const override { return true; }

  NamedTensors predict_merged(std::span<const PredictBody> bodies) const override {
    RowReader reader(layout_, limits_);
    for (const PredictBody& body : bodies) {
      check_signature(body.signature);
      reader.add_rows(body.values);
    }
    return outputs_of(predict(reader.finish()));
  }

  ExampleResults run_json_examples(ExampleMethod method, const ExamplesBody& body) const override {
    return run_examples_of_any_form(method, body);
  }
  ExampleResults run_examples(ExampleMethod method, const SerializedExamples& examples) const override {
    return run_examples_of_any_form(method, examples);
  }

  void explain(const PredictBody& body, JsonWriter& json) const override {
    const Dataset data = rows_of(body);
    const std::vector<std::string> names = model_->contribution_names();
    check_answer_size(data.rows(), names.size() + classes_in_answer(*model_), limits_);
    const Predictions predictions = model_->predict(data, /*explain=*/true);
    count_unfamiliar(predictions);
    const NamedTensors outputs = outputs_of(predictions);
    if (body.is_by_row) {
      json.key("predictions").list([&] { write_explained_rows(outputs, predictions, names, json); });
    } else {
      json.key("outputs").object([&] { write_explained_columns(outputs, predictions, names, json); });
    }
  }

 private:
  void check_signature(std::string_view name) const {
    if (name != kDefaultSignature) signature(name);  // which refuses it
  }

  RowReader reader_for(std::string_view signature_name) const {
    check_signature(signature_name);
    return {layout_, limits_};
  }

  // Every cell is missing, but for an offset, which cannot be.
  void try_a_row() const {
    const std::vector<std::string_view> names(layout_.names.begin(), layout_.names.end());
    std::vector<Cell> cells(names.size());
    const Schema& schema = layout_.frame.schema;
    if (!schema.offset.empty()) cells[*layout_.position_of_name.find(schema.offset)] = {Cell::Kind::Number, "0"};
    const std::unique_ptr<RowCollector> rows =
        schema.is_sparse ? collect_sparse_rows(layout_) : collect_table_rows(layout_);
    rows->add_named(names, cells);
    try {
      model_->predict(rows->finish());
    } catch (const Error&) {
      // An offset of 0 is missing if training was told so.
      if (schema.offset.empty()) throw;
    }
  }

  void describe_column(size_t column, JsonWriter& json) const {
    constexpr size_t kMaxListedCategories = 200;
    json.key("name").text(layout_.names[column]);
    json.key("kind").text(column_kind_name(layout_.specs[column].kind));
    if (layout_.specs[column].style.decimal_mark == ',') json.key("decimal_mark").text(",");
    if (layout_.specs[column].kind != ColumnKind::Category) return;
    const std::vector<std::string>& categories = layout_.frame.schema.columns()[column].categories.values();
    json.key("category_count").unsigned_integer(categories.size());
    json.key("categories").list([&] {
      for (const std::string& category : categories | std::views::take(kMaxListedCategories)) json.text(category);
    });
  }

  Dataset rows_of(const PredictBody& body) const {
    RowReader reader = reader_for(body.signature);
    const bool is_sparse_tensor =
        layout_.frame.schema.is_sparse && body.values.is(JsonValue::Kind::Object) && body.values.find("indices");
    if (body.is_by_row) {
      reader.add_rows(body.values);
    } else if (is_sparse_tensor) {
      // Sparse rows take their values at once, so the tensors need not outlive the reader.
      reader.add_tensors(tensors_from_inputs(body.values, signature(body.signature), {}));
    } else {
      reader.add_columns(body.values);
    }
    return reader.finish();
  }

  Predictions predict(const Dataset& data) const {
    const size_t classes = classes_in_answer(*model_);
    check_answer_size(data.rows(), 1 + classes * (model_->is_multi_label() ? 2 : 1), limits_);
    Predictions predictions = model_->is_multi_label() ? model_->predict_top(data, classes) : model_->predict(data);
    count_unfamiliar(predictions);
    return predictions;
  }

  // Usual rows write nothing that threads share.
  void count_unfamiliar(const Predictions& predictions) const {
    if (predictions.unseen > 0) unfamiliar_.unseen += predictions.unseen;
    if (predictions.new_gaps > 0) unfamiliar_.new_gaps += predictions.new_gaps;
    for (const UnfamiliarCells& cells : predictions.unfamiliar) {
      if (cells.far > 0) unfamiliar_.far += cells.far;
    }
  }

  NamedTensors label_outputs_of(const Predictions& predictions) const {
    const auto rows = static_cast<int64_t>(predictions.rows());
    const Shape shape = {rows, static_cast<int64_t>(classes_in_answer(*model_))};
    Tensor cells(DataType::String, {rows});
    std::ranges::transform(predictions.likely, cells.mutable_values<TString>().begin(),
                           [&](const Ranking& likely) { return TString(spell_labels(layout_.frame.task, likely)); });
    Tensor labels(DataType::String, shape);
    const std::span<TString> names = labels.mutable_values<TString>();
    std::vector<double> probabilities;
    for (const RankedClass& best : predictions.top | std::views::join) {
      names[probabilities.size()] = TString(model_->classes()[best.position]);
      probabilities.push_back(best.score);
    }
    return {{"prediction", cells}, {"labels", labels}, {"probabilities", Tensor::of<double>(shape, probabilities)}};
  }

  NamedTensors outputs_of(const Predictions& predictions) const {
    if (model_->is_multi_label()) return label_outputs_of(predictions);
    const std::vector<std::string>& classes = model_->classes();
    if (classes.empty()) return {{"prediction", Tensor::vector(predictions.values)}};
    const auto rows = static_cast<int64_t>(predictions.rows());
    Tensor predicted(DataType::String, {rows});
    std::ranges::transform(predictions.values, predicted.mutable_values<TString>().begin(),
                           [&](double position) { return TString(classes[static_cast<size_t>(position)]); });
    NamedTensors outputs = {{"prediction", predicted}};
    if (layout_.frame.task.has_probabilities()) {
      outputs["probabilities"] = Tensor::of<double>({rows, std::ssize(classes)}, predictions.probabilities);
    } else if (layout_.frame.task.outputs() > 1) {
      outputs["scores"] = Tensor::of<double>({rows, std::ssize(classes)}, predictions.scores);
    } else {
      outputs["score"] = Tensor::vector(predictions.scores);
    }
    return outputs;
  }

  // Probabilities, or else scores. Of two classes that share a score, the first has 0.
  std::vector<double> class_scores(Predictions predictions) const {
    if (layout_.frame.task.has_probabilities()) return std::move(predictions.probabilities);
    if (layout_.frame.task.outputs() > 1) return std::move(predictions.scores);
    std::vector<double> scores;
    for (const double score : predictions.scores) scores.insert(scores.end(), {0, score});
    return scores;
  }

  template <class Examples>
  ExampleResults run_examples_of_any_form(ExampleMethod method, const Examples& examples) const {
    const std::vector<std::string>& classes = model_->classes();
    const bool classifies = method == ExampleMethod::Classify;
    if (classifies && classes.empty()) refuse("the model is a regression, so use :regress or :predict");
    if (!classifies && !classes.empty()) refuse("the model is a classifier, so use :classify or :predict");
    RowReader reader = reader_for(examples.signature);
    reader.add_examples(examples);
    Predictions predictions = predict(reader.finish());
    ExampleResults results{.rows = static_cast<int64_t>(predictions.rows()),
                           .classes = static_cast<int64_t>(classes_in_answer(*model_))};
    if (model_->is_multi_label()) {
      const NamedTensors outputs = label_outputs_of(predictions);
      results.scores = outputs.at("probabilities");
      results.labels = outputs.at("labels");
      return results;
    }
    if (!classifies) {
      results.scores = Tensor::vector(predictions.values);
      return results;
    }
    const Shape shape = {results.rows, results.classes};
    results.scores = Tensor::of<double>(shape, class_scores(std::move(predictions)));
    results.labels = Tensor(DataType::String, shape);
    TString* label = results.labels.mutable_values<TString>().data();
    for (int64_t row = 0; row < results.rows; ++row) label = std::copy(classes.begin(), classes.end(), label);
    return results;
  }

  // A sparse model may have very many features, so those that contribute nothing are left out.
  bool is_listed(size_t part, size_t parts, bool contributes) const {
    return contributes || !layout_.frame.schema.is_sparse || part + 1 == parts;
  }

  void write_explained_rows(const NamedTensors& outputs, const Predictions& predictions,
                            const std::vector<std::string>& names, JsonWriter& json) const {
    for (size_t row = 0; row < predictions.rows(); ++row) {
      const double* const amounts = &predictions.contributions[row * names.size()];
      json.object([&] {
        for (const auto& [key, tensor] : outputs) TensorWriter(key, tensor).write_row(row, json.key(key));
        json.key("contributions").object([&] {
          for (size_t part = 0; part < names.size(); ++part) {
            if (is_listed(part, names.size(), amounts[part] != 0)) json.key(names[part]).number(amounts[part]);
          }
        });
      });
    }
  }

  void write_explained_columns(const NamedTensors& outputs, const Predictions& predictions,
                               const std::vector<std::string>& names, JsonWriter& json) const {
    for (const auto& [key, tensor] : outputs) TensorWriter(key, tensor).write_whole(json.key(key));
    json.key("contributions").object([&] {
      std::vector<double> amounts(predictions.rows());
      for (size_t part = 0; part < names.size(); ++part) {
        for (size_t row = 0; row < amounts.size(); ++row)
          amounts[row] = predictions.contributions[row * names.size() + part];
        if (!is_listed(part, names.size(), std::ranges::count(amounts, 0.0) < std::ssize(amounts))) continue;
        json.key(names[part]).list([&] {
          for (const double amount : amounts) json.number(amount);
        });
      }
    });
  }

  const std::shared_ptr<const SupervisedModel> model_;
  const Limits limits_;
  const RowLayout layout_;
  const std::map<std::string, Signature> signatures_;
  mutable UnfamiliarCounts unfamiliar_;
};

}  // namespace

std::unique_ptr<const Servable> serve_supervised_model(std::shared_ptr<const SupervisedModel> model,
                                                       const Limits& limits) {
  return std::make_unique<ServedSupervisedModel>(std::move(model), limits);
}

}  // namespace sparseflow::serve
