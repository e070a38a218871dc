#include "learning/inference/stored_types.h"

#include <algorithm>
#include <cmath>

#include "base/core/fail.h"
#include "learning/inference/date_column.h"

namespace sparseflow {
namespace {

std::optional<int> offset_of_stored_dates(const Column& dates, const Collective& collective) {
  double min_offset = INFINITY;
  double max_offset = -INFINITY;
  for (size_t row = 0; row < dates.size(); ++row) {
    if (std::isnan(dates.numbers[row])) continue;
    const double offset = dates.utc_offsets.empty() ? 0 : dates.utc_offsets[row];
    min_offset = std::min(min_offset, offset);
    max_offset = std::max(max_offset, offset);
    if (dates.utc_offsets.empty()) break;
  }
  min_offset = -collective.max(-min_offset);
  max_offset = collective.max(max_offset);
  return shared_utc_offset(min_offset, max_offset);
}

}  // namespace

void apply_stored_type(Column& column, const StoredColumn& stored, const Collective& collective) {
  if (column.holds_strings()) {
    column.style.is_list = stored.type == StoredType::Tags;
  } else if (stored.type == StoredType::Dates) {
    column.kind = ColumnKind::Date;
    if (stored.has_zone) column.style.utc_offset = offset_of_stored_dates(column, collective);
  }
}

void refuse_stored_type(const StoredColumn& stored, const std::string& column_name, const std::string& file_name) {
  refuse(
      "{}: column {} holds {}. A column must hold numbers, strings, dates or lists of tags: convert it, or train "
      "with --ignore {}",
      file_name, quote(column_name), stored.content, column_name);
}

void AgreedType::add(const StoredColumn& stored, const std::string& column_name, const std::string& file_name) {
  if (!stored.has_values) return;
  if (stored.type == StoredType::Cells) {
    has_cells_ = true;
    return;
  }
  if (!typed_) {
    typed_ = stored;
    file_name_ = file_name;
  }
  if (stored.type != typed_->type) {
    refuse("{}: column {} holds {}, but in {} it holds {}. Write them with one type, or pass --ignore {}", file_name,
           quote(column_name), stored.content, file_name_, typed_->content, column_name);
  }
  typed_->has_zone |= stored.has_zone;
  typed_->is_categorical |= stored.is_categorical;
}

void AgreedType::share(std::vector<AgreedType>& types, const std::vector<std::string>& column_names,
                       const Collective& collective) {
  const bool has_types = std::ranges::any_of(types, [](const AgreedType& type) { return type.typed_.has_value(); });
  if (!collective.is_distributed() || !collective.any(has_types)) return;
  struct Found {
    bool has_cells;
    bool is_typed;
    StoredType type;
    bool has_zone;
    bool is_categorical;
  };
  std::vector<Found> found;
  std::vector<std::string> contents;
  std::vector<std::string> file_names;
  for (const AgreedType& own : types) {
    const StoredColumn typed = own.typed_.value_or(StoredColumn());
    found.push_back({own.has_cells_, own.typed_.has_value(), typed.type, typed.has_zone, typed.is_categorical});
    contents.push_back(typed.content);
    file_names.push_back(own.file_name_);
  }
  found = collective.concatenate(std::move(found));
  contents = collective.concatenate(std::move(contents));
  file_names = collective.concatenate(std::move(file_names));
  std::ranges::fill(types, AgreedType());
  for (size_t i = 0; i < found.size(); ++i) {
    const size_t column = i % types.size();
    types[column].has_cells_ |= found[i].has_cells;
    const StoredColumn stored{.type = found[i].type,
                              .content = contents[i],
                              .has_zone = found[i].has_zone,
                              .is_categorical = found[i].is_categorical,
                              .has_values = found[i].is_typed};
    types[column].add(stored, column_names[column], file_names[i]);
  }
}

StoredColumn AgreedType::agreed() const { return typed_ && !has_cells_ ? *typed_ : StoredColumn(); }

}  // namespace sparseflow
