// Writes the inputs, the codes of categories, the parts of dates, and the entries of sparse features.

#include "front/interchange/feature_graph.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "front/interchange/term_graph.h"
#include "front/interchange/text_patterns.h"
#include "learning/table/dates.h"
#include "learning/training/output_names.h"

namespace sparseflow::exporting {
namespace {

// Rounding to a float moves a number by up to 2^-24 of its size, which is much if it lies far from 0 and varies little.
bool is_too_fine_for_floats(const scoring::Linear& linear, size_t feature) {
  // In standard deviations. It lets through a column of two or three years.
  constexpr double kMaxRoundingError = 1e-3;
  const scoring::NumberTerm& term = linear.numbers[feature];
  if (std::ranges::any_of(term.levels, [](double level) { return std::abs(level) >= 0x1p24; })) return true;
  return 0x1p-24 * std::abs(term.mean) * term.scale > kMaxRoundingError;
}

bool is_too_fine_for_floats(const scoring::Forest& forest, size_t feature) {
  return std::ranges::any_of(forest.inputs, [&](const scoring::ForestInput& input) {
    const bool is_scaled = input.origin != 0 || input.factor != 1;
    return is_scaled && input.index == feature;
  });
}

bool is_padded(const std::string& value) {
  constexpr std::string_view kWhiteSpace = " \t\n\v\f\r";
  return !value.empty() &&
         (value.find_first_of(kWhiteSpace) == 0 || value.find_last_of(kWhiteSpace) == value.size() - 1);
}

// Our readers drop the spaces around a cell. Only a Dataset that a program filled in can teach a model values with
// them.
Value code_of_category(const scoring::CategoryFeature& category, Value cells) {
  const bool keeps_spaces = std::ranges::any_of(category.values, is_padded);
  return table_of_categories(category).look_up(keeps_spaces ? cells : cells.graph->strip(cells));
}

// From 0 for January. This is Howard Hinnant's civil_from_days, whose years begin in March and so end with the leap
// day.
Value month_of(Value day_of_cycle) {
  const Value less_leap_days = day_of_cycle - day_of_cycle / 1460;
  const Value with_centuries = less_leap_days + day_of_cycle / 36524;
  const Value year = (with_centuries - day_of_cycle / 146096) / 365;
  const Value common_days = year * 365;
  const Value with_leap_days = common_days + year / 4;
  const Value day_of_year = day_of_cycle - (with_leap_days - year / 100);
  const Value month_from_march = (day_of_year * 5 + 2) / 153;
  return (month_from_march + 2) % 12;
}

// It counts in integers, since a runtime may multiply by a divisor's reciprocal, and so put midnight in the day before.
Value code_of_date_part(const scoring::CategoryFeature& part, Value seconds) {
  // The calendar, with its weekdays, repeats after 400 years.
  constexpr double kDaysInCycle = 146'097;
  constexpr double kMaxDays = 1e7;  // as for DateParts
  // Counting from the start of a cycle long before any date keeps every number positive.
  constexpr double kDaysBefore1970 = 719'468 + 70 * kDaysInCycle;
  constexpr double kWeekdayOfFirstDay = 2;

  const Value is_missing = is_nan(seconds);
  const Value present = replace_where(is_missing, seconds, 0);
  const Value bounded = clamp(present, -kMaxDays * kSecondsADay, kMaxDays * kSecondsADay);
  const Value elapsed = as_type(DataType::Int64, map(Function::Floor, bounded)) + kDaysBefore1970 * kSecondsADay;
  const size_t unseen = part.values.size();
  if (part.part == ColumnPart::Hour) return replace_where(is_missing, elapsed / kSecondsAnHour % 24, unseen);

  const Value days = elapsed / kSecondsADay;
  if (part.part == ColumnPart::Weekday) return replace_where(is_missing, (days + kWeekdayOfFirstDay) % 7, unseen);
  if (part.part == ColumnPart::Month) return replace_where(is_missing, month_of(days % kDaysInCycle), unseen);

  const Value day = days - (kDaysBefore1970 + part.first_day);
  const Value not_early = replace_where(day < 0, day, unseen);
  const Value not_late = replace_where(day > unseen, not_early, unseen);
  return replace_where(is_missing, not_late, unseen);
}

std::string meaning_of(const scoring::SourceColumn& column) {
  if (column.kind == ColumnKind::Number) return "Numbers. A missing one is NaN.";
  if (column.kind == ColumnKind::Category) return "Categories. A missing one is empty.";
  if (column.kind == ColumnKind::Text) return "Text or tags. A missing cell is empty.";
  if (column.is_in_utc) return "Seconds since 1970 in UTC. A missing date is NaN.";
  return "Seconds since 1970 on the local clock, with any zone left off. A missing date is NaN.";
}

}  // namespace

std::vector<std::string> input_names(const scoring::Description& model, const ScoringGraph::Conventions& conventions) {
  std::vector<std::string> names;
  for (const scoring::SourceColumn& column : model.preprocessing.columns) names.push_back(column.name);
  if (!model.offset_column.empty()) names.push_back(model.offset_column);
  if (!conventions.inputs_and_outputs_share_names) return names;
  std::vector<std::string> taken = {"", "prediction"};
  if (model.link == Link::Logit) taken.emplace_back("probabilities");
  return names_apart_from(std::move(names), taken);
}

bool needs_doubles(const scoring::Description& model, size_t column) {
  const std::vector<scoring::NumberFeature>& numbers = model.preprocessing.numbers;
  const size_t feature = std::ranges::find(numbers, column, &scoring::NumberFeature::column) - numbers.begin();
  return std::visit([&](const auto& arithmetic) { return is_too_fine_for_floats(arithmetic, feature); },
                    model.arithmetic);
}

FeatureGraph::FeatureGraph(ScoringGraph& graph, const scoring::Description& model)
    : graph_(graph), model_(model), codes_(model.preprocessing.categories.size()) {
  const DataType number_type = graph.conventions().number_type;
  const std::vector<std::string> names = input_names(model, graph.conventions());
  for (size_t position = 0; position < model.preprocessing.columns.size(); ++position) {
    const scoring::SourceColumn& column = model.preprocessing.columns[position];
    DataType dtype = DataType::String;
    if (column.kind == ColumnKind::Date) dtype = DataType::Double;
    if (column.kind == ColumnKind::Number) dtype = needs_doubles(model, position) ? DataType::Double : number_type;
    columns_.push_back(graph.input({.name = names[position], .meaning = meaning_of(column)}, dtype));
  }
  if (!model.preprocessing.is_sparse) {
    row_count_ = graph.length(columns_.at(0));
  } else if (model.source.form == SourceForm::DenseMatrix && graph.conventions().takes_dense_columns) {
    add_matrix_inputs();
  } else {
    add_sparse_inputs();
  }
  if (!model.offset_column.empty()) offsets_ = graph.input({.name = names.back(), .meaning = "Offsets."}, number_type);
}

// The three parts of a tf.SparseTensor.
void FeatureGraph::add_sparse_inputs() {
  const Value coordinates =
      graph_.input({"indices", {Port::kEntries, 2}, "The row and the index of each entry."}, DataType::Int64);
  const Value values = graph_.input({"values", {Port::kEntries}, "The value of each entry."}, DataType::Float);
  const Value shape = graph_.input({"dense_shape", {2}, "The numbers of rows and of columns."}, DataType::Int64);
  fed_entries_ = {column_at(coordinates, 0), column_at(coordinates, 1), values};
  row_count_ = rows_at(shape, graph_.scalar(0, DataType::Int64));
}

// The columns "0", "1", ..., as where a matrix is read as a table. Each cell is an entry.
void FeatureGraph::add_matrix_inputs() {
  const size_t width = model_.source.width;
  std::vector<Value> columns;
  for (size_t position = 0; position < width; ++position)
    columns.push_back(graph_.input({.name = std::to_string(position)}, graph_.conventions().number_type));
  row_count_ = graph_.length(columns.at(0));
  for (Value& column : columns) column = as_column(column);
  const Value values = as_type(DataType::Float, as_vector(graph_.concat(columns, /*axis=*/1)));
  const Value cells = graph_.range(graph_.length(values));
  fed_entries_ = {cells / width, cells % width, values};
}

Value FeatureGraph::zeros() { return as_type(DataType::Double, graph_.range(row_count_)) * 0; }

Value FeatureGraph::number(size_t feature) {
  const size_t column = model_.preprocessing.numbers[feature].column;
  const bool is_date = model_.preprocessing.columns[column].kind == ColumnKind::Date;
  return is_date ? columns_[column] / kSecondsADay : columns_[column];
}

Value FeatureGraph::code(size_t feature) {
  if (!codes_[feature]) {
    const scoring::CategoryFeature& category = model_.preprocessing.categories[feature];
    const Value cells = columns_[category.column];
    const bool is_whole = category.part == ColumnPart::Whole;
    codes_[feature] = is_whole ? code_of_category(category, cells) : code_of_date_part(category, cells);
  }
  return *codes_[feature];
}

bool FeatureGraph::has_sparse_features() const {
  const auto has_terms = [](const scoring::TextFeatures& text) { return !text.terms.empty(); };
  return !model_.preprocessing.sparse_indices.empty() || std::ranges::any_of(model_.preprocessing.texts, has_terms);
}

Entries FeatureGraph::entries_with_indices(const std::vector<int64_t>& indices) {
  const Value columns = table_of_positions(indices).look_up(fed_entries_.columns);
  Entries entries = Entries{fed_entries_.rows, columns, fed_entries_.values}.before_column(indices.size());
  const std::vector<double>& means = model_.source.column_means;
  if (means.empty()) return entries;

  std::vector<float> fills;
  for (const uint64_t index : indices) fills.push_back(index < means.size() ? static_cast<float>(means[index]) : 0);
  const Value entry_fills = rows_at(graph_.vector(fills), entries.columns);
  entries.values = replace_where(is_nan(entries.values), entries.values, entry_fills);
  return entries;
}

Entries FeatureGraph::all_entries() {
  const scoring::Preprocessing& preprocessing = model_.preprocessing;
  if (preprocessing.is_sparse)
    return entries_with_indices({preprocessing.sparse_indices.begin(), preprocessing.sparse_indices.end()});

  std::vector<Value> rows;
  std::vector<Value> columns;
  std::vector<Value> values;
  size_t first_feature = 0;
  for (const scoring::TextFeatures& text : preprocessing.texts) {
    if (text.terms.empty()) continue;
    const Entries terms = write_terms(text, columns_[text.column]);
    rows.push_back(terms.rows);
    columns.push_back(terms.columns + first_feature);
    values.push_back(terms.values);
    first_feature += text.terms.size();
  }
  return {graph_.concat(rows, /*axis=*/0), graph_.concat(columns, /*axis=*/0), graph_.concat(values, /*axis=*/0)};
}

Entries FeatureGraph::entries_of(const std::vector<size_t>& features) {
  const scoring::Preprocessing& preprocessing = model_.preprocessing;
  std::vector<int64_t> keys;
  for (const size_t feature : features)
    keys.push_back(static_cast<int64_t>(preprocessing.is_sparse ? preprocessing.sparse_indices[feature] : feature));
  if (preprocessing.is_sparse) return entries_with_indices(keys);

  // A text's other terms count towards its length, so they are found too.
  Entries entries = all_entries();
  entries.columns = table_of_positions(keys).look_up(entries.columns);
  return entries.before_column(keys.size());
}

Value position_among_pairs(const std::vector<scoring::CodePair>& pairs, PairSide first, PairSide second) {
  const size_t second_codes = second.unseen + 1;
  std::vector<int64_t> keys;
  keys.reserve(pairs.size());
  for (const auto& [first_code, second_code] : pairs) {
    const size_t high = first_code == scoring::kUnseen ? first.unseen : first_code;
    const size_t low = second_code == scoring::kUnseen ? second.unseen : second_code;
    keys.push_back(static_cast<int64_t>(high * second_codes + low));
  }
  return table_of_positions(keys).look_up(first.codes * second_codes + second.codes);
}

}  // namespace sparseflow::exporting
