#include "learning/training/learn_schema.h"

#include <cmath>
#include <optional>

#include "base/core/fail.h"
#include "learning/features/dataset_checks.h"
#include "learning/inference/column_kind.h"
#include "learning/inference/tag_detection.h"
#include "learning/inference/units.h"
#include "learning/objectives/loss_table.h"
#include "learning/table/booleans.h"
#include "learning/table/dates.h"
#include "learning/training/column_checks.h"

namespace sparseflow {
namespace {

bool has_time_of_day(const Column& dates, const Collective& collective) {
  const auto is_not_midnight = [](double seconds) { return std::abs(std::fmod(seconds, kSecondsADay)) > 0; };
  return collective.any(std::ranges::any_of(dates.numbers, is_not_midnight));
}

InputColumn learn_column(const Column& column, int ngrams, std::optional<char> tag_separator,
                         const RunContext& context) {
  InputColumn input{.name = column.name, .kind = column.kind, .style = column.style};
  if (input.style.is_percent) input.style.unit = "%";
  input.style.date_format.clear();  // the schema has one for all its columns
  if (column.kind == ColumnKind::Number)
    input.style.is_boolean = !context.collective.any(!are_zeros_and_ones(column.numbers));
  if (column.kind == ColumnKind::Text) input.vocabulary = Vocabulary(column, ngrams, tag_separator, context);
  if (column.kind == ColumnKind::Date) input.has_time_of_day = has_time_of_day(column, context.collective);
  if (column.kind != ColumnKind::Category) return input;
  input.categories = Categories::of(column, context);
  if (const auto twins = input.categories.case_twins()) {
    context.monitor.note(fmt::format("column {} has both {} and {}, which stay apart", quote(column.name),
                                     quote(twins->first), quote(twins->second)));
  }
  return input;
}

// Values such as "007" or "5 kg" may be read as categories, but under a loss for quantities they can only be numbers.
bool is_quantity_read_as_categories(const Column& label, Loss loss, const Collective& collective) {
  if (label.kind != ColumnKind::Category || loss == Loss::Auto || find_loss(loss)->is_for_classes) return false;
  const auto is_word = [](const std::string& text) { return !text.empty() && !read_quantity(text).is_number(); };
  return !collective.any(std::ranges::any_of(label.values, is_word));
}

// Clicked or not, as a ranker's label.
bool holds_only_booleans(const Column& label) {
  const auto is_boolean = [](const std::string& text) { return text.empty() || read_boolean(text); };
  return label.holds_strings() && std::ranges::all_of(label.values, is_boolean);
}

void learn_columns(Dataset& data, const ColumnRoles& roles, const SupervisedOptions& options, Schema& schema,
                   const RunContext& context) {
  for (size_t position = 0; position < data.columns.size(); ++position) {
    Column& column = data.columns[position];
    if (roles.is_ignored[position] || (schema.is_sparse && position == roles.split && roles.is_feature(position))) {
      schema.ignored.push_back(column.name);
      continue;
    }
    // A file's reader has only guessed the kind, but a frame declares it.
    const bool is_held_as_categories = column.kind == ColumnKind::Category && data.origins.files.empty();
    infer_kind(column, roles.kinds[position], {options, data.origins, context});
    const bool has_given_kind = roles.kinds[position] != ColumnKind::Strings;
    const bool is_inferred_label = position == roles.label && !has_given_kind;
    if (is_inferred_label && is_quantity_read_as_categories(column, options.loss, context.collective))
      infer_kind(column, ColumnKind::Number, {options, data.origins, context});
    if (position == roles.label && options.loss == Loss::Ranking && holds_only_booleans(column))
      column = apply_spec({.kind = ColumnKind::Number, .style = {.is_boolean = true}}, column, data.origins, context);
    if (!roles.is_feature(position)) {
      if (column.style.is_list) refuse_lists(column);
      if (column.kind == ColumnKind::Number) schema.target_styles.push_back({column.name, column.style});
      continue;
    }
    std::optional<char> tag_separator;
    if (!has_given_kind && !is_held_as_categories && column.holds_strings())
      tag_separator = find_tag_separator(column, context.collective);
    if (tag_separator) column.kind = ColumnKind::Text;
    // A column whose kind the user gave is kept, whatever it looks like.
    if (!has_given_kind && is_useless(column, context)) {
      schema.ignored.push_back(column.name);
      continue;
    }
    if (schema.is_sparse)
      refuse("beside sparse rows, the column {} must be the label, the weight or the offset", quote(column.name));
    const double fraction = static_cast<double>(position) / static_cast<double>(data.columns.size());
    context.monitor.progress("Encoding", fraction, column.name);
    schema.add(learn_column(column, options.ngrams, tag_separator, context));
  }
}

}  // namespace

Schema learn_schema(Dataset& data, const ColumnRoles& roles, const SupervisedOptions& options,
                    const RunContext& context) {
  Schema schema;
  schema.is_sparse = data.sparse.has_value();
  schema.file_options = {.missing = options.missing, .date_format = options.date_format};
  schema.headerless_width = data.has_header ? 0 : data.columns.size();
  schema.label = data.columns[*roles.label].name;
  if (roles.weight) schema.weight = data.columns[*roles.weight].name;
  if (roles.offset) schema.offset = data.columns[*roles.offset].name;
  learn_columns(data, roles, options, schema, context);
  if (schema.is_sparse) {
    data.sparse = checked_rows(*data.sparse, data.origins, context);
    schema.ids = FeatureIds(*data.sparse, context);
  }
  if (schema.columns().empty() && schema.ids.seen_count() == 0)
    refuse("{} has no feature to learn from, only the label", data.origins.source());
  return schema;
}

}  // namespace sparseflow
