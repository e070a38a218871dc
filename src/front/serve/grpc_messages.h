#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "front/serve/catalog.h"

// The messages of tensorflow_serving/apis/*.proto. Bad bytes are Code::InvalidArgument.

namespace sparseflow::serve {

// Every request starts with one.
struct CalledModel {
  ModelSpec spec;
  std::string_view signature;
};
CalledModel decode_called_model(std::string_view request);

struct PredictRequest {
  NamedTensors inputs;
  std::vector<std::string> output_filter;
};
// A tensor may give one value for many elements. Such elements may take `max_implied_bytes` in all.
PredictRequest decode_predict_request(std::string_view request, size_t max_implied_bytes);
// Of a ClassificationRequest or a RegressionRequest. The signature is left unset.
SerializedExamples decode_examples(std::string_view request);
// Refuses a GetModelMetadataRequest that does not ask for the signatures alone.
void check_metadata_request(std::string_view request);

// The ModelSpec of a response.
std::string encode_model_spec(std::string_view name, int64_t version, std::string_view signature);

std::string encode_predict_response(std::string_view model_spec, const NamedTensors& outputs);
std::string encode_example_response(std::string_view model_spec, ExampleMethod method, const ExampleResults& results);
std::string encode_metadata_response(std::string_view model_spec, const Servable& servable);
std::string encode_status_response(const std::vector<VersionStatus>& statuses);

// Of grpc.health.v1. A request is the name of a service.
std::string_view decode_health_request(std::string_view request);
std::string encode_health_response(bool is_serving);

}  // namespace sparseflow::serve
