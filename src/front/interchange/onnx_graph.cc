// The ONNX operators behind each step of a ScoringGraph.

#include "front/interchange/onnx_graph.h"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "front/interchange/onnx_trees.h"
#include "learning/table/unicode.h"

namespace sparseflow::exporting {
namespace {

const char* onnx_op_of(Function function) {
  using enum Function;
  static const std::map<Function, const char*> kOps = {{Add, "Add"},
                                                       {Subtract, "Sub"},
                                                       {Multiply, "Mul"},
                                                       {Divide, "Div"},
                                                       {Remainder, "Mod"},
                                                       {Equal, "Equal"},
                                                       {Less, "Less"},
                                                       {Greater, "Greater"},
                                                       {LessOrEqual, "LessOrEqual"},
                                                       {And, "And"},
                                                       {Not, "Not"},
                                                       {IsNan, "IsNaN"},
                                                       {Abs, "Abs"},
                                                       {Floor, "Floor"},
                                                       {Exp, "Exp"},
                                                       {Log, "Log"},
                                                       {Sqrt, "Sqrt"},
                                                       {Select, "Where"},
                                                       {Softmax, "Softmax"},
                                                       {MatrixProduct, "MatMul"}};
  return kOps.at(function);
}

bool gives_booleans(Function function) {
  using enum Function;
  return std::set{Equal, Less, LessOrEqual, Greater, IsNan}.contains(function);
}

std::string as_utf8(int32_t code_point) {
  std::string text;
  append_utf8(text, code_point);
  return text;
}

}  // namespace

ScoringGraph::Conventions OnnxGraph::conventions() const {
  return {.number_type = DataType::Double,
          .lists_classes = false,
          .inputs_and_outputs_share_names = true,
          .takes_dense_columns = true};
}

Value OnnxGraph::new_value(std::string_view stem, DataType dtype) {
  std::string name = fmt::format("{}_{}", stem, names_.size());
  while (input_names_.contains(name)) name += '_';
  names_.push_back(std::move(name));
  return {this, names_.size() - 1, dtype};
}

Value OnnxGraph::node(std::string_view op, DataType dtype, const std::vector<Value>& inputs,
                      std::vector<OnnxAttribute> attributes, OnnxDomain domain) {
  const Value result = new_value(op, dtype);
  OnnxNode added{.op = op, .outputs = {name_of(result)}, .attributes = std::move(attributes), .domain = domain};
  for (const Value input : inputs) added.inputs.push_back(name_of(input));
  file_.add_node(added);
  return result;
}

Value OnnxGraph::input(const Port& port, DataType dtype) {
  file_.add_input(port, dtype);
  input_names_.insert(port.name);
  names_.push_back(port.name);
  return {this, names_.size() - 1, dtype};
}

void OnnxGraph::output(const Port& port, Value value) {
  file_.add_node({.op = "Identity", .inputs = {name_of(value)}, .outputs = {port.name}});
  file_.add_output(port, value.dtype);
}

Value OnnxGraph::constant(const Tensor& tensor) {
  const Value result = new_value("Constant", tensor.dtype());
  file_.add_constant(name_of(result), tensor);
  return result;
}

Value OnnxGraph::apply(Function function, std::initializer_list<Value> arguments) {
  const DataType dtype = gives_booleans(function) ? DataType::Bool : std::rbegin(arguments)->dtype;
  return node(onnx_op_of(function), dtype, arguments);
}

Value OnnxGraph::cast(Value value, DataType dtype) {
  return node("Cast", dtype, {value}, {{"to", onnx_type_of(dtype)}});
}

Value OnnxGraph::gather(Value values, Value positions, int axis) {
  return node("Gather", values.dtype, {values, positions}, {{"axis", int64_t{axis}}});
}

Value OnnxGraph::concat(const std::vector<Value>& parts, int axis) {
  if (parts.size() == 1) return parts[0];
  return node("Concat", parts[0].dtype, parts, {{"axis", int64_t{axis}}});
}

Value OnnxGraph::reshape(Value value, const std::vector<int64_t>& shape) {
  return node("Reshape", value.dtype, {value, integers(shape)});
}

Value OnnxGraph::length(Value value) {
  const Value shape = node("Shape", DataType::Int64, {value});
  return rows_at(shape, scalar(0, DataType::Int64));
}

Value OnnxGraph::range(Value count) {
  return node("Range", DataType::Int64, {scalar(0, DataType::Int64), count, scalar(1, DataType::Int64)});
}

Value OnnxGraph::true_positions(Value conditions) { return as_vector(node("NonZero", DataType::Int64, {conditions})); }

Value OnnxGraph::sum_of_each_row(Value matrix) {
  return node("ReduceSum", matrix.dtype, {matrix, integers({1})}, {{"keepdims", int64_t{0}}});
}

Value OnnxGraph::first_maximum_of_each_row(Value matrix) {
  return node("ArgMax", DataType::Int64, {matrix}, {{"axis", int64_t{1}}, {"keepdims", int64_t{0}}});
}

// Not ScatterND: ONNX Runtime shares its updates among threads, which then race for a segment.
Value OnnxGraph::segment_sums(Value matrix, int64_t width, Value segments, Value count) {
  const Value shape = concat({as_vector(count), integers({width})}, /*axis=*/0);
  const Value zeros = node("Expand", matrix.dtype, {scalar(0, matrix.dtype), shape});
  const Value positions = node("Expand", DataType::Int64, {as_column(segments), integers({1, width})});
  return node("ScatterElements", matrix.dtype, {zeros, positions, matrix}, {{"reduction", "add"}});
}

Counts OnnxGraph::count_distinct(Value integers) {
  const Counts counts = {new_value("Unique", DataType::Int64), new_value("Unique", DataType::Int64)};
  file_.add_node({.op = "Unique",
                  .inputs = {name_of(integers)},
                  .outputs = {name_of(counts.values), "", "", name_of(counts.counts)}});
  return counts;
}

Value OnnxGraph::look_up(const Tensor& keys, const std::vector<int64_t>& values, int64_t fallback, Value queries) {
  const char* const keys_name = keys.dtype() == DataType::String ? "keys_strings" : "keys_int64s";
  return node("LabelEncoder", DataType::Int64, {queries},
              {{keys_name, keys}, {"values_int64s", Tensor::vector(values)}, {"default_int64", fallback}},
              OnnxDomain::MachineLearning);
}

// An operator that gives a column for each piece gives none if all texts are blank. One more text, which every rule
// here makes one piece of, spares the operators after it that case.
Value OnnxGraph::with_last_text(Value texts) { return concat({texts, vector<std::string>({"x"})}, /*axis=*/0); }

Value OnnxGraph::without_last(Value values) {
  return node("Slice", values.dtype, {values, integers({0}), integers({-1})});
}

// Splitting at white space, but no times, leaves just what lies between the outer spaces.
Value OnnxGraph::strip(Value texts) {
  const Value longer = with_last_text(texts);
  const Value pieces = new_value("StringSplit", DataType::String);
  const Value counts = new_value("StringSplit", DataType::Int64);
  file_.add_node({.op = "StringSplit",
                  .inputs = {name_of(longer)},
                  .outputs = {name_of(pieces), name_of(counts)},
                  .attributes = {{"maxsplit", int64_t{0}}}});
  return without_last(as_vector(pieces));
}

Value OnnxGraph::matches_whole(Value texts, const std::string& pattern) {
  return node("RegexFullMatch", DataType::Bool, {texts}, {{"pattern", pattern}});
}

// [texts + 1, tokens], padded with empty strings.
Value OnnxGraph::tokenize(Value texts, OnnxAttribute rule) {
  const Value tokens =
      node("Tokenizer", DataType::String, {with_last_text(texts)},
           {std::move(rule), {"mark", int64_t{0}}, {"mincharnum", int64_t{1}}, {"pad_value", ""}}, OnnxDomain::Runtime);
  file_.declare(name_of(tokens), DataType::String, /*rank=*/2);
  return tokens;
}

Pieces OnnxGraph::pieces_of(Value tokens) {
  const Value is_token = !equal(tokens, constant(Tensor::scalar(std::string())));
  const Value with_last = node("Transpose", DataType::Int64, {node("NonZero", DataType::Int64, {is_token})});
  return {without_last(column_at(with_last, 0)), without_last(node("GatherND", DataType::String, {tokens, with_last}))};
}

// The standard StringSplit takes only one fixed delimiter.
Pieces OnnxGraph::find_all(Value texts, const std::string& pattern) {
  return pieces_of(tokenize(texts, {"tokenexp", pattern}));
}

Pieces OnnxGraph::split_at(Value texts, const std::string& pattern) {
  return pieces_of(tokenize(texts, {"separators", Tensor::vector(std::vector{pattern})}));
}

// No operator joins the strings along an axis, so each step joins neighbours. A row that is too long is cut short, but
// stays longer than `longest`.
Value OnnxGraph::join_each_row(Value characters, size_t longest) {
  const Value empty_column = node(
      "Expand", DataType::String,
      {constant(Tensor::scalar(std::string())), concat({as_vector(length(characters)), integers({1})}, /*axis=*/0)});
  const auto every_second_column = [&](Value matrix, int64_t begin, int64_t end) {
    return node("Slice", DataType::String, {matrix, integers({begin}), integers({end}), integers({1}), integers({2})});
  };
  Value parts = characters;
  for (size_t joined = 1; joined <= longest; joined *= 2) {
    const Value padded = concat({parts, empty_column}, /*axis=*/1);
    parts = node("StringConcat", DataType::String,
                 {every_second_column(padded, 0, -1), every_second_column(padded, 1, INT64_MAX)});
  }
  return column_at(parts, 0);
}

// The standard StringNormalizer would not do: it needs a locale, which many machines lack, and folds as that says.
Value OnnxGraph::respell(Value words, const Alphabet& alphabet) {
  // Most words need no change, and one that is too long would make the matrix of characters wide for nothing.
  constexpr size_t kMaxRepeatsInPattern = 1000;
  const Value unusual = true_positions(!matches_whole(words, "[a-z0-9]*"));
  Value positions = unusual;
  if (alphabet.longest_word <= kMaxRepeatsInPattern) {
    const Value is_short = matches_whole(rows_at(words, unusual), fmt::format(".{{0,{}}}", alphabet.longest_word));
    positions = rows_at(unusual, true_positions(is_short));
  }

  std::vector<std::string> given = {""};
  std::vector<std::string> folded = {""};
  for (const auto& [from, to] : alphabet.characters) {
    given.push_back(as_utf8(from));
    folded.push_back(as_utf8(to));
  }
  const Value characters =
      node("LabelEncoder", DataType::String, {tokenize(rows_at(words, positions), {"tokenexp", "."})},
           {{"keys_strings", Tensor::vector(given)},
            {"values_strings", Tensor::vector(folded)},
            {"default_string", as_utf8(Alphabet::kOther)}},
           OnnxDomain::MachineLearning);
  const Value respelt = without_last(join_each_row(characters, alphabet.longest_word));
  return node("ScatterElements", DataType::String, {words, positions, respelt});
}

// The operator sums doubles only if it is given doubles, and always gives floats.
Value OnnxGraph::sum_trees(const scoring::Forest& forest, size_t outputs, Value matrix,
                           const std::vector<int32_t>& columns) {
  const OnnxTrees trees = describe_for_onnx(forest, outputs, columns);
  if (!trees.signs.empty()) matrix = matrix * vector(trees.signs);
  const Value sums = node("TreeEnsembleRegressor", DataType::Float, {cast(matrix, DataType::Double)}, trees.attributes,
                          OnnxDomain::MachineLearning);
  return cast(sums, DataType::Double) * trees.unit;
}

}  // namespace sparseflow::exporting
