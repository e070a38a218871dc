// Encodes tensors, nodes, the graph and the model.

#include "front/interchange/onnx_file.h"

#include <map>
#include <utility>

#include "base/core/fail.h"
#include "sparseflow/core/version.h"

namespace sparseflow::exporting {
namespace {

// The field numbers of onnx.proto. Each struct is named for its message.
struct ModelProto {
  enum : uint32_t { kIrVersion = 1, kProducerName = 2, kProducerVersion = 3, kGraph = 7, kOpset = 8, kProperty = 14 };
};
struct OperatorSetIdProto {
  enum : uint32_t { kDomain = 1, kVersion = 2 };
};
struct StringStringEntryProto {
  enum : uint32_t { kKey = 1, kValue = 2 };
};
struct GraphProto {
  enum : uint32_t { kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12, kValueInfo = 13 };
};
struct NodeProto {
  enum : uint32_t { kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5, kDomain = 7 };
};
struct AttributeProto {
  enum : uint32_t { kName = 1, kInt = 3, kString = 4, kFloats = 7, kInts = 8, kStrings = 9, kType = 20 };
  enum class Type { Int = 2, String = 3, Floats = 6, Ints = 7, Strings = 8 };
};
struct TensorProto {
  enum : uint32_t { kDims = 1, kDataType = 2, kStringData = 6, kName = 8, kRawData = 9 };
};
struct ValueInfoProto {
  enum : uint32_t { kName = 1, kType = 2, kDocString = 3 };
};
// With the messages within it.
struct TypeProto {
  enum : uint32_t { kTensorType = 1, kElementType = 1, kShape = 2, kDimension = 1, kSize = 1, kSizeName = 2 };
};

struct OperatorSet {
  std::string_view domain;
  int64_t version;
};

// The oldest versions that have all that is needed, so that more runtimes load the file. StringConcat and
// RegexFullMatch came with the standard set 20.
constexpr int64_t kIrVersion = 9;
constexpr OperatorSet kOperatorSets[] = {{"", 20}, {"ai.onnx.ml", 3}, {"com.microsoft", 1}};  // by OnnxDomain

const OperatorSet& operator_set_of(OnnxDomain domain) { return kOperatorSets[static_cast<int>(domain)]; }

std::string encode_attribute(const OnnxAttribute& attribute) {
  using Type = AttributeProto::Type;
  wire::Message message;
  message.add(AttributeProto::kName, attribute.name);
  if (const auto* const integer = std::get_if<int64_t>(&attribute.value))
    return message.add(AttributeProto::kInt, *integer).add(AttributeProto::kType, Type::Int).take();
  if (const auto* const text = std::get_if<std::string>(&attribute.value))
    return message.add(AttributeProto::kString, *text).add(AttributeProto::kType, Type::String).take();

  const Tensor& list = std::get<Tensor>(attribute.value);
  if (list.dtype() == DataType::Float)
    return message.pack(AttributeProto::kFloats, list.values<float>()).add(AttributeProto::kType, Type::Floats).take();
  if (list.dtype() == DataType::Int64)
    return message.pack(AttributeProto::kInts, list.values<int64_t>()).add(AttributeProto::kType, Type::Ints).take();
  for (const TString& text : list.values<TString>()) message.add(AttributeProto::kStrings, text);
  return message.add(AttributeProto::kType, Type::Strings).take();
}

wire::Message encode_dimension(int64_t size) {
  if (size >= 0) return wire::Message().add(TypeProto::kSize, size);
  return wire::Message().add(TypeProto::kSizeName, size == Port::kRows ? "rows" : "entries");
}

std::string encode_value_info(std::string_view name, DataType dtype, const std::vector<wire::Message>& dimensions,
                              std::string_view meaning) {
  wire::Message shape;
  for (const wire::Message& dimension : dimensions) shape.add(TypeProto::kDimension, dimension);
  wire::Message tensor_type;
  tensor_type.add(TypeProto::kElementType, onnx_type_of(dtype)).add(TypeProto::kShape, shape);
  return wire::Message()
      .add(ValueInfoProto::kName, name)
      .add(ValueInfoProto::kType, wire::Message().add(TypeProto::kTensorType, tensor_type))
      .set(ValueInfoProto::kDocString, meaning)
      .take();
}

std::string encode_port(const Port& port, DataType dtype) {
  std::vector<wire::Message> dimensions;
  for (const int64_t size : port.shape) dimensions.push_back(encode_dimension(size));
  return encode_value_info(port.name, dtype, dimensions, port.meaning);
}

}  // namespace

int64_t onnx_type_of(DataType dtype) {
  static const std::map<DataType, int64_t> kTypes = {
      {DataType::Float, 1}, {DataType::Int64, 7}, {DataType::String, 8}, {DataType::Bool, 9}, {DataType::Double, 11}};
  return kTypes.at(dtype);
}

void OnnxFile::check_size(size_t bytes) const {
  if (bytes > max_bytes_)
    refuse("the model is over 2 GiB, which an ONNX file cannot be. Train a smaller one, or predict with sparseflow");
}

void OnnxFile::add_to_graph(uint32_t field, std::string_view message) {
  check_size(std::string_view(graph_).size() + message.size());
  graph_.add(field, message);
}

void OnnxFile::add_input(const Port& port, DataType dtype) {
  add_to_graph(GraphProto::kInput, encode_port(port, dtype));
}

void OnnxFile::add_output(const Port& port, DataType dtype) {
  add_to_graph(GraphProto::kOutput, encode_port(port, dtype));
}

void OnnxFile::declare(const std::string& name, DataType dtype, size_t rank) {
  add_to_graph(GraphProto::kValueInfo, encode_value_info(name, dtype, std::vector<wire::Message>(rank), ""));
}

void OnnxFile::add_constant(const std::string& name, const Tensor& tensor) {
  wire::Message message;
  for (const int64_t size : tensor.shape()) message.add(TensorProto::kDims, size);
  message.add(TensorProto::kDataType, onnx_type_of(tensor.dtype())).add(TensorProto::kName, name);
  if (tensor.dtype() == DataType::String) {
    for (const TString& text : tensor.values<TString>()) message.add(TensorProto::kStringData, text);
  } else {
    message.add(TensorProto::kRawData, std::string_view(static_cast<const char*>(tensor.data()), tensor.bytes()));
  }
  add_to_graph(GraphProto::kInitializer, message);
}

void OnnxFile::add_node(const OnnxNode& node) {
  wire::Message message;
  for (const std::string& name : node.inputs) message.add(NodeProto::kInput, name);
  for (const std::string& name : node.outputs) message.add(NodeProto::kOutput, name);
  // Some of ONNX Runtime's optimisations name their nodes after ours, and fail if those have no names.
  message.add(NodeProto::kName, node.outputs.front()).add(NodeProto::kOpType, node.op);
  for (const OnnxAttribute& attribute : node.attributes)
    message.add(NodeProto::kAttribute, encode_attribute(attribute));
  message.set(NodeProto::kDomain, operator_set_of(node.domain).domain);
  add_to_graph(GraphProto::kNode, message);
  domains_.insert(node.domain);
}

void OnnxFile::add_property(std::string_view key, std::string_view value) {
  properties_.push_back(
      wire::Message().add(StringStringEntryProto::kKey, key).add(StringStringEntryProto::kValue, value).take());
}

std::string OnnxFile::finish() {
  add_to_graph(GraphProto::kName, "sparseflow");
  wire::Message model;
  model.add(ModelProto::kIrVersion, kIrVersion)
      .add(ModelProto::kProducerName, "sparseflow")
      .add(ModelProto::kProducerVersion, version())
      .add(ModelProto::kGraph, std::exchange(graph_, {}));
  for (const OnnxDomain domain : domains_) {
    const OperatorSet& set = operator_set_of(domain);
    model.add(
        ModelProto::kOpset,
        wire::Message().add(OperatorSetIdProto::kDomain, set.domain).add(OperatorSetIdProto::kVersion, set.version));
  }
  for (const std::string& property : properties_) model.add(ModelProto::kProperty, property);
  check_size(std::string_view(model).size());
  return model.take();
}

}  // namespace sparseflow::exporting
