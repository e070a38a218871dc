// A ScoringGraph of ONNX's standard operators. Only find_all(), split_at() and respell() need one of ONNX Runtime's.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "front/interchange/onnx_file.h"
#include "front/interchange/scoring_graph.h"

namespace sparseflow::exporting {

// Add the inputs before the nodes, whose names keep clear of theirs.
class OnnxGraph final : public ScoringGraph {
 public:
  explicit OnnxGraph(OnnxFile& file) : file_(file) {}

  Conventions conventions() const override;
  Value input(const Port& port, DataType dtype) override;
  void output(const Port& port, Value value) override;

  Value constant(const Tensor& tensor) override;
  Value apply(Function function, std::initializer_list<Value> arguments) override;
  Value cast(Value value, DataType dtype) override;
  Value gather(Value values, Value positions, int axis) override;
  Value concat(const std::vector<Value>& parts, int axis) override;
  Value reshape(Value value, const std::vector<int64_t>& shape) override;
  Value length(Value value) override;
  Value range(Value count) override;
  Value true_positions(Value conditions) override;
  Value sum_of_each_row(Value matrix) override;
  Value first_maximum_of_each_row(Value matrix) override;
  Value segment_sums(Value matrix, int64_t width, Value segments, Value count) override;
  Counts count_distinct(Value integers) override;
  Value look_up(const Tensor& keys, const std::vector<int64_t>& values, int64_t fallback, Value queries) override;

  Value strip(Value texts) override;
  Value matches_whole(Value texts, const std::string& pattern) override;
  Pieces find_all(Value texts, const std::string& pattern) override;
  Pieces split_at(Value texts, const std::string& pattern) override;
  Value respell(Value words, const Alphabet& alphabet) override;

  Value sum_trees(const scoring::Forest& forest, size_t outputs, Value matrix,
                  const std::vector<int32_t>& columns) override;

 private:
  Value new_value(std::string_view stem, DataType dtype);
  const std::string& name_of(Value value) const { return names_[value.number]; }
  Value node(std::string_view op, DataType dtype, const std::vector<Value>& inputs,
             std::vector<OnnxAttribute> attributes = {}, OnnxDomain domain = OnnxDomain::Standard);
  Value integers(const std::vector<int64_t>& values) { return vector(values); }
  Value with_last_text(Value texts);
  Value without_last(Value values);
  Value tokenize(Value texts, OnnxAttribute rule);
  Pieces pieces_of(Value tokens);
  Value join_each_row(Value characters, size_t longest);

  OnnxFile& file_;
  std::vector<std::string> names_;  // by Value::number
  std::set<std::string> input_names_;
};

}  // namespace sparseflow::exporting
