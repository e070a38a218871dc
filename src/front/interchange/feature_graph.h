// The start of an exported graph: its inputs, and the features that the model's preprocessing makes of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "front/interchange/scoring_graph.h"

namespace sparseflow::exporting {

// The input for each column, and then for any offset. It is the column's name, unless an output has taken that.
std::vector<std::string> input_names(const scoring::Description& model, const ScoringGraph::Conventions& conventions);

// Whether a number column would lose too much as float32, so that every format takes it as float64.
bool needs_doubles(const scoring::Description& model, size_t column);

// Every column has an input, but a feature's nodes are added only when it is asked for.
class FeatureGraph {
 public:
  FeatureGraph(ScoringGraph& graph, const scoring::Description& model);

  // A scalar: how many rows were fed.
  Value row_count() const { return row_count_; }
  // A double for each row.
  Value zeros();
  const std::optional<Value>& offsets() const { return offsets_; }

  // Floats or doubles, as the input is.
  Value number(size_t feature);
  // An unseen category has the code after the last.
  Value code(size_t feature);
  size_t code_count(size_t feature) const { return model_.preprocessing.categories[feature].values.size(); }

  bool has_sparse_features() const;
  Entries all_entries();
  // Those of some sparse features. An entry's column is its feature's position in the list.
  Entries entries_of(const std::vector<size_t>& features);

 private:
  void add_sparse_inputs();
  void add_matrix_inputs();
  Entries entries_with_indices(const std::vector<int64_t>& indices);

  ScoringGraph& graph_;
  const scoring::Description& model_;
  std::vector<Value> columns_;
  Entries fed_entries_;
  std::optional<Value> offsets_;
  Value row_count_;
  std::vector<std::optional<Value>> codes_;
};

// Each row's position among the pairs, or else their number. A side's unseen code is the count that is given for it.
struct PairSide {
  Value codes;
  size_t unseen;
};
Value position_among_pairs(const std::vector<scoring::CodePair>& pairs, PairSide first, PairSide second);

}  // namespace sparseflow::exporting
