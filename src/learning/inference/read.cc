#include "learning/inference/read.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/core/fail.h"
#include "base/execution/run_context.h"
#include "learning/inference/column_kind.h"
#include "learning/inference/date_column.h"
#include "learning/inference/input_file.h"
#include "learning/inference/label_kind.h"
#include "learning/inference/stored_types.h"
#include "learning/inference/totals.h"
#include "learning/table/names.h"

namespace sparseflow {
namespace {

// An ignored column keeps its place, so that the same options find it again. Its pages are never touched, so it takes
// no memory.
Column unread_column(const std::string& name, size_t rows) {
  return {.name = name, .kind = ColumnKind::Category, .codes = Buffer<uint32_t>(rows).share(), .values = {""}};
}

// Reads all the files. It makes another pass if the first rows misled it about which columns are
// plain numbers.
class DatasetReader {
 public:
  DatasetReader(const std::vector<std::string>& paths, const ColumnOptions& options, const ReadPlan& plan,
                const RunContext& context)
      : options_(options), plan_(plan), context_(context), files_(input_files(paths)) {
    if (paths.empty()) refuse_usage("there is no file to read");
    hints_.names = names_in(options);
    for (const WantedColumn& column : plan.wanted) {
      if (!column.purpose.empty()) hints_.names.push_back(column.name);
    }
    std::vector<std::string> file_paths;
    for (const InputFile& file : files_) file_paths.push_back(file.path);
    require_same_files(file_paths, context.collective);
    // With fewer files than processes, each file is divided.
    if (files_.size() < context.collective.processes()) {
      for (const InputFile& file : files_) shares_.push_back(FileShare::plan(file.path, context.collective));
    }
    TableSource& first = open(0);
    is_table_ = !first.is_sparse();
    find_columns();
    roles_.emplace(*names_, options);
    match_wanted_columns();
    find_dates_in_numbers();
    for (size_t field = 0; field < names_->size(); ++field) modes_.push_back(first_mode(first, field));
    decimal_mark_ = first.decimal_mark();
    // Later files are expected to be like the first.
    if (is_table_ && first.has_header()) hints_.names = first.column_names();
    hints_.expects_no_header = !first.has_header();
  }

  Dataset read() {
    std::optional<Dataset> data;
    while (!data) data = try_pass();
    if (context_.collective.total(data->rows()) == 0) refuse("{} has no rows of data", data->origins.source());
    // The word "Total" must not decide a column's kind, but an unnamed row of sums may show only once converted.
    const bool had_totals = is_table_ && drop_totals(*data);
    convert_columns(*data);
    const bool had_strings = std::ranges::count(modes_, CellMode::Strings) > 0;
    if (is_table_ && !had_totals && had_strings) drop_totals(*data);
    return std::move(*data);
  }

 private:
  // What one pass over the files has read so far.
  struct Pass {
    std::vector<ColumnBuilder> columns;
    TableRows rows;
    std::set<std::string> absent_keys;
  };

  // They are the first file's, unless rows name their own columns: then any row of any file may add one.
  void find_columns() {
    TableSource& first = open(0);
    const bool has_open_columns = first.find_all_columns(context_);
    std::vector<std::string> names = first.column_names();
    for (size_t field = 0; field < names.size(); ++field) first_stored_.push_back(first.stored(field));
    for (size_t number = 1; has_open_columns && number < files_.size(); ++number) {
      TableSource& later = open(number);
      later.find_all_columns(context_);
      const ColumnNames known(names, first.name());
      const std::vector<std::string> later_names = later.column_names();
      for (size_t field = 0; field < later_names.size(); ++field) {
        if (later_names[field].empty()) continue;
        const StoredColumn stored = later.stored(field);
        const std::optional<size_t> position = known.find(later_names[field]);
        if (!position) {
          names.push_back(later_names[field]);
          first_stored_.push_back(stored);
        } else if (stored.has_values) {
          StoredColumn& earlier = first_stored_[*position];
          if (!earlier.has_values) earlier = stored;
          earlier.looks_like_dates &= stored.looks_like_dates;
        }
      }
      close_if_regular(number);
    }
    first_width_ = first.column_names().size();
    leave_out_index(names, first.name());
    names_.emplace(std::move(names), first.name());
  }

  void leave_out_index(std::vector<std::string>& names, const std::string& file_name) const {
    if (std::ranges::none_of(first_stored_, &StoredColumn::is_index)) return;
    const ColumnNames all(names, file_name);
    for (size_t field = 0; field < names.size(); ++field) {
      const auto is_its_name = [&](const std::string& name) { return all.find(name) == field; };
      if (!first_stored_[field].is_index || std::ranges::any_of(hints_.names, is_its_name)) continue;
      if (std::ranges::any_of(plan_.wanted, is_its_name, &WantedColumn::name)) continue;
      if (plan_.wanted.empty() && !names[field].starts_with("__index_level_")) {
        context_.monitor.note(
            fmt::format("{}: column {} is left out, as pandas' index. To use it, call reset_index() first", file_name,
                        quote(names[field])));
      }
      names[field].clear();
    }
  }

  void find_dates_in_numbers() {
    holds_dates_.resize(names_->size());
    if (!options_.date_format.empty()) return;
    for (size_t field = 0; field < names_->size(); ++field) {
      const StoredColumn& stored = first_stored_[field];
      const bool is_guessed = roles_->kinds[field] == ColumnKind::Strings && is_used(field) && field != roles_->label;
      holds_dates_[field] = roles_->kinds[field] == ColumnKind::Date || stored.type == StoredType::Dates ||
                            (is_guessed && stored.looks_like_dates);
      if (!is_guessed || !stored.looks_like_dates) continue;
      context_.monitor.note(fmt::format(
          "column {0} is read as dates, in milliseconds since 1970 as pandas writes them. If they are quantities, pass "
          "--numeric {1}",
          quote((*names_)[field]), (*names_)[field]));
    }
  }

  bool is_used(size_t field) const {
    if ((*names_)[field].empty()) return false;
    if (field == roles_->split || field == roles_->query) return true;
    const bool is_unwanted = !plan_.wanted.empty() && wanted_[field] == nullptr && roles_->is_feature(field);
    // A file with types can leave a column unread, and may have columns that no reader could take.
    if (is_unwanted && first_stored_[field].type != StoredType::Cells) return false;
    return !roles_->is_ignored[field];
  }

  void match_wanted_columns() {
    wanted_.resize(names_->size());
    if (plan_.wanted.empty()) return;
    roles_->kinds.assign(names_->size(), ColumnKind::Category);
    if (plan_.skips_other_columns) roles_->is_ignored.assign(names_->size(), true);
    for (const WantedColumn& column : plan_.wanted) {
      const bool is_optional = column.purpose.empty();
      const std::optional<size_t> field =
          is_optional ? names_->find(column.name) : names_->at(column.name, column.purpose);
      if (!field) continue;
      wanted_[*field] = &column;
      roles_->kinds[*field] = column.kind;
      if (plan_.skips_other_columns) roles_->is_ignored[*field] = false;
    }
  }

  CellMode first_mode(const TableSource& source, size_t field) const {
    if (!is_used(field)) return CellMode::Skip;
    const ColumnKind kind = roles_->kinds[field];
    const StoredColumn& stored = first_stored_[field];
    const bool may_be_dates = kind == ColumnKind::Date || (kind == ColumnKind::Strings && !stored.is_categorical);
    if (stored.type == StoredType::Dates) return may_be_dates ? CellMode::Numbers : CellMode::Strings;
    if (stored.is_categorical || holds_dates_[field] || field >= first_width_) return CellMode::Strings;
    // The LIBSVM parser knows no more words for a missing label, so inference has to apply them.
    if (!is_table_ && !options_.missing.empty()) return CellMode::Strings;
    const bool may_be_numbers =
        kind == ColumnKind::Number || (kind == ColumnKind::Strings && options_.date_format.empty());
    const bool had_decimal_commas =
        !stored.holds_numbers() && wanted_[field] != nullptr && wanted_[field]->style.decimal_mark == ',';
    if (!may_be_numbers || had_decimal_commas || !source.starts_with_plain_numbers(field)) return CellMode::Strings;
    return field == roles_->label ? CellMode::Labels : CellMode::Numbers;
  }

  // A file that is still open from the last pass is a pipe.
  TableSource& open(size_t number) {
    sources_.resize(files_.size());
    std::unique_ptr<TableSource>& source = sources_[number];
    if (!source) {
      Monitor& monitor = passes_ > 1 ? Monitor::silent() : context_.monitor;
      const InputFile& file = files_[number];
      source = open_input_file(ByteSource(file.path, ByteSource::Passes::Many), options_,
                               {.hints = hints_, .keys = file.keys}, monitor);
      const FileVersion& first_version = versions_.try_emplace(number, source->version()).first->second;
      source->version().refuse_if_not(first_version, source->name());
    } else if (passes_ > 1) {
      source->rewind();
    }
    return *source;
  }

  void close_if_regular(size_t number) {
    if (std::filesystem::is_regular_file(files_[number].path)) sources_[number].reset();
  }

  // Text files that are given one by one may have more columns than the first, which are not read.
  void refuse_further_columns(const TableSource& source, const InputFile& file) const {
    if (!plan_.wanted.empty() || !options_.only.empty()) return;
    const std::vector<std::string> names = source.column_names();
    for (size_t field = 0; field < names.size(); ++field) {
      if (names[field].empty() || names_->find(names[field])) continue;
      const StoredColumn stored = source.stored(field);
      if (stored.is_index || (!file.is_part && stored.type == StoredType::Cells)) continue;
      refuse("{} has a column {}, which {} lacks. Give all the files the same columns", source.name(),
             quote(names[field]), names_->source());
    }
  }

  // A later file may have its columns in another order.
  std::vector<ColumnBuilder*> builders_by_field(const TableSource& source, std::vector<ColumnBuilder>& builders) const {
    const ColumnNames file_names(source.column_names(), source.name());
    std::vector<ColumnBuilder*> by_field(file_names.size());
    for (ColumnBuilder& builder : builders) {
      if (builder.mode() == CellMode::Skip) continue;
      const size_t field = file_names.at(builder.name(), "like " + names_->source());
      by_field[field] = &builder;
    }
    return by_field;
  }

  bool is_read_by_this_process(size_t number) const {
    if (!shares_.empty()) return true;
    const size_t owner = number * context_.collective.processes() / files_.size();
    return owner == context_.collective.process();
  }

  // Once for each key, since many parts may lack it.
  static void note_absent_key(const std::string& key, const TableSource& source, Pass& pass) {
    if (!pass.absent_keys.insert(key).second) return;
    pass.rows.notes.push_back(fmt::format("{}: no line has the key {}, which another file has, so it is missing there",
                                          source.name(), quote(key)));
  }

  void read_one_file(size_t number, Pass& pass) {
    TableSource& source = open(number);
    if (!shares_.empty()) source.take_share(shares_[number], context_.collective);
    if (source.is_sparse() == is_table_)
      refuse("of {} and {}, one is a table and one is LIBSVM", names_->source(), source.name());
    source.expect_columns(names_->all());
    const std::vector<ColumnBuilder*> builders = builders_by_field(source, pass.columns);
    refuse_further_columns(source, files_[number]);
    const auto field_of = [&](size_t column) { return static_cast<size_t>(builders[column] - pass.columns.data()); };
    std::vector<size_t> date_columns;
    for (size_t column = 0; column < builders.size(); ++column) {
      if (builders[column] == nullptr) continue;
      const StoredColumn stored = source.stored(column);
      if (!stored.can_be_feature()) refuse_stored_type(stored, builders[column]->name(), source.name());
      if (holds_dates_[field_of(column)]) date_columns.push_back(column);
    }
    const size_t first_row = pass.rows.count;
    source.read({.columns = builders, .date_columns = date_columns}, pass.rows, context_);
    for (size_t column = 0; column < builders.size(); ++column) {
      if (builders[column] == nullptr) continue;
      const StoredColumn stored = source.stored(column);
      types_[field_of(column)].add(stored, builders[column]->name(), source.name());
      if (stored.is_absent) note_absent_key(builders[column]->name(), source, pass);
    }
    parts_[number] = {.rows = {first_row, pass.rows.count - first_row}, .decimal_mark = source.decimal_mark()};
    close_if_regular(number);
  }

  // Tells each process the decimal marks of the files that others have read.
  void share_decimal_marks() {
    std::vector<char> own_marks;
    for (const FilePart& part : parts_) own_marks.push_back(part.decimal_mark);
    const std::vector<char> marks = context_.collective.concatenate(std::move(own_marks));
    for (size_t i = 0; i < marks.size(); ++i) {
      if (marks[i] != 0) parts_[i % parts_.size()].decimal_mark = marks[i];
    }
  }

  // Has the next pass read as strings each column that turned out not to be plain numbers. Says whether there is one.
  bool fall_back_to_strings(const Pass& pass) {
    // In a file with decimal commas, "1.234" is not the plain number that it looks like.
    const bool has_decimal_commas = std::ranges::count(parts_, ',', &FilePart::decimal_mark) > 0;
    bool has_changed = false;
    for (size_t field = 0; field < modes_.size(); ++field) {
      if (modes_[field] == CellMode::Skip || modes_[field] == CellMode::Strings) continue;
      if (!has_decimal_commas && !types_[field].must_be_spelt() &&
          !context_.collective.any(pass.columns[field].has_other_cells()))
        continue;
      modes_[field] = CellMode::Strings;
      has_changed = true;
    }
    return has_changed;
  }

  // Nothing if another pass is needed.
  std::optional<Dataset> try_pass() {
    ++passes_;
    parts_.assign(files_.size(), {});
    types_.assign(modes_.size(), {});
    Pass pass{.rows = {.sparse = SparseRowsBuilder(context_.memory)}};
    for (size_t field = 0; field < modes_.size(); ++field)
      pass.columns.emplace_back((*names_)[field], modes_[field], context_.memory);
    for (size_t number = 0; number < files_.size(); ++number) {
      if (is_read_by_this_process(number)) read_one_file(number, pass);
    }
    share_decimal_marks();
    AgreedType::share(types_, names_->all(), context_.collective);
    const bool needs_another_pass = fall_back_to_strings(pass);
    if (needs_another_pass) return std::nullopt;
    std::set<std::string> said;  // processes that share a file have some notes in common
    for (const std::string& note : context_.collective.concatenate(pass.rows.notes)) {
      if (said.insert(note).second) context_.monitor.note(note);
    }
    return finish(std::move(pass));
  }

  Dataset finish(Pass pass) const {
    Dataset data{.origins = std::move(pass.rows.origins), .has_header = !hints_.expects_no_header};
    for (size_t field = 0; field < pass.columns.size(); ++field) {
      ColumnBuilder& builder = pass.columns[field];
      if (builder.name().empty()) continue;
      if (builder.mode() == CellMode::Skip) {
        data.columns.push_back(unread_column(builder.name(), pass.rows.count));
      } else {
        data.columns.push_back(std::move(builder).finish());
        apply_stored_type(data.columns.back(), types_[field].agreed(), context_.collective);
      }
    }
    data.queries = pass.rows.sparse.take_queries();
    if (!is_table_) data.sparse = std::move(pass.rows.sparse).finish();
    return data;
  }

  // Says whether any process had a row of totals.
  bool drop_totals(Dataset& data) {
    const std::vector<size_t> dropped = drop_rows_of_totals(data, context_);
    const auto new_position = [&](size_t row) {
      return row - (std::ranges::lower_bound(dropped, row) - dropped.begin());
    };
    for (FilePart& part : parts_) {
      const auto [first, count] = part.rows;
      part.rows = {new_position(first), new_position(first + count) - new_position(first)};
    }
    return context_.collective.any(!dropped.empty());
  }

  // As in 1,5,9, which is then no number with a decimal comma or with thousands.
  bool lists_labels_as_libsvm_does(const Column& label, ColumnKind given_kind) const {
    if (is_table_ || given_kind != ColumnKind::Strings || options_.decimal == ",") return false;
    const auto has_comma = [](const std::string& cell) { return cell.find(',') != std::string::npos; };
    return context_.collective.any(std::ranges::any_of(label.values, has_comma));
  }

  void convert_columns(Dataset& data) const {
    const InferenceContext inference{.options = options_,
                                     .origins = data.origins,
                                     .run = context_,
                                     .decimal_mark = decimal_mark_,
                                     .files = parts_,
                                     .is_for_ordering = plan_.is_for_ordering};
    for (Column& column : data.columns) {
      const size_t field = *names_->find(column.name);
      if (modes_[field] == CellMode::Skip) continue;
      if (!column.holds_strings()) column.style.decimal_mark = decimal_mark_;
      const bool is_declared_category =
          roles_->kinds[field] == ColumnKind::Strings && types_[field].agreed().is_categorical;
      if (is_declared_category) infer_kind(column, ColumnKind::Category, inference);
      if (wanted_[field] != nullptr) {
        convert_first_rows(column, *wanted_[field], inference);
      } else if (field == roles_->label && lists_labels_as_libsvm_does(column, roles_->kinds[field])) {
        column.kind = ColumnKind::Category;
      } else if (field == roles_->label) {
        infer_label_kind(column, roles_->kinds[field], inference);
      } else {
        infer_kind(column, roles_->kinds[field], inference);
      }
      if (column.kind == ColumnKind::Date) warn_of_zones_between_files(column, inference);
    }
  }

  const ColumnOptions& options_;
  const ReadPlan& plan_;
  const RunContext& context_;
  const std::vector<InputFile> files_;
  LayoutHints hints_;
  std::vector<std::unique_ptr<TableSource>> sources_;
  std::map<size_t, FileVersion> versions_;  // of each file when it was first opened
  std::vector<FilePart> parts_;
  std::vector<FileShare> shares_;  // empty if each process reads whole files
  int passes_ = 0;
  bool is_table_ = true;
  char decimal_mark_ = 0;
  // Of the first file's fields.
  std::optional<ColumnNames> names_;
  std::optional<ColumnRoles> roles_;
  std::vector<const WantedColumn*> wanted_;
  std::vector<CellMode> modes_;
  size_t first_width_ = 0;                  // those after it are from later files
  std::vector<StoredColumn> first_stored_;  // in the first file that has the field
  std::vector<bool> holds_dates_;           // see ReadRequest::date_columns
  std::vector<AgreedType> types_;           // of this pass
};

}  // namespace

Dataset read_dataset(const std::vector<std::string>& paths, const ColumnOptions& options,
                     const RunContext& given_context, const ReadPlan& plan) {
  const MemoryLimit limit(options.memory_limit, options.cache_dir);
  RunContext context = given_context;
  if (limit.budget().is_limited()) context.memory = limit.budget();
  Dataset data = DatasetReader(paths, options, plan, context).read();
  data.scratch = limit.scratch_space();
  return data;
}

Dataset read_dataset(const std::vector<std::string>& paths, const ColumnOptions& options, Monitor& monitor) {
  return read_dataset(paths, options, RunContext{.monitor = monitor});
}

}  // namespace sparseflow
