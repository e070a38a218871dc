#include "learning/table/names.h"

#include <algorithm>
#include <span>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/table/unicode.h"

namespace sparseflow {
namespace {

std::vector<std::string> names_of(const Dataset& data) {
  std::vector<std::string> names;
  for (const Column& column : data.columns) names.push_back(column.name);
  return names;
}

bool is_in_quotes(std::string_view text) {
  return text.size() > 2 && text.front() == '"' && text.find('"', 1) == text.size() - 1;
}

// The pieces must be neighbours in one string.
std::string joined_pieces(std::span<const std::string_view> pieces) {
  return std::string(trimmed({pieces.front().data(), pieces.back().data() + pieces.back().size()}));
}

// How many of the first pieces make one entry: as many as can.
size_t pieces_of_first_entry(std::span<const std::string_view> pieces, FunctionRef<bool(const std::string&)> is_whole) {
  constexpr size_t kMaxPieces = 32;  // keeps the time for a long list linear
  for (size_t count = std::min(pieces.size(), kMaxPieces); count > 1; --count) {
    const std::string text = joined_pieces(pieces.first(count));
    if (is_whole(text) || is_in_quotes(text)) return count;
  }
  return 1;
}

}  // namespace

bool ColumnNames::Index::add(std::string_view key, size_t position) {
  const uint32_t code = keys.add(key);
  const bool is_new = code == positions.size();
  if (is_new) {
    positions.push_back(position);
  } else {
    positions[code] = kAmbiguous;
  }
  return is_new;
}

std::optional<size_t> ColumnNames::Index::find(std::string_view key) const {
  const std::optional<uint32_t> code = keys.find(key);
  if (!code || positions[*code] == kAmbiguous) return std::nullopt;
  return positions[*code];
}

ColumnNames::ColumnNames(std::vector<std::string> names, std::string source)
    : names_(std::move(names)), source_(std::move(source)) {
  for (size_t i = 0; i < names_.size(); ++i) {
    if (names_[i].empty()) continue;
    const bool is_new = exact_.add(to_nfc(names_[i]), i);
    if (!is_new) refuse("{}: two columns are named {}. Rename one", source_, quote(names_[i]));
  }
}

ColumnNames::ColumnNames(const Dataset& data) : ColumnNames(names_of(data), data.origins.source()) {}

std::optional<size_t> ColumnNames::find(std::string_view name) const {
  // A frame's names keep the spaces around them, which a file's header loses.
  if (const auto found = exact_.find(to_nfc(name))) return found;
  if (const auto found = exact_.find(to_nfc(trimmed(name)))) return found;
  if (!folded_) {
    folded_.emplace();
    for (size_t i = 0; i < names_.size(); ++i) {
      if (!names_[i].empty()) folded_->add(case_folded(trimmed(names_[i])), i);
    }
  }
  return folded_->find(case_folded(trimmed(name)));
}

size_t ColumnNames::at(std::string_view name, std::string_view purpose) const {
  const std::optional<size_t> found = find(name);
  if (found) return *found;
  std::string_view advice;
  const bool has_numbered_columns = size() > 0 && names_[0] == "1";
  if (has_numbered_columns) {
    advice = ". If its first row names the columns, pass --header";
  } else if (parse_integer(name)) {
    advice = ". If its first row is data, pass --no-header";
  }
  refuse("{} has no column {} {}. Its columns are {}{}", source_, quote(name), purpose, listing(), advice);
}

std::vector<size_t> ColumnNames::all_of(const std::vector<std::string>& entries, std::string_view purpose) const {
  std::vector<size_t> positions;
  const auto is_name = [&](const std::string& text) { return find(text).has_value(); };
  for (const std::string& name : split_entries(entries, is_name)) positions.push_back(at(name, purpose));
  return positions;
}

std::string ColumnNames::listing() const {
  constexpr size_t kShown = 40;
  std::string text;
  for (size_t i = 0; i < std::min(size(), kShown); ++i) {
    if (names_[i].empty()) continue;
    if (!text.empty()) text += ", ";
    text += quote(names_[i]);
  }
  return size() > kShown ? fmt::format("{} and {} more", text, with_commas(size() - kShown)) : text;
}

ColumnRoles::ColumnRoles(const ColumnNames& names, const ColumnOptions& options)
    : is_ignored(names.size(), !options.only.empty()), kinds(names.size(), ColumnKind::Strings) {
  if (!options.label.empty()) label = names.at(options.label, "for --label");
  if (!options.weight.empty()) weight = names.at(options.weight, "for --weight");
  if (!options.offset.empty()) offset = names.at(options.offset, "for --offset");
  for (const size_t column : names.all_of(options.only, "to read")) is_ignored[column] = false;
  for (const size_t column : names.all_of(options.ignore, "for --ignore")) is_ignored[column] = true;
  find_query(names, options);
  if (!label) find_label_by_usual_name(names);
  find_split(names, options);
  set_kinds(names, options);
  if (label && is_ignored[*label])
    refuse_usage("the column {} is the label, so it cannot be ignored", quote(names[*label]));
}

void ColumnRoles::find_label_by_usual_name(const ColumnNames& names) {
  for (const std::string_view usual_name : kUsualLabelNames) {
    const std::optional<size_t> found = names.find(usual_name);
    if (found && is_feature(*found)) {
      label = found;
      return;
    }
  }
}

void ColumnRoles::find_split(const ColumnNames& names, const ColumnOptions& options) {
  if (!options.validate_by_time.empty() && !options.validate_by_group.empty())
    refuse_usage("--validate-by-time and --validate-by-group are two ways to hold rows out. Pass one of them");
  if (!options.validate_by_time.empty()) split = names.at(options.validate_by_time, "for --validate-by-time");
  if (!options.validate_by_group.empty()) split = names.at(options.validate_by_group, "for --validate-by-group");
  if (split && split == label)
    refuse_usage("the column {} is the label, so rows cannot be held out by it", quote(names[*split]));
}

void ColumnRoles::find_query(const ColumnNames& names, const ColumnOptions& options) {
  // LIBSVM's queries are not among the columns.
  if (options.query.empty() || (options.query == kLibsvmQuery && !names.find(kLibsvmQuery))) return;
  query = names.at(options.query, "for --query");
  if (query == label || query == weight || query == offset)
    refuse_usage("the column {} cannot be both the query and the label, a weight or an offset", quote(names[*query]));
  is_ignored[*query] = true;
  // As numbers, long ids would lose their last digits.
  kinds[*query] = ColumnKind::Category;
}

void ColumnRoles::set_kinds(const ColumnNames& names, const ColumnOptions& options) {
  const auto set_kind = [&](size_t column, ColumnKind kind) {
    if (kinds[column] != ColumnKind::Strings && kinds[column] != kind)
      refuse_usage("the options give the column {} two kinds", quote(names[column]));
    kinds[column] = kind;
  };
  for (const size_t column : names.all_of(options.categorical, "for --categorical"))
    set_kind(column, ColumnKind::Category);
  for (const size_t column : names.all_of(options.numeric, "for --numeric")) set_kind(column, ColumnKind::Number);
  for (const size_t column : names.all_of(options.text, "for --text")) set_kind(column, ColumnKind::Text);
  if (label && (options.multi_label || !options.label_separator.empty())) {
    if (kinds[*label] == ColumnKind::Number)
      refuse_usage("the label {} cannot be both a number and several labels", quote(names[*label]));
    kinds[*label] = ColumnKind::Text;  // the kind that may hold lists
  }
  for (const std::optional<size_t>& column : {weight, offset}) {
    if (!column) continue;
    if (column == label)
      refuse_usage("the column {} cannot be both the label and a weight or offset", quote(names[*column]));
    set_kind(*column, ColumnKind::Number);
  }
}

std::vector<std::string> split_entries(const std::vector<std::string>& entries,
                                       FunctionRef<bool(const std::string&)> is_whole) {
  std::vector<std::string> result;
  for (const std::string& entry : entries) {
    if (is_whole(entry)) {
      result.push_back(entry);
      continue;
    }
    const std::vector<std::string_view> pieces = split(entry, ',');
    std::span<const std::string_view> rest = pieces;
    while (!rest.empty()) {
      const size_t count = pieces_of_first_entry(rest, is_whole);
      std::string text = joined_pieces(rest.first(count));
      rest = rest.subspan(count);
      if (count > 1 && is_in_quotes(text) && !is_whole(text)) text = text.substr(1, text.size() - 2);
      if (!text.empty()) result.push_back(std::move(text));
    }
  }
  return result;
}

std::vector<std::string> split_entries(const std::vector<std::string>& entries) {
  return split_entries(entries, [](const std::string&) { return false; });
}

std::vector<std::string> possible_entries(const std::vector<std::string>& entries) {
  std::vector<std::string> all = split_entries(entries);
  for (const std::string& entry : entries) {
    if (entry.find(',') != std::string::npos) all.emplace_back(trimmed(entry));
  }
  return all;
}

std::vector<std::string> names_in(const ColumnOptions& options) {
  std::vector<std::string> names = {
      options.label, options.weight, options.offset, options.validate_by_time, options.validate_by_group,
      options.query};
  for (const auto* list : {&options.ignore, &options.categorical, &options.numeric, &options.text, &options.only}) {
    for (std::string& name : possible_entries(*list)) names.push_back(std::move(name));
  }
  std::erase(names, "");
  return names;
}

}  // namespace sparseflow
