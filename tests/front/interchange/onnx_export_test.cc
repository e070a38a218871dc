// What can be checked of an ONNX export without a runtime. tests/peers/exports.sh runs it in ONNX Runtime.

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <set>

#include "base/platform/file.h"
#include "front/interchange/onnx_graph.h"
#include "front/interchange/onnx_trees.h"
#include "front/interchange/write_scoring.h"
#include "runtime/wire/proto.h"
#include "seeded_models.h"
#include "sparseflow/interchange/files.h"
#include "support/errors.h"
#include "support/paths.h"

namespace sparseflow::testing {
namespace {

using Names = std::vector<std::string>;

struct OnnxOutline {
  Names inputs;
  Names outputs;
  std::set<std::string> domains;
};

// It fails unless each name is given once, and before it is read. The numbers are the fields of onnx.proto.
OnnxOutline outline_of(const std::string& bytes) {
  const std::string_view graph = wire::bytes_field(bytes, 7);
  OnnxOutline outline;
  for (const std::string_view input : wire::bytes_fields(graph, 11))
    outline.inputs.emplace_back(wire::bytes_field(input, 1));
  for (const std::string_view output : wire::bytes_fields(graph, 12))
    outline.outputs.emplace_back(wire::bytes_field(output, 1));
  for (const std::string_view set : wire::bytes_fields(bytes, 8)) outline.domains.emplace(wire::bytes_field(set, 1));

  std::set<std::string_view> known;
  const auto define = [&](std::string_view name) { EXPECT_TRUE(name.empty() || known.insert(name).second) << name; };
  for (const std::string& name : outline.inputs) define(name);
  for (const std::string_view constant : wire::bytes_fields(graph, 5)) define(wire::bytes_field(constant, 8));
  for (const std::string_view node : wire::bytes_fields(graph, 1)) {
    for (const std::string_view name : wire::bytes_fields(node, 1)) EXPECT_TRUE(known.contains(name)) << name;
    for (const std::string_view name : wire::bytes_fields(node, 2)) define(name);
    EXPECT_TRUE(outline.domains.contains(std::string(wire::bytes_field(node, 7))));
  }
  for (const std::string& name : outline.outputs) EXPECT_TRUE(known.contains(name)) << name;
  return outline;
}

OnnxOutline outline_of_export(const Model& model) {
  const TempFolder folder;
  export_model(model, "onnx", folder.path("model.onnx"));
  return outline_of(read_file(folder.path("model.onnx")));
}

TEST(OnnxExport, HasAnInputForEachColumnAndStandardOperatorsButForText) {
  const OnnxOutline plain = outline_of_export(quick_trees_model(DataShape::TableWithOffsets, 0));
  EXPECT_EQ(plain.inputs, (Names{"size", "city", "age", "street", "exposure"}));
  EXPECT_EQ(plain.outputs, Names{"prediction"});
  EXPECT_EQ(plain.domains, (std::set<std::string>{"", "ai.onnx.ml"}));

  const OnnxOutline text = outline_of_export(quick_linear_model(DataShape::TableWithTextAndDates, 3));
  EXPECT_EQ(text.inputs, (Names{"size", "city", "age", "street", "note", "sold"}));
  EXPECT_EQ(text.outputs, (Names{"prediction", "probabilities"}));
  EXPECT_TRUE(text.domains.contains("com.microsoft"));

  const OnnxOutline sparse = outline_of_export(quick_linear_model(DataShape::SparseRows, 2, Loss::Hinge));
  EXPECT_EQ(sparse.inputs, (Names{"indices", "values", "dense_shape"}));
  EXPECT_EQ(sparse.outputs, Names{"prediction"});
}

TEST(OnnxExport, TakesADenseMatrixByColumn) {
  scoring::Description model = quick_linear_model(DataShape::SparseRows, 0).describe();
  model.source = {.form = SourceForm::DenseMatrix, .width = 3};
  exporting::OnnxFile file;
  exporting::OnnxGraph graph(file);
  exporting::write_scoring(graph, model, Monitor::silent());
  EXPECT_EQ(outline_of(file.finish()).inputs, (Names{"0", "1", "2"}));
}

TEST(OnnxExport, KeepsColumnsApartFromOutputsAndNodes) {
  Dataset data = seeded_data(DataShape::Table, /*classes=*/2, /*rows=*/200, /*seed=*/0);
  const Names names = {"prediction", "prediction_column", "probabilities", "Shape_4"};
  for (size_t column = 0; column < names.size(); ++column) data.columns[column].name = names[column];
  EXPECT_EQ(outline_of_export(train_linear(data, {.l2 = 1})).inputs,
            (Names{"prediction_column_column", "prediction_column", "probabilities_column", "Shape_4"}));
}

TEST(OnnxExport, RefusesAModelOverTheLimitOfAFile) {
  const scoring::Description model = quick_linear_model(DataShape::Table, 0).describe();
  const auto bytes_under = [&](size_t limit) {
    exporting::OnnxFile file(limit);
    exporting::OnnxGraph graph(file);
    exporting::write_scoring(graph, model, Monitor::silent());
    return file.finish().size();
  };
  const size_t bytes = bytes_under(INT32_MAX);
  EXPECT_EQ(bytes_under(bytes), bytes);
  EXPECT_TRUE(fails([&] { bytes_under(bytes - 1); }, Code::InvalidArgument, {"over 2 GiB"}));
}

// Walks the attributes as the specification of TreeEnsembleRegressor says.
class TreeEnsembleRegressor {
 public:
  explicit TreeEnsembleRegressor(const exporting::OnnxTrees& trees) : signs_(trees.signs) {
    for (const exporting::OnnxAttribute& attribute : trees.attributes) {
      if (const auto* const list = std::get_if<Tensor>(&attribute.value)) lists_[attribute.name] = *list;
    }
    for (int64_t i = 0; i < lists_.at("nodes_treeids").size(); ++i)
      places_[{at("nodes_treeids", i), at("nodes_nodeids", i)}] = i;
  }

  int64_t leaf_of(int64_t tree, const std::vector<float>& row) const {
    for (int64_t node = 0;;) {
      const int64_t i = places_.at({tree, node});
      const std::string_view mode = lists_.at("nodes_modes").values<TString>()[i];
      if (mode == "LEAF") return node;
      const int64_t column = at("nodes_featureids", i);
      const float value = row[column] * signs_[column];
      const float threshold = lists_.at("nodes_values").values<float>()[i];
      bool is_true = mode == "BRANCH_EQ" ? value == threshold : value <= threshold;
      if (std::isnan(value)) is_true = at("nodes_missing_value_tracks_true", i) == 1;
      node = at(is_true ? "nodes_truenodeids" : "nodes_falsenodeids", i);
    }
  }

 private:
  int64_t at(std::string_view list, int64_t i) const { return lists_.at(list).values<int64_t>()[i]; }

  std::vector<float> signs_;
  std::map<std::string_view, Tensor> lists_;
  std::map<std::pair<int64_t, int64_t>, int64_t> places_;
};

TEST(OnnxExport, SendsEachCodeAndNumberToItsSide) {
  using Kind = scoring::ForestInput::Kind;
  constexpr size_t kCodes = 4;
  scoring::Forest forest{.inputs = {{Kind::Category, 0}, {Kind::Number, 0}}};
  for (size_t set = 0; set < 2 << kCodes; ++set) {
    scoring::Node root{.left = 1, .right = 2, .unseen_goes_right = (set >> kCodes) != 0};
    for (size_t code = 0; code < kCodes; ++code) root.category_goes_right.push_back((set >> code & 1) != 0);
    const scoring::Node by_number{
        .left = 3, .right = 4, .input = 1, .threshold = 1, .missing_goes_right = set % 2 == 0};
    forest.trees.push_back({.output = 0, .nodes = {root, {}, by_number, {}, {}}});
  }
  const TreeEnsembleRegressor ensemble(exporting::describe_for_onnx(forest, /*outputs=*/1, /*columns=*/{1, 0}));
  for (int64_t set = 0; set < std::ssize(forest.trees); ++set) {
    for (size_t code = 0; code <= kCodes; ++code) {
      const auto leaf_for = [&](float number) { return ensemble.leaf_of(set, {number, static_cast<float>(code)}); };
      const bool goes_right = (set >> code & 1) != 0;
      EXPECT_EQ(leaf_for(1), goes_right ? 3 : 1);
      EXPECT_EQ(leaf_for(std::nextafter(1.0F, 2.0F)), goes_right ? 4 : 1);
      EXPECT_EQ(leaf_for(NAN), goes_right ? 4 - set % 2 : 1);
    }
  }
}

}  // namespace
}  // namespace sparseflow::testing
