// Boosted trees with no options: what validation chooses, what is encoded, and which column gets the credit.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "base/core/random.h"
#include "learning/training/frame.h"
#include "learning/trees/forest.h"
#include "sparseflow/core/threads.h"
#include "sparseflow/interchange/files.h"

namespace sparseflow::testing {
namespace {

// From -1 to 1, and unrelated for different keys.
double level_of(uint64_t key) { return 2 * Random(key).unit() - 1; }

std::shared_ptr<TreesModel> reloaded(const TreesModel& model) {
  return std::dynamic_pointer_cast<TreesModel>(model_from_bytes(model.to_bytes()));
}

// The share of the absolute contributions that goes to the second of two columns.
double explained_share_of_second(const TreesModel& model, const Dataset& data) {
  const Predictions predictions = model.predict(data, true);
  std::array<double, 2> totals{};
  for (size_t row = 0; row < predictions.rows(); ++row) {
    const double* const parts = &predictions.contributions[3 * row];
    EXPECT_NEAR(parts[0] + parts[1] + parts[2], predictions.scores[row], 1e-6);
    for (size_t column = 0; column < 2; ++column) totals[column] += std::abs(parts[column]);
  }
  return totals[1] / (totals[0] + totals[1]);
}

double importance_share_of(const TreesModel& model, const std::string& name) {
  double own = 0;
  double total = 0;
  for (const auto& [column, importance] : model.importances()) {
    total += importance;
    if (column == name) own = importance;
  }
  return own / total;
}

// Each shop has its level, which the coin moves by up to `interaction`.
Dataset shops_and_coins(size_t rows, double interaction) {
  Random random(1);
  std::vector<std::string> shops;
  std::vector<std::string> coins;
  std::vector<double> labels;
  for (size_t row = 0; row < rows; ++row) {
    const uint64_t shop = random.below(150);
    const uint64_t coin = random.below(2);
    shops.push_back("shop" + std::to_string(shop));
    coins.emplace_back(coin == 0 ? "heads" : "tails");
    labels.push_back(8 * level_of(shop) + interaction * level_of(1000 + 2 * shop + coin) + 3 * random.unit());
  }
  return {{Column::of_strings("shop", shops), Column::of_strings("coin", coins), Column::of_numbers("y", labels)}};
}

TEST(DefaultTrees, AColumnOfNoiseGetsNoCredit) {
  const TreesModel model = train_trees(shops_and_coins(3000, 0));
  EXPECT_LT(importance_share_of(model, "coin"), 0.01);
  EXPECT_LT(explained_share_of_second(model, shops_and_coins(100, 0)), 0.03);
}

TEST(DefaultTrees, AColumnThatAddsLittleToAPairGetsLittleOfItsCredit) {
  const TreesModel model = train_trees(shops_and_coins(3000, 2), {.trees = 30});
  ASSERT_EQ(model.forest().target_encoding.tables().size(), 2);
  const double share = importance_share_of(model, "coin");
  EXPECT_GT(share, 0.001);
  EXPECT_LT(share, 0.05);
  EXPECT_EQ(importance_share_of(*reloaded(model), "coin"), share);
  EXPECT_LT(explained_share_of_second(*reloaded(model), shops_and_coins(100, 2)), 0.08);
}

// Each of these days has its level, and there are far more of them than a number has bins.
Dataset daily_levels(size_t rows, uint64_t seed, uint64_t first_day = 19'000, bool has_gaps = true) {
  constexpr uint64_t kDays = 700;
  Random random(seed);
  std::vector<double> seconds;
  std::vector<double> labels;
  for (size_t row = 0; row < rows; ++row) {
    const uint64_t day = first_day + random.below(kDays);
    const bool is_missing = has_gaps && row % 50 == 0;
    seconds.push_back(is_missing ? NAN : 86'400 * static_cast<double>(day));
    labels.push_back((is_missing ? 0 : level_of(day)) + 0.3 * random.unit());
  }
  Dataset data{{Column::of_numbers("when", seconds), Column::of_numbers("y", labels)}};
  data.columns[0].kind = ColumnKind::Date;
  return data;
}

TEST(DefaultTrees, LearnTheLevelOfEachDay) {
  const TreesModel model = train_trees(daily_levels(4000, 1));
  ASSERT_EQ(model.frame().schema.day_ranges().size(), 1);
  const Dataset same_days = daily_levels(500, 2);
  EXPECT_GT(model.evaluate(same_days).metrics.at("r2"), 0.9);
  EXPECT_EQ(reloaded(model)->predict(same_days).scores, model.predict(same_days).scores);
  // Of later days nothing is known, and they are no cause for a note on unseen categories.
  const Predictions later = model.predict(daily_levels(100, 3, 20'000));
  EXPECT_EQ(later.unseen, 0);
  EXPECT_TRUE(std::ranges::all_of(later.values, [](double value) { return std::abs(value) < 1.3; }));

  TreesOptions by_time;
  by_time.validate_by_time = "when";
  EXPECT_TRUE(train_trees(daily_levels(4000, 1, 19'000, false), by_time).frame().schema.day_ranges().empty());
}

TEST(DefaultTrees, GiveTheSameBytesOnAnyNumberOfThreads) {
  const auto bytes_on = [](int count) {
    const ThreadCount threads(count);
    return train_trees(daily_levels(3000, 1)).to_bytes() + train_trees(shops_and_coins(2000, 2)).to_bytes();
  };
  EXPECT_TRUE(bytes_on(1) == bytes_on(3));
}

TEST(DefaultTrees, AModelHoldsOnlyTheIdentifiersThatRecur) {
  constexpr size_t kRegulars = 100;
  std::vector<std::string> visitors;
  std::vector<double> labels;
  for (size_t row = 0; row < 40'000; ++row) {
    const bool is_regular = row % 10 == 0;
    const size_t regular = row / 10 % kRegulars;
    visitors.push_back(is_regular ? "regular" + std::to_string(regular) : "passer" + std::to_string(row));
    labels.push_back(is_regular ? level_of(regular) : 5);
  }
  const Dataset data{{Column::of_strings("visitor", visitors), Column::of_numbers("y", labels)}};
  const TreesModel model = train_trees(data, {.trees = 10, .learning_rate = 0.5});
  EXPECT_EQ(model.frame().schema.category_count(0), kRegulars);
  EXPECT_LT(model.to_bytes().size(), 30'000);
  const std::vector<std::string> asked = {"regular7", "passer1", "stranger"};
  const std::vector<double> values = reloaded(model)->predict({{Column::of_strings("visitor", asked)}}).values;
  EXPECT_NEAR(values[0], level_of(7), 0.2);
  EXPECT_NEAR(values[1], 5, 0.05);
  EXPECT_EQ(values[2], values[1]);
}

// A sum of small effects under noise, or a product of three signs of unlike sizes.
Dataset twelve_numbers(size_t rows, uint64_t seed, bool is_additive) {
  Random random(seed);
  Dataset data;
  std::vector<double> labels(rows, is_additive ? 0 : 1);
  for (int column = 0; column < 12; ++column) {
    std::vector<double> values(rows);
    for (size_t row = 0; row < rows; ++row) {
      values[row] = random.unit() - 0.4;
      if (is_additive) labels[row] += values[row] + random.unit();
      if (!is_additive && column < 3) labels[row] *= values[row] < 0 ? -1 : 1.1;
    }
    data.columns.push_back(Column::of_numbers("x" + std::to_string(column), values));
  }
  data.columns.push_back(Column::of_numbers("y", labels));
  return data;
}

TEST(DefaultTrees, AreSmoothForNoisySumsAndSharpForInteractions) {
  for (const bool is_additive : {true, false}) {
    const Dataset training = twelve_numbers(1000, 1, is_additive);
    const Dataset test = twelve_numbers(2000, 2, is_additive);
    const TreesModel model = train_trees(training);
    if (is_additive) {
      const TreesModel plain = train_trees(training, {.trees = 100});
      EXPECT_LT(model.evaluate(test).metrics.at("rmse"), plain.evaluate(test).metrics.at("rmse"));
    }
    const Metrics& outcome = model.frame().record.outcome;
    EXPECT_EQ(outcome.at("row_fraction") < 0.75, is_additive);
    EXPECT_EQ(outcome.at("trees"), static_cast<double>(model.forest().trees.size()));
  }
}

TEST(DefaultTrees, KeepEachSettingThatIsGiven) {
  const TreesOptions options{.learning_rate = 0.2, .max_leaves = 5, .min_leaf_rows = 60, .row_fraction = 1};
  const TreesModel model = train_trees(twelve_numbers(600, 1, true), options);
  EXPECT_EQ(model.frame().record.outcome.at("learning_rate"), 0.2);
  for (const trees::Tree& tree : model.forest().trees) {
    EXPECT_LE(tree.values.size(), 5);
    EXPECT_GE(std::ranges::min(tree.rows), 60);
    EXPECT_EQ(std::accumulate(tree.rows.begin(), tree.rows.end(), 0.0), 600);
  }
}

}  // namespace
}  // namespace sparseflow::testing
