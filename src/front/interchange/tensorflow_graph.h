// A ScoringGraph of ordinary TensorFlow ops, which our own runtime has too.
#pragma once

#include <string>
#include <vector>

#include "front/interchange/graph_writer.h"
#include "front/interchange/scoring_graph.h"
#include "sparseflow/core/signature.h"

namespace sparseflow::exporting {

class TensorFlowGraph final : public ScoringGraph {
 public:
  // The SavedModel message.
  std::string finish();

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
  enum class Kept { Matches, Gaps };

  Value value_of(const Output& output);
  Output output_of(Value value) const { return outputs_[value.number]; }
  Pieces cut(Value texts, const std::string& pattern, Kept kept);

  GraphWriter writer_{Scope()};
  std::vector<Output> outputs_;  // by Value::number
  Signature signature_;
  std::vector<Operation> table_initialisers_;
};

}  // namespace sparseflow::exporting
