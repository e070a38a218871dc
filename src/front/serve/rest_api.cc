#include "front/serve/rest_api.h"

#include <algorithm>
#include <list>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/core/fail.h"
#include "front/serve/gzip_body.h"
#include "front/serve/json_tensors.h"
#include "front/serve/rest_reports.h"
#include "front/serve/rest_route.h"
#include "sparseflow/core/threads.h"

namespace sparseflow::serve {
namespace {

using Action = Route::Action;

// Up to these, a request is answered on its connection's thread.
constexpr size_t kMaxQuickBytes = 16 << 10;
constexpr size_t kMaxQuickRows = 64;

int status_of(Code code) {
  if (code == Code::NotFound) return kHttpNotFound;
  if (code == Code::ResourceExhausted) return kHttpTooLarge;
  return code == Code::Unavailable ? kHttpUnavailable : kHttpBadRequest;
}

bool has_right_method(const HttpRequest& request, const Route& route) {
  return route.has_body() ? request.method == "POST" : request.method == "GET" || request.method == "HEAD";
}

HttpResponse report_for(const Route& route, const Catalog& catalog) {
  switch (route.action) {
    case Action::Page:
      return {.content_type = "text/html; charset=utf-8", .body = page_html(catalog)};
    case Action::Metrics:
      return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = metrics_text(catalog)};
    case Action::Health:
      return {.body = health_json(catalog)};
    case Action::Status:
      return {.body = status_json(catalog, route.model)};
    default:
      return {.body = metadata_json(catalog, route.model)};
  }
}

void write_predictions(const Servable& servable, const PredictBody& body, JsonWriter& json) {
  const NamedTensors outputs = servable.predict_json(body);
  if (body.is_by_row) {
    write_rows(outputs, 0, common_rows(outputs), json.key("predictions"));
  } else {
    write_tensors(outputs, json.key("outputs"));
  }
}

// Each class is a pair of its label and its score.
void write_classifications(const ExampleResults& results, JsonWriter& json) {
  const auto write_class = [&](int64_t position, const std::optional<TensorWriter>& scores) {
    json.text(results.labels.has_value() ? results.labels.values<TString>()[position].view() : "");
    if (scores) {
      scores->write_element(position, json);
    } else {
      json.number(0.0);
    }
  };
  std::optional<TensorWriter> scores;
  if (results.scores.has_value()) scores.emplace("scores", results.scores);
  json.key("results").list([&] {
    for (int64_t row = 0; row < results.rows; ++row) {
      json.list([&] {
        for (int64_t at = row * results.classes; at < (row + 1) * results.classes; ++at)
          json.list([&] { write_class(at, scores); });
      });
    }
  });
}

void write_answer(Action action, const Servable& servable, JsonValue body, JsonWriter& json) {
  if (action == Action::Predict) {
    write_predictions(servable, PredictBody(body), json);
  } else if (action == Action::Classify) {
    write_classifications(servable.run_json_examples(ExampleMethod::Classify, ExamplesBody(body)), json);
  } else if (action == Action::Regress) {
    const ExampleResults results = servable.run_json_examples(ExampleMethod::Regress, ExamplesBody(body));
    TensorWriter("outputs", results.scores.reshaped({results.rows})).write_whole(json.key("results"));
  } else if (action == Action::Explain) {
    servable.explain(PredictBody(body), json);
  } else if (action == Action::Recommend) {
    servable.recommend(body, json);
  } else {
    servable.similar(body, json);
  }
}

std::string run_model(Action action, const Servable& servable, HttpRequest& request, const Limits& limits) {
  if (request.is_gzipped) request.body = gunzipped(request.body, limits.body_bytes);
  const JsonDocument document(std::move(request.body), limits.nesting);
  JsonWriter json;
  json.object([&] { write_answer(action, servable, document.root(), json); });
  return json.take();
}

// The quick requests for one version of a model.
class MergedRequests {
 public:
  // The body is copied, since parsing changes it and the request may yet be answered alone.
  void add_if_quick(HttpExchange& exchange, const Limits& limits) {
    const PredictBody body(documents_.emplace_back(exchange.request.body, limits.nesting).root());
    if (!body.is_by_row || body.values.size() > kMaxQuickRows) return;
    exchanges_.reserve(kUsualCount);
    bodies_.reserve(kUsualCount);
    exchanges_.push_back(&exchange);
    bodies_.push_back(body);
  }

  void answer(const ServedVersion& version) const {
    if (bodies_.empty()) return;
    const NamedTensors outputs = version.servable->predict_merged(bodies_);
    int64_t first = 0;
    for (size_t request = 0; request < bodies_.size(); ++request) {
      const int64_t end = first + static_cast<int64_t>(bodies_[request].values.size());
      JsonWriter json;
      json.object([&] { write_rows(outputs, first, end, json.key("predictions")); });
      HttpExchange& exchange = *exchanges_[request];
      exchange.response = HttpResponse{.body = json.take()};
      version.metrics.count(RequestMetrics::Clock::now() - exchange.request.arrival, /*has_failed=*/false);
      first = end;
    }
  }

 private:
  static constexpr size_t kUsualCount = 16;

  std::list<JsonDocument> documents_;
  std::vector<HttpExchange*> exchanges_;
  std::vector<PredictBody> bodies_;
};

}  // namespace

// Whatever fails here is left unanswered. answer() then takes each request alone, and finds the one that is at fault.
void RestApi::answer_quick(std::span<HttpExchange* const> exchanges) const {
  const std::shared_ptr<const Catalog> catalog = catalog_.get();
  // The other cores have connections of their own.
  const ThreadCount threads(1);
  std::map<const ServedVersion*, MergedRequests> merged;
  for (HttpExchange* const exchange : exchanges) {
    const HttpRequest& request = exchange->request;
    if (request.body.size() > kMaxQuickBytes || request.is_gzipped) continue;
    try {
      const Route route = parse_route(request.target);
      // These must work even when every worker is busy.
      if (route.action == Action::Health || route.action == Action::Status || route.action == Action::Metrics)
        answer(*exchange);
      if (route.action != Action::Predict || !has_right_method(request, route)) continue;
      const ServedVersion& version = catalog->find(route.model);
      if (version.servable->merges_requests()) merged[&version].add_if_quick(*exchange, limits_);
    } catch (const std::exception&) {
      continue;
    }
  }
  for (const auto& [version, requests] : merged) {
    try {
      requests.answer(*version);
    } catch (const std::exception&) {
      continue;
    }
  }
}

void RestApi::answer(HttpExchange& exchange) const {
  HttpRequest& request = exchange.request;
  const std::shared_ptr<const Catalog> catalog = catalog_.get();
  const ServedVersion* version = nullptr;
  try {
    const Route route = parse_route(request.target);
    if (!has_right_method(request, route)) {
      const std::string_view allowed = route.has_body() ? "POST" : "GET, HEAD";
      exchange.response =
          refusal(kHttpWrongMethod, fmt::format("this path takes {}, and not {}", allowed, quote(request.method)));
      exchange.response->allowed_methods = allowed;
    } else if (route.has_body()) {
      version = &catalog->find(route.model);
      exchange.response = HttpResponse{.body = run_model(route.action, *version->servable, request, limits_)};
    } else {
      exchange.response = report_for(route, *catalog);
    }
  } catch (const std::exception&) {
    const Error error = current_error();
    // Once the model is found, what is not found is a value of the request.
    const bool is_bad_value = version != nullptr && error.code() == Code::NotFound;
    exchange.response = refusal(is_bad_value ? kHttpBadRequest : status_of(error.code()), error.what());
  }
  if (version != nullptr)
    version->metrics.count(RequestMetrics::Clock::now() - request.arrival, exchange.response->status != kHttpOk);
}

HttpResponse RestApi::refusal(int status, std::string_view message) const {
  JsonWriter json;
  json.object([&] { json.key("error").text(message); });
  return {.status = status, .body = json.take()};
}

}  // namespace sparseflow::serve
