#include "learning/training/aligned_columns.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "base/execution/buffer.h"
#include "learning/inference/column_spec.h"
#include "learning/inference/date_column.h"

namespace sparseflow {
namespace {

// How one process holds a column.
struct PartKind {
  ColumnKind kind;
  bool is_list;
  // If not, its kind says nothing: a frame has to give an empty column some type.
  bool has_values;
};

bool has_any_value(const Column& column) {
  if (!column.holds_strings()) return !std::ranges::all_of(column.numbers, [](double x) { return std::isnan(x); });
  return std::ranges::any_of(column.codes, [&](uint32_t code) { return !column.values[code].empty(); });
}

Column blank_like(const Column& column, PartKind wanted, const MemoryBudget& memory) {
  Column blank{.name = column.name, .kind = wanted.kind, .style = {.is_list = wanted.is_list}};
  if (blank.holds_strings()) {
    blank.codes = Buffer<uint32_t>(column.size(), memory).share();
    blank.values = {""};
    return blank;
  }
  Buffer<double> numbers(column.size(), memory);
  std::ranges::fill(numbers, NAN);
  blank.numbers = std::move(numbers).share();
  return blank;
}

void align_kind(Column& column, const RunContext& context) {
  const PartKind own{.kind = column.kind, .is_list = column.style.is_list, .has_values = has_any_value(column)};
  std::vector<PartKind> parts = context.collective.concatenate(std::vector{own});
  if (std::ranges::any_of(parts, &PartKind::has_values))
    std::erase_if(parts, [](const PartKind& part) { return !part.has_values; });
  PartKind wanted = parts[0];
  for (const PartKind& part : parts) {
    if (part.is_list != wanted.is_list) refuse("column {} holds lists on some ranks only", quote(column.name));
    // The values of all processes then decide, as those of a file do.
    if (part.kind != wanted.kind) wanted.kind = ColumnKind::Strings;
  }
  // A frame declares that kind, and one rank is enough for it.
  if (std::ranges::count(parts, ColumnKind::Category, &PartKind::kind) > 0) wanted.kind = ColumnKind::Category;
  if (own.kind == wanted.kind && own.is_list == wanted.is_list) return;
  if (!own.has_values) {
    column = blank_like(column, wanted, context.memory);
    return;
  }
  if (!column.holds_strings()) column = converted_to_strings(column, context.memory);
  column.kind = wanted.kind;
}

void align_zone(Column& dates, const RunContext& context) {
  std::vector<int> own;
  if (dates.style.utc_offset) own.push_back(*dates.style.utc_offset);
  const std::vector<int> offsets = context.collective.concatenate(std::move(own));
  if (offsets.empty()) return;
  const auto [min, max] = std::ranges::minmax(offsets);
  dates.style.utc_offset = shared_utc_offset(min, max);
  if (dates.style.utc_offset) return;
  context.monitor.warn(fmt::format(
      "column {} is in different time zones on different ranks. Times are read as written, so convert them to one zone",
      quote(dates.name)));
}

// Into the first process's order.
void align_names(Dataset& data, const Collective& collective) {
  std::vector<std::string> own_names;
  for (const Column& column : data.columns) own_names.push_back(column.name);
  std::map<std::string, size_t> first_places;
  for (const std::string& name : collective.concatenate(own_names)) first_places.emplace(name, first_places.size());
  std::ranges::sort(own_names);
  for (const auto& [name, place] : first_places) {
    if (!std::ranges::binary_search(own_names, name))
      refuse("rank {} has no column {}, which another rank has", collective.process(), quote(name));
  }
  std::ranges::stable_sort(data.columns, {}, [&](const Column& column) { return first_places.at(column.name); });
}

}  // namespace

void align_columns(Dataset& data, const RunContext& context) {
  const Collective& collective = context.collective;
  if (!collective.is_distributed()) return;
  if (collective.any(data.sparse.has_value()) && !data.sparse)
    refuse("rank {} has a table, but another rank has a matrix of numbers", collective.process());
  align_names(data, collective);
  for (Column& column : data.columns) {
    align_kind(column, context);
    if (column.kind == ColumnKind::Date) align_zone(column, context);
  }
}

}  // namespace sparseflow
