// Converts a batch's cells to Examples, dense tensors or a sparse tensor.

#include "front/interchange/signature_feeder.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "base/core/elements.h"
#include "base/core/fail.h"
#include "base/core/text.h"
#include "front/interchange/composite_cells.h"
#include "front/interchange/input_values.h"
#include "front/interchange/list_cells.h"
#include "learning/formats/numbers.h"
#include "runtime/wire/example.h"

namespace sparseflow {
namespace {

// A width comes from the model's file, and a column name is made for each value.
constexpr int64_t kMaxFeatureWidth = 1 << 20;
// Enough work to be worth handing to a thread.
constexpr size_t kExamplesPerBlock = 256;

// Whether a feature may have any number of values.
bool is_list(const ExampleFeature& feature) { return feature.width < 0; }

// A feature of any length gets one column.
size_t column_count(const ExampleFeature& feature) { return std::max<int64_t>(feature.width, 1); }

// The cells of a batch, checked against the dtypes that they are read as.
struct InputCells {
  std::optional<int64_t> integer(const Column& column, size_t row, DataType dtype) const {
    const CellPlace place{batch.origins, row, column.name};
    return read_integer_input(column.values[column.codes[row]], dtype, missing_words, place);
  }

  // A missing one is -1, as TensorFlow's feature columns take it, if the dtype has that value.
  int64_t required_integer(const Column& column, size_t row, DataType dtype) const {
    if (const std::optional<int64_t> value = integer(column, row, dtype)) return *value;
    if (has_negative_values(dtype)) return -1;
    refuse("{}: column {} is missing, and the model's {} has no missing value. Fill it in, or remove the row",
           batch.origins.place(row), quote(column.name), dtype_name(dtype));
  }

  double number(const Column& column, size_t row, DataType dtype) const {
    check_input_fits(column.numbers[row], dtype, {batch.origins, row, column.name});
    return column.numbers[row];
  }

  const Dataset& batch;
  std::span<const std::string> missing_words;
};

// One row's values of a feature. Only the list of its dtype is used.
struct FeatureValues {
  bool empty() const { return strings.empty() && floats.empty() && integers.empty(); }

  std::vector<std::string_view> strings;
  std::vector<float> floats;
  std::vector<int64_t> integers;
  std::unique_ptr<const ListItem> list;  // that the strings point into, if not into the column
};

// Text outside brackets is one value, spaces and all: feature columns parse every category as a list.
FeatureValues listed_strings(std::string_view cell, const CellPlace& place) {
  std::optional<ListItem> list = list_in_brackets(cell, DataType::String, place);
  if (!list) return cell.empty() ? FeatureValues() : FeatureValues{.strings = {cell}};
  FeatureValues values{.list = std::make_unique<const ListItem>(std::move(*list))};
  for (const ListItem& item : values.list->items) values.strings.push_back(text_of_item(item, place));
  return values;
}

FeatureValues listed_values(DataType dtype, const Column& column, size_t row, const InputCells& cells) {
  const std::string& cell = column.values[column.codes[row]];
  const CellPlace place{cells.batch.origins, row, column.name};
  if (dtype == DataType::String) return listed_strings(cell, place);
  FeatureValues values;
  if (is_missing_word(trimmed(cell), cells.missing_words)) return values;
  const ListItem list = list_in_cell(cell, dtype, place);
  for (const ListItem& item : list.items) {
    const std::string& text = text_of_item(item, place);
    if (dtype == DataType::Int64) {
      values.integers.push_back(integer_in_list(text, dtype, place));
    } else {
      values.floats.push_back(static_cast<float>(number_in_list(text, dtype, place)));
    }
  }
  return values;
}

// An empty cell is a value left out.
FeatureValues feature_values(const ExampleFeature& feature, std::span<const Column> columns, size_t row,
                             const InputCells& cells) {
  const DataType dtype = feature.dtype;
  if (is_list(feature)) return listed_values(dtype, columns.front(), row, cells);
  FeatureValues values;
  for (const Column& column : columns) {
    if (dtype == DataType::Int64) {
      if (const std::optional<int64_t> integer = cells.integer(column, row, dtype)) values.integers.push_back(*integer);
    } else if (column.holds_strings()) {
      const std::string& text = column.values[column.codes[row]];
      if (!text.empty()) values.strings.push_back(text);
    } else if (!std::isnan(column.numbers[row])) {
      values.floats.push_back(static_cast<float>(cells.number(column, row, dtype)));
    }
  }
  return values;
}

// A zero, which serves as a number, an id or a word.
FeatureValues placeholder_value(DataType dtype) {
  if (dtype == DataType::Int64) return {.integers = {0}};
  if (dtype == DataType::String) return {.strings = {"0"}};
  return {.floats = {0}};
}

enum class AbsentLists { LeftOut, Filled };

std::string encode_example(const std::vector<ExampleFeature>& features, std::span<const Column> columns, size_t row,
                           const InputCells& cells, AbsentLists absent_lists) {
  constexpr uint32_t kMapField = wire::FeaturesField::kFeature;
  wire::Message message;
  for (const ExampleFeature& feature : features) {
    FeatureValues values = feature_values(feature, columns.first(column_count(feature)), row, cells);
    columns = columns.subspan(column_count(feature));
    if (absent_lists == AbsentLists::Filled && is_list(feature) && values.empty())
      values = placeholder_value(feature.dtype);
    if (!values.strings.empty()) message.add_entry(kMapField, feature.name, wire::encode_feature(values.strings));
    if (!values.floats.empty()) message.add_entry(kMapField, feature.name, wire::encode_feature(values.floats));
    if (!values.integers.empty()) message.add_entry(kMapField, feature.name, wire::encode_feature(values.integers));
  }
  return wire::Message().add(wire::ExampleField::kFeatures, message).take();
}

Tensor as_examples(const std::vector<ExampleFeature>& features, std::span<const Column> columns,
                   const InputCells& cells, SignatureFeeder::Padding padding, const ThreadPool& pool) {
  const size_t rows = cells.batch.rows();
  const bool is_padded = padding == SignatureFeeder::Padding::OneRow;
  Tensor examples(DataType::String, {static_cast<int64_t>(is_padded ? rows + 1 : rows)});
  pool.parallel_blocks(rows, kExamplesPerBlock, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row)
      examples.mutable_values<TString>()[row] = encode_example(features, columns, row, cells, AbsentLists::LeftOut);
  });
  if (is_padded)
    examples.mutable_values<TString>()[rows] = encode_example(features, columns, 0, cells, AbsentLists::Filled);
  return examples;
}

// The type in which cells are gathered, before the cast to the input's own.
DataType widest_type(DataType dtype) {
  if (dtype == DataType::String) return DataType::String;
  return is_float_input(dtype) ? DataType::Double : DataType::Int64;
}

// A missing float is NaN, and a missing string is empty.
Tensor as_tensor(const TensorInfo& input, std::span<const Column> columns, const InputCells& cells) {
  const auto rows = static_cast<int64_t>(cells.batch.rows());
  Tensor values(widest_type(input.dtype), {rows, std::ssize(columns)});
  size_t position = 0;
  for (size_t row = 0; row < cells.batch.rows(); ++row) {
    for (const Column& column : columns) {
      if (values.dtype() == DataType::String) {
        values.mutable_values<TString>()[position] = column.text(row);
      } else if (values.dtype() == DataType::Double) {
        values.mutable_values<double>()[position] = cells.number(column, row, input.dtype);
      } else {
        values.mutable_values<int64_t>()[position] = cells.required_integer(column, row, input.dtype);
      }
      ++position;
    }
  }
  return cast(values, input.dtype).reshaped(Shape{rows} + row_shape(input));
}

NamedTensors as_sparse_tensor(const SparseRows& rows, const CompositeInfo& input, const RowOrigins& origins) {
  std::vector<int64_t> coordinates;
  int64_t width = std::max<int64_t>(declared_width(input), 0);
  for (size_t row = 0; row < rows.rows(); ++row) {
    for (size_t entry = rows.offsets[row]; entry < rows.offsets[row + 1]; ++entry) {
      check_sparse_index(rows.id(entry), input, origins, row);
      if (input.dtype != DataType::Float) check_input_fits(rows.values[entry], input.dtype, {origins, row, "values"});
      const auto index = static_cast<int64_t>(rows.id(entry));
      coordinates.insert(coordinates.end(), {static_cast<int64_t>(row), index});
      width = std::max(width, index + 1);
    }
  }
  return {{input.parts[0], Tensor::of<int64_t>({std::ssize(rows.values), 2}, coordinates)},
          {input.parts[1], cast(Tensor::vector(rows.values), input.dtype)},
          {input.parts[2], Tensor::of<int64_t>({2}, {static_cast<int64_t>(rows.rows()), width})}};
}

// The sparse matrix of numbers that is all of a signature's inputs, if there is one.
std::optional<CompositeInfo> only_sparse_matrix(const Signature& signature, const Composites& composites) {
  const std::vector<std::string> plain_parts = {"indices", "values", "dense_shape"};
  if (signature.inputs.size() != plain_parts.size()) return std::nullopt;
  if (std::ranges::all_of(plain_parts, [&](const std::string& key) { return signature.inputs.contains(key); })) {
    return CompositeInfo{
        .kind = CompositeInfo::Kind::Sparse, .dtype = signature.inputs.at("values").dtype, .parts = plain_parts};
  }
  if (composites.inputs.empty()) return std::nullopt;
  const CompositeInfo& input = composites.inputs.begin()->second;
  const bool may_be_matrix = !input.shape.has_rank() || input.shape.sizes().rank() == 2;
  if (input.kind != CompositeInfo::Kind::Sparse || input.dtype == DataType::String || !may_be_matrix)
    return std::nullopt;
  return input;
}

BatchReader::Wanted column_of_composite(const std::string& name) {
  return {.name = name, .kind = ColumnKind::Strings, .purpose = "that the model needs"};
}

}  // namespace

SignatureFeeder::SignatureFeeder(const SavedModel& model, const std::string& signature, const FileOptions& options)
    : SignatureFeeder(model.signature_named(signature), model.composites(signature), model.example_features(signature),
                      options) {}

SignatureFeeder::SignatureFeeder(const Signature& signature, const Composites& composites,
                                 std::vector<ExampleFeature> features, const FileOptions& options)
    : signature_(signature),
      composites_(composites),
      missing_words_(possible_entries(options.missing)),
      features_(std::move(features)),
      takes_examples_(!features_.empty()),
      sparse_rows_(only_sparse_matrix(signature_, composites_)) {
  if (takes_examples_ || sparse_rows_) return;
  std::set<std::string> parts;
  for (const auto& [name, composite] : composites_.inputs) parts.insert(composite.parts.begin(), composite.parts.end());
  for (const auto& [name, input] : signature_.inputs) {
    if (parts.contains(name)) continue;
    const PartialShape row = row_shape(input);
    features_.push_back({.name = name, .dtype = input.dtype, .width = row.is_complete() ? row.sizes().elements() : -1});
  }
}

std::optional<BatchReader::Wanted> SignatureFeeder::column_of_sparse_rows() const {
  if (!sparse_rows_ || composites_.inputs.empty()) return std::nullopt;
  return column_of_composite(composites_.inputs.begin()->first);
}

bool SignatureFeeder::takes_records() const {
  return signature_.inputs.size() == 1 && signature_.inputs.begin()->second.dtype == DataType::String;
}

NamedTensors SignatureFeeder::inputs_of_records(const Tensor& records) const {
  const auto& [key, input] = *signature_.inputs.begin();
  const bool is_column = row_shape(input) == Shape{1};
  return {{key, is_column ? records.reshaped({records.size(), 1}) : records}};
}

std::vector<BatchReader::Wanted> SignatureFeeder::wanted_columns() const {
  std::vector<BatchReader::Wanted> wanted;
  for (const ExampleFeature& feature : features_) {
    if (feature.width > kMaxFeatureWidth) refuse("the input {} is too wide for a table", quote(feature.name));
    const bool is_number = is_float_input(feature.dtype) && !is_list(feature);
    for (size_t i = 0; i < column_count(feature); ++i) {
      wanted.push_back({.name = feature.width > 1 ? fmt::format("{}_{}", feature.name, i) : feature.name,
                        .kind = is_number ? ColumnKind::Number : ColumnKind::Strings,
                        .purpose = "that the model needs",
                        .may_be_dates = is_number && feature.dtype == DataType::Double});
    }
  }
  if (sparse_rows_) return wanted;
  for (const auto& [name, composite] : composites_.inputs) wanted.push_back(column_of_composite(name));
  return wanted;
}

bool SignatureFeeder::needs_padding(const Dataset& batch, std::span<const Column> columns) const {
  // The padding could not be taken off a sparse or ragged output as it is off the others.
  if (!takes_examples_ || batch.rows() == 0 || !composites_.outputs.empty()) return false;
  const InputCells cells{batch, missing_words_};
  for (const ExampleFeature& feature : features_) {
    const std::span<const Column> own = columns.first(column_count(feature));
    columns = columns.subspan(own.size());
    if (!is_list(feature)) continue;
    size_t row = 0;
    while (row < batch.rows() && feature_values(feature, own, row, cells).empty()) ++row;
    if (row == batch.rows()) return true;
  }
  return false;
}

std::vector<size_t> SignatureFeeder::groups_of(const Dataset& batch, std::span<const Column> columns) const {
  std::vector<size_t> groups(batch.rows());
  if (takes_examples_ || std::ranges::none_of(features_, is_list)) return groups;
  std::map<std::vector<int64_t>, size_t> group_by_lengths;
  for (size_t row = 0; row < batch.rows(); ++row) {
    std::vector<int64_t> lengths;
    size_t position = 0;
    for (const ExampleFeature& feature : features_) {
      if (is_list(feature)) {
        const Shape shape =
            shape_of_list(signature_.inputs.at(feature.name), columns[position], row, batch.origins, missing_words_);
        lengths.insert(lengths.end(), shape.begin(), shape.end());
      }
      position += column_count(feature);
    }
    const size_t new_group = group_by_lengths.size();
    groups[row] = group_by_lengths.try_emplace(std::move(lengths), new_group).first->second;
  }
  return groups;
}

NamedTensors SignatureFeeder::inputs_of(const Dataset& batch, std::span<const Column> columns, Padding padding,
                                        const ThreadPool& pool) const {
  if (sparse_rows_ && batch.sparse) return as_sparse_tensor(*batch.sparse, *sparse_rows_, batch.origins);
  const InputCells cells{batch, missing_words_};
  if (takes_examples_) return inputs_of_records(as_examples(features_, columns, cells, padding, pool));

  NamedTensors inputs;
  for (const ExampleFeature& feature : features_) {
    const size_t width = column_count(feature);
    const TensorInfo& input = signature_.inputs.at(feature.name);
    inputs[feature.name] = is_list(feature) ? lists_as_tensor(input, columns.front(), batch.origins, missing_words_)
                                            : as_tensor(input, columns.first(width), cells);
    columns = columns.subspan(width);
  }
  for (const auto& [name, composite] : composites_.inputs) {
    add_composite_input(composite, signature_, columns.front(), batch.origins, inputs);
    columns = columns.subspan(1);
  }
  return inputs;
}

}  // namespace sparseflow
