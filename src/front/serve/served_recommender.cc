// Serves a recommender: :recommend gives a user's or a history's items, and :similar an item's.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/core/fail.h"
#include "front/serve/json_queries.h"
#include "front/serve/served_kinds.h"
#include "learning/trainers/trainers.h"

namespace sparseflow::serve {
namespace {

class NoteCollector final : public Monitor {
 public:
  void note(const std::string& message) override { notes.push_back(message); }

  std::vector<std::string> notes;
};

// The body's settings hold for each query that has none of its own, and a query bars further items.
void read_recommend_options(JsonValue object, RecommendOptions& options) {
  if (const std::optional<JsonValue> given = object.find("top")) options.top = top_in(*given);
  if (const std::optional<JsonValue> given = object.find("allow")) options.allowed = ids_in(*given, "an item");
  if (const std::optional<JsonValue> given = object.find("bar")) {
    for (std::string& item : ids_in(*given, "an item")) options.barred.push_back(std::move(item));
  }
  if (const std::optional<JsonValue> given = object.find("explain")) {
    options.explain = given->is(JsonValue::Kind::True);
    if (!options.explain && !given->is(JsonValue::Kind::False)) given->refuse_as_not("true or false");
  }
}

UserHistory history_in(JsonValue query) {
  const std::optional<JsonValue> user = query.find("user");
  const std::optional<JsonValue> items = query.find("items");
  if (!user && !items) refuse(R"({} has neither "user" nor "items")", query.place());
  UserHistory history;
  if (user) history.user = id_in(*user, "a user");
  if (items) history.items = ids_in(*items, "an item");
  if (const std::optional<JsonValue> weights = query.find("weights")) {
    if (!weights->is(JsonValue::Kind::List)) weights->refuse_as_not("a list of numbers");
    for (const JsonValue weight : weights->items()) {
      if (!weight.is(JsonValue::Kind::Number)) weight.refuse_as_not("a number");
      history.weights.push_back(weight.number());
    }
  }
  return history;
}

// Puts the query's place before the message of an Error.
auto with_place_of(JsonValue query, auto answer) {
  try {
    return answer();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", query.place(), error.what());
  }
}

class ServedRecommender final : public Servable {
 public:
  ServedRecommender(std::shared_ptr<const RecommenderModel> model, const Limits& limits)
      : model_(std::move(model)), limits_(limits) {}

  std::string_view kind() const override { return trainer_of(*model_).name; }
  const std::map<std::string, Signature>& signatures() const override { return no_signatures_; }

  void describe(JsonWriter& json) const override {
    json.key("users").unsigned_integer(model_->users().size());
    json.key("items").unsigned_integer(model_->items().size());
  }

  NamedTensors predict_tensors(std::string_view /*name*/, NamedTensors /*inputs*/,
                               std::span<const std::string> /*wanted*/) const override {
    refuse_prediction();
  }
  NamedTensors predict_json(const PredictBody& /*body*/) const override { refuse_prediction(); }

  // The body is one query, or has a list of them as `instances`.
  void recommend(JsonValue body, JsonWriter& json) const override {
    if (!body.is(JsonValue::Kind::Object)) body.refuse_as_not("an object");
    size_t work_so_far = 0;
    const std::optional<JsonValue> queries = body.find("instances");
    if (!queries) {
      write_recommendations(body, {}, work_so_far, json);
      return;
    }
    if (!queries->is(JsonValue::Kind::List)) queries->refuse_as_not("a list");
    refuse_other_keys(body, {"instances", "top", "allow", "bar", "explain"});
    RecommendOptions options;
    read_recommend_options(body, options);
    json.key("predictions").list([&] {
      for (const JsonValue query : queries->items()) {
        json.object([&] { write_recommendations(query, options, work_so_far, json); });
      }
    });
  }

  void similar(JsonValue body, JsonWriter& json) const override {
    if (!body.is(JsonValue::Kind::Object)) body.refuse_as_not("an object");
    refuse_other_keys(body, {"items", "top"});
    const std::optional<JsonValue> given = body.find("items");
    if (!given) refuse(R"({} has no "items")", body.place());
    const std::vector<std::string> items = ids_in(*given, "an item");
    if (items.empty()) given->refuse_as_not("one item or more");
    const std::optional<JsonValue> top = body.find("top");
    write_items(model_->similar(items, top ? top_in(*top) : RecommendOptions().top), false, json.key("neighbours"));
  }

 private:
  [[noreturn]] static void refuse_prediction() {
    refuse("a recommender predicts no label. Over REST, call :recommend or :similar");
  }

  // A query is a user, or an object.
  void write_recommendations(JsonValue query, RecommendOptions options, size_t& work_so_far, JsonWriter& json) const {
    UserHistory history;
    if (query.is(JsonValue::Kind::Object)) {
      refuse_other_keys(query, {"user", "items", "weights", "top", "allow", "bar", "explain"});
      read_recommend_options(query, options);
      history = history_in(query);
    } else {
      history.user = id_in(query, "a user or an object");
    }
    // A few bytes can ask for a long list, or for the body's long lists of items to be gone through again.
    constexpr size_t kValuesPerItem = 4;  // with the keys
    constexpr size_t kValuesPerReason = 4;
    const size_t values_per_item =
        kValuesPerItem + (options.explain ? Recommendation::kMaxReasons * kValuesPerReason : 0);
    work_so_far += std::min(options.top, model_->items().size()) * values_per_item;
    work_so_far += options.barred.size() + (options.allowed ? options.allowed->size() : 0);
    if (work_so_far > max_answer_values(limits_)) {
      fail(Code::ResourceExhausted, R"(the answer would be too large. Send fewer queries at once, or lower "top")");
    }

    NoteCollector monitor;
    const auto answer = [&] { return model_->recommend_to(history, options, monitor); };
    write_items(with_place_of(query, answer), options.explain, json.key("recommendations"));
    if (monitor.notes.empty()) return;
    json.key("notes").list([&] {
      for (const std::string& note : monitor.notes) json.text(note);
    });
  }

  void write_items(const std::vector<Recommendation>& list, bool explains, JsonWriter& json) const {
    json.list([&] {
      for (const Recommendation& recommendation : list) {
        json.object([&] {
          json.key("item").text(model_->items()[recommendation.item]);
          json.key("score").number(recommendation.score);
          if (explains) write_reasons(recommendation.reasons, json.key("because"));
        });
      }
    });
  }

  void write_reasons(const std::vector<Reason>& reasons, JsonWriter& json) const {
    json.list([&] {
      for (const Reason& reason : reasons) {
        json.object([&] {
          json.key("item").text(model_->items()[reason.item]);
          json.key("contribution").number(reason.contribution);
        });
      }
    });
  }

  const std::shared_ptr<const RecommenderModel> model_;
  const Limits limits_;
  const std::map<std::string, Signature> no_signatures_;
};

}  // namespace

std::unique_ptr<const Servable> serve_recommender(std::shared_ptr<const RecommenderModel> model, const Limits& limits) {
  return std::make_unique<ServedRecommender>(std::move(model), limits);
}

}  // namespace sparseflow::serve
