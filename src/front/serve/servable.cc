#include "front/serve/servable.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <utility>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "front/serve/served_kinds.h"
#include "learning/training/model_file.h"
#include "runtime/saved_model/model_file.h"
#include "sparseflow/interchange/files.h"

namespace sparseflow::serve {

const Signature& Servable::signature(std::string_view name) const {
  const auto found = signatures().find(std::string(name));
  if (found == signatures().end()) {
    refuse("the model has no signature {}. It has: {}", quote(name), fmt::join(signatures() | std::views::keys, ", "));
  }
  return found->second;
}

void Servable::refuse_kind(std::string_view action, std::string_view need) const {
  refuse("{} needs {}, but this model is of another kind: {}", action, need, kind());
}

NamedTensors Servable::predict_merged(std::span<const PredictBody> /*bodies*/) const {
  refuse_kind("merging requests", "a linear model or trees");
}

ExampleResults Servable::run_json_examples(ExampleMethod method, const ExamplesBody& /*body*/) const {
  return Servable::run_examples(method, {});
}

ExampleResults Servable::run_examples(ExampleMethod method, const SerializedExamples& /*examples*/) const {
  if (method == ExampleMethod::Classify) refuse_kind(":classify", "a classifier");
  refuse_kind(":regress", "a regression");
}

void Servable::explain(const PredictBody& /*body*/, JsonWriter& /*json*/) const {
  refuse_kind(":explain", "a linear model or trees of sparseflow's own");
}

void Servable::similar(JsonValue /*body*/, JsonWriter& /*json*/) const {
  refuse_kind(":similar", "embeddings or a recommender");
}

void Servable::recommend(JsonValue /*body*/, JsonWriter& /*json*/) const { refuse_kind(":recommend", "a recommender"); }

std::unique_ptr<const Servable> load_servable(const std::string& path, const Limits& limits, Monitor& monitor) {
  refuse_other_model_formats(path);
  std::error_code unused;
  const bool is_graph_file = (path.ends_with(".pb") || path.ends_with(".pbtxt")) && !is_own_model_file(path);
  if (is_graph_file || std::filesystem::is_directory(path, unused)) return serve_saved_model(path, limits, monitor);
  const std::shared_ptr<const Model> model = load_model(path);
  if (auto supervised = std::dynamic_pointer_cast<const SupervisedModel>(model))
    return serve_supervised_model(std::move(supervised), limits);
  if (auto embeddings = std::dynamic_pointer_cast<const EmbeddingsModel>(model))
    return serve_embeddings(std::move(embeddings), limits);
  if (auto recommender = std::dynamic_pointer_cast<const RecommenderModel>(model))
    return serve_recommender(std::move(recommender), limits);
  fail(Code::Unimplemented, "{} holds a kind of model that cannot be served", path);
}

NamedTensors filtered(NamedTensors outputs, std::span<const std::string> wanted) {
  if (wanted.empty()) return outputs;
  std::erase_if(outputs, [&](const auto& output) { return std::ranges::count(wanted, output.first) == 0; });
  return outputs;
}

size_t max_answer_values(const Limits& limits) {
  constexpr size_t kAlwaysAffordable = size_t{1} << 22;
  return std::max(limits.body_bytes, kAlwaysAffordable);
}

void check_answer_size(size_t rows, size_t values_per_row, const Limits& limits) {
  const size_t max_rows = max_answer_values(limits) / std::max<size_t>(values_per_row, 1);
  if (rows <= max_rows) return;
  fail(Code::ResourceExhausted, "the answer to {} would be too large. Send at most {} at once", counted(rows, "row"),
       with_commas(max_rows));
}

}  // namespace sparseflow::serve
