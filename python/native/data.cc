// A Dataset that Python fills, column by column or with sparse rows. It shares the caller's arrays.

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "base/execution/buffer.h"
#include "bindings.h"
#include "learning/formats/numbers.h"
#include "learning/inference/column_spec.h"
#include "learning/inference/date_column.h"
#include "learning/inference/units.h"
#include "learning/table/dates.h"
#include "learning/table/names.h"
#include "learning/table/tags.h"
#include "learning/training/frame.h"

namespace sparseflow::python {
namespace {

template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Matrix = nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

// The caller's memory, which stays alive and is never written.
template <class T>
Array<T> shared(const Vector<T>& values) {
  return {std::span(values.data(), values.size()), std::make_shared<Vector<T>>(values)};
}

std::vector<std::string> names_of_columns(const Dataset& data) {
  std::vector<std::string> names;
  for (const Column& column : data.columns) names.push_back(column.name);
  return names;
}

// Dates are seconds since 1970.
void add_numbers(Dataset& data, std::string name, const Vector<double>& numbers, bool is_date) {
  data.columns.push_back(
      {.name = std::move(name), .kind = is_date ? ColumnKind::Date : ColumnKind::Number, .numbers = shared(numbers)});
}

// Each code is a position in `values`.
void add_strings(Dataset& data, std::string name, const Vector<uint32_t>& codes, std::vector<std::string> values,
                 bool is_category) {
  for (std::string& value : values) value = std::string(trimmed(value));
  data.columns.push_back({.name = std::move(name),
                          .kind = is_category ? ColumnKind::Category : ColumnKind::Strings,
                          .codes = shared(codes),
                          .values = std::move(values)});
}

// Each row is a list of strings.
void add_lists(Dataset& data, std::string name, const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::string> cells;
  for (const std::vector<std::string>& items : rows) {
    ListSpelling spelling;
    for (const std::string& item : items) spelling.add(item);
    cells.push_back(std::move(spelling).finish());
  }
  data.columns.push_back(Column::of_strings(std::move(name), cells));
  data.columns.back().style.is_list = true;
}

// A column's numbers, or else a list of its strings.
nb::object cells_of(const Dataset& data, size_t position) {
  const Column& column = data.columns.at(position);
  if (!column.holds_strings()) return numpy_array(std::vector(column.numbers.begin(), column.numbers.end()));
  std::vector<std::string_view> texts;
  for (const uint32_t code : column.codes) texts.emplace_back(column.values[code]);
  return nb::cast(texts);
}

bool holds_dates(const Dataset& data, size_t position) { return data.columns.at(position).kind == ColumnKind::Date; }

std::optional<int> offset_of_present_dates(const Column& dates) {
  int lowest = INT_MAX;
  int highest = INT_MIN;
  for (size_t row = 0; row < dates.size(); ++row) {
    if (std::isnan(dates.numbers[row])) continue;
    lowest = std::min(lowest, dates.utc_offsets[row]);
    highest = std::max(highest, dates.utc_offsets[row]);
  }
  return shared_utc_offset(lowest, highest);
}

// Turns a column of dates in UTC into the clock of their zone, given each row's offset in seconds east of UTC.
void set_utc_offsets(Dataset& data, size_t position, const Vector<int32_t>& offsets) {
  Column& column = data.columns.at(position);
  if (offsets.size() != column.numbers.size()) refuse("column {} needs an offset for each date", quote(column.name));
  Buffer<double> seconds(offsets.size());
  for (size_t row = 0; row < seconds.size(); ++row) seconds[row] = column.numbers[row] + offsets(row);
  column.numbers = std::move(seconds).share();
  column.utc_offsets = shared(offsets);
  column.style.utc_offset = offset_of_present_dates(column);
}

void make_categorical(Dataset& data, size_t position) {
  Column& column = data.columns.at(position);
  column = apply_spec({.kind = ColumnKind::Category}, column, data.origins, RunContext());
}

void remove_column_at(Dataset& data, size_t position) {
  if (position < data.columns.size()) data.columns.erase(data.columns.begin() + static_cast<ptrdiff_t>(position));
}

// The columns that the entries of an option such as --ignore would find. An entry that finds none is no error here.
std::vector<size_t> positions_of(const Dataset& data, const std::vector<std::string>& entries) {
  const ColumnNames names(data);
  std::vector<size_t> positions;
  for (const std::string& entry : entries) {
    const std::vector<std::string> parts = names.find(entry) ? std::vector{entry} : split_entries({entry});
    for (const std::string& name : parts) {
      if (const std::optional<size_t> position = names.find(name)) positions.push_back(*position);
    }
  }
  return positions;
}

void replace_column(Dataset& data, size_t position, const Dataset& lone) {
  data.columns.at(position) = lone.columns.at(0);
}

// Whether the strings are all numbers or missing, and some number needs a decimal comma.
bool shows_decimal_comma(const Dataset& data, size_t position) {
  bool needs_comma = false;
  for (const std::string& text : data.columns.at(position).values) {
    if (is_missing_word(text, {}) || may_mean_missing(text)) continue;
    const WrittenNumber number = read_quantity(text);
    if (!number.is_number()) return false;
    needs_comma |= number.needs_comma();
  }
  return needs_comma;
}

// A file's -999 was missing if training was told so, and the number must mean the same. A frame's never was.
void blank_missing_numbers(Dataset& data, const SupervisedModel& model) {
  const Schema& schema = model.frame().schema;
  if (schema.file_options.missing.empty() || model.frame().source.form != SourceForm::File) return;
  const ColumnNames names(data);
  for (const InputColumn& input : schema.columns()) {
    const std::optional<size_t> position = names.find(input.name);
    if (!position || input.kind != ColumnKind::Number) continue;
    Column& column = data.columns[*position];
    if (column.kind != ColumnKind::Number) continue;
    std::vector<double> numbers(column.numbers.begin(), column.numbers.end());
    for (const std::string& word : possible_entries(schema.file_options.missing)) {
      if (const std::optional<double> number = parse_double(word)) std::ranges::replace(numbers, *number, kMissing);
    }
    column.numbers = std::move(numbers);
  }
}

// For the columns that the model reads as numbers or dates, but that are strings here: how it reads each.
std::map<size_t, ColumnSpec> specs_of_written_columns(const Dataset& data, const SupervisedModel& model) {
  const Schema& schema = model.frame().schema;
  const ColumnNames names(data);
  std::map<size_t, ColumnSpec> specs;
  const auto add = [&](const std::string& name, const ColumnSpec& spec) {
    const std::optional<size_t> position = names.find(name);
    if (position && data.columns[*position].holds_strings())
      specs.emplace(*position, with_options(spec, schema.file_options));
  };
  for (const InputColumn& input : schema.columns()) {
    if (input.kind == ColumnKind::Number || input.kind == ColumnKind::Date) add(input.name, input.spec());
  }
  if (!schema.offset.empty()) add(schema.offset, schema.target_spec(schema.offset, ColumnKind::Number, {}));
  return specs;
}

// Reads each of the parts by the spec, and makes one column of them. A row is missing in all parts but one.
void merge_parts(Dataset& data, size_t position, const std::vector<Dataset>& parts, const ColumnSpec& spec) {
  Column& column = data.columns.at(position);
  std::vector<double> numbers(column.size(), kMissing);
  for (const Dataset& part : parts) {
    const Column read = apply_spec(spec, part.columns.at(0), data.origins, RunContext());
    for (size_t row = 0; row < numbers.size(); ++row) {
      if (!std::isnan(read.numbers[row])) numbers[row] = read.numbers[row];
    }
  }
  column = {.name = column.name, .kind = spec.kind, .numbers = std::move(numbers)};
}

void set_sparse(Dataset& data, const Vector<uint64_t>& offsets, const Vector<uint32_t>& indices,
                const Vector<float>& values) {
  data.sparse = SparseRows{.offsets = shared(offsets), .indices = shared(indices), .values = shared(values)};
}

void set_dense(Dataset& data, const Matrix& matrix) {
  data.sparse = SparseRows::from_dense({matrix.data(), matrix.size()}, matrix.shape(1));
}

}  // namespace

void bind_data(nb::module_& module) {
  const nb::class_<ColumnSpec> opaque_spec(module, "ColumnSpec");
  nb::class_<Dataset>(module, "Dataset")
      .def(nb::init<>())
      .def_prop_ro("rows", &Dataset::rows)
      .def_prop_ro("width", [](const Dataset& data) { return data.columns.size(); })
      .def_prop_ro("names", names_of_columns)
      .def_prop_ro("has_queries", [](const Dataset& data) { return data.queries.has_value(); })
      .def("set_queries", [](Dataset& data, const Dataset& lone) { data.queries = lone.columns.at(0); })
      .def("add_numbers", add_numbers, nb::arg("name"), nb::arg("numbers"), nb::arg("is_date"))
      .def("add_strings", add_strings)
      .def("add_lists", add_lists)
      .def("cells", cells_of)
      .def("holds_dates", holds_dates)
      .def("set_utc_offsets", set_utc_offsets)
      .def("make_categorical", make_categorical)
      .def("remove", remove_column_at)
      .def("positions_of", positions_of)
      .def("replace", replace_column)
      .def("shows_decimal_comma", shows_decimal_comma)
      .def("blank_missing_numbers", blank_missing_numbers)
      .def("specs_of_written_columns", specs_of_written_columns)
      .def("merge_parts", merge_parts)
      .def("set_sparse", set_sparse)
      .def("set_dense", set_dense);
}

}  // namespace sparseflow::python
