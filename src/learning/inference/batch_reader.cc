#include "learning/inference/batch_reader.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "base/core/fail.h"
#include "learning/formats/arrow_type.h"
#include "learning/inference/stored_types.h"
#include "learning/table/dates.h"
#include "learning/table/names.h"

namespace sparseflow {
namespace {

// The text in a batch. More gives the threads more to share, and takes more memory.
constexpr size_t kTableBatchBytes = TextSource::kSampleBytes;
constexpr size_t kSparseBatchBytes = 4 * kTableBatchBytes;

}  // namespace

BatchReader::BatchReader(ByteSource bytes, FileOptions options, Expectation expected, const RunContext& context,
                         std::vector<PartitionKey> keys)
    : options_(std::move(options)), expected_(std::move(expected)), context_(context) {
  open(std::move(bytes), std::move(keys));
}

std::optional<Dataset> BatchReader::next() {
  // A file of no rows still gives one batch, so that its predictions get their header.
  if (!source_ || (has_given_batch_ && source_->is_at_end())) {
    if (next_path_ == files_.size()) return std::nullopt;
    open(ByteSource(files_[next_path_].path, ByteSource::Passes::One), files_[next_path_].keys);
    ++next_path_;
  }
  has_given_batch_ = true;
  Dataset batch = read_cells();
  refuse_absent_columns();
  for (size_t wanted = 0; wanted < fields_.size(); ++wanted) {
    Column& column = batch.columns[wanted];
    column.name = expected_.columns[wanted].name;
    if (!fields_[wanted]) continue;
    if (specs_[wanted]) {
      column = apply_spec(*specs_[wanted], std::move(column), batch.origins, context_);
    } else {
      specs_[wanted] = infer_from_first_batch(wanted, batch);
      warn_of_zone_once(wanted, column);
    }
  }
  return batch;
}

void BatchReader::open(ByteSource bytes, std::vector<PartitionKey> keys) {
  const OpenRequest request{.hints = layout_hints(),
                            .expects_sparse_rows = expected_.is_sparse,
                            .keys = std::move(keys),
                            .takes_all_keys = true};
  source_ = open_input_file(std::move(bytes), options_, request, context_.monitor);
  if (expected_.column_of_sparse_rows && !source_->is_sparse()) {
    expected_.is_sparse = false;
    expected_.columns.push_back(*expected_.column_of_sparse_rows);
  }
  refuse_other_format();
  source_->expect_columns(request.hints.names);
  const bool is_named_by_position = !source_->has_header() && expected_.headerless_width > 0;
  const ColumnNames names(is_named_by_position ? names_by_position() : source_->column_names(), source_->name());
  width_ = names.size();
  expand_lists(names);
  fields_.clear();
  for (const Wanted& column : expected_.columns) {
    const bool is_optional = column.purpose.empty() || is_libsvm_query(column);
    fields_.push_back(is_optional ? names.find(column.name) : names.at(column.name, column.purpose));
  }
  specs_.assign(fields_.size(), std::nullopt);
  refuse_unreadable_columns();
}

void BatchReader::refuse_unreadable_columns() const {
  for (size_t wanted = 0; wanted < fields_.size(); ++wanted) {
    if (!fields_[wanted]) continue;
    const Wanted& column = expected_.columns[wanted];
    const StoredColumn stored = source_->stored(*fields_[wanted]);
    const bool is_spelt = stored.type == StoredType::OtherLists && column.kind == ColumnKind::Strings;
    if (!stored.can_be_feature() && !is_spelt) refuse_stored_type(stored, column.name, source_->name());
  }
}

// Where rows name their own columns, only the end of the last file shows that none has one.
void BatchReader::refuse_absent_columns() {
  const bool has_read_all = source_->is_at_end() && next_path_ == files_.size();
  is_present_.resize(fields_.size());
  for (size_t wanted = 0; wanted < fields_.size(); ++wanted) {
    if (!fields_[wanted] || !source_->stored(*fields_[wanted]).is_absent) is_present_[wanted] = true;
    if (is_present_[wanted] || !has_read_all) continue;
    const Wanted& column = expected_.columns[wanted];
    refuse("{}: no line has the key {} {}. If it is missing everywhere, write it as null in one line", source_->name(),
           quote(column.name), column.purpose);
  }
}

void BatchReader::expand_lists(const ColumnNames& names) {
  std::vector<Wanted> columns;
  for (const Wanted& column : expected_.columns) {
    if (!column.is_list) {
      columns.push_back(column);
      continue;
    }
    const auto is_name = [&](const std::string& text) { return names.find(text).has_value(); };
    for (const std::string& name : split_entries({column.name}, is_name)) {
      columns.push_back({.name = name, .kind = column.kind, .purpose = column.purpose, .is_copied = column.is_copied});
      ++listed_columns_;
    }
  }
  expected_.columns = std::move(columns);
}

LayoutHints BatchReader::layout_hints() const {
  if (expected_.headerless_width > 0) return {.expects_no_header = true};
  LayoutHints hints{.has_names_of_header = true};
  for (const Wanted& column : expected_.columns) {
    const bool is_required = !column.purpose.empty();
    if (is_required && !column.is_list) hints.names.push_back(column.name);
  }
  if (expected_.column_of_sparse_rows) hints.names.push_back(expected_.column_of_sparse_rows->name);
  return hints;
}

void BatchReader::refuse_other_format() const {
  if (source_->is_sparse() == expected_.is_sparse) return;
  if (source_->is_sparse()) refuse("{} is LIBSVM, but the model was trained on a table", source_->name());
  refuse("{} is a table, but the model was trained on sparse rows, as in LIBSVM", source_->name());
}

// Names each column by the position that it had in the model's table, which may have had a label that this one lacks.
std::vector<std::string> BatchReader::names_by_position() const {
  const size_t width = source_->column_names().size();
  const bool has_all_fields = width == expected_.headerless_width;
  std::vector<std::string> names;
  for (size_t position = 1; position <= expected_.headerless_width; ++position) {
    const std::string name = std::to_string(position);
    const bool is_optional = std::ranges::count(expected_.optional_fields, name) > 0;
    if (has_all_fields || !is_optional) names.push_back(name);
  }
  if (names.size() == width + 1 && !has_all_fields) std::erase(names, expected_.query_field);
  if (names.size() != width) {
    refuse("{} has no header and {}, but the model's table had {}", source_->name(), counted(width, "column"),
           expected_.headerless_width);
  }
  return names;
}

bool BatchReader::is_libsvm_query(const Wanted& column) const {
  return source_->is_sparse() && column.name == kLibsvmQuery;
}

// The fast way forgets how a plain number was written, so it is taken only where "1.500" is known to be 1.5.
bool BatchReader::reads_plain_numbers(size_t wanted) const {
  const ColumnKind kind = expected_.columns[wanted].kind;
  const StoredType type = source_->stored(*fields_[wanted]).type;
  if (kind == ColumnKind::Date) return type == StoredType::Dates;
  if (kind != ColumnKind::Number) return false;
  if (type == StoredType::Numbers) return true;
  if (type == StoredType::Dates) return false;
  if (!source_->starts_with_plain_numbers(*fields_[wanted])) return false;
  const std::optional<ColumnSpec>& spec = specs_[wanted];
  if (!spec) return source_->decimal_mark() == '.';
  return spec->style.decimal_mark != ',' && spec->accepts_unit("");
}

CellMode BatchReader::cell_mode(size_t wanted) const {
  if (source_->is_sparse()) return CellMode::Strings;
  if (reads_plain_numbers(wanted)) return CellMode::NumbersOrStrings;
  const bool keeps_spaces = expected_.is_verbatim && !source_->is_padded();
  if (expected_.columns[wanted].kind == ColumnKind::Strings && keeps_spaces) return CellMode::Verbatim;
  return CellMode::Strings;
}

// A copy has a builder of its own, so that neither it nor a feature of the same column is changed by the other.
bool BatchReader::reads_copy(size_t wanted) const {
  return expected_.columns[wanted].is_copied && source_->makes_copies();
}

// The first batch of a file has warned if its zone is not training's, which the other parts of a folder need not
// repeat.
void BatchReader::warn_of_zone_once(size_t wanted, const Column& column) {
  std::optional<int>& trained = expected_.columns[wanted].style.utc_offset;
  const std::optional<int>& found = column.style.utc_offset;
  if (trained && found && std::abs(*found - *trained) > kMaxDaylightSavingSeconds) trained.reset();
}

Column BatchReader::finished(ColumnBuilder& builder, size_t field) const {
  const StoredColumn stored = source_->stored(field);
  Column column = std::move(builder).finish();
  apply_stored_type(column, stored, Collective());
  // Parts may store a number in different types, and the first decides that of the output.
  const bool has_several_files = files_.size() > 1 || expected_.is_one_of_several;
  column.style.arrow_type = has_several_files ? widest_type_like(stored.arrow_type) : stored.arrow_type;
  return column;
}

Dataset BatchReader::read_cells() {
  std::vector<std::optional<ColumnBuilder>> builders(width_);
  std::map<size_t, ColumnBuilder> copiers;  // by field
  std::vector<ColumnBuilder*> copies(width_);
  std::vector<ColumnBuilder*> by_field(width_);
  std::vector<size_t> date_columns;
  for (size_t wanted = 0; wanted < fields_.size(); ++wanted) {
    if (!fields_[wanted]) continue;
    const size_t field = *fields_[wanted];
    const Wanted& column = expected_.columns[wanted];
    if (reads_copy(wanted)) {
      copies[field] = &copiers.try_emplace(field, column.name, CellMode::Copy, context_.memory).first->second;
      continue;
    }
    // A field that is wanted twice is read as strings, from which any kind can be made.
    const CellMode mode = builders[field] ? CellMode::Strings : cell_mode(wanted);
    builders[field].emplace(column.name, mode, context_.memory);
    by_field[field] = &*builders[field];
    if (column.kind == ColumnKind::Date && options_.date_format.empty()) date_columns.push_back(field);
  }

  const bool keeps_last_blank_rows = expected_.is_verbatim && width_ > 1;
  const ReadRequest request{
      .columns = by_field,
      .max_bytes = source_->is_sparse() ? kSparseBatchBytes : kTableBatchBytes,
      .blank_rows = keeps_last_blank_rows ? TableParser::BlankRows::KeepAll : TableParser::BlankRows::Keep,
      .date_columns = date_columns,
      .copies = copies};
  TableRows rows{.sparse = SparseRowsBuilder(context_.memory)};
  source_->read(request, rows, context_);
  for (const std::string& note : rows.notes) context_.monitor.note(note);

  std::vector<Column> columns(width_);
  for (size_t field = 0; field < width_; ++field) {
    if (builders[field]) columns[field] = finished(*builders[field], field);
  }
  std::map<size_t, Column> copied;
  for (auto& [field, builder] : copiers) copied[field] = finished(builder, field);
  Dataset batch{.origins = std::move(rows.origins)};
  batch.columns.resize(fields_.size());
  for (size_t wanted = 0; wanted < fields_.size(); ++wanted) {
    if (const std::optional<size_t> field = fields_[wanted])
      batch.columns[wanted] = reads_copy(wanted) ? copied[*field] : columns[*field];
  }
  batch.queries = rows.sparse.take_queries();
  for (size_t wanted = 0; wanted < fields_.size(); ++wanted) {
    const Wanted& column = expected_.columns[wanted];
    if (fields_[wanted] || !is_libsvm_query(column)) continue;
    if (!batch.queries && rows.count > 0 && !column.purpose.empty())
      refuse("{} has no qid {}", batch.origins.place(0), column.purpose);
    batch.columns[wanted] = batch.queries.value_or(Column());
  }
  if (source_->is_sparse()) batch.sparse = std::move(rows.sparse).finish();
  return batch;
}

ColumnSpec BatchReader::infer_from_first_batch(size_t wanted, Dataset& batch) const {
  Column& column = batch.columns[wanted];
  FileOptions options = options_;
  if (reads_plain_numbers(wanted)) {
    options.decimal = ".";
    column.style.decimal_mark = '.';
  }
  const InferenceContext inference{
      .options = options, .origins = batch.origins, .run = context_, .decimal_mark = source_->decimal_mark()};
  return convert_first_rows(column, expected_.columns[wanted], inference);
}

}  // namespace sparseflow
