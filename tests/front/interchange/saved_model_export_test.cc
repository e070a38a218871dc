// An exported SavedModel, loaded by our own runtime, must predict as the model does.

#include <filesystem>

#include "base/platform/file.h"
#include "seeded_models.h"
#include "sparseflow/interchange/files.h"
#include "sparseflow/saved_model/saved_model.h"
#include "support/errors.h"
#include "support/paths.h"

namespace sparseflow::testing {
namespace {

constexpr double kFloatGraphTolerance = 1e-5;

NamedTensors sparse_inputs(const SparseRows& rows) {
  std::vector<int64_t> coordinates;
  for (int64_t row = 0; row < static_cast<int64_t>(rows.rows()); ++row) {
    for (size_t entry = rows.offsets[row]; entry < rows.offsets[row + 1]; ++entry)
      coordinates.insert(coordinates.end(), {row, rows.indices[entry]});
  }
  return {{"indices", Tensor::of<int64_t>({std::ssize(rows.values), 2}, coordinates)},
          {"values", Tensor::vector(rows.values)},
          {"dense_shape", Tensor::of<int64_t>({2}, {static_cast<int64_t>(rows.rows()), int64_t{1} << 32})}};
}

NamedTensors table_inputs(const Dataset& data) {
  NamedTensors inputs;
  for (const Column& column : data.columns) {
    if (column.holds_strings()) {
      std::vector<std::string> cells(data.rows());
      for (size_t row = 0; row < data.rows(); ++row) cells[row] = column.text(row);
      inputs[column.name] = Tensor::vector(cells);
    } else if (column.kind == ColumnKind::Date) {
      inputs[column.name] = Tensor::vector(column.numbers);
    } else if (column.name != "y") {
      inputs[column.name] = Tensor::vector(std::vector<float>(column.numbers.begin(), column.numbers.end()));
    }
  }
  return inputs;
}

std::vector<double> as_doubles(const Tensor& tensor) {
  const std::span<const float> values = tensor.values<float>();
  return {values.begin(), values.end()};
}

void expect_export_predicts_as_model(const SupervisedModel& model, const Dataset& rows) {
  const TempFolder folder;
  export_model(model, "saved-model", folder.path("exported"));
  const NamedTensors inputs = rows.sparse ? sparse_inputs(*rows.sparse) : table_inputs(rows);
  const NamedTensors outputs = SavedModel(folder.path("exported")).run(inputs);
  const Predictions expected = model.predict(rows);

  ASSERT_EQ(outputs.contains("probabilities"), !expected.probabilities.empty());
  if (outputs.contains("probabilities"))
    expect_close(as_doubles(outputs.at("probabilities")), expected.probabilities, kFloatGraphTolerance);
  if (model.classes().empty()) {
    expect_close(as_doubles(outputs.at("prediction")), expected.values, kFloatGraphTolerance);
    return;
  }
  const std::span<const TString> classes = outputs.at("prediction").values<TString>();
  ASSERT_EQ(classes.size(), rows.rows());
  for (size_t row = 0; row < rows.rows(); ++row)
    ASSERT_EQ(std::string_view(classes[row]), model.classes()[static_cast<size_t>(expected.values[row])]) << row;
}

TEST(SavedModelExport, PredictsAsTheModelOnTables) {
  for_each_seeded_model(DataShape::Table, expect_export_predicts_as_model);
}

TEST(SavedModelExport, PredictsAsTheModelWithOffsets) {
  for_each_seeded_model(DataShape::TableWithOffsets, expect_export_predicts_as_model);
}

TEST(SavedModelExport, PredictsAsTheModelOnTextAndDates) {
  for_each_seeded_model(DataShape::TableWithTextAndDates, expect_export_predicts_as_model);
}

TEST(SavedModelExport, PredictsAsTheModelOnSparseRows) {
  for_each_seeded_model(DataShape::SparseRows, expect_export_predicts_as_model);
  for_each_seeded_model(DataShape::HashedSparseRows, expect_export_predicts_as_model);
}

TEST(SavedModelExport, ReplacesASavedModelAndNoOtherFolder) {
  const TempFolder folder;
  const LinearModel model = quick_linear_model(DataShape::SparseRows, 0);
  export_model(quick_linear_model(DataShape::Table, 0), "saved-model", folder.path("exported"));
  export_model(model, "saved-model", folder.path("exported"));
  EXPECT_TRUE(SavedModel(folder.path("exported")).signatures().at("serving_default").inputs.contains("indices"));

  const std::string notes = folder.write("notes.txt", "keep me");
  EXPECT_TRUE(fails([&] { export_model(model, "saved-model", folder.path()); }, Code::InvalidArgument,
                    {"is not a SavedModel"}));
  EXPECT_EQ(read_file(notes), "keep me");
}

TEST(SavedModelExport, RunsOnAFileWhoseColumnsAreInAnotherOrder) {
  const TempFolder folder;
  const TreesModel model = quick_trees_model(DataShape::Table, 0);
  export_model(model, "saved-model", folder.path("exported"));
  const std::string path = folder.write("new.csv",
                                        "street,id,age,city,size\n"
                                        "street 4,007,12.5,city 1,0.25\n"
                                        "street 999,008,,,0.75\n");
  std::vector<double> expected;
  model.predict_files({path}, {}, [&](const PredictedBatch& batch) { expected = batch.predictions.values; });

  std::vector<double> actual;
  std::vector<std::string> ids;
  const auto take = [&](const NamedTensors& outputs, size_t rows, const std::vector<Column>& kept, double) {
    actual = as_doubles(outputs.at("prediction"));
    for (size_t row = 0; row < rows; ++row) ids.push_back(kept.at(0).text(row));
  };
  SavedModel(folder.path("exported")).run_files({path}, {}, {"id"}, "", take);
  expect_close(actual, expected, kFloatGraphTolerance);
  EXPECT_EQ(ids, (std::vector<std::string>{"007", "008"}));
}

}  // namespace
}  // namespace sparseflow::testing
