// The table of formats: a refusal says what is in the way, leaves no file, and names just the formats that work.

#include "front/interchange/export_formats.h"

#include <filesystem>
#include <set>

#include "learning/objectives/loss_table.h"
#include "seeded_models.h"
#include "sparseflow/interchange/files.h"
#include "support/errors.h"
#include "support/paths.h"

namespace sparseflow::testing {
namespace {

// Empty if the export works.
std::string refusal_of(const Model& model, std::string_view format) {
  const TempFolder folder;
  try {
    export_model(model, std::string(format), folder.path("out"));
  } catch (const Error& error) {
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
    return error.what();
  }
  EXPECT_TRUE(std::filesystem::exists(folder.path("out")));
  return "";
}

std::set<std::string_view> formats_advised_in(const std::string& refusal) {
  std::set<std::string_view> advised;
  const size_t advice = refusal.find("Pass --format");
  for (const ExportFormat* format : all_export_formats()) {
    if (refusal.find(format->name, advice) != std::string::npos) advised.insert(format->name);
  }
  return advised;
}

void expect_only_these_work(const Model& model, const std::set<std::string_view>& working) {
  for (const ExportFormat* format : all_export_formats()) {
    const std::string refusal = refusal_of(model, format->name);
    EXPECT_EQ(refusal.empty(), working.contains(format->name)) << format->name << ": " << refusal;
    if (refusal.empty()) continue;
    EXPECT_EQ(formats_advised_in(refusal), working) << refusal;
  }
  EXPECT_EQ(formats_advised_in(refusal_of(model, "no-such-format")), working);
}

::testing::AssertionResult is_refused_for(const Model& model, const std::string& format, std::string_view obstacle) {
  const TempFolder folder;
  return fails([&] { export_model(model, format, folder.path("out")); }, Code::InvalidArgument, {obstacle});
}

TEST(ExportFormats, ARefusalNamesJustTheFormatsThatWork) {
  expect_only_these_work(quick_linear_model(DataShape::SparseRows, 2), {"liblinear", "saved-model", "onnx"});
  expect_only_these_work(quick_trees_model(DataShape::SparseRows, 3), {"xgboost", "saved-model", "onnx"});
  for (const DataShape shape :
       {DataShape::Table, DataShape::TableWithOffsets, DataShape::HashedSparseRows, DataShape::TableWithTextAndDates}) {
    expect_only_these_work(quick_linear_model(shape, 0), {"saved-model", "onnx"});
    expect_only_these_work(quick_trees_model(shape, 0), {"saved-model", "onnx"});
  }

  const Corpus corpus = Corpus::of_sentences({{"red", "green", "blue"}, {"green", "red"}});
  expect_only_these_work(train_embeddings(corpus, {.dim = 4, .min_count = 1, .epochs = 1}), {"word2vec"});
}

TEST(ExportFormats, ARefusalSaysWhatIsInTheWay) {
  EXPECT_TRUE(is_refused_for(quick_linear_model(DataShape::Table, 0), "liblinear", "a table"));
  EXPECT_TRUE(is_refused_for(quick_linear_model(DataShape::HashedSparseRows, 0), "liblinear", "index 2750000000"));
  EXPECT_TRUE(is_refused_for(quick_trees_model(DataShape::HashedSparseRows, 0), "xgboost", "index 2750000000"));
  EXPECT_TRUE(is_refused_for(quick_trees_model(DataShape::Table, 0), "xgboost", "target encoding"));
  EXPECT_TRUE(is_refused_for(quick_trees_model(DataShape::TableWithOffsets, 0), "xgboost", "an offset"));
  EXPECT_TRUE(
      is_refused_for(quick_trees_model(DataShape::TableWithTextAndDates, 0), "xgboost", "text column \"note\""));
}

// liblinear's predictor would give the score in place of its exponential.
TEST(ExportFormats, LiblinearRefusesEachLossWithALogLinkByName) {
  size_t refused = 0;
  for (const LossInfo* loss : all_losses()) {
    if (!loss->linear || loss->link != Link::Log) continue;
    EXPECT_TRUE(is_refused_for(quick_linear_model(DataShape::SparseRows, 0, loss->id), "liblinear", loss->name));
    ++refused;
  }
  EXPECT_GT(refused, 0U);
}

}  // namespace
}  // namespace sparseflow::testing
