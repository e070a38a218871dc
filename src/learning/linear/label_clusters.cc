// As in Parabel (Prabhu et al. 2018), a label stands for the sum of its rows, and balanced spherical 2-means halves the
// labels again and again. As in Bonsai (Khandagale et al. 2020), the tree is wide and shallow, since each level adds
// its errors: a node takes several halvings at once.

#include "learning/linear/label_clusters.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/core/random.h"
#include "learning/features/build_matrix.h"
#include "learning/linear/row_kernels.h"

namespace sparseflow::linear {
namespace {

// Larger leaves rank better, and cost more for each row that reaches them.
constexpr size_t kMaxLeafLabels = 4 * kMaxLanes;
// The solver fits this many children at once.
constexpr int kMaxHalvingsOfNode = std::countr_zero(kMaxLanes);
// Their mean makes up for labels that one tree put among unlike ones. Twice as many gained nothing.
constexpr size_t kLabelTrees = 3;

// A row for each label, of length 1 or 0.
SparseMatrix label_vectors(const SparseMatrix& matrix, const RowsByLabel& rows, const RunContext& context) {
  // The largest entries are enough to tell what a label is about.
  constexpr size_t kMaxEntries = 500;
  return build_matrix(rows.labels(), matrix.columns, context, [&](size_t label, RowSink& sink) {
    tsl::robin_map<uint32_t, double> sum_of_column;
    for (const uint32_t number : rows.of(label)) {
      const SparseRow row = matrix.row(number);
      for (size_t i = 0; i < row.size; ++i) sum_of_column[row.indices[i]] += row.values[i];
    }
    std::vector<std::pair<uint32_t, double>> sums(sum_of_column.begin(), sum_of_column.end());
    if (sums.size() > kMaxEntries) {
      const auto size_and_column = [](const auto& sum) { return std::pair(-std::abs(sum.second), sum.first); };
      std::ranges::nth_element(sums, sums.begin() + kMaxEntries, {}, size_and_column);
      sums.resize(kMaxEntries);
    }
    std::ranges::sort(sums);
    double square = 0;
    for (const auto& [column, sum] : sums) square += sum * sum;
    if (square == 0) return;
    for (const auto& [column, sum] : sums) sink.add(column, static_cast<float>(sum / std::sqrt(square)));
  });
}

// Puts labels in an order in which each half, each half of a half, and so on, is a cluster.
class LabelHalver {
 public:
  LabelHalver(const SparseMatrix& vectors, Random random)
      : vectors_(vectors), random_(random), centre_(vectors.columns) {}

  void halve(std::span<uint32_t> labels, int times) {
    constexpr int kMaxRounds = 12;
    constexpr double kMinGainPerLabel = 1e-4;
    if (times == 0) return;
    const size_t half = labels.size() / 2;
    random_.shuffle(labels);
    // Two random labels are the first centres.
    double fit = assign(labels, labels.first(1), labels.last(1));
    for (int round = 0; round < kMaxRounds; ++round) {
      const double earlier_fit = fit;
      fit = assign(labels, labels.first(half), labels.subspan(half));
      if (fit - earlier_fit < kMinGainPerLabel * static_cast<double>(labels.size())) break;
    }
    halve(labels.first(half), times - 1);
    halve(labels.subspan(half), times - 1);
  }

 private:
  // Orders the labels by how much nearer they are to the centre of `first` than to that of `second`. It gives the sum
  // of their cosines with the centres of the halves that they are then in.
  double assign(std::span<uint32_t> labels, std::span<const uint32_t> first, std::span<const uint32_t> second) {
    const std::vector<double> to_first = cosines(labels, first);
    const std::vector<double> to_second = cosines(labels, second);
    std::vector<uint32_t> places(labels.size());
    std::iota(places.begin(), places.end(), 0);
    std::ranges::stable_sort(places, {}, [&](uint32_t place) { return to_second[place] - to_first[place]; });
    const std::vector<uint32_t> earlier(labels.begin(), labels.end());
    double fit = 0;
    for (size_t i = 0; i < places.size(); ++i) {
      labels[i] = earlier[places[i]];
      fit += i < labels.size() / 2 ? to_first[places[i]] : to_second[places[i]];
    }
    return fit;
  }

  // Of each label with the centre of `members`.
  std::vector<double> cosines(std::span<const uint32_t> labels, std::span<const uint32_t> members) {
    const RowKernels kernels = row_kernels(/*lanes=*/1, /*shrinks=*/false);
    const float factor = 1;
    for (const uint32_t member : members) kernels.add(vectors_.row(member), &factor, centre_.data());
    std::vector<double> products;
    for (const uint32_t label : labels) {
      float product = 0;
      kernels.score(vectors_.row(label), centre_.data(), 0, &product);
      products.push_back(product);
    }
    double square = 0;
    for (const uint32_t member : members) {
      const SparseRow row = vectors_.row(member);
      for (const uint32_t column : std::span(row.indices, row.size)) {
        square += double{centre_[column]} * centre_[column];
        centre_[column] = 0;
      }
    }
    for (double& product : products) product = square > 0 ? product / std::sqrt(square) : 0;
    return products;
  }

  const SparseMatrix& vectors_;
  Random random_;
  std::vector<float> centre_;  // all 0 between uses
};

// The nodes over labels that were halved this many times. The levels share the halvings evenly.
std::vector<LabelTree::Node> nodes_over(size_t labels, int halvings) {
  std::vector<LabelTree::Node> nodes;
  std::vector<uint32_t> sizes = {static_cast<uint32_t>(labels)};  // of the clusters of a level
  for (int levels = (halvings + kMaxHalvingsOfNode - 1) / kMaxHalvingsOfNode; levels > 0; --levels) {
    const int own_halvings = (halvings + levels - 1) / levels;
    halvings -= own_halvings;
    const uint32_t children = uint32_t{1} << own_halvings;
    const auto next_level = static_cast<uint32_t>(nodes.size() + sizes.size());
    for (uint32_t i = 0; i < sizes.size(); ++i)
      nodes.push_back({.first = next_level + i * children, .count = children});
    for (int i = 0; i < own_halvings; ++i) {
      std::vector<uint32_t> halves;
      for (const uint32_t size : sizes) halves.insert(halves.end(), {size / 2, size - size / 2});
      sizes = std::move(halves);
    }
  }
  uint32_t first = 0;
  for (const uint32_t size : sizes) {
    nodes.push_back({.is_leaf = true, .first = first, .count = size});
    first += size;
  }
  return nodes;
}

}  // namespace

RowsByLabel::RowsByLabel(const LabelSets& sets, size_t labels, std::span<const uint32_t> rows,
                         const MemoryBudget& memory)
    : starts_(labels + 1), rows_(memory) {
  const auto for_each_pair = [&](auto visit) {
    for (const uint32_t row : rows) {
      for (const uint32_t label : sets.of(row)) {
        if (label < labels) visit(row, label);
      }
    }
  };
  for_each_pair([&](uint32_t /*row*/, uint32_t label) { ++starts_[label + 1]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.resize(starts_.back());
  std::vector<size_t> ends = starts_;
  for_each_pair([&](uint32_t row, uint32_t label) { rows_[ends[label]++] = row; });
}

std::vector<LabelTree> cluster_labels(const SparseMatrix& matrix, const RowsByLabel& rows, uint64_t seed,
                                      const RunContext& context) {
  const size_t labels = rows.labels();
  const int halvings = needs_label_trees(labels) ? static_cast<int>(std::bit_width((labels - 1) / kMaxLeafLabels)) : 0;
  LabelTree unordered{.nodes = nodes_over(labels, halvings), .labels = std::vector<uint32_t>(labels)};
  std::iota(unordered.labels.begin(), unordered.labels.end(), 0);
  if (halvings == 0) return {unordered};

  const SparseMatrix vectors = label_vectors(matrix, rows, context);
  std::vector<LabelTree> trees(kLabelTrees, unordered);
  context.pool.parallel_for(trees.size(), [&](size_t tree, int /*worker*/) {
    LabelHalver(vectors, Random(seed, tree)).halve(trees[tree].labels, halvings);
  });
  return trees;
}

std::span<const uint32_t> labels_below(const LabelTree& tree, size_t node) {
  const LabelTree::Node* first = &tree.nodes[node];
  while (!first->is_leaf) first = &tree.nodes[first->first];
  const LabelTree::Node* last = &tree.nodes[node];
  while (!last->is_leaf) last = &tree.nodes[last->first + last->count - 1];
  return std::span(tree.labels).subspan(first->first, last->first + last->count - first->first);
}

}  // namespace sparseflow::linear
