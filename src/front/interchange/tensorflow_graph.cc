// The TensorFlow ops behind each step of a ScoringGraph, and the SavedModel's signature.

#include "front/interchange/tensorflow_graph.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "front/interchange/flat_forest.h"
#include "runtime/wire/meta_graph.h"

namespace sparseflow::exporting {
namespace {

const char* tensorflow_op_of(Function function) {
  using enum Function;
  static const std::map<Function, const char*> kOps = {
      {Add, "AddV2"},       {Subtract, "Sub"},        {Multiply, "Mul"},
      {Divide, "Div"},      {Remainder, "FloorMod"},  {Equal, "Equal"},
      {Less, "Less"},       {Greater, "Greater"},     {LessOrEqual, "LessEqual"},
      {And, "LogicalAnd"},  {Not, "LogicalNot"},      {IsNan, "IsNan"},
      {Abs, "Abs"},         {Floor, "Floor"},         {Exp, "Exp"},
      {Log, "Log"},         {Sqrt, "Sqrt"},           {Select, "SelectV2"},
      {Softmax, "Softmax"}, {MatrixProduct, "MatMul"}};
  return kOps.at(function);
}

PartialShape shape_of(const Port& port) {
  std::vector<int64_t> sizes;
  for (const int64_t size : port.shape) sizes.push_back(std::max<int64_t>(size, -1));
  return Shape(sizes);
}

// Every node gets both a number test and a category test, and a row goes right if either says so. The test that does
// not apply to a node is made to say no.
class ForestWalk {
 public:
  ForestWalk(const scoring::Forest& forest, const std::vector<int32_t>& columns) {
    for (const scoring::Tree& tree : forest.trees) {
      const int32_t root = flat_.start_tree();
      for (const scoring::Node& node : tree.nodes) {
        const float value[] = {static_cast<float>(node.value)};
        if (node.is_leaf()) {
          flat_.add_leaf(value, node.depth);
        } else {
          flat_.add_split(root + node.left, root + node.right);
        }
        node_columns_.push_back(node.is_leaf() ? 0 : columns[node.input]);
        add_tests(node, forest.splits_by_category(node));
      }
    }
  }

  // [rows, trees, 1]
  Output write_leaves(const GraphWriter& graph, const Output& inputs) const {
    const Output thresholds = graph.vector(thresholds_);
    const Output missing_goes_right = graph.vector(missing_goes_right_);
    const Output category_starts = graph.vector(category_starts_);
    const Output category_goes_right = graph.vector(category_goes_right_);
    const bool has_category_splits = category_goes_right_.size() > 1;

    const auto goes_right = [&](const Output& values, const Output& nodes) {
      const Output is_missing = graph.add("IsNan", {values});
      const Output if_missing = graph.gather(missing_goes_right, nodes);
      const Output is_above = graph.add("Greater", {values, graph.gather(thresholds, nodes)});
      const Output by_number = graph.add("SelectV2", {is_missing, if_missing, is_above});
      if (!has_category_splits) return by_number;

      const Output starts = graph.gather(category_starts, nodes);
      const Output is_category = graph.cast(starts, DataType::Bool);
      const Output codes = graph.add("SelectV2", {is_category, values, graph.scalar(0.0F)});
      const Output positions = graph.add("AddV2", {starts, graph.cast(codes, DataType::Int32)});
      return graph.add("LogicalOr", {by_number, graph.gather(category_goes_right, positions)});
    };
    return flat_.write_leaves(graph, inputs, node_columns_, goes_right);
  }

 private:
  void add_tests(const scoring::Node& node, bool splits_by_category) {
    missing_goes_right_.push_back(node.missing_goes_right);
    thresholds_.push_back(splits_by_category ? INFINITY : node.threshold);
    category_starts_.push_back(splits_by_category ? static_cast<int32_t>(category_goes_right_.size()) : 0);
    if (!splits_by_category) return;
    for (const bool goes_right : node.category_goes_right) category_goes_right_.push_back(goes_right);
    category_goes_right_.push_back(node.unseen_goes_right);
  }

  FlatForest flat_{/*outputs=*/1};
  // By node.
  std::vector<int32_t> node_columns_;
  std::vector<float> thresholds_;
  std::vector<bool> missing_goes_right_;
  std::vector<int32_t> category_starts_;
  // A category split has an answer for each code here, from its start on. All other nodes read the first element.
  std::vector<bool> category_goes_right_ = {false};
};

}  // namespace

ScoringGraph::Conventions TensorFlowGraph::conventions() const {
  return {.number_type = DataType::Float,
          .lists_classes = true,
          .inputs_and_outputs_share_names = false,
          .takes_dense_columns = false};
}

Value TensorFlowGraph::value_of(const Output& output) {
  outputs_.push_back(output);
  return {this, outputs_.size() - 1, output.dtype()};
}

Value TensorFlowGraph::input(const Port& port, DataType dtype) {
  const Output placeholder = writer_.add("Placeholder", {}, {{"dtype", dtype}, {"shape", shape_of(port)}});
  signature_.inputs[port.name] = {placeholder.name(), dtype, shape_of(port)};
  return value_of(placeholder);
}

void TensorFlowGraph::output(const Port& port, Value value) {
  signature_.outputs[port.name] = {output_of(value).name(), value.dtype, shape_of(port)};
}

Value TensorFlowGraph::constant(const Tensor& tensor) { return value_of(writer_.constant(tensor)); }

Value TensorFlowGraph::apply(Function function, std::initializer_list<Value> arguments) {
  std::vector<Output> inputs;
  for (const Value argument : arguments) inputs.push_back(output_of(argument));
  const std::vector<Argument<Output>> each(inputs.begin(), inputs.end());
  return value_of(NodeBuilder(tensorflow_op_of(function)).add_to(writer_.scope(), each));
}

Value TensorFlowGraph::cast(Value value, DataType dtype) { return value_of(writer_.cast(output_of(value), dtype)); }

Value TensorFlowGraph::gather(Value values, Value positions, int axis) {
  return value_of(writer_.gather(output_of(values), output_of(positions), axis));
}

Value TensorFlowGraph::concat(const std::vector<Value>& parts, int axis) {
  std::vector<Output> inputs;
  for (const Value part : parts) inputs.push_back(output_of(part));
  return value_of(writer_.concat(inputs, axis));
}

Value TensorFlowGraph::reshape(Value value, const std::vector<int64_t>& shape) {
  return value_of(writer_.add("Reshape", {output_of(value), writer_.vector(shape)}));
}

Value TensorFlowGraph::length(Value value) {
  const Output shape = writer_.add("Shape", {output_of(value)}, {{"out_type", DataType::Int64}});
  return value_of(writer_.gather(shape, writer_.scalar(0)));
}

Value TensorFlowGraph::range(Value count) {
  return value_of(writer_.add("Range", {writer_.scalar(int64_t{0}), output_of(count), writer_.scalar(int64_t{1})}));
}

Value TensorFlowGraph::true_positions(Value conditions) {
  return as_vector(value_of(writer_.add("Where", {output_of(conditions)})));
}

Value TensorFlowGraph::sum_of_each_row(Value matrix) {
  return value_of(writer_.add("Sum", {output_of(matrix), writer_.scalar(1)}));
}

Value TensorFlowGraph::first_maximum_of_each_row(Value matrix) {
  return value_of(writer_.add("ArgMax", {output_of(matrix), writer_.scalar(1)}));
}

Value TensorFlowGraph::segment_sums(Value matrix, int64_t /*width*/, Value segments, Value count) {
  return value_of(writer_.add("UnsortedSegmentSum", {output_of(matrix), output_of(segments), output_of(count)}));
}

Counts TensorFlowGraph::count_distinct(Value integers) {
  const Operation unique =
      writer_.add("UniqueWithCounts", {output_of(integers)}, {{"out_idx", DataType::Int64}}).operation;
  return {value_of({unique, 0}), value_of({unique, 2})};
}

Value TensorFlowGraph::look_up(const Tensor& keys, const std::vector<int64_t>& values, int64_t fallback,
                               Value queries) {
  const Output table =
      writer_.add("HashTableV2", {},
                  {{"key_dtype", keys.dtype()}, {"value_dtype", DataType::Int64}, {"use_node_name_sharing", true}});
  const Output fill_table = writer_.add("LookupTableImportV2", {table, writer_.constant(keys), writer_.vector(values)});
  table_initialisers_.push_back(fill_table.operation);
  return value_of(writer_.add("LookupTableFindV2", {table, output_of(queries), writer_.scalar(fallback)}));
}

Value TensorFlowGraph::strip(Value texts) { return value_of(writer_.add("StringStrip", {output_of(texts)})); }

Value TensorFlowGraph::matches_whole(Value texts, const std::string& pattern) {
  return value_of(writer_.add("StaticRegexFullMatch", {output_of(texts)}, {{"pattern", pattern}}));
}

// No op lists a pattern's matches. So a mark goes on both sides of each, and splitting at the marks gives gaps and
// matches by turns.
Pieces TensorFlowGraph::cut(Value texts, const std::string& pattern, Kept kept) {
  // Two control characters. The second stands in wherever a text has the first.
  const std::string mark = "\x1f";
  const std::string stand_in = "\x1e";
  const auto replace = [&](const Output& in, const std::string& what, const std::string& by) {
    return writer_.add("StaticRegexReplace", {in}, {{"pattern", what}, {"rewrite", by}});
  };
  const Output marked = replace(replace(output_of(texts), mark, stand_in), pattern, mark + "\\0" + mark);
  const Operation split = writer_.add("StringSplitV2", {marked, writer_.scalar(mark)}).operation;
  const Value places = value_of({split, 0});
  const Value pieces = value_of({split, 1});

  Value is_kept = equal(column_at(places, 1) % 2, kept == Kept::Matches ? 1 : 0);
  if (kept == Kept::Gaps) is_kept = is_kept & !equal(pieces, constant(Tensor::scalar(std::string())));
  const Value positions = true_positions(is_kept);
  return {rows_at(column_at(places, 0), positions), rows_at(pieces, positions)};
}

Pieces TensorFlowGraph::find_all(Value texts, const std::string& pattern) { return cut(texts, pattern, Kept::Matches); }

Pieces TensorFlowGraph::split_at(Value texts, const std::string& pattern) { return cut(texts, pattern, Kept::Gaps); }

// StringLower would not do: it treats a final sigma and a dotted I otherwise than we do.
Value TensorFlowGraph::respell(Value words, const Alphabet& alphabet) {
  const std::string encoding = "UTF-8";
  Table<int64_t> table{.fallback = Alphabet::kOther};
  for (const auto& [given, folded] : alphabet.characters) table.add(given, folded);
  const Operation decoded = writer_.add("UnicodeDecode", {output_of(words)}, {{"input_encoding", encoding}}).operation;
  const Value folded = cast(table.look_up(cast(value_of({decoded, 1}), DataType::Int64)), DataType::Int32);
  return value_of(
      writer_.add("UnicodeEncode", {output_of(folded), Output{decoded, 0}}, {{"output_encoding", encoding}}));
}

Value TensorFlowGraph::sum_trees(const scoring::Forest& forest, size_t outputs, Value matrix,
                                 const std::vector<int32_t>& columns) {
  const Value leaves = value_of(ForestWalk(forest, columns).write_leaves(writer_, output_of(matrix)));
  const auto width = static_cast<int64_t>(outputs);
  const Value by_round = reshape(leaves, {-1, std::ssize(forest.trees) / width, width});
  const Value doubles = cast(by_round, DataType::Double);
  return value_of(writer_.add("Sum", {output_of(doubles), writer_.scalar(1)}));
}

std::string TensorFlowGraph::finish() {
  signature_.method = "tensorflow/serving/predict";
  // A loader runs this op once, which fills the lookup tables.
  const Scope init_scope = writer_.scope().with_control_dependencies(table_initialisers_).with_op_name("init");
  const Operation init = NodeBuilder("NoOp").add_to(init_scope, {});
  const Signature init_signature{.outputs = {{wire::kInitSignature, {init.name()}}}};
  return wire::encode_saved_model(writer_.scope().graph().to_graph_def(),
                                  {{"serving_default", signature_}, {wire::kInitSignature, init_signature}});
}

}  // namespace sparseflow::exporting
