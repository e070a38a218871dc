// Writes the matrix that a forest's splits read. It has a column only for a feature that some split needs.

#include <cfloat>
#include <map>

#include "front/interchange/write_scoring.h"

namespace sparseflow::exporting {
namespace {

using InputKind = scoring::ForestInput::Kind;

class ForestInputs {
 public:
  ForestInputs(const scoring::Forest& forest, FeatureGraph& features)
      : graph_(*features.row_count().graph), forest_(forest), features_(features) {}

  // A float for each row.
  Value dense_input(const scoring::ForestInput& input) {
    if (input.kind == InputKind::Category) return as_type(DataType::Float, features_.code(input.index));
    if (input.kind == InputKind::Number) return number_input(input);
    if (!encoded_rows_.contains(input.index))
      encoded_rows_[input.index] = encode(forest_.target_encodings[input.index]);
    return column_at(encoded_rows_[input.index], static_cast<int64_t>(input.position));
  }

  // [rows, features]
  Value sparse_inputs(const std::vector<size_t>& sparse_features) {
    const Entries entries = features_.entries_of(sparse_features);
    const size_t width = sparse_features.size();
    const Value cells = entries.rows * width + entries.columns;
    const Value cell_count = features_.row_count() * width;
    const Value dense = graph_.segment_sums(as_column(entries.values), /*width=*/1, cells, cell_count);
    return graph_.reshape(dense, {-1, static_cast<int64_t>(width)});
  }

 private:
  Value number_input(const scoring::ForestInput& input) {
    Value values = features_.number(input.index);
    if (input.origin != 0 || input.factor != 1) values = (values - input.origin) * input.factor;
    return as_type(DataType::Float, clamp(values, -FLT_MAX, FLT_MAX));
  }

  Value encode(const scoring::TargetEncoding& encoding) {
    const auto [first, second] = encoding.features;
    const PairSide first_side = {features_.code(first), features_.code_count(first)};
    const PairSide second_side = second == first ? PairSide{graph_.scalar(0, DataType::Int64), 0}
                                                 : PairSide{features_.code(second), features_.code_count(second)};
    const Value positions = position_among_pairs(encoding.keys, first_side, second_side);
    std::vector<float> table = encoding.values;
    table.insert(table.end(), encoding.fallback.begin(), encoding.fallback.end());
    return rows_at(graph_.matrix(encoding.fallback.size(), table), positions);
  }

  ScoringGraph& graph_;
  const scoring::Forest& forest_;
  FeatureGraph& features_;
  std::map<size_t, Value> encoded_rows_;  // by target encoding, since several inputs may read one
};

}  // namespace

Value write_sums(const scoring::Forest& forest, size_t outputs, FeatureGraph& features) {
  ScoringGraph& graph = *features.row_count().graph;
  ForestInputs inputs(forest, features);
  std::vector<Value> parts;
  std::vector<int32_t> columns(forest.inputs.size());
  for (size_t number = 0; number < forest.inputs.size(); ++number) {
    if (forest.inputs[number].kind == InputKind::Sparse) continue;
    columns[number] = static_cast<int32_t>(parts.size());
    parts.push_back(as_column(inputs.dense_input(forest.inputs[number])));
  }
  std::vector<size_t> sparse_features;
  for (size_t number = 0; number < forest.inputs.size(); ++number) {
    if (forest.inputs[number].kind != InputKind::Sparse) continue;
    columns[number] = static_cast<int32_t>(parts.size() + sparse_features.size());
    sparse_features.push_back(forest.inputs[number].index);
  }
  if (!sparse_features.empty()) parts.push_back(inputs.sparse_inputs(sparse_features));
  if (forest.trees.empty()) return as_column(features.zeros());
  // Trees without splits read nothing, but the matrix also says how many rows there are.
  if (parts.empty()) parts.push_back(as_column(as_type(DataType::Float, features.zeros())));
  return graph.sum_trees(forest, outputs, graph.concat(parts, /*axis=*/1), columns);
}

}  // namespace sparseflow::exporting
