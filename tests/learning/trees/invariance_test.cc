// What must not change what boosted trees learn, under every loss that they can fit.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "base/core/random.h"
#include "learning/objectives/loss_table.h"
#include "learning/trees/forest.h"
#include "sparseflow/interchange/files.h"

namespace sparseflow::testing {
namespace {

struct LossCase {
  std::string name;
  Loss loss;
  size_t classes;  // 0 for a regression
};

std::ostream& operator<<(std::ostream& stream, const LossCase& loss) { return stream << loss.name; }

std::vector<LossCase> tree_losses() {
  std::vector<LossCase> cases = {{.name = "softmax", .loss = Loss::Logistic, .classes = 3}};
  for (const LossInfo* info : all_losses()) {
    if (info->trees && !info->is_for_ranking)
      cases.push_back({.name = std::string(info->name), .loss = info->id, .classes = info->is_for_classes ? 2U : 0U});
  }
  return cases;
}

// Each row has a level from 0 to 6, which x gives away and which decides the label. The column z is noise.
struct LevelRows {
  void add(double x_value, double label, double weight, Random& random) {
    x.push_back(x_value);
    z.push_back(random.unit());
    y.push_back(label);
    w.push_back(weight);
  }
  Dataset dataset() const {
    return {{Column::of_numbers("x", x), Column::of_numbers("z", z), Column::of_numbers("w", w),
             Column::of_numbers("y", y)}};
  }

  std::vector<double> x;
  std::vector<double> z;
  std::vector<double> w;
  std::vector<double> y;
};

constexpr size_t kLevels = 7;
const std::vector<double> kEachLevel = {0, 1, 2, 3, 4, 5, 6};

std::vector<double> mapped(std::vector<double> values, const std::function<double(double)>& change) {
  std::ranges::transform(values, values.begin(), change);
  return values;
}

class TreeInvariance : public ::testing::TestWithParam<LossCase> {
 protected:
  bool has_classes() const { return GetParam().classes > 0; }

  double true_label(size_t level) const {
    constexpr double kMeans[kLevels] = {12, 30, 18, 40, 10, 35, 22};
    return has_classes() ? static_cast<double>(level % GetParam().classes) : kMeans[level];
  }

  double draw_label(size_t level) {
    if (!has_classes()) return true_label(level) + random_.unit() - 0.5;
    return random_.below(50) == 0 ? static_cast<double>(random_.below(GetParam().classes)) : true_label(level);
  }

  // The levels come in turn.
  LevelRows level_rows(size_t count = 700) {
    LevelRows rows;
    for (size_t i = 0; i < count; ++i) rows.add(static_cast<double>(i % kLevels), draw_label(i % kLevels), 1, random_);
    return rows;
  }

  TreesOptions options(std::optional<int> trees = 25) const {
    TreesOptions options{.trees = trees, .learning_rate = 0.3, .max_leaves = 8};
    options.loss = GetParam().loss;
    options.label = "y";
    options.weight = "w";
    return options;
  }

  static Predictions predict_at(const TreesModel& model, const std::vector<double>& x) {
    return model.predict({{Column::of_numbers("x", x), Column::of_numbers("z", std::vector(x.size(), 0.5))}});
  }

  // `x` has a value for each level. `restore` takes a prediction back to the labels' first scale.
  void expect_learned(const TreesModel& model, const std::vector<double>& x = kEachLevel,
                      const std::function<double(double)>& restore = std::identity()) const {
    const Predictions predictions = predict_at(model, x);
    for (size_t level = 0; level < kLevels; ++level) {
      if (has_classes()) {
        const auto own_class = static_cast<size_t>(true_label(level));
        EXPECT_GT(predictions.probabilities[level * GetParam().classes + own_class], 0.7) << "level " << level;
      } else {
        EXPECT_NEAR(restore(predictions.values[level]), true_label(level), 1) << "level " << level;
      }
    }
  }

  Random random_{1};
};

// So many rows that the bins come from a sample of one row in seven.
TEST_P(TreeInvariance, AColumnThatCyclesIsLearned) {
  LevelRows rows = level_rows(105'000);
  rows.x = mapped(rows.x, [](double x) { return x + 1; });
  TreesOptions few_rounds = options(5);
  few_rounds.learning_rate = 0.8;
  expect_learned(train_trees(rows.dataset(), few_rounds), mapped(kEachLevel, [](double x) { return x + 1; }));
}

TEST_P(TreeInvariance, AColumnsOriginAndScaleChangeNothing) {
  const LevelRows rows = level_rows();
  const std::vector<double> expected = predict_at(train_trees(rows.dataset(), options()), kEachLevel).scores;
  const std::pair<double, double> origins_and_scales[] = {{-3, 1},   {1.7e9, 1}, {1.7e12, 0.5}, {-1e15, 1}, {1, 1e-9},
                                                          {0, 1e30}, {0, 1e-30}, {0, 1e200},    {0, 1e-200}};
  for (const auto& pair : origins_and_scales) {
    const auto change = [&](double x) { return pair.first + pair.second * x; };
    LevelRows changed = rows;
    changed.x = mapped(rows.x, change);
    const auto model = model_from_bytes(train_trees(changed.dataset(), options()).to_bytes());
    EXPECT_EQ(predict_at(dynamic_cast<const TreesModel&>(*model), mapped(kEachLevel, change)).scores, expected)
        << pair.first << " + x * " << pair.second;
  }
}

TEST_P(TreeInvariance, RareValuesAreLearnedWhateverTheCommonOneIs) {
  for (const double common : {0.0, -999.0, double{NAN}}) {
    SCOPED_TRACE(common);
    LevelRows rows = level_rows(420);
    rows.x = mapped(rows.x, [](double x) { return x + 1; });
    for (size_t i = 0; i < 20'000; ++i) rows.add(common, draw_label(2), 1, random_);
    TreesOptions few_rounds = options(12);
    few_rounds.learning_rate = has_classes() ? 0.3 : 0.5;
    few_rounds.max_leaves = 16;
    expect_learned(train_trees(rows.dataset(), few_rounds), mapped(kEachLevel, [](double x) { return x + 1; }));
  }
}

TEST_P(TreeInvariance, TheLabelsScaleAndOriginChangeNothing) {
  if (has_classes()) return;
  const LevelRows rows = level_rows();
  std::vector<std::pair<double, double>> origins_and_scales = {{0, 1e-30}, {0, 1e-6}, {0, 1e30}};
  if (find_loss(GetParam().loss)->link == Link::Identity) origins_and_scales.emplace_back(1.7e12, 1);
  for (const auto& pair : origins_and_scales) {
    SCOPED_TRACE(pair.second);
    LevelRows changed = rows;
    changed.y = mapped(rows.y, [&](double y) { return pair.first + pair.second * y; });
    const TreesModel model = train_trees(changed.dataset(), options());
    expect_learned(model, kEachLevel, [&](double y) { return (y - pair.first) / pair.second; });
    EXPECT_GT(model.importances()[0].share, 0.6);
  }
}

TEST_P(TreeInvariance, TheWeightsScaleChangesNothing) {
  LevelRows rows = level_rows();
  for (double& weight : rows.w) weight = 1 + static_cast<double>(random_.below(3));
  const std::vector<double> expected = predict_at(train_trees(rows.dataset(), options()), kEachLevel).scores;
  for (const double scale : {0x1p-100, 0x1p-20, 0x1p100}) {
    LevelRows changed = rows;
    changed.w = mapped(rows.w, [&](double weight) { return weight * scale; });
    EXPECT_EQ(predict_at(train_trees(changed.dataset(), options()), kEachLevel).scores, expected) << scale;
  }
}

TEST_P(TreeInvariance, WildRowsWithoutWeightOrInValidationChangeNothing) {
  const LevelRows rows = level_rows();
  TreesOptions few_bins = options();
  few_bins.bins = 8;
  LevelRows wild;
  LevelRows both = rows;
  for (size_t i = 0; i < 3000; ++i) {
    const double x = 1e6 * random_.unit();
    const double label = has_classes() ? 0 : 1e25;
    wild.add(x, label, 1, random_);
    both.add(x, label, 0, random_);
  }
  const std::vector<double> expected = predict_at(train_trees(rows.dataset(), few_bins), kEachLevel).scores;
  const auto expect_same = [&](const TreesModel& model) {
    const std::vector<double> scores = predict_at(model, kEachLevel).scores;
    for (size_t i = 0; i < scores.size(); ++i) EXPECT_NEAR(scores[i], expected[i], 1e-3);
  };
  expect_same(train_trees(both.dataset(), few_bins));
  few_bins.validation_data = wild.dataset();
  expect_same(train_trees(rows.dataset(), few_bins));
}

TEST_P(TreeInvariance, FillValuesDoNotEraseAColumn) {
  for (const double fill : {1e20, -999.0, 0.0, 1e300}) {
    SCOPED_TRACE(fill);
    const auto as_time = [](double x) { return 1.7e9 + x; };
    LevelRows rows = level_rows();
    rows.x = mapped(rows.x, as_time);
    for (size_t i = 0; i < 30; ++i) rows.add(fill, draw_label(2), 1, random_);
    expect_learned(train_trees(rows.dataset(), options()), mapped(kEachLevel, as_time));
  }
}

TEST_P(TreeInvariance, RowsAreLearnedBesideFarHeavierOnes) {
  for (const double weight : {1e3, 1e12}) {
    for (const size_t heavy_rows : {1, 1400}) {
      SCOPED_TRACE(::testing::Message() << heavy_rows << " of weight " << weight);
      LevelRows rows = level_rows();
      for (size_t i = 0; i < heavy_rows; ++i) rows.add(9, draw_label(1), weight, random_);
      TreesOptions more_leaves = options(60);
      more_leaves.max_leaves = 31;
      expect_learned(train_trees(rows.dataset(), more_leaves));
    }
  }
}

TEST_P(TreeInvariance, RowsAreLearnedBesideFarLargerLabels) {
  if (has_classes()) return;
  LevelRows rows = level_rows();
  for (size_t i = 0; i < 300; ++i) rows.add(9, 1e6 + 10 * random_.unit(), 1, random_);
  expect_learned(train_trees(rows.dataset(), options(80)));
  expect_learned(train_trees(rows.dataset(), options(std::nullopt)));
}

TEST_P(TreeInvariance, RobustLossesLookPastFillValuesInTheLabel) {
  if (!find_loss(GetParam().loss)->fits_residuals) return;
  LevelRows rows = level_rows();
  for (size_t row = 0; row < rows.y.size(); row += 100) rows.y[row] = 1e30;
  const TreesModel model = train_trees(rows.dataset(), options());
  expect_learned(model);
  EXPECT_GT(model.importances()[0].share, 0.6);
}

TEST_P(TreeInvariance, AGapThatTrainingNeverHadGoesWithMostRows) {
  LevelRows rows = level_rows();
  for (size_t i = 0; i < 900; ++i) rows.add(3, draw_label(3), 1, random_);
  const TreesModel model = train_trees(rows.dataset(), options(5));
  EXPECT_EQ(predict_at(model, {NAN}).scores, predict_at(model, {3}).scores);
}

INSTANTIATE_TEST_SUITE_P(EveryLoss, TreeInvariance, ::testing::ValuesIn(tree_losses()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace sparseflow::testing
