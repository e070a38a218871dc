#include "learning/linear/label_tree.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/math/losses.h"
#include "learning/objectives/metrics.h"

namespace sparseflow::linear {
namespace {

// The nodes of a level that a search follows, besides any that may hold a likely label.
constexpr size_t kMinBeam = 10;

// Keeps the best `top`, and any others with at least `min_score`, in order.
void keep_best(Ranking& all, size_t top, double min_score) {
  const size_t high = std::ranges::count_if(all, [&](const RankedClass& one) { return one.score >= min_score; });
  const size_t kept = std::min(std::max(top, high), all.size());
  std::ranges::partial_sort(
      all, all.begin() + static_cast<ptrdiff_t>(kept),
      [](const RankedClass& first, const RankedClass& second) { return ranks_before(first, second); });
  all.resize(kept);
}

// Appends the labels of the leaves that a beam search reaches. It says false if a score overflows.
bool search_tree(const LabelTree& tree, SparseRow row, size_t beam, double min_probability, Ranking& found) {
  Ranking level = {{0, 1}};  // of nodes
  while (!level.empty()) {
    Ranking next_level;
    for (const auto [number, probability] : level) {
      const LabelTree::Node& node = tree.nodes[number];
      double scores[ChildModels::kMaxCount];
      node.models.write_scores(row, scores);
      for (uint32_t child = 0; child < node.count; ++child) {
        if (!std::isfinite(scores[child])) return false;
        const double product = probability * sigmoid(scores[child]);
        if (node.is_leaf) {
          found.push_back({tree.labels[node.first + child], product});
        } else {
          next_level.push_back({node.first + child, product});
        }
      }
    }
    keep_best(next_level, beam, min_probability);
    level = std::move(next_level);
  }
  return true;
}

ChildModels read_child_models(ByteReader& reader, size_t design_columns) {
  ChildModels models{.intercepts = reader.values<float>(),
                     .columns = reader.values<uint32_t>(),
                     .starts = reader.values<uint64_t>(),
                     .children = reader.values<uint8_t>(),
                     .weights = reader.values<float>()};
  reader.check(models.is_sound(design_columns), "the weights of its label tree do not add up");
  return models;
}

// A node's children follow those of the node before, so the file cannot describe anything but a tree.
LabelTree read_label_tree(ByteReader& reader, size_t label_count, size_t design_columns) {
  constexpr std::string_view kFault = "its label tree does not add up";
  LabelTree tree{.labels = reader.values<uint32_t>()};
  std::vector<uint32_t> all_labels(label_count);
  std::iota(all_labels.begin(), all_labels.end(), 0);
  std::vector<uint32_t> sorted = tree.labels;
  std::ranges::sort(sorted);
  reader.check(sorted == all_labels, kFault);
  size_t nodes = 1;
  size_t labels = 0;
  while (tree.nodes.size() < nodes) {
    LabelTree::Node& node = tree.nodes.emplace_back();
    node.is_leaf = reader.flag();
    size_t& placed = node.is_leaf ? labels : nodes;
    node.first = static_cast<uint32_t>(placed);
    node.models = read_child_models(reader, design_columns);
    node.count = static_cast<uint32_t>(node.models.count());
    placed += node.count;
    reader.check(placed <= 2 * label_count, kFault);
  }
  reader.check(labels == label_count, kFault);
  return tree;
}

template <class Visit>
void for_each_child_models(const LabelForest& forest, Visit visit) {
  for (const LabelTree& tree : forest.trees) {
    for (const LabelTree::Node& node : tree.nodes) visit(node.models);
  }
}

}  // namespace

void ChildModels::write_scores(SparseRow row, double* scores) const {
  std::ranges::copy(intercepts, scores);
  auto found = columns.begin();
  for (size_t i = 0; i < row.size; ++i) {
    found = std::lower_bound(found, columns.end(), row.indices[i]);
    if (found == columns.end()) return;
    if (*found != row.indices[i]) continue;
    const size_t place = found - columns.begin();
    for (size_t at = starts[place]; at < starts[place + 1]; ++at)
      scores[children[at]] += double{row.values[i]} * weights[at];
  }
}

bool ChildModels::is_sound(size_t design_columns) const {
  const auto is_finite = [](float value) { return std::isfinite(value); };
  if (count() == 0 || count() > kMaxCount || children.size() != weights.size()) return false;
  if (starts.size() != columns.size() + 1 || starts.back() != weights.size()) return false;
  if (!std::ranges::is_sorted(starts) || !std::ranges::is_sorted(columns)) return false;
  if (!columns.empty() && columns.back() >= design_columns) return false;
  return std::ranges::all_of(children, [&](uint8_t child) { return child < count(); }) &&
         std::ranges::all_of(intercepts, is_finite) && std::ranges::all_of(weights, is_finite);
}

double log_odds_of(double probability) {
  const double bounded = std::clamp(probability, 1e-300, 1 - 1e-16);
  return std::log(bounded / (1 - bounded));
}

double Calibration::apply(double probability) const { return sigmoid(slope * log_odds_of(probability) + shift); }
double Calibration::undo(double probability) const { return sigmoid((log_odds_of(probability) - shift) / slope); }

LabelForest::LabelForest(ByteReader& reader, size_t labels, size_t design_columns)
    : calibration(reader.value<Calibration>()), threshold(reader.value<double>()), always_predicts(reader.flag()) {
  for (size_t left = reader.count(); left > 0; --left) trees.push_back(read_label_tree(reader, labels, design_columns));
  reader.check(!trees.empty() && threshold > 0 && threshold <= 1, "it has no label tree, or no threshold");
  reader.check(calibration.slope > 0 && std::isfinite(calibration.slope + calibration.shift),
               "its calibration is void");
}

void LabelForest::write(ByteWriter& writer) const {
  writer.value(calibration);
  writer.value(threshold);
  writer.flag(always_predicts);
  writer.count(trees.size());
  for (const LabelTree& tree : trees) {
    writer.values(tree.labels);
    for (const LabelTree::Node& node : tree.nodes) {
      writer.flag(node.is_leaf);
      writer.values(node.models.intercepts);
      writer.values(node.models.columns);
      writer.values(node.models.starts);
      writer.values(node.models.children);
      writer.values(node.models.weights);
    }
  }
}

Ranking LabelForest::rank(SparseRow row, size_t top, double min_probability) const {
  const double min_mean = calibration.undo(min_probability);
  Ranking found;
  for (const LabelTree& tree : trees) {
    if (!search_tree(tree, row, std::max(kMinBeam, top), min_mean, found)) return {{0, NAN}};
  }
  // A label that a tree's search did not reach has next to no probability there.
  thread_local std::vector<uint32_t> place_of_label;  // in `means`, if that has the label there
  place_of_label.resize(std::max(place_of_label.size(), trees[0].labels.size()));
  Ranking means;
  for (const auto [label, probability] : found) {
    uint32_t& place = place_of_label[label];
    if (place >= means.size() || means[place].position != label) {
      place = static_cast<uint32_t>(means.size());
      means.push_back({label, 0});
    }
    means[place].score += probability;
  }
  for (RankedClass& label : means) label.score /= static_cast<double>(trees.size());
  keep_best(means, top, min_mean);
  for (RankedClass& label : means) label.score = calibration.apply(label.score);
  return {means.begin(), means.end()};  // without the room that the others took
}

Ranking LabelForest::likely_part(const Ranking& ranking) const {
  const auto first_doubtful = ranking.begin() + (always_predicts && !ranking.empty() ? 1 : 0);
  const auto is_unlikely = [&](const RankedClass& label) { return label.score < threshold; };
  return {ranking.begin(), std::find_if(first_doubtful, ranking.end(), is_unlikely)};
}

size_t LabelForest::weight_count() const {
  size_t count = 0;
  for_each_child_models(*this, [&](const ChildModels& models) { count += models.weights.size(); });
  return count;
}

std::vector<double> LabelForest::column_totals(size_t design_columns) const {
  std::vector<double> totals(design_columns);
  for_each_child_models(*this, [&](const ChildModels& models) {
    for (size_t place = 0; place < models.columns.size(); ++place) {
      for (size_t at = models.starts[place]; at < models.starts[place + 1]; ++at)
        totals[models.columns[place]] += std::abs(models.weights[at]);
    }
  });
  return totals;
}

}  // namespace sparseflow::linear
