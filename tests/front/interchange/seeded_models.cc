// Makes the data so that every kind of feature bears on the label, and is therefore used by the models.

#include "seeded_models.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "base/core/random.h"
#include "learning/objectives/loss_table.h"
#include "learning/training/scoring.h"

namespace sparseflow::testing {
namespace {

constexpr size_t kTrainingRows = 800;

// In [0, 1), and exact as a float, which is what a SavedModel is fed.
double draw_number(Random& random) { return static_cast<double>(random.below(256)) / 256; }

// `signals` are positive. Classes cut them at their quantiles.
Column label_column(std::vector<double> signals, size_t classes) {
  if (classes == 0) return Column::of_numbers("y", signals);
  std::vector<double> sorted = signals;
  std::ranges::sort(sorted);
  for (double& signal : signals) {
    const size_t position = std::ranges::lower_bound(sorted, signal) - sorted.begin();
    const size_t label = position * classes / sorted.size();
    signal = static_cast<double>(label);
  }
  return Column::of_numbers("y", signals);
}

void add_text_and_dates(Dataset& data, std::vector<double>& signals, Random& random) {
  const char* const words[] = {"bright", "quiet", "damp", "small", "garden"};
  constexpr uint64_t kHoursInTwoYears = uint64_t{2} * 365 * 24;
  std::vector<std::string> notes;
  std::vector<double> seconds;
  for (double& signal : signals) {
    std::string note;
    for (uint64_t left = random.below(5); left > 0; --left) note += fmt::format("{} ", words[random.below(5)]);
    notes.push_back(note);
    const uint64_t hours = random.below(kHoursInTwoYears);
    const bool is_missing = random.below(10) == 0;
    seconds.push_back(is_missing ? NAN : 3600 * static_cast<double>(hours));
    if (note.find("garden") != std::string::npos) signal += 2;
    if (hours % 24 < 8) signal += 2;
  }
  data.columns.push_back(Column::of_strings("note", notes, ColumnKind::Text));
  data.columns.push_back(Column::of_numbers("sold", seconds));
  data.columns.back().kind = ColumnKind::Date;
}

Dataset seeded_table(DataShape shape, size_t classes, size_t rows, uint64_t seed) {
  Random random(seed);
  std::vector<double> sizes;
  std::vector<double> ages;
  std::vector<double> exposures;
  std::vector<double> signals;
  std::vector<std::string> cities;
  std::vector<std::string> streets;
  for (size_t row = 0; row < rows; ++row) {
    const uint64_t city = random.below(5 + seed);
    const uint64_t street = random.below(70 + 10 * seed);
    const bool lacks_age = random.below(5) == 0;
    sizes.push_back(draw_number(random));
    ages.push_back(lacks_age ? NAN : 100 * draw_number(random));
    exposures.push_back(draw_number(random) / 4);
    cities.push_back(city == 0 ? "" : fmt::format("city {}", city));
    streets.push_back(fmt::format("street {}", street));
    const double size_effect = city % 2 == 0 ? 3 * sizes.back() : sizes.back();
    const double age_effect = lacks_age ? 2 : ages.back() / 100;
    signals.push_back(1 + size_effect + age_effect + static_cast<double>(street % 3) + random.unit() / 4);
  }
  Dataset data{{Column::of_numbers("size", sizes), Column::of_strings("city", cities, ColumnKind::Category),
                Column::of_numbers("age", ages), Column::of_strings("street", streets, ColumnKind::Category)}};
  if (shape == DataShape::TableWithOffsets) data.columns.push_back(Column::of_numbers("exposure", exposures));
  if (shape == DataShape::TableWithTextAndDates) add_text_and_dates(data, signals, random);
  data.columns.push_back(label_column(signals, classes));
  return data;
}

Dataset seeded_sparse_rows(uint32_t index_step, size_t classes, size_t rows, uint64_t seed) {
  Random random(seed);
  std::vector<uint64_t> offsets = {0};
  std::vector<uint32_t> indices;
  std::vector<float> values;
  std::vector<double> signals;
  for (size_t row = 0; row < rows; ++row) {
    double signal = 1 + random.unit() / 4;
    for (uint32_t feature = 1; feature < 12 + 3 * seed; ++feature) {
      if (random.below(3) != 0) continue;
      indices.push_back(feature * index_step);
      values.push_back(static_cast<float>(0.5 + draw_number(random)));
      signal += double{values.back()} * (feature % 3);
    }
    offsets.push_back(indices.size());
    signals.push_back(signal);
  }
  return {.columns = {label_column(signals, classes)}, .sparse = SparseRows{offsets, indices, values}};
}

// With a curve, shops that are numbered, and a pair of columns, so that validation adds each kind of term.
Dataset table_for_added_terms(size_t classes, size_t rows, uint64_t seed) {
  Random random(seed);
  std::vector<double> sizes;
  std::vector<double> shops;
  std::vector<double> ages;
  std::vector<std::string> cities;
  std::vector<double> signals;
  for (size_t row = 0; row < rows; ++row) {
    const uint64_t shop = random.below(60 + 10 * seed);
    const uint64_t city = random.below(2);
    sizes.push_back(draw_number(random) * static_cast<double>(1 + seed));
    ages.push_back(draw_number(random));
    shops.push_back(static_cast<double>(7 * shop) - 100);
    cities.push_back(fmt::format("city {}", city));
    const double pair_effect = (ages.back() < 0.5) == (city == 0) ? 2 : 0;
    signals.push_back(2 * std::sin(7 * sizes.back()) + static_cast<double>(shop % 3) + pair_effect + random.unit());
    if (row % 20 == 0) sizes.back() = NAN;
    if (row % 30 == 0) shops.back() = seed == 0 ? NAN : shops.back() + 0.5;
  }
  return {{Column::of_numbers("size", sizes), Column::of_numbers("shop", shops), Column::of_numbers("age", ages),
           Column::of_strings("city", cities, ColumnKind::Category), label_column(signals, classes)}};
}

void check_models_with_added_terms(const std::function<void(const SupervisedModel&, const Dataset&)>& check) {
  for (const size_t classes : {0, 3}) {
    SCOPED_TRACE(fmt::format("linear with added terms, {} classes", classes));
    const LinearModel model = train_linear(table_for_added_terms(classes, 2000, 0), {{.validate = "0.3"}});
    const auto linear = std::get<scoring::Linear>(model.describe().arithmetic);
    EXPECT_FALSE(linear.numbers[0].knots.empty());
    EXPECT_FALSE(linear.numbers[1].levels.empty());
    EXPECT_FALSE(linear.crosses.empty());
    check(model, table_for_added_terms(classes, 200, 1));
  }
}

bool has_sparse_rows(DataShape shape) { return shape == DataShape::SparseRows || shape == DataShape::HashedSparseRows; }

void set_shared_options(SupervisedOptions& options, DataShape shape, Loss loss) {
  options.label = "y";
  options.loss = loss;
  if (shape == DataShape::TableWithOffsets) options.offset = "exposure";
}

}  // namespace

Dataset seeded_data(DataShape shape, size_t classes, size_t rows, uint64_t seed) {
  const uint32_t index_step = shape == DataShape::HashedSparseRows ? 250'000'000 : 2;
  Dataset data = has_sparse_rows(shape) ? seeded_sparse_rows(index_step, classes, rows, seed)
                                        : seeded_table(shape, classes, rows, seed);
  std::vector<double> queries(rows);  // only a ranker reads them
  for (size_t row = 0; row < rows; ++row) queries[row] = static_cast<double>(row % 40);
  data.queries = Column::of_numbers("query", queries);
  return data;
}

LinearModel quick_linear_model(DataShape shape, size_t classes, Loss loss) {
  LinearOptions options{.l2 = 1, .max_epochs = 20};
  set_shared_options(options, shape, loss);
  if (!has_sparse_rows(shape)) options.cross = {"city:size", "size:age", "city:street"};
  if (shape == DataShape::TableWithTextAndDates) options.cross.emplace_back("city:sold");
  return train_linear(seeded_data(shape, classes, kTrainingRows, 0), options);
}

TreesModel quick_trees_model(DataShape shape, size_t classes, Loss loss) {
  TreesOptions options{.trees = 8, .learning_rate = 0.3, .max_leaves = 24, .min_leaf_rows = 5};
  set_shared_options(options, shape, loss);
  return train_trees(seeded_data(shape, classes, kTrainingRows, 0), options);
}

void for_each_seeded_model(DataShape shape, const std::function<void(const SupervisedModel&, const Dataset&)>& check) {
  if (shape == DataShape::Table) check_models_with_added_terms(check);
  for (const LossInfo* loss : all_losses()) {
    for (const size_t classes : {0, 2, 3}) {
      if (loss->is_for_classes != (classes > 0)) continue;
      if (shape == DataShape::TableWithOffsets && classes > 2) continue;  // one offset cannot tell them apart
      const Dataset new_rows = seeded_data(shape, classes, 200, 1);
      if (loss->linear) {
        SCOPED_TRACE(fmt::format("linear, {} loss, {} classes", loss->name, classes));
        check(quick_linear_model(shape, classes, loss->id), new_rows);
      }
      if (loss->trees) {
        SCOPED_TRACE(fmt::format("trees, {} loss, {} classes", loss->name, classes));
        check(quick_trees_model(shape, classes, loss->id), new_rows);
      }
    }
  }
}

void expect_close(const std::vector<double>& actual, const std::vector<double>& expected, double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  double largest = 0;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  for (size_t i = 0; i < actual.size(); ++i) ASSERT_NEAR(actual[i], expected[i], tolerance * largest) << "at " << i;
}

}  // namespace sparseflow::testing
