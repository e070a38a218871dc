// Changes to the data that must not change what a linear model learns, for every loss and solver.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "base/core/random.h"
#include "learning/objectives/loss_table.h"
#include "sparseflow/interchange/files.h"
#include "sparseflow/linear/linear.h"

namespace sparseflow::testing {
namespace {

struct Example {
  double x = 0;
  double z = 0;
  double label = 0;
  double weight = 1;
};
using Examples = std::vector<Example>;

struct Setting {
  const LossInfo* loss;
  LinearSolver solver;
  bool is_sparse;
};

Dataset dataset_of(const Examples& examples, bool is_sparse) {
  const auto column = [&](std::string name, double Example::* member) {
    std::vector<double> values;
    for (const Example& example : examples) values.push_back(example.*member);
    return Column::of_numbers(std::move(name), values);
  };
  Dataset data{{column("label", &Example::label), column("weight", &Example::weight)}};
  if (!is_sparse) {
    data.columns.push_back(column("x", &Example::x));
    data.columns.push_back(column("z", &Example::z));
    return data;
  }
  std::vector<float> values;
  for (const Example& example : examples) {
    values.push_back(static_cast<float>(example.x));
    values.push_back(static_cast<float>(example.z));
  }
  data.sparse = SparseRows::from_dense(values, 2);
  return data;
}

LinearModel trained(const Setting& setting, const Examples& examples, LinearOptions options = {.bins = 0}) {
  options.loss = setting.loss->id;
  options.solver = setting.solver;
  options.weight = "weight";
  return train_linear(dataset_of(examples, setting.is_sparse), options);
}

std::vector<double> scores_of(const LinearModel& model, const Setting& setting, const Examples& examples) {
  return model.predict(dataset_of(examples, setting.is_sparse)).scores;
}

// The labels follow x, and z is noise.
Examples examples_for(const LossInfo& loss, size_t count = 300) {
  Random random(11);
  Examples examples(count);
  for (Example& example : examples) {
    example.x = 2 * random.unit() - 1;
    example.z = 2 * random.unit() - 1;
    const double noise = random.unit() + random.unit() - 1;
    if (loss.is_for_classes) {
      example.label = example.x + noise > 0 ? 1 : 0;
    } else {
      example.label = loss.link == Link::Log ? std::exp(1 + example.x + noise / 4) : 3 + example.x + noise / 4;
    }
  }
  return examples;
}

// The root mean square of the difference, over the spread of the expected scores.
double relative_error(const std::vector<double>& actual, const std::vector<double>& expected) {
  double mean = 0;
  for (const double score : expected) mean += score / static_cast<double>(expected.size());
  double errors = 0;
  double spread = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    errors += std::pow(actual[i] - expected[i], 2);
    spread += std::pow(expected[i] - mean, 2);
  }
  return std::sqrt(errors / spread);
}

// Another l2 may be chosen. That moves a regression little, but a margin's length is only loosely determined.
double noise_of(const Setting& setting) { return setting.loss->is_for_classes ? 0.25 : 0.05; }

template <class Check>
void for_each_setting(Check check) {
  for (const LossInfo* loss : all_losses()) {
    if (loss->is_for_ranking) continue;  // its rows do not count one by one
    for (const LinearSolver solver : {LinearSolver::Sdca, LinearSolver::Newton}) {
      if (!(solver == LinearSolver::Sdca ? loss->linear->has_dual_step : loss->linear->is_smooth)) continue;
      for (const bool is_sparse : {false, true}) {
        SCOPED_TRACE(::testing::Message() << loss->name << (solver == LinearSolver::Sdca ? " sdca" : " newton")
                                          << (is_sparse ? " sparse" : " table"));
        check(Setting{loss, solver, is_sparse});
      }
    }
  }
}

// Trains on the examples and on changed ones, and compares the scores of the first and of `changed_queries`.
void expect_same_scores(const Setting& setting, const Examples& changed, const Examples& changed_queries) {
  const Examples examples = examples_for(*setting.loss);
  const std::vector<double> expected = scores_of(trained(setting, examples), setting, examples);
  const std::vector<double> actual = scores_of(trained(setting, changed), setting, changed_queries);
  EXPECT_LT(relative_error(actual, expected), noise_of(setting));
}

TEST(LinearInvariance, OrderOfRows) {
  for_each_setting([](const Setting& setting) {
    Examples sorted = examples_for(*setting.loss);
    std::ranges::stable_sort(sorted, {}, &Example::label);
    expect_same_scores(setting, sorted, examples_for(*setting.loss));
  });
}

TEST(LinearInvariance, ShiftAndScaleOfColumns) {
  for_each_setting([](const Setting& setting) {
    // Sparse values are used as given, which only Newton's method can make up for.
    const bool can_differ = !setting.is_sparse || setting.solver == LinearSolver::Newton;
    Examples changed = examples_for(*setting.loss);
    for (Example& example : changed) {
      example.x *= 1e-3;
      example.z *= 1e-3;
      if (can_differ) example.z = 2000 + 1e4 * example.z;
      if (!setting.is_sparse) example.x += 1.7e9;
    }
    expect_same_scores(setting, changed, changed);
  });
}

TEST(LinearInvariance, ScaleOfWeights) {
  for_each_setting([](const Setting& setting) {
    for (const double weight : {1e-6, 3e7}) {
      Examples changed = examples_for(*setting.loss);
      for (Example& example : changed) example.weight = weight;
      expect_same_scores(setting, changed, changed);
    }
  });
}

TEST(LinearInvariance, ShiftAndScaleOfLabel) {
  for_each_setting([](const Setting& setting) {
    if (setting.loss->is_for_classes) return;
    const Examples examples = examples_for(*setting.loss);
    const std::vector<double> expected = scores_of(trained(setting, examples), setting, examples);
    const bool is_log = setting.loss->link == Link::Log;
    for (const double scale : {1e-7, 1e6}) {
      const double shift = is_log ? 0 : 1e6 * scale;
      Examples changed = examples;
      for (Example& example : changed) example.label = example.label * scale + shift;
      std::vector<double> actual = scores_of(trained(setting, changed), setting, examples);
      for (double& score : actual) score = is_log ? score - std::log(scale) : (score - shift) / scale;
      EXPECT_LT(relative_error(actual, expected), noise_of(setting)) << scale;
    }
  });
}

TEST(LinearInvariance, RowsOfWeightZero) {
  for_each_setting([](const Setting& setting) {
    const Examples examples = examples_for(*setting.loss);
    Examples changed = examples;
    for (int i = 1; i <= 40; ++i) changed.push_back({.x = 1e25 * i, .z = -5000.0 * i, .label = 1, .weight = 0});
    const LinearModel expected = trained(setting, examples, {.l2 = 3});
    const LinearModel actual = trained(setting, changed, {.l2 = 3});
    EXPECT_EQ(scores_of(actual, setting, examples), scores_of(expected, setting, examples));
    EXPECT_EQ(actual.importances()[0].share, expected.importances()[0].share);
  });
}

TEST(LinearInvariance, FillValuesInTable) {
  for_each_setting([](const Setting& setting) {
    if (setting.is_sparse) return;
    const Examples examples = examples_for(*setting.loss);
    Examples changed = examples;
    const double label = setting.loss->is_for_classes ? 1 : 3;
    for (const double fill : {1e20, -999.0, -999.0, -998.0}) changed.push_back({.x = fill, .label = label});
    expect_same_scores(setting, changed, examples);
  });
}

TEST(LinearInvariance, FillValuesAreSavedAndHaveCoefficients) {
  const Setting setting{find_loss(Loss::Squared), LinearSolver::Auto, false};
  Examples examples;
  for (int i = 0; i < 100; ++i) examples.push_back({.x = 1.0 * i, .label = 2.0 * i + 1});
  examples.insert(examples.end(), 3, {.x = -999, .label = 50});
  const LinearModel model = trained(setting, examples, {.l2 = 0, .tolerance = 1e-9, .bins = 0});
  const std::vector<Coefficient> terms = model.coefficients();
  ASSERT_EQ(terms.size(), 2U);
  EXPECT_NEAR(terms[0].values[0], 2, 1e-3);
  EXPECT_EQ(terms[1].name, "x = -999");
  EXPECT_NEAR(terms[1].values[0] + model.intercepts()[0], 50, 1e-2);
  const auto loaded = std::dynamic_pointer_cast<const LinearModel>(model_from_bytes(model.to_bytes()));
  EXPECT_EQ(scores_of(*loaded, setting, examples), scores_of(model, setting, examples));
}

// The light rows have x, and the heavy ones z.
TEST(LinearInvariance, LightRowsAreLearnedBesideHeavyOnes) {
  for_each_setting([](const Setting& setting) {
    if (setting.solver != LinearSolver::Newton) return;
    Examples light = examples_for(*setting.loss);
    for (Example& example : light) example.z = 0;
    Examples all = light;
    for (const Example& example : light) all.push_back({.z = example.x, .label = example.label, .weight = 1e6});
    const std::vector<double> expected = scores_of(trained(setting, light), setting, light);
    EXPECT_LT(relative_error(scores_of(trained(setting, all), setting, light), expected), noise_of(setting));
  });
}

TEST(LinearInvariance, SmallLabelsAreLearnedBesideLargeOnes) {
  for (const Loss loss : {Loss::Poisson, Loss::Squared, Loss::Tweedie, Loss::Gamma}) {
    const Setting setting{find_loss(loss), LinearSolver::Auto, true};
    Examples examples;
    for (int i = 0; i < 200; ++i) {
      const double sign = i % 2 == 0 ? 1 : -1;
      examples.push_back({.label = 1 + sign / 2});
      examples.push_back({.x = 1, .label = 25 + 5 * sign});
      examples.push_back({.z = 1, .label = 1e5 + 300 * sign});
    }
    const LinearModel model = trained(setting, examples, {.l2 = 0});
    const std::vector<double> values = model.predict(dataset_of(examples, true)).values;
    EXPECT_NEAR(values[0], 1, 0.1) << setting.loss->name;
    EXPECT_NEAR(values[1], 25, 1) << setting.loss->name;
  }
}

TEST(LinearInvariance, ImportanceOfColumnThatCycles) {
  Examples examples = examples_for(*find_loss(Loss::Squared), 30'000);
  for (size_t i = 0; i < examples.size(); ++i) {
    examples[i].z = static_cast<double>(i % 2);
    examples[i].label += 10 * examples[i].z;
  }
  const Setting setting{find_loss(Loss::Squared), LinearSolver::Auto, false};
  EXPECT_EQ(trained(setting, examples, {.l2 = 1}).importances()[0].name, "z");
}

TEST(LinearInvariance, WithoutInterceptTheLinePassesThroughTheOrigin) {
  for_each_setting([](const Setting& setting) {
    Examples examples = examples_for(*setting.loss);
    for (Example& example : examples) example.x += 2;
    EXPECT_EQ(scores_of(trained(setting, examples, {.l2 = 1, .no_intercept = true}), setting, {Example()})[0], 0);
  });
}

}  // namespace
}  // namespace sparseflow::testing
