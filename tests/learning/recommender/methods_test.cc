// Each method and the ranker, beside slow and obvious versions in double precision.

#include "learning/recommender/methods.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/core/random.h"
#include "base/platform/simd.h"
#include "learning/recommender/ranker.h"
#include "learning/recommender/trials.h"

namespace sparseflow::recommender {
namespace {

using Dense = std::vector<std::vector<double>>;

Dense zeros(size_t rows, size_t columns) { return Dense(rows, std::vector<double>(columns)); }

// Gauss-Jordan elimination, which a positive definite matrix needs no pivoting for.
Dense inverse_of(Dense matrix) {
  const size_t size = matrix.size();
  for (size_t k = 0; k < size; ++k) {
    const double pivot = std::exchange(matrix[k][k], 1);
    for (double& value : matrix[k]) value /= pivot;
    const double* const pivot_row = matrix[k].data();
    for (size_t i = 0; i < size; ++i) {
      if (i == k) continue;
      double* const row = matrix[i].data();
      const double factor = std::exchange(row[k], 0);
      for (size_t j = 0; j < size; ++j) row[j] -= factor * pivot_row[j];
    }
  }
  return matrix;
}

// Early items are the popular ones. Some events share a moment, and some have the value 0.
Histories drawn_histories(size_t users, size_t items, size_t longest, uint64_t seed) {
  Random random(seed);
  Histories histories{.items = items};
  for (size_t user = 0; user < users; ++user) {
    std::set<uint32_t> had;
    std::vector<Event> events;
    for (size_t draws = 1 + random.below(longest); draws > 0; --draws) {
      const auto item = static_cast<uint32_t>(std::pow(random.unit(), 2) * static_cast<double>(items));
      if (!had.insert(item).second) continue;
      const bool is_tied = !events.empty() && random.below(4) == 0;
      events.push_back({item, is_tied ? events.back().age : static_cast<uint32_t>(events.size()),
                        static_cast<float>(random.below(8)) / 4});
    }
    std::ranges::reverse(events);
    histories.add(events);
  }
  return histories;
}

Part fit(const Histories& histories, const FitSettings& settings, const RecommenderOptions& options = {}) {
  return fit_part({TrainingEvents(histories), settings, options, {}, ThreadPool()});
}

Dense as_dense(const Links& links) {
  const size_t items = links.starts.size() - 1;
  Dense weights = zeros(items, items);
  for (size_t source = 0; source < items; ++source) {
    for (const Link& link : links[source]) weights[source][link.target] += link.weight;
  }
  return weights;
}

void expect_near(const Dense& actual, const Dense& expected, double tolerance) {
  double largest = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    for (size_t j = 0; j < expected[i].size(); ++j) {
      ASSERT_TRUE(std::isfinite(actual[i][j]));
      largest = std::max(largest, std::abs(actual[i][j] - expected[i][j]));
    }
  }
  EXPECT_LT(largest, tolerance);
}

TEST(Neighbours, CountPairsWithinTheWindow) {
  const Histories histories = drawn_histories(60, 40, 25, 1);
  const FitSettings settings{
      .window = 5, .backward = 0.3, .discount = 0.4, .source_discount = 0.7, .user_discount = 0.5};
  const std::vector<uint32_t> popularity = popularity_of(histories);
  Dense expected = zeros(40, 40);
  for (size_t user = 0; user < histories.users(); ++user) {
    for (const Event& from : histories[user]) {
      for (const Event& to : histories[user]) {
        const double ahead = static_cast<double>(from.age) - to.age;
        if (from.item == to.item || std::abs(ahead) > 5) continue;
        const double nearness = ahead == 0 ? 0.65 : std::pow(1 - (std::abs(ahead) - 1) / 5, 4) * (ahead > 0 ? 1 : 0.3);
        expected[from.item][to.item] += nearness * from.value * to.value / std::sqrt(histories[user].size()) /
                                        std::pow(popularity[from.item] + 5, 0.7) /
                                        std::pow(popularity[to.item] + 5, 0.4);
      }
    }
  }
  expect_near(as_dense(*fit(histories, settings).links), expected, 1e-5);

  RecommenderOptions few;
  few.links = 3;
  const Part pruned = fit(histories, settings, few);
  for (size_t source = 0; source < 10; ++source) {
    std::ranges::sort(expected[source], std::greater());
    ASSERT_EQ((*pruned.links)[source].size(), 3U);
    for (const Link& link : (*pruned.links)[source]) EXPECT_GE(link.weight, expected[source][2] - 1e-5);
  }
}

TEST(Ease, IsTheRidgeRegressionOfEachItemOnTheOthers) {
  // One item, less than a block of the inverse, and two blocks and a part.
  for (const size_t items : {1, 7, 200}) {
    const Histories histories = drawn_histories(150, items, 30, 2);
    Dense gram = zeros(items, items);
    for (size_t user = 0; user < histories.users(); ++user) {
      for (const Event& a : histories[user]) {
        for (const Event& b : histories[user]) gram[a.item][b.item] += a.value * b.value;
      }
    }
    for (size_t item = 0; item < items; ++item) gram[item][item] += 4;
    const Dense precision = inverse_of(gram);
    Dense expected = zeros(items, items);
    for (size_t i = 0; i < items; ++i) {
      for (size_t j = 0; j < items; ++j) expected[i][j] = i == j ? 0 : -precision[i][j] / precision[j][j];
    }
    expect_near(as_dense(*fit(histories, {.method = Method::Ease, .l2 = 4}).links), expected, 1e-4);
  }
}

// Each row's exact minimiser, from the loss over all pairs. `values` has a row for each.
Dense solve_all_rows(const Dense& values, const Dense& fixed, double confidence, double l2) {
  const size_t width = fixed[0].size();
  Dense solved = zeros(values.size(), width);
  for (size_t row = 0; row < values.size(); ++row) {
    Dense normal = zeros(width, width);
    std::vector<double> right(width);
    for (size_t other = 0; other < fixed.size(); ++other) {
      const double value = values[row][other];
      for (size_t i = 0; i < width; ++i) {
        right[i] += confidence * value * fixed[other][i];
        for (size_t j = 0; j < width; ++j) {
          normal[i][j] += (value > 0 ? confidence * value : 1) * fixed[other][i] * fixed[other][j];
        }
      }
    }
    for (size_t i = 0; i < width; ++i) normal[i][i] += l2;
    const Dense inverse = inverse_of(normal);
    for (size_t i = 0; i < width; ++i)
      solved[row][i] = std::inner_product(right.begin(), right.end(), inverse[i].begin(), 0.0);
  }
  return solved;
}

// Every item's score, by the definitions.
std::vector<double> scores_of(const Scorer& scorer, History history) {
  std::vector<double> scores(scorer.items());
  for (const Part& part : scorer.parts) {
    const auto recency_of = [&](const Event& event) { return std::pow(1 + event.age / 3.0, -part.recency); };
    if (part.links) {
      for (const Event& event : history) {
        if (recency_of(event) < 1.0 / 64) continue;
        for (const Link& link : (*part.links)[event.item]) {
          scores[link.target] += part.weight * recency_of(event) * event.value * link.weight;
        }
      }
      continue;
    }
    const ItemFactors& factors = *part.factors;
    Dense normal = zeros(factors.width, factors.width);
    std::vector<double> right(factors.width);
    for (size_t i = 0; i < factors.width; ++i) {
      normal[i][i] = 1;
      for (const Event& event : history) {
        if (event.value == 0) continue;
        const float* const y = factors[event.item];
        right[i] += factors.confidence * event.value * part.weight * recency_of(event) * y[i];
        for (size_t j = 0; j < factors.width; ++j) normal[i][j] += (factors.confidence * event.value - 1) * y[i] * y[j];
      }
    }
    const Dense inverse = inverse_of(normal);
    for (size_t i = 0; i < factors.width; ++i) {
      const double x = std::inner_product(right.begin(), right.end(), inverse[i].begin(), 0.0);
      for (size_t item = 0; item < scores.size(); ++item) scores[item] += x * factors[item][i];
    }
  }
  return scores;
}

Scorer scorer_of(std::vector<Part> parts, size_t items) {
  Scorer scorer{.parts = std::move(parts), .popular = std::vector<uint32_t>(items)};
  std::iota(scorer.popular.begin(), scorer.popular.end(), 0);
  return scorer;
}

TEST(Als, ReachesTheScoresOfExactAlternation) {
  // Two groups of users and items, so that two factors have one best solution.
  constexpr size_t kUsers = 30;
  constexpr size_t kItems = 12;
  Random random(3);
  Histories histories{.items = kItems};
  Dense by_user = zeros(kUsers, kItems);
  Dense by_item = zeros(kItems, kUsers);
  for (size_t user = 0; user < kUsers; ++user) {
    std::vector<Event> events;
    for (uint32_t item = 0; item < kItems; ++item) {
      if (random.unit() > (user % 2 == item % 2 ? 0.8 : 0.1)) continue;
      events.push_back({item, 0, static_cast<float>(random.below(5)) / 2});
      by_user[user][item] = by_item[item][user] = events.back().value;
    }
    histories.add(events);
  }
  Dense items = zeros(kItems, 2);
  for (std::vector<double>& row : items) row = {random.unit(), random.unit()};
  Dense users = solve_all_rows(by_user, items, 3, 2);
  for (int iteration = 0; iteration < 60; ++iteration) {
    items = solve_all_rows(by_item, users, 3, 2);
    users = solve_all_rows(by_user, items, 3, 2);
  }
  Dense expected = zeros(kUsers, kItems);
  for (size_t user = 0; user < kUsers; ++user) {
    for (size_t item = 0; item < kItems; ++item) {
      expected[user][item] = users[user][0] * items[item][0] + users[user][1] * items[item][1];
    }
  }

  RecommenderOptions options;
  options.iterations = 60;
  for (const std::string& target : simd_targets()) {
    use_simd_target(target);
    const FitSettings settings{.method = Method::Als, .l2 = 2, .factors = 2, .confidence = 3};
    const Scorer scorer = scorer_of({fit(histories, settings, options)}, kItems);
    Dense actual;
    for (size_t user = 0; user < kUsers; ++user) actual.push_back(scores_of(scorer, histories[user]));
    expect_near(actual, expected, 2e-3);
  }
  use_simd_target("");
}

TEST(Als, TakesMoreFactorsThanItemsAtTheEdgesOfTheSearch) {
  for (const auto& [users, items] : {std::pair(9, 3), std::pair(400, 3), std::pair(20, 30), std::pair(1, 1)}) {
    for (const auto& [l2, confidence] : {std::pair(0.3, 300.0), std::pair(0.3, 1.0), std::pair(1000.0, 1.0)}) {
      const FitSettings settings{.method = Method::Als, .l2 = l2, .factors = 32, .confidence = confidence};
      const Part part = fit(drawn_histories(users, items, 5, 4), settings);
      EXPECT_LE(std::ranges::max(part.factors->norms), 1.01);
    }
  }
}

class Ranking : public ::testing::Test {
 protected:
  // Several chunks and a part, with a tail that a scan can skip.
  static constexpr size_t kItems = 700;

  static std::vector<Scorer> scorers(const Histories& histories) {
    RecommenderOptions options;
    options.links = 20;
    options.iterations = 2;
    Part neighbours = fit(histories, {.window = 4, .backward = 1, .discount = 0.5, .source_discount = 0.5}, options);
    Part als = fit(histories, {.method = Method::Als, .l2 = 5, .factors = 5, .confidence = 2}, options);
    neighbours.recency = 4;
    als.recency = 0.5;
    als.weight = 3;
    // Links below 0, as EASE has.
    Part against = neighbours;
    against.recency = 0;
    against.weight = -0.2F;
    return {scorer_of({}, kItems), scorer_of({neighbours, against}, kItems), scorer_of({als}, kItems),
            scorer_of({neighbours, als, against}, kItems)};
  }

  const Histories histories_ = drawn_histories(60, kItems, 30, 5);
};

TEST_F(Ranking, FindsWhatScoringEveryItemFinds) {
  std::vector<History> all;
  for (size_t user = 0; user < histories_.users(); ++user) all.push_back(histories_[user]);
  std::vector<bool> is_admitted(kItems);
  for (size_t item = 0; item < kItems; ++item) is_admitted[item] = item % 3 != 0;

  for (const Scorer& scorer : scorers(histories_)) {
    for (const size_t top : {size_t{3}, kItems}) {
      std::vector<std::vector<ScoredItem>> lists(all.size());
      rank_items(scorer, ItemFilter(scorer, is_admitted), top, all, ThreadPool(),
                 [&](size_t user, std::span<const ScoredItem> list) { lists[user].assign(list.begin(), list.end()); });
      for (size_t user = 0; user < all.size(); user += 7) {
        std::vector<double> scores = scores_of(scorer, all[user]);
        std::vector<bool> is_left = is_admitted;
        for (const Event& event : all[user]) is_left[event.item] = false;
        std::vector<double> best;
        for (size_t item = 0; item < kItems; ++item) {
          if (is_left[item]) best.push_back(std::max(scores[item], 0.0));
        }
        std::ranges::sort(best, std::greater());
        ASSERT_EQ(lists[user].size(), std::min(top, best.size()));
        for (size_t rank = 0; rank < lists[user].size(); ++rank) {
          const auto [item, score] = lists[user][rank];
          ASSERT_TRUE(is_left[item]);
          is_left[item] = false;
          ASSERT_NEAR(score, best[rank], 1e-3);
          ASSERT_NEAR(score, std::max(scores[item], 0.0), 1e-3);
        }
        // Alone, a history gets the same bits.
        rank_items(scorer, ItemFilter(scorer, is_admitted), top, {&all[user], 1}, ThreadPool(),
                   [&](size_t, std::span<const ScoredItem> list) {
                     EXPECT_TRUE(std::ranges::equal(list, lists[user], {}, &ScoredItem::score, &ScoredItem::score));
                   });
      }
    }
  }
}

TEST_F(Ranking, ReasonsOfAShortHistorySumToTheScore) {
  const std::vector<Event> events = {{0, 2, 1}, {1, 1, 2}, {2, 0, 1}};
  const History history = events;
  size_t checked = 0;
  for (const Scorer& scorer : scorers(histories_)) {
    std::vector<Recommendation> list;
    rank_items(scorer, ItemFilter(scorer), 20, {&history, 1}, ThreadPool(),
               [&](size_t, std::span<const ScoredItem> found) {
                 for (const ScoredItem& scored : found) list.push_back({scored.item, scored.score});
               });
    add_reasons(scorer, history, list);
    for (const Recommendation& recommendation : list) {
      EXPECT_EQ(recommendation.reasons.empty(), recommendation.score == 0);
      EXPECT_TRUE(std::ranges::is_sorted(recommendation.reasons, std::greater(), &Reason::contribution));
      double sum = 0;
      for (const Reason& reason : recommendation.reasons) sum += reason.contribution;
      // Parts below 0 are no reasons.
      EXPECT_GE(sum, recommendation.score - 1e-3);
      if (recommendation.reasons.size() < events.size()) continue;
      EXPECT_NEAR(sum, recommendation.score, 1e-3);
      ++checked;
    }
  }
  EXPECT_GT(checked, 5U);
}

TEST(Holdout, KeepsTheLastItemsOutOfEveryFit) {
  const Histories all = drawn_histories(80, 50, 20, 6);
  std::vector<std::string> ids;
  for (size_t user = 0; user < all.users(); ++user) ids.push_back(std::to_string(user));
  const Holdout holdout(all, ids, 0.25, 0);
  const Histories whole = holdout.whole();
  ASSERT_EQ(whole.users(), all.users());
  ASSERT_GT(holdout.users(), 50U);
  size_t held_out = 0;
  for (size_t user = 0; user < holdout.users(); ++user) {
    const std::vector<uint32_t>& later = holdout.later().items[user];
    held_out += later.size();
    ASSERT_FALSE(whole[user].empty());
    EXPECT_EQ(whole[user].back().age, 0U);
    for (const Event& event : whole[user]) EXPECT_FALSE(std::ranges::binary_search(later, event.item));
  }
  EXPECT_EQ(Occurrences(whole).size() + held_out, Occurrences(all).size());
}

}  // namespace
}  // namespace sparseflow::recommender
