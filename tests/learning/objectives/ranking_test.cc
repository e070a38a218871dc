// A ranker's metrics, gradients and pairwise loss, each beside a slow and obvious version.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/core/random.h"
#include "base/platform/simd.h"
#include "learning/objectives/lambda_gradients.h"
#include "learning/objectives/pairwise_loss.h"
#include "learning/objectives/ranking_metrics.h"

namespace sparseflow {
namespace {

using Rows = std::vector<uint32_t>;

Rows first_rows(size_t count) {
  Rows rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

// Queries of these sizes, with their rows shuffled together.
struct Searches {
  Searches(const std::vector<size_t>& sizes, Random& random) {
    for (size_t query = 0; query < sizes.size(); ++query) ids.insert(ids.end(), sizes[query], mix_bits(query));
    random.shuffle(std::span(ids));
    for (uint32_t row = 0; row < ids.size(); ++row) {
      labels.push_back(random.below(2) == 0 ? 0 : static_cast<double>(random.below(7)) / 2);
      scores.push_back(static_cast<float>(6 * random.unit() - 3));
      rows_of[ids[row]].push_back(row);
    }
  }
  Targets targets() const { return {.labels = labels, .queries = ids}; }
  double gain(uint32_t row) const { return std::pow(2, labels[row]) - 1; }

  std::vector<uint64_t> ids;
  std::vector<double> labels;
  std::vector<double> scores;
  std::map<uint64_t, Rows> rows_of;
};

double dcg_of(const Searches& data, const Rows& order, size_t cutoff) {
  double dcg = 0;
  for (size_t i = 0; i < std::min(cutoff, order.size()); ++i)
    dcg += data.gain(order[i]) / std::log2(static_cast<double>(i + 2));
  return dcg;
}

Rows sorted_by(const std::vector<double>& values, Rows rows) {
  std::ranges::sort(rows, std::greater(), [&](uint32_t row) { return values[row]; });
  return rows;
}

// NDCG at 3, average precision and reciprocal rank: their means over every order that the scores allow.
std::array<double, 3> metrics_over_all_orders(const Searches& data, Rows order) {
  const double ideal = dcg_of(data, sorted_by(data.labels, order), 3);
  std::array<double, 3> sums = {};
  double orders = 0;
  do {
    if (!std::ranges::is_sorted(order, std::greater(), [&](uint32_t row) { return data.scores[row]; })) continue;
    ++orders;
    double relevant = 0;
    double precisions = 0;
    for (size_t i = 0; i < order.size(); ++i) {
      if (data.labels[order[i]] == 0) continue;
      ++relevant;
      precisions += relevant / static_cast<double>(i + 1);
      if (relevant == 1) sums[2] += 1 / static_cast<double>(i + 1);
    }
    sums[0] += dcg_of(data, order, 3) / ideal;
    sums[1] += precisions / relevant;
  } while (std::ranges::next_permutation(order).found);
  for (double& sum : sums) sum /= orders;
  return sums;
}

TEST(RankingMetrics, AreTheMeansOverAllOrdersOfTiedRows) {
  Task task;
  task.objective = make_objective(Loss::Ranking, 3);
  for (uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    Searches data({1, 2, 2, 3, 4, 5, 6, 6}, random);
    for (double& score : data.scores) score = static_cast<double>(random.below(1 + seed % 5));
    std::vector<double> weights;
    for (const uint64_t id : data.ids) weights.push_back(static_cast<double>(1 + id % 3));

    std::array<double, 3> expected = {};
    double total_weight = 0;
    for (const auto& [id, rows] : data.rows_of) {
      if (rows.size() == 1 || dcg_of(data, rows, SIZE_MAX) == 0) continue;
      const std::array<double, 3> own = metrics_over_all_orders(data, rows);
      for (size_t i = 0; i < own.size(); ++i) expected[i] += weights[rows[0]] * own[i];
      total_weight += weights[rows[0]];
    }
    Targets targets = data.targets();
    targets.weights = weights;
    const Metrics metrics = ranking_metrics(task, targets, data.scores, ThreadPool(2));
    EXPECT_EQ(metrics.begin()->first, "ndcg_at_3");
    EXPECT_NEAR(metrics.at("ndcg_at_3"), expected[0] / total_weight, 1e-12) << seed;
    EXPECT_NEAR(metrics.at("map"), expected[1] / total_weight, 1e-12) << seed;
    EXPECT_NEAR(metrics.at("mrr"), expected[2] / total_weight, 1e-12) << seed;
  }
}

struct RowDerivatives {
  explicit RowDerivatives(size_t rows) : gradients(rows), hessians(rows) {}
  // Returns the size of the pair's gradient.
  double add_pair(const Searches& data, uint32_t better, uint32_t worse, double weight) {
    const double upset = 1 / (1 + std::exp(data.scores[better] - data.scores[worse]));
    gradients[better] -= weight * upset;
    gradients[worse] += weight * upset;
    for (const uint32_t row : {better, worse}) hessians[row] += weight * upset * (1 - upset);
    return weight * upset;
  }

  std::vector<double> gradients;
  std::vector<double> hessians;
};

void add_plain_lambdas(const Searches& data, const Rows& rows, bool is_anchored, RowDerivatives& expected) {
  constexpr size_t kSorted = 32;
  const Rows order = sorted_by(data.scores, rows);
  std::vector<double> discounts;
  for (size_t i = 0; i < order.size(); ++i) discounts.push_back(1 / std::log2(static_cast<double>(i + 2)));
  if (order.size() > kSorted) {
    const std::span tail = std::span(discounts).subspan(kSorted);
    std::ranges::fill(tail, std::accumulate(tail.begin(), tail.end(), 0.0) / static_cast<double>(tail.size()));
  }
  const double ideal = dcg_of(data, sorted_by(data.labels, rows), kSorted);
  double pull = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    for (size_t j = 0; j < order.size(); ++j) {
      const double change = (data.gain(order[i]) - data.gain(order[j])) * std::abs(discounts[i] - discounts[j]);
      const double distance = is_anchored ? 1 : 0.01 + std::abs(data.scores[order[i]] - data.scores[order[j]]);
      if (change > 0) pull += 2 * expected.add_pair(data, order[i], order[j], change / ideal / distance);
    }
  }
  if (pull == 0) return;
  for (const uint32_t row : rows) {
    expected.gradients[row] *= std::log2(1 + pull) / pull;
    expected.hessians[row] *= std::log2(1 + pull) / pull;
  }
}

void add_plain_anchors(const Searches& data, RowDerivatives& expected) {
  Rows rows;
  for (const auto& [id, own] : data.rows_of) {
    const auto differs = [&](uint32_t row) {
      return data.labels[row] != data.labels[data.rows_of.at(data.ids[row])[0]];
    };
    if (std::ranges::any_of(own, differs)) rows.insert(rows.end(), own.begin(), own.end());
  }
  double mean = 0;
  double mean_square = 0;
  for (const uint32_t row : rows) {
    mean += data.labels[row] / static_cast<double>(rows.size());
    mean_square += data.labels[row] * data.labels[row] / static_cast<double>(rows.size());
  }
  for (const uint32_t row : rows) {
    const double weight = 1.5 / static_cast<double>(data.rows_of.at(data.ids[row]).size());
    const double anchor = 3 * (data.labels[row] - mean) / std::sqrt(mean_square - mean * mean);
    expected.gradients[row] += weight * (data.scores[row] - anchor);
    expected.hessians[row] += weight;
  }
}

TEST(LambdaGradients, MatchAPlainLoopOverAllPairs) {
  for (const auto& [spread, is_anchored] : {std::pair(1, false), {60, false}, {1, true}}) {
    Random random(1);
    Searches data({1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 130, 250}, random);
    for (double& score : data.scores) score = static_cast<float>(score * spread);
    RowDerivatives expected(data.ids.size());
    for (const auto& [id, rows] : data.rows_of) add_plain_lambdas(data, rows, is_anchored, expected);
    if (is_anchored) add_plain_anchors(data, expected);
    const std::vector<float> scores(data.scores.begin(), data.scores.end());
    for (const std::string& target : simd_targets()) {
      use_simd_target(target);
      std::vector<float> gradients(scores.size());
      std::vector<float> hessians(scores.size());
      LambdaGradients(data.targets(), first_rows(scores.size()), 10, is_anchored)
          .write(scores.data(), 7, gradients.data(), hessians.data(), ThreadPool(2));
      for (size_t row = 0; row < scores.size(); ++row) {
        ASSERT_NEAR(gradients[row], expected.gradients[row], 1e-5) << target << " " << row;
        ASSERT_NEAR(hessians[row], expected.hessians[row], 1e-5) << target << " " << row;
      }
    }
  }
  use_simd_target("");
}

TEST(LambdaGradients, FavourNoneOfTheTiedRows) {
  constexpr size_t kRows = 100;
  constexpr int kDraws = 1000;
  std::vector<double> labels(kRows);
  for (size_t row = 0; row < kRows; row += 2) labels[row] = 1;
  LambdaGradients lambdas({.labels = labels, .queries = std::vector<uint64_t>(kRows)}, first_rows(kRows), 10,
                          /*is_anchored=*/false);
  const std::vector<float> scores(kRows);
  std::vector<float> gradients(kRows);
  std::vector<float> hessians(kRows);
  std::array<double, 2> hessians_of_halves = {};
  for (int salt = 0; salt < kDraws; ++salt) {
    lambdas.write(scores.data(), salt, gradients.data(), hessians.data(), ThreadPool(1));
    for (size_t row = 0; row < kRows; ++row) hessians_of_halves[2 * row / kRows] += hessians[row];
  }
  EXPECT_NEAR(hessians_of_halves[0] / hessians_of_halves[1], 1, 0.1);
}

TEST(PairwiseLoss, MatchesAPlainLoopOverAllPairs) {
  Random random(2);
  const Searches data({1, 2, 3, 7, 8, 9, 15, 16, 17, 33, 64, 100}, random);
  RowDerivatives expected(data.ids.size());
  double expected_loss = 0;
  for (const auto& [id, rows] : data.rows_of) {
    double total = 0;
    for (const uint32_t a : rows) {
      for (const uint32_t b : rows) total += std::max(data.gain(a) - data.gain(b), 0.0);
    }
    for (const uint32_t a : rows) {
      for (const uint32_t b : rows) {
        if (data.labels[a] <= data.labels[b]) continue;
        const double weight = (data.gain(a) - data.gain(b)) / total;
        expected.add_pair(data, a, b, weight);
        expected_loss += weight * std::log1p(std::exp(data.scores[b] - data.scores[a]));
      }
    }
  }
  const PairwiseLoss pairs(data.targets(), first_rows(data.ids.size()));
  const ThreadPool pool(2);
  for (const std::string& target : simd_targets()) {
    use_simd_target(target);
    const std::vector<double> losses = pairs.losses(data.scores, pool);
    EXPECT_NEAR(std::accumulate(losses.begin(), losses.end(), 0.0), expected_loss, 1e-5) << target;
    RowDerivatives actual(data.ids.size());
    pairs.write_gradients(data.scores, actual.gradients, pool);
    pairs.write_hessians(data.scores, actual.hessians, pool);
    for (size_t row = 0; row < data.ids.size(); ++row) {
      ASSERT_NEAR(actual.gradients[row], expected.gradients[row], 1e-6) << target << " " << row;
      ASSERT_NEAR(actual.hessians[row], expected.hessians[row], 1e-6) << target << " " << row;
    }
  }
  use_simd_target("");
}

// This is what keeps the pairs of a huge query linear in its rows.
TEST(TrainingLists, DealAHugeQueryIntoListsThatShareItsWeight) {
  Random random(3);
  const Searches data({20'000, 50}, random);
  const TrainingLists training(data.targets(), first_rows(data.ids.size()), 100);
  std::map<uint64_t, double> shares;
  for (size_t list = 0; list < training.lists.size(); ++list) {
    const std::span<const uint32_t> rows = training.lists[list];
    EXPECT_LT(std::ranges::count_if(rows, [&](uint32_t row) { return data.labels[row] > 0; }), 150);
    EXPECT_TRUE(std::ranges::all_of(rows, [&](uint32_t row) { return data.ids[row] == data.ids[rows[0]]; }));
    shares[data.ids[rows[0]]] += training.shares[list];
  }
  EXPECT_NEAR(shares.begin()->second, shares.rbegin()->second, 1e-9);
  Rows all = training.lists.positions;
  std::ranges::sort(all);
  EXPECT_EQ(all, first_rows(data.ids.size()));
}

}  // namespace
}  // namespace sparseflow
