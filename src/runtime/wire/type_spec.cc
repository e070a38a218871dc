#include "runtime/wire/type_spec.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/core/fail.h"
#include "runtime/wire/field_numbers.h"
#include "runtime/wire/proto.h"
#include "runtime/wire/values.h"
#include "runtime/wire/varint.h"

namespace sparseflow::wire {
namespace {

// Values of TypeSpecProto's type_spec_class.
constexpr int64_t kSparseTensorSpec = 1;
constexpr int64_t kRaggedTensorSpec = 3;

int64_t varint_field(std::string_view message, uint32_t number) {
  int64_t value = 0;
  for_each_field(message, [&](Field& field) {
    if (field.number() == number) value = field.as<int64_t>();
  });
  return value;
}

// The arguments of a Python function, in the order in which TensorFlow flattens them into tensors.
class FlatArguments {
 public:
  struct Composite {
    CompositeInfo info;
    size_t first_tensor;
  };

  explicit FlatArguments(std::string_view structure) { add(structure, 0); }
  const std::vector<Composite>& composites() const { return composites_; }

 private:
  void add(std::string_view structure, int depth) {
    constexpr int kMaxDepth = 100;
    if (depth > kMaxDepth) refuse("a function's arguments are nested over {} deep", kMaxDepth);
    for_each_field(structure, [&](Field& field) {
      switch (field.number()) {
        case StructuredValueField::kTensorSpec:
        case StructuredValueField::kBoundedTensorSpec:
          ++tensors_;
          break;
        case StructuredValueField::kTypeSpec:
          add_type_spec(field.bytes());
          break;
        case StructuredValueField::kList:
        case StructuredValueField::kTuple:
          for (const std::string_view item : bytes_fields(field.bytes(), ListWrapperField::kValue))
            add(item, depth + 1);
          break;
        case StructuredValueField::kDict:
          for (const auto& [key, item] : sorted_entries(field.bytes())) add(item, depth + 1);
          break;
        case StructuredValueField::kNamedTuple:
          for (const std::string_view pair : bytes_fields(field.bytes(), NamedTupleField::kValues)) {
            add(map_entry(pair).second, depth + 1);
          }
          break;
      }
    });
  }

  static std::map<std::string_view, std::string_view> sorted_entries(std::string_view dict) {
    std::map<std::string_view, std::string_view> entries;
    for (const std::string_view entry : bytes_fields(dict, ListWrapperField::kValue)) entries.insert(map_entry(entry));
    return entries;
  }

  void add_type_spec(std::string_view message) {
    std::optional<CompositeInfo> info = decode_type_spec(message);
    if (!info) {
      tensors_ += static_cast<uint32_t>(varint_field(message, TypeSpecField::kFlatComponents));
      return;
    }
    const size_t parts = info->parts.size();
    composites_.push_back({std::move(*info), tensors_});
    tensors_ += parts;
  }

  size_t tensors_ = 0;
  std::vector<Composite> composites_;
};

// The function that a node calls, or an empty name.
std::string_view called_function(const NodeDef& node) {
  const AttrValue* function = node.attributes.find("f");
  if (function == nullptr || function->kind() != AttrKind::Function) return {};
  return function->as<FunctionName>().name;
}

// A signature's node calls a wrapper, which passes its arguments on to the function that the user wrote.
struct SignatureCall {
  const NodeDef* outer_call;
  const FunctionDef* wrapper;
  const NodeDef* inner_call;
};

std::optional<SignatureCall> call_of(const Signature& signature, const GraphDef& graph) {
  if (signature.outputs.empty()) return std::nullopt;
  const TensorName output(signature.outputs.begin()->second.name);
  const auto outer_call = std::ranges::find(graph.nodes, output.node, &NodeDef::name);
  if (outer_call == graph.nodes.end()) return std::nullopt;
  const auto wrapper = std::ranges::find(graph.functions, called_function(*outer_call), &FunctionDef::name);
  if (wrapper == graph.functions.end()) return std::nullopt;
  const auto is_call = [](const NodeDef& node) { return !called_function(node).empty(); };
  const auto inner_call = std::ranges::find_if(wrapper->nodes, is_call);
  if (inner_call == wrapper->nodes.end()) return std::nullopt;
  return SignatureCall{.outer_call = &*outer_call, .wrapper = &*wrapper, .inner_call = &*inner_call};
}

// The key of the signature's input that becomes this argument of the user's function, or an empty one.
std::string input_key_of(size_t argument, const SignatureCall& call, const Signature& signature) {
  if (argument >= call.inner_call->inputs.size()) return "";
  const std::vector<FunctionDef::Argument>& passed = call.wrapper->arguments;
  const auto found = std::ranges::find(passed, call.inner_call->inputs[argument], &FunctionDef::Argument::name);
  const size_t position = found - passed.begin();
  if (found == passed.end() || position >= call.outer_call->inputs.size()) return "";
  const TensorName placeholder(call.outer_call->inputs[position]);
  for (const auto& [key, info] : signature.inputs) {
    if (TensorName(info.name).node == placeholder.node) return key;
  }
  return "";
}

}  // namespace

std::optional<CompositeInfo> decode_type_spec(std::string_view message) {
  constexpr size_t kSparseParts = 3;
  constexpr int64_t kMaxRaggedRank = 254;  // a tensor's own limit on its rank
  const int64_t type = varint_field(message, TypeSpecField::kClass);
  if (type != kSparseTensorSpec && type != kRaggedTensorSpec) return std::nullopt;
  // The state is a tuple of the shape, the dtype, and for a ragged tensor its number of ragged axes.
  const std::string_view tuple = bytes_field(bytes_field(message, TypeSpecField::kState), StructuredValueField::kTuple);
  const std::vector<std::string_view> state = bytes_fields(tuple, ListWrapperField::kValue);
  if (state.size() < (type == kSparseTensorSpec ? 2 : 3)) return std::nullopt;
  CompositeInfo info{.kind = CompositeInfo::Kind::Sparse,
                     .dtype = decode_dtype(varint_field(state[1], StructuredValueField::kDtype)),
                     .shape = decode_shape(bytes_field(state[0], StructuredValueField::kShape)),
                     .parts = std::vector<std::string>(kSparseParts)};
  if (type == kSparseTensorSpec) return info;

  const int64_t ragged_rank = from_zigzag(varint_field(state[2], StructuredValueField::kInt64));
  if (ragged_rank < 1 || ragged_rank > kMaxRaggedRank) return std::nullopt;
  info.kind = CompositeInfo::Kind::Ragged;
  info.parts.resize(1 + ragged_rank);
  return info;
}

void find_flattened_inputs(const GraphDef& graph, MetaGraph& meta_graph) {
  std::map<std::string_view, std::string_view> records;  // by the function's name
  const std::string_view object_graph = bytes_field(meta_graph.message, MetaGraphField::kObjectGraph);
  for (const std::string_view entry : bytes_fields(object_graph, ObjectGraphField::kConcreteFunctions)) {
    records.insert(map_entry(entry));
  }
  if (records.empty()) return;
  for (const auto& [name, signature] : meta_graph.signatures) {
    const std::optional<SignatureCall> call = call_of(signature, graph);
    if (!call) continue;
    const std::string_view record = records[called_function(*call->inner_call)];
    const FlatArguments arguments(bytes_field(record, ConcreteFunctionField::kInputSignature));
    for (auto [info, first_tensor] : arguments.composites()) {
      for (size_t i = 0; i < info.parts.size(); ++i) info.parts[i] = input_key_of(first_tensor + i, *call, signature);
      if (std::ranges::count(info.parts, "") == 0) meta_graph.composites[name].inputs[info.parts[0]] = info;
    }
  }
}

}  // namespace sparseflow::wire
