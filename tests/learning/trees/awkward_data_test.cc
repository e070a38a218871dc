// Boosted trees on data that suits only some losses or kinds of column: ties, offsets, identifiers and scaled columns.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "base/core/random.h"
#include "learning/trees/forest.h"
#include "sparseflow/core/threads.h"
#include "sparseflow/interchange/files.h"
#include "support/errors.h"
#include "support/thread_team.h"

namespace sparseflow::testing {
namespace {

TreesOptions fixed_options(Loss loss, int trees) {
  TreesOptions options{.trees = trees, .learning_rate = 0.3};
  options.loss = loss;
  options.label = "y";
  return options;
}

TEST(AwkwardData, AMedianIsLearnedWithTiesAtEitherEnd) {
  for (const double sign : {1.0, -1.0}) {
    Random random(1);
    std::vector<double> x;
    std::vector<double> y;
    for (size_t i = 0; i < 500; ++i) {
      x.push_back(random.unit());
      y.push_back(sign * (x[i] < 0.7 ? 100 : 50 + random.unit()));
    }
    const TreesModel model =
        train_trees({{Column::of_numbers("x", x), Column::of_numbers("y", y)}}, fixed_options(Loss::Quantile, 30));
    const std::vector<double> values = model.predict({{Column::of_numbers("x", std::vector{0.2, 0.9})}}).values;
    EXPECT_NEAR(values[0], sign * 100, 1);
    EXPECT_NEAR(values[1], sign * 50.5, 1);
  }
}

TEST(AwkwardData, AGivenL2IsInTheUnitsOfTheWeightsAndCounts) {
  std::vector<double> x;
  std::vector<double> y;
  for (size_t i = 0; i < 100; ++i) {
    x.push_back(static_cast<double>(i % 2));
    y.push_back(i % 2 == 0 ? 8 : 12);
  }
  const Dataset data{
      {Column::of_numbers("x", x), Column::of_numbers("w", std::vector(100, 0.1)), Column::of_numbers("y", y)}};
  TreesOptions options = fixed_options(Loss::Poisson, 1);
  options.weight = "w";
  options.l2 = 50;
  // Each side has the weight 5, and so the hessian 50 and the gradient ±10.
  EXPECT_NEAR(train_trees(data, options).predict(data).scores[1], std::log(10) + 0.3 * 10 / (50 + 50), 1e-5);
}

TEST(AwkwardData, AnUnseenCategoryGoesWithMostRows) {
  for (const double common_label : {-5.0, 5.0}) {
    std::vector<std::string> kinds;
    std::vector<double> y;
    for (size_t i = 0; i < 300; ++i) {
      kinds.emplace_back(i % 5 == 0 ? "rare" : "common");
      y.push_back(i % 5 == 0 ? 0.5 : common_label);
    }
    const TreesModel model = train_trees({{Column::of_strings("kind", kinds), Column::of_numbers("y", y)}},
                                         fixed_options(Loss::Squared, 30));
    const std::vector<std::string> unseen = {"", "other"};
    for (const double value : model.predict({{Column::of_strings("kind", unseen)}}).values)
      EXPECT_NEAR(value, common_label, 0.01);
  }
}

// Shops are too many for splits on their names, so trees see only their target encoding.
struct ShopRows {
  static constexpr size_t kShops = 300;

  void add(size_t shop, double offset, double label) {
    shops.push_back("s" + std::to_string(shop));
    offsets.push_back(offset);
    labels.push_back(label);
  }

  // The median of an odd shop's score less that of the even one before it, over the first 200.
  double learned_difference(Loss loss) const {
    TreesOptions options = fixed_options(loss, 40);
    options.offset = "offset";
    options.max_leaves = 4;
    const auto dataset = [](const ShopRows& rows) {
      return Dataset{{Column::of_strings("shop", rows.shops), Column::of_numbers("offset", rows.offsets),
                      Column::of_numbers("y", rows.labels)}};
    };
    ShopRows each;
    for (size_t shop = 0; shop < 200; ++shop) each.add(shop, 0, 1);
    const std::vector<double> scores = train_trees(dataset(*this), options).predict(dataset(each)).scores;
    std::vector<double> differences;
    for (size_t shop = 0; shop < 200; shop += 2) differences.push_back(scores[shop + 1] - scores[shop]);
    std::ranges::sort(differences);
    return differences[differences.size() / 2];
  }

  std::vector<std::string> shops;
  std::vector<double> offsets;
  std::vector<double> labels;
};

TEST(AwkwardData, TargetEncodingWeighsRatesByExposure) {
  Random random(2);
  ShopRows rows;
  for (size_t i = 0; i < 6000; ++i) {
    const size_t shop = random.below(ShopRows::kShops);
    const double exposure = random.below(4) == 0 ? 10 : 0.05;
    const double mean = exposure * (shop % 2 == 0 ? 1 : 2);
    rows.add(shop, std::log(exposure), std::floor(mean + random.unit()));
  }
  EXPECT_NEAR(rows.learned_difference(Loss::Poisson), std::log(2), 0.07);
}

// The offsets make up for the shops' effect, so that all have the same share of each class.
TEST(AwkwardData, TargetEncodingOfClassesLeavesOutTheOffset) {
  Random random(3);
  ShopRows rows;
  for (size_t i = 0; i < 9000; ++i) {
    const size_t shop = random.below(ShopRows::kShops);
    rows.add(shop, shop % 2 == 0 ? 1 : -1, static_cast<double>(random.below(2)));
  }
  EXPECT_NEAR(rows.learned_difference(Loss::Logistic), 2, 0.3);
}

TEST(AwkwardData, TargetEncodingTellsSmallLabelsApartBesideHugeOnes) {
  Random random(4);
  ShopRows rows;
  for (size_t i = 0; i < 6000; ++i) {
    const size_t shop = random.below(ShopRows::kShops);
    const double label = shop % 2 == 0 ? 10 : 20;
    rows.add(shop, 0, shop < 270 ? label + random.unit() : 1e6);
  }
  EXPECT_NEAR(rows.learned_difference(Loss::Absolute), 10, 1);
  EXPECT_NEAR(rows.learned_difference(Loss::Poisson), std::log(2), 0.15);
}

TEST(AwkwardData, MonotoneConstraintsHoldWithUnevenWeights) {
  Random random(5);
  std::vector<double> x;
  std::vector<double> w;
  std::vector<double> y;
  for (size_t i = 0; i < 600; ++i) {
    x.push_back(static_cast<double>(i));
    w.push_back(random.below(20) == 0 ? 1e6 : 1);
    y.push_back(x[i] / 100 + 4 * random.unit());
  }
  const Dataset data{{Column::of_numbers("x", x), Column::of_numbers("w", w), Column::of_numbers("y", y)}};
  TreesOptions options = fixed_options(Loss::Squared, 20);
  options.weight = "w";
  options.monotone = {"x:+"};
  const std::vector<double> values = train_trees(data, options).predict(data).values;
  for (size_t i = 1; i < values.size(); ++i) ASSERT_GE(values[i], values[i - 1]) << i;
  EXPECT_GT(values.back(), values.front() + 3);
}

TEST(AwkwardData, ValuesOverHundredsOfPowersOfTenKeepThoseThatFloatsHold) {
  std::vector<double> x;
  std::vector<double> y;
  for (size_t i = 0; i < 4000; ++i) {
    y.push_back(static_cast<double>(i % 200));
    x.push_back(std::pow(10, -y[i]));
  }
  const Dataset data{{Column::of_numbers("x", x), Column::of_numbers("y", y)}};
  EXPECT_NEAR(train_trees(data, fixed_options(Loss::Squared, 30)).predict(data).values[10], 10, 1);
}

// Enough rows for a sample of the times, with weights that are uneven or 0.
TEST(AwkwardData, ThreadsAndProcessesAgreeOnScaledAndUnevenRows) {
  constexpr size_t kRows = 24'000;
  const auto rows_between = [](size_t begin, size_t end) {
    std::vector<double> x;
    std::vector<double> w;
    std::vector<double> y;
    for (size_t row = begin; row < end; ++row) {
      Random random(6, row);
      const double seconds = 600 * random.unit();
      const double weight = seconds > 500 ? 1e6 : 1;
      x.push_back(1.7e9 + seconds);
      w.push_back(random.below(10) == 0 ? 0 : weight);
      y.push_back(std::sin(seconds / 50) + random.unit());
    }
    return Dataset{{Column::of_numbers("x", x), Column::of_numbers("w", w), Column::of_numbers("y", y)}};
  };
  TreesOptions options = fixed_options(Loss::Squared, 4);
  options.weight = "w";
  const auto bytes_on = [&](int count) {
    const ThreadCount threads(count);
    return train_trees(rows_between(0, kRows), options).to_bytes();
  };
  EXPECT_TRUE(bytes_on(1) == bytes_on(3));

  const Dataset probe = rows_between(0, 200);
  const std::vector<double> expected = train_trees(rows_between(0, kRows), options).predict(probe).scores;
  run_as_processes(3, [&](const Collective& collective) {
    const size_t first = collective.process() * kRows / 3;
    const TreesModel model =
        train_trees(rows_between(first, first + kRows / 3), options, RunContext{.collective = collective});
    if (collective.process() > 0) return;
    const std::vector<double> scores = model.predict(probe).scores;
    for (size_t row = 0; row < scores.size(); ++row) EXPECT_NEAR(scores[row], expected[row], 1e-4);
  });
}

TEST(AwkwardData, OnlyAColumnThatFloatsWouldMergeIsScaledAndXgboostsExportRefusesIt) {
  const auto model_for = [](double origin, double step) {
    std::vector<double> x;
    std::vector<double> y;
    for (size_t i = 0; i < 200; ++i) {
      x.push_back(origin + step * static_cast<double>(i));
      y.push_back(0.1 * static_cast<double>(i));
    }
    return train_trees({{Column::of_numbers("at", x), Column::of_numbers("y", y)}}, fixed_options(Loss::Squared, 2));
  };
  EXPECT_TRUE(model_for(1990, 1).forest().scalings.at(0).is_identity());
  EXPECT_TRUE(model_for(-122.4, 1e-4).forest().scalings.at(0).is_identity());
  EXPECT_TRUE(model_for(1.7e9, 86'400).forest().scalings.at(0).is_identity());
  const auto write = [&] { export_model(model_for(1.7e9, 1), "xgboost", ::testing::TempDir() + "scaled"); };
  EXPECT_TRUE(fails(write, Code::InvalidArgument, {"\"at\"", "float32"}));
}

}  // namespace
}  // namespace sparseflow::testing
