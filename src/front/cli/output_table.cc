#include "front/cli/output_table.h"

#include <fmt/format.h>

#include <ranges>
#include <utility>

#include "base/core/elements.h"
#include "base/core/fail.h"
#include "base/core/text.h"
#include "front/cli/output.h"
#include "front/interchange/composite_cells.h"
#include "learning/training/output_names.h"

namespace sparseflow::cli {
namespace {

DataType writable_dtype(DataType dtype) {
  if (dtype == DataType::UInt64) return dtype;
  const DataType widened = widened_dtype(dtype);
  const bool is_writable = widened == DataType::String || widened == DataType::Float || widened == DataType::Double;
  return is_writable ? widened : DataType::Int64;
}

constexpr const char* kListType = "+l";

const char* arrow_type_of(DataType dtype) {
  switch (writable_dtype(dtype)) {
    case DataType::String:
      return "u";
    case DataType::Float:
      return "f";
    case DataType::Double:
      return "g";
    case DataType::UInt64:
      return "L";
    default:
      return "l";
  }
}

void add_element(RowFields& fields, const Tensor& matrix, size_t at) {
  switch (matrix.dtype()) {
    case DataType::String:
      fields.add(matrix.values<TString>()[at].view());
      break;
    case DataType::Float:
      fields.add(matrix.values<float>()[at]);
      break;
    case DataType::Double:
      fields.add(matrix.values<double>()[at]);
      break;
    case DataType::UInt64:
      fields.add(std::to_string(matrix.values<uint64_t>()[at]));
      break;
    default:
      fields.add(std::to_string(matrix.values<int64_t>()[at]));
  }
}

// An output of one column always has its own key as the name.
std::vector<std::string> output_column_names(const std::map<std::string, int64_t>& widths) {
  // A width may come from the model's file alone.
  constexpr int64_t kMaxWidth = 1 << 24;
  std::vector<std::string> keys;
  std::vector<std::string> numbered;
  for (const auto& [key, width] : widths) {
    if (width > kMaxWidth) refuse("the output {} is too wide for a table", quote(key));
    if (width == 1) {
      keys.push_back(key);
    } else {
      for (int64_t i = 0; i < width; ++i) numbered.push_back(fmt::format("{}_{}", key, i));
    }
  }
  numbered = names_apart_from(std::move(numbered), keys);
  std::vector<std::string> names;
  auto next = numbered.begin();
  for (const auto& [key, width] : widths) {
    if (width == 1) {
      names.push_back(key);
    } else {
      names.insert(names.end(), next, next + width);
      next += width;
    }
  }
  return names;
}

}  // namespace

OutputTable::OutputTable(const Signature& signature, const Composites& composites,
                         const std::vector<std::string>& lists, std::vector<std::string> keep, TableWriter& writer)
    : composites_(composites.outputs), writer_(writer), lists_(lists.begin(), lists.end()) {
  for (std::string& name : keep) kept_.push_back({.name = std::move(name)});
  std::map<std::string, TensorInfo> dense = signature.outputs;
  for (const auto& [name, composite] : composites_) {
    for (const std::string& part : composite.parts) dense.erase(part);
    widths_[name] = 1;
    types_[name] = kListType;
  }
  for (const std::string& key : lists) {
    if (dense.contains(key)) continue;
    refuse_usage("--lists names {}, but the signature's dense outputs are: {}", quote(key),
                 fmt::join(dense | std::views::keys, ", "));
  }
  for (const auto& [key, output] : dense) {
    const PartialShape row = row_shape(output);
    widths_[key] = lists_.contains(key) || !row.is_complete() ? 1 : row.sizes().elements();
    types_[key] = lists_.contains(key) ? kListType : arrow_type_of(output.dtype);
  }
}

// Each is [rows, width], of strings, floats, doubles or integers of 64 bits.
NamedTensors OutputTable::as_matrices(const NamedTensors& outputs, size_t rows) const {
  NamedTensors matrices = with_composites_as_cells(outputs, composites_, rows);
  for (auto& [key, tensor] : matrices) {
    if (tensor.rank() == 0 || tensor.dim(0) != static_cast<int64_t>(rows)) {
      refuse("the output {} has the shape {}, which is not one row for each of {}", quote(key),
             tensor.shape().to_string(), rows);
    }
    if (lists_.contains(key)) tensor = rows_as_cells(tensor);
    tensor = cast(tensor, writable_dtype(tensor.dtype())).reshaped({tensor.dim(0), tensor.shape().axes(1).elements()});
  }
  return matrices;
}

void OutputTable::check_widths(const NamedTensors& matrices) const {
  for (const auto& [key, matrix] : matrices) {
    if (matrix.dim(1) == widths_.at(key)) continue;
    refuse("the output {} had {} a row, and now has {}. To write it as a column of lists, pass --lists {}", quote(key),
           counted(widths_.at(key), "value"), matrix.dim(1), printable(shell_word(key)));
  }
}

void OutputTable::write_header() {
  const std::vector<std::string> names = output_column_names(widths_);
  if (names.empty()) refuse("the outputs are empty, so they do not fit a table");
  std::vector<OutputColumn> columns;
  for (const auto& [key, width] : widths_) {
    for (int64_t i = 0; i < width; ++i) columns.push_back({names[columns.size()], types_.at(key)});
  }
  writer_.write_header(after_kept_columns(kept_, columns));
  has_header_ = true;
}

void OutputTable::write(const NamedTensors& outputs, size_t rows, const std::vector<Column>& kept) {
  const NamedTensors matrices = as_matrices(outputs, rows);
  if (!has_header_) {
    kept_.clear();
    for (const Column& column : kept) kept_.push_back({.name = column.name, .style = column.style});
    for (const auto& [key, matrix] : matrices) {
      widths_[key] = matrix.dim(1);
      if (types_[key] != kListType) types_[key] = arrow_type_of(matrix.dtype());
    }
  }
  // A later batch with rows may show other widths.
  if (rows == 0) return;
  if (!has_header_) write_header();
  check_widths(matrices);
  writer_.write_rows(rows, [&](size_t row, RowFields& fields) {
    for (const Column& column : kept) fields.add(column.text(row));
    for (const auto& [key, matrix] : matrices) {
      const size_t width = matrix.dim(1);
      for (size_t i = 0; i < width; ++i) add_element(fields, matrix, row * width + i);
    }
  });
}

void OutputTable::finish() {
  if (!has_header_) write_header();
}

}  // namespace sparseflow::cli
