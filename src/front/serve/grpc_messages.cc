#include "front/serve/grpc_messages.h"

#include <span>

#include "base/core/dispatch.h"
#include "base/core/elements.h"
#include "base/core/fail.h"
#include "runtime/wire/field_numbers.h"
#include "runtime/wire/meta_graph.h"
#include "runtime/wire/proto.h"
#include "runtime/wire/values.h"

namespace sparseflow::serve {
namespace {

using wire::Message;

// The field of a message that has only one, such as Int64Value, ExampleList or RegressionResult.
constexpr uint32_t kOnlyField = 1;

struct ModelSpecField {
  enum : uint32_t { kName = 1, kVersion = 2, kSignatureName = 3, kVersionLabel = 4 };
};
// All requests have these numbers, each for the fields that it has.
struct RequestField {
  enum : uint32_t { kModelSpec = 1, kInputs = 2, kInput = 2, kMetadataField = 2, kOutputFilter = 3 };
};
// Of Predict, Classify and Regress.
struct ResponseField {
  enum : uint32_t { kOutputs = 1, kResult = 1, kModelSpec = 2 };
};
struct MetadataResponseField {
  enum : uint32_t { kModelSpec = 1, kMetadata = 2 };
};
struct InputField {
  enum : uint32_t { kExampleList = 1, kExampleListWithContext = 2 };
};
struct ExampleListField {
  enum : uint32_t { kExamples = 1, kContext = 2 };
};
struct ClassField {
  enum : uint32_t { kLabel = 1, kScore = 2 };
};
struct VersionStatusField {
  enum : uint32_t { kVersion = 1, kState = 2, kStatus = 3 };
};
struct StatusField {
  enum : uint32_t { kErrorCode = 1, kErrorMessage = 2 };
};

constexpr std::string_view kSignatureField = "signature_def";

int64_t decode_int64_value(std::string_view message) {
  int64_t value = 0;
  wire::for_each_field(message, [&](wire::Field& field) {
    if (field.number() == kOnlyField) value = field.as<int64_t>();
  });
  return value;
}

template <class T>
std::span<const T> elements_as(const Tensor& tensor) {
  return {static_cast<const T*>(tensor.data()), tensor.bytes() / sizeof(T)};
}

// With its values in the list of their type, and not as raw content: clients read `float_val`.
Message tensor_with_listed_values(std::string_view name, const Tensor& tensor) {
  using wire::TensorField;
  Message message;
  message.add(TensorField::kDtype, tensor.dtype()).add(TensorField::kShape, wire::encode_shape(tensor.shape()));
  switch (tensor.dtype()) {
    case DataType::Float:
      return message.pack(TensorField::kFloatValues, elements_as<float>(tensor));
    case DataType::Double:
      return message.pack(TensorField::kDoubleValues, elements_as<double>(tensor));
    case DataType::Complex64:
      return message.pack(TensorField::kComplex64Values, elements_as<float>(tensor));
    case DataType::Complex128:
      return message.pack(TensorField::kComplex128Values, elements_as<double>(tensor));
    case DataType::Int8:
    case DataType::Int16:
    case DataType::Int32:
    case DataType::UInt8:
    case DataType::UInt16:
      return message.pack(TensorField::kIntValues, cast(tensor, DataType::Int32).values<int32_t>());
    case DataType::Int64:
      return message.pack(TensorField::kInt64Values, elements_as<int64_t>(tensor));
    case DataType::UInt32:
      return message.pack(TensorField::kUInt32Values, elements_as<uint32_t>(tensor));
    case DataType::UInt64:
      return message.pack(TensorField::kUInt64Values, elements_as<uint64_t>(tensor));
    case DataType::Bool:
      return message.pack(TensorField::kBoolValues, elements_as<uint8_t>(tensor));
    case DataType::Half:
    case DataType::BFloat16:
      return message.pack(TensorField::kHalfValues, elements_as<uint16_t>(tensor));
    case DataType::String:
      for (const TString& text : tensor.values<TString>()) message.add(TensorField::kStringValues, text);
      return message;
    default:
      refuse("the output {} is {}, which cannot be sent", quote(name), dtype_name(tensor.dtype()));
  }
}

}  // namespace

CalledModel decode_called_model(std::string_view request) {
  CalledModel called{.signature = kDefaultSignature};
  wire::for_each_field(wire::bytes_field(request, RequestField::kModelSpec), [&](wire::Field& field) {
    if (field.number() == ModelSpecField::kName) {
      called.spec.name = field.bytes();
    } else if (field.number() == ModelSpecField::kVersion) {
      called.spec.version = decode_int64_value(field.bytes());
      called.spec.label.reset();
    } else if (field.number() == ModelSpecField::kVersionLabel) {
      called.spec.label = field.bytes();
    } else if (field.number() == ModelSpecField::kSignatureName) {
      const std::string_view name = field.bytes();
      if (!name.empty()) called.signature = name;
    }
  });
  return called;
}

PredictRequest decode_predict_request(std::string_view request, size_t max_implied_bytes) {
  constexpr int kMaxRank = 254;  // TensorFlow's
  PredictRequest decoded;
  wire::ValueDecoder decoder(static_cast<int64_t>(max_implied_bytes));
  wire::for_each_field(request, [&](wire::Field& field) {
    if (field.number() == RequestField::kOutputFilter) decoded.output_filter.emplace_back(field.bytes());
    if (field.number() != RequestField::kInputs) return;
    const auto [name, message] = wire::map_entry(field.bytes());
    try {
      const Tensor& tensor = decoded.inputs[std::string(name)] = decoder.tensor(message);
      if (tensor.rank() > kMaxRank) refuse("it has over {} axes", kMaxRank);
    } catch (const Error& error) {
      const Code code = error.code() == Code::ResourceExhausted ? error.code() : Code::InvalidArgument;
      fail(code, "the input {}: {}", quote(name), error.what());
    }
  });
  return decoded;
}

SerializedExamples decode_examples(std::string_view request) {
  const std::string_view input = wire::bytes_field(request, RequestField::kInput);
  std::string_view list = wire::bytes_field(input, InputField::kExampleListWithContext);
  if (list.empty()) list = wire::bytes_field(input, InputField::kExampleList);
  SerializedExamples decoded{.examples = wire::bytes_fields(list, ExampleListField::kExamples),
                             .context = wire::bytes_field(list, ExampleListField::kContext)};
  if (decoded.examples.empty()) refuse("the request's input has no examples");
  return decoded;
}

void check_metadata_request(std::string_view request) {
  const std::vector<std::string_view> fields = wire::bytes_fields(request, RequestField::kMetadataField);
  if (fields.empty()) refuse("the request has no metadata_field. Ask for {}", kSignatureField);
  for (const std::string_view field : fields) {
    if (field != kSignatureField) refuse("there is no metadata_field {}. Ask for {}", quote(field), kSignatureField);
  }
}

std::string encode_model_spec(std::string_view name, int64_t version, std::string_view signature) {
  Message message;
  message.set(ModelSpecField::kName, name);
  message.add(ModelSpecField::kVersion, Message().set(kOnlyField, version));
  message.set(ModelSpecField::kSignatureName, signature);
  return message.take();
}

std::string encode_predict_response(std::string_view model_spec, const NamedTensors& outputs) {
  Message response;
  for (const auto& [name, tensor] : outputs)
    response.add_entry(ResponseField::kOutputs, name, tensor_with_listed_values(name, tensor));
  return response.add(ResponseField::kModelSpec, model_spec).take();
}

std::string encode_example_response(std::string_view model_spec, ExampleMethod method, const ExampleResults& results) {
  const Tensor scores = results.scores.has_value() ? cast(results.scores, DataType::Float) : Tensor();
  Message result;
  for (int64_t row = 0; row < results.rows; ++row) {
    Message of_row;
    if (method == ExampleMethod::Regress) of_row.add(kOnlyField, scores.values<float>()[row]);
    for (int64_t at = row * results.classes; at < (row + 1) * results.classes; ++at) {
      Message one_class;
      if (results.labels.has_value()) one_class.set(ClassField::kLabel, results.labels.values<TString>()[at].view());
      if (scores.has_value()) one_class.add(ClassField::kScore, scores.values<float>()[at]);
      of_row.add(kOnlyField, one_class);
    }
    result.add(kOnlyField, of_row);
  }
  return Message().add(ResponseField::kResult, result).add(ResponseField::kModelSpec, model_spec).take();
}

std::string encode_metadata_response(std::string_view model_spec, const Servable& servable) {
  Message signatures;
  for (const auto& [name, signature] : servable.signatures())
    signatures.add_entry(kOnlyField, name, wire::encode_signature(signature));
  Message any;
  any.add(wire::AnyField::kTypeUrl, "type.googleapis.com/tensorflow.serving.SignatureDefMap");
  any.add(wire::AnyField::kValue, signatures);
  Message response;
  response.add(MetadataResponseField::kModelSpec, model_spec);
  return response.add_entry(MetadataResponseField::kMetadata, kSignatureField, any).take();
}

std::string encode_status_response(const std::vector<VersionStatus>& statuses) {
  Message response;
  for (const VersionStatus& status : statuses) {
    Message version;
    version.set(VersionStatusField::kVersion, status.number).add(VersionStatusField::kState, status.state);
    version.add(VersionStatusField::kStatus,
                Message().set(StatusField::kErrorCode, status.code).set(StatusField::kErrorMessage, status.message));
    response.add(kOnlyField, version);
  }
  return response.take();
}

std::string_view decode_health_request(std::string_view request) { return wire::bytes_field(request, kOnlyField); }

std::string encode_health_response(bool is_serving) {
  constexpr int64_t kServing = 1;
  constexpr int64_t kNotServing = 2;
  return Message().set(kOnlyField, is_serving ? kServing : kNotServing).take();
}

}  // namespace sparseflow::serve
