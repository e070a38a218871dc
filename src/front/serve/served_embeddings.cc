// Serves embeddings: :predict gives the vectors of tokens, and :similar their neighbours.

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/core/dispatch.h"
#include "base/core/fail.h"
#include "front/serve/json_queries.h"
#include "front/serve/json_tensors.h"
#include "front/serve/served_kinds.h"
#include "learning/trainers/trainers.h"

namespace sparseflow::serve {
namespace {

// One token or a list of them. An item's id may be a number.
std::vector<std::string> tokens_in(JsonValue value) {
  // Each costs a pass over the vocabulary.
  constexpr size_t kMaxTokens = 1000;
  if (value.is(JsonValue::Kind::List) && value.size() > kMaxTokens) {
    value.refuse_as_not(fmt::format("at most {} tokens", kMaxTokens));
  }
  return ids_in(value, "a token");
}

// What a query may say beside its tokens. The body's settings hold for each query that has none of its own.
struct QuerySettings {
  void read(JsonValue object) {
    if (const std::optional<JsonValue> given = object.find("minus")) minus = tokens_in(*given);
    if (const std::optional<JsonValue> given = object.find("top")) top = top_in(*given);
  }

  std::vector<std::string> minus;
  size_t top = 10;
};

// An integer stands for its digits.
Tensor token_input(const NamedTensors& inputs) {
  const auto found = inputs.find("token");
  if (found == inputs.end()) refuse(R"(the model takes one input, "token")");
  const Tensor& given = found->second;
  if (given.dtype() == DataType::String) return given;
  Tensor tokens(DataType::String, given.shape());
  const auto spell = [&]<class T>() {
    std::ranges::transform(given.values<T>(), tokens.mutable_values<TString>().begin(),
                           [](T id) { return TString(std::to_string(id)); });
  };
  if (!try_dispatch(kIntegers, given.dtype(), spell))
    refuse(R"(the input "token" is {}, but must be strings or integers)", dtype_name(given.dtype()));
  return tokens;
}

class ServedEmbeddings final : public Servable {
 public:
  ServedEmbeddings(std::shared_ptr<const EmbeddingsModel> model, const Limits& limits)
      : model_(std::move(model)), limits_(limits) {
    const auto dim = static_cast<int64_t>(model_->dim());
    signatures_[std::string(kDefaultSignature)] = {.inputs = {{"token", {"token", DataType::String, {-1}}}},
                                                   .outputs = {{"vector", {"vector", DataType::Float, {-1, dim}}}},
                                                   .method = kPredictMethod};
  }

  std::string_view kind() const override { return trainer_of(*model_).name; }
  const std::map<std::string, Signature>& signatures() const override { return signatures_; }

  void describe(JsonWriter& json) const override {
    json.key("tokens").unsigned_integer(model_->tokens().size());
    json.key("dim").unsigned_integer(model_->dim());
  }

  NamedTensors predict_tensors(std::string_view name, NamedTensors inputs,
                               std::span<const std::string> /*wanted*/) const override {
    signature(name);  // refuses an unknown one
    const Tensor tokens = token_input(inputs);
    check_answer_size(tokens.size(), model_->dim(), limits_);
    const Shape shape = tokens.shape() + Shape{static_cast<int64_t>(model_->dim())};
    Tensor vectors = Tensor::uninitialized(DataType::Float, shape);
    float* next = vectors.mutable_values<float>().data();
    for (const TString& token : tokens.values<TString>()) next = std::ranges::copy(model_->vector(token), next).out;
    return {{"vector", vectors}};
  }

  NamedTensors predict_json(const PredictBody& body) const override {
    return predict_tensors(body.signature, {{"token", texts_from_json(body.values, "token")}}, {});
  }

  // The body is one query, or has a list of them as `instances`.
  void similar(JsonValue body, JsonWriter& json) const override {
    if (!body.is(JsonValue::Kind::Object)) body.refuse_as_not("an object");
    const std::optional<JsonValue> queries = body.find("instances");
    size_t neighbours_so_far = 0;
    if (!queries) {
      write_neighbours(body, {}, neighbours_so_far, json.key("neighbours"));
      return;
    }
    if (!queries->is(JsonValue::Kind::List)) queries->refuse_as_not("a list");
    refuse_other_keys(body, {"instances", "minus", "top"});
    QuerySettings settings;
    settings.read(body);
    json.key("predictions").list([&] {
      for (const JsonValue query : queries->items()) write_neighbours(query, settings, neighbours_so_far, json);
    });
  }

 private:
  // A query is its tokens, or an object of `tokens` and perhaps `minus` and `top`.
  std::vector<Neighbour> neighbours_of(JsonValue query, QuerySettings settings) const {
    std::optional<JsonValue> plus = query;
    if (query.is(JsonValue::Kind::Object)) {
      plus = query.find("tokens");
      if (!plus) refuse(R"({} has no "tokens")", query.place());
      refuse_other_keys(query, {"tokens", "minus", "top"});
      settings.read(query);
    }
    const std::vector<std::string> tokens = tokens_in(*plus);
    if (tokens.empty()) plus->refuse_as_not("one token or more");
    try {
      return model_->similar(tokens, settings.minus, settings.top);
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", query.place(), error.what());
    }
  }

  void write_neighbours(JsonValue query, const QuerySettings& settings, size_t& neighbours_so_far,
                        JsonWriter& json) const {
    constexpr size_t kValuesPerNeighbour = 4;  // with the keys
    const std::vector<Neighbour> neighbours = neighbours_of(query, settings);
    neighbours_so_far += neighbours.size();
    check_answer_size(neighbours_so_far, kValuesPerNeighbour, limits_);
    json.list([&] {
      for (const Neighbour& neighbour : neighbours) {
        json.object([&] {
          json.key("token").text(neighbour.token);
          json.key("cosine").number(neighbour.cosine);
        });
      }
    });
  }

  const std::shared_ptr<const EmbeddingsModel> model_;
  const Limits limits_;
  std::map<std::string, Signature> signatures_;
};

}  // namespace

std::unique_ptr<const Servable> serve_embeddings(std::shared_ptr<const EmbeddingsModel> model, const Limits& limits) {
  return std::make_unique<ServedEmbeddings>(std::move(model), limits);
}

}  // namespace sparseflow::serve
