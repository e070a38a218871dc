#include "front/serve/grpc_api.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <ranges>
#include <set>
#include <string_view>
#include <utility>

#include "base/core/fail.h"
#include "front/serve/grpc_messages.h"
#include "front/serve/gzip_body.h"

namespace sparseflow::serve {
namespace {

constexpr std::string_view kPredictCall = "/tensorflow.serving.PredictionService/Predict";
constexpr std::string_view kClassifyCall = "/tensorflow.serving.PredictionService/Classify";
constexpr std::string_view kRegressCall = "/tensorflow.serving.PredictionService/Regress";
constexpr std::string_view kMetadataCall = "/tensorflow.serving.PredictionService/GetModelMetadata";
constexpr std::string_view kStatusCall = "/tensorflow.serving.ModelService/GetModelStatus";
constexpr std::string_view kHealthCall = "/grpc.health.v1.Health/Check";

// The empty name stands for the whole server.
bool is_serving(const Catalog& catalog, std::string_view service) {
  if (!service.empty() && service != "tensorflow.serving.PredictionService" &&
      service != "tensorflow.serving.ModelService")
    fail(Code::NotFound, "there is no service {}", quote(service));
  return std::ranges::none_of(catalog.models, [](const auto& entry) { return entry.second.versions.empty(); });
}

void check_output_filter(const Signature& signature, const std::vector<std::string>& filter) {
  std::set<std::string_view> seen;
  for (const std::string& name : filter) {
    if (!signature.outputs.contains(name)) {
      refuse("output_filter has {}, which is no output. The outputs are: {}", quote(name),
             fmt::join(signature.outputs | std::views::keys, ", "));
    }
    if (!seen.insert(name).second) refuse("output_filter has {} twice", quote(name));
  }
}

std::string run_call(std::string_view method, std::string_view request, const CalledModel& called,
                     const ServedVersion& version, const Limits& limits) {
  const Servable& servable = *version.servable;
  const std::string model_spec = encode_model_spec(called.spec.name, version.number, called.signature);
  if (method == kPredictCall) {
    // TensorFlow Serving gives this code for Predict alone.
    if (!servable.signatures().contains(std::string(called.signature)))
      fail(Code::FailedPrecondition, "the model has no signature {}", quote(called.signature));
    PredictRequest decoded = decode_predict_request(request, limits.body_bytes);
    check_output_filter(servable.signature(called.signature), decoded.output_filter);
    return encode_predict_response(
        model_spec, servable.predict_tensors(called.signature, std::move(decoded.inputs), decoded.output_filter));
  }
  SerializedExamples examples = decode_examples(request);
  examples.signature = called.signature;
  const ExampleMethod example_method = method == kClassifyCall ? ExampleMethod::Classify : ExampleMethod::Regress;
  return encode_example_response(model_spec, example_method, servable.run_examples(example_method, examples));
}

}  // namespace

bool is_probe(const GrpcRequest& call) {
  constexpr size_t kMaxProbeBytes = 4 << 10;
  const bool is_small = !call.is_compressed && call.message.size() <= kMaxProbeBytes;
  return is_small && (call.method == kHealthCall || call.method == kStatusCall);
}

GrpcReply answer_grpc(const Catalog& catalog, const Limits& limits, GrpcRequest call) {
  const ServedVersion* running = nullptr;
  GrpcReply reply;
  try {
    if (call.is_compressed) call.message = gunzipped(call.message, limits.body_bytes);
    const std::string_view method = call.method;
    const std::string_view request = call.message;
    if (method == kHealthCall) {
      reply.message = encode_health_response(is_serving(catalog, decode_health_request(request)));
    } else if (method == kStatusCall) {
      reply.message = encode_status_response(catalog.statuses(decode_called_model(request).spec));
    } else if (method == kMetadataCall) {
      check_metadata_request(request);
      const ModelSpec spec = decode_called_model(request).spec;
      const ServedVersion& version = catalog.find(spec);
      reply.message = encode_metadata_response(encode_model_spec(spec.name, version.number, ""), *version.servable);
    } else if (method == kPredictCall || method == kClassifyCall || method == kRegressCall) {
      const CalledModel called = decode_called_model(request);
      running = &catalog.find(called.spec);
      // Under overload, the workers would otherwise spend all their time on answers that nobody waits for.
      if (std::chrono::steady_clock::now() > call.deadline)
        fail(Code::DeadlineExceeded, "the call's deadline passed while it waited for a thread");
      reply.message = run_call(method, request, called, *running, limits);
    } else {
      fail(Code::Unimplemented, "sparseflow does not have the method {}", quote(method));
    }
  } catch (const std::exception&) {
    const Error error = current_error();
    reply = {.code = static_cast<int>(error.code()), .message = error.what()};
  }
  if (running != nullptr) running->metrics.count(RequestMetrics::Clock::now() - call.arrival, reply.code != 0);
  return reply;
}

}  // namespace sparseflow::serve
