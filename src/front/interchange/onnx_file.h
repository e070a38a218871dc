// The messages of an ONNX model: as much of onnx.proto as an export needs.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "front/interchange/scoring_graph.h"
#include "runtime/wire/proto.h"

namespace sparseflow::exporting {

// The sets of operators that a node may be from.
enum class OnnxDomain { Standard, MachineLearning, Runtime };

struct OnnxAttribute {
  std::string_view name;
  // A tensor stands for a list of strings, floats or integers.
  std::variant<int64_t, std::string, Tensor> value;
};

struct OnnxNode {
  std::string_view op;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;  // one that is not wanted is empty
  std::vector<OnnxAttribute> attributes;
  OnnxDomain domain = OnnxDomain::Standard;
};

// The number of a type in TensorProto.DataType.
int64_t onnx_type_of(DataType dtype);

// Nodes must be added after those that they read. Any call may refuse a model that has grown too large.
class OnnxFile {
 public:
  // The default is the limit of a protocol buffer.
  explicit OnnxFile(size_t max_bytes = INT32_MAX) : max_bytes_(max_bytes) {}

  void add_input(const Port& port, DataType dtype);
  void add_output(const Port& port, DataType dtype);
  // For the result of an operator that ONNX's checker does not know.
  void declare(const std::string& name, DataType dtype, size_t rank);
  void add_constant(const std::string& name, const Tensor& tensor);
  void add_node(const OnnxNode& node);
  void add_property(std::string_view key, std::string_view value);

  std::string finish();

 private:
  void check_size(size_t bytes) const;
  void add_to_graph(uint32_t field, std::string_view message);

  size_t max_bytes_;
  wire::Message graph_;  // a message's fields may come in any order
  std::vector<std::string> properties_;
  std::set<OnnxDomain> domains_ = {OnnxDomain::Standard};
};

}  // namespace sparseflow::exporting
