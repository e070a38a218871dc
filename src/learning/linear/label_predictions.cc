// What a linear model of several labels a row gives: each row's labels, and each label's terms.

#include <algorithm>
#include <cmath>
#include <map>

#include "learning/linear/weights.h"
#include "learning/objectives/label_metrics.h"
#include "learning/training/column_checks.h"
#include "learning/training/frame.h"

namespace sparseflow {
namespace {

using WeightsByColumn = std::map<uint32_t, double>;

// Adds the positive weights that the tree's leaves have for the labels in `wanted`.
void add_leaf_weights(const linear::LabelTree& tree, std::map<uint32_t, WeightsByColumn>& wanted) {
  for (const linear::LabelTree::Node& node : tree.nodes) {
    if (!node.is_leaf) continue;
    const linear::ChildModels& models = node.models;
    for (size_t place = 0; place < models.columns.size(); ++place) {
      for (size_t at = models.starts[place]; at < models.starts[place + 1]; ++at) {
        if (models.weights[at] <= 0) continue;
        const auto found = wanted.find(tree.labels[node.first + models.children[at]]);
        if (found != wanted.end()) found->second[models.columns[place]] += models.weights[at];
      }
    }
  }
}

}  // namespace

Predictions LinearModel::rank_labels(const Features& features, const RowOrigins& origins, size_t top,
                                     const RunContext& context) const {
  const linear::LabelForest& forest = weights_->forest.value();
  const SparseMatrix matrix = weights_->design.matrix(features, context);
  refuse_missing_values(matrix, origins, context);
  Predictions predictions;
  predictions.values.resize(features.rows);
  predictions.likely.resize(features.rows);
  predictions.top.resize(top > 0 ? features.rows : 0);
  context.pool.parallel_blocks(features.rows, linear::kRankedRowsPerTask, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      Ranking ranking = forest.rank(matrix.row(row), std::max<size_t>(top, 1), forest.threshold);
      if (std::isnan(ranking[0].score))
        refuse("{}: a value in this row is too large to predict from", origins.place(row));
      predictions.values[row] = ranking[0].position;
      predictions.likely[row] = forest.likely_part(ranking);
      if (top == 0) continue;
      ranking.resize(std::min(top, ranking.size()));
      predictions.top[row] = std::move(ranking);
    }
  });
  return predictions;
}

std::vector<LabelTerms> LinearModel::label_terms(size_t max_labels, size_t max_terms) const {
  if (!weights_->forest) refuse_usage("only a model of several labels a row has terms by label");
  const Ranking commonest = ConstantLabels(frame().task, max_labels).top;
  std::map<uint32_t, WeightsByColumn> weights_of_label;
  for (const RankedClass& label : commonest) weights_of_label[label.position];
  for (const linear::LabelTree& tree : weights_->forest->trees) add_leaf_weights(tree, weights_of_label);

  const std::vector<std::string> names = weights_->design.names(frame().schema);
  std::vector<LabelTerms> all;
  for (const auto [label, share] : commonest) {
    const WeightsByColumn& weights = weights_of_label.at(label);
    std::vector<std::pair<uint32_t, double>> terms(weights.begin(), weights.end());
    std::ranges::stable_sort(terms, std::greater(), [](const auto& term) { return term.second; });
    terms.resize(std::min(max_terms, terms.size()));
    all.push_back({.label = classes()[label], .share = share});
    for (const auto& [column, weight] : terms) all.back().terms.push_back(names[column]);
  }
  return all;
}

}  // namespace sparseflow
