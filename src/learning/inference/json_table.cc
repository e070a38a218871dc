#include "learning/inference/json_table.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "base/core/fail.h"
#include "learning/formats/json_lines.h"
#include "learning/formats/line_piece.h"
#include "learning/inference/header_names.h"
#include "learning/inference/json_survey.h"
#include "learning/table/names.h"
#include "learning/table/unicode.h"

namespace sparseflow {
namespace {

constexpr auto kCutAtLine = [](std::string_view text) { return TextSource::cut_at_line(text); };

class JsonTable final : public TextTable {
 public:
  JsonTable(std::unique_ptr<TextSource> source, const FileOptions& options)
      : TextTable(std::move(source)), missing_words_(possible_entries(options.missing)) {
    add_to_survey(text().sample(), /*first_line=*/1, survey_);
    list_columns();
    const auto is_nested = [](const StoredColumn& column) { return column.type == StoredType::Unreadable; };
    if (!stored_.empty() && count_line_feeds(text().sample()) <= 1 && std::ranges::all_of(stored_, is_nested))
      refuse_json_document(name());
  }

  bool is_sparse() const override { return false; }
  std::vector<std::string> column_names() const override { return names_; }
  bool makes_copies() const override { return true; }
  char decimal_mark() const override { return '.'; }
  StoredColumn stored(size_t column) const override { return stored_[column]; }

  bool starts_with_plain_numbers(size_t column) const override {
    return column >= survey_.keys().size() || survey_.has_only_plain_numbers(column);
  }

  bool find_all_columns(const RunContext& context) override {
    std::vector<JsonSurvey> surveys(context.pool.size());
    const auto survey_chunk = [&](const Chunk& chunk, int worker) {
      surveys[worker] = JsonSurvey();
      add_to_survey(chunk.text(), chunk.first_line, surveys[worker]);
    };
    const auto append = [&](int worker) { survey_.add(surveys[worker]); };
    text().parse(kCutAtLine, SIZE_MAX, context, survey_chunk, append);
    rewind();
    list_columns();
    return true;
  }

  void expect_columns(std::span<const std::string> names) override {
    const ColumnNames known(names_, name());
    Dictionary added;
    for (const std::string& expected : names) {
      const size_t earlier = added.size();
      if (expected.empty() || known.find(expected) || added.add(expected) < earlier) continue;
      names_.push_back(expected);
      stored_.push_back({.has_values = false, .is_absent = true});
    }
  }

 private:
  static constexpr size_t kNoColumn = SIZE_MAX;

  struct PieceColumn {
    ColumnPiece cells;
    ColumnPiece copy;
    bool holds_dates = false;
    bool has_values = false;
    size_t last_line = 0;  // that named it
  };

  // What one worker has made of its chunk. Each has its own cache lines.
  struct alignas(64) Piece {
    std::vector<PieceColumn> columns;
    LinePiece lines;
    Dictionary keys;
    std::vector<size_t> column_of_key;
  };

  void add_to_survey(std::string_view lines, size_t first_line, JsonSurvey& survey) const {
    const auto add = [&](std::string_view key, JsonCell cell, size_t /*line*/) { survey.add(key, cell); };
    parse_json_lines(lines, name(), first_line, add, [](size_t /*line*/) {});
  }

  // The first columns are the survey's keys.
  void list_columns() {
    stored_.clear();
    for (uint32_t key = 0; key < survey_.keys().size(); ++key) stored_.push_back(survey_.stored(key));
    names_ = names_of_stored_columns(survey_.keys().texts(), stored_, name(), Monitor::silent());
  }

  size_t column_of(std::string_view key, Piece& piece) {
    const uint32_t code = piece.keys.add(key);
    if (code < piece.column_of_key.size()) return piece.column_of_key[code];
    std::optional<size_t> column = survey_.keys().find(key);
    if (!column) {
      const std::lock_guard lock(finding_);
      column = all_names_->find(to_nfc(trimmed(key)));
      // Only an expected column may be spelt otherwise than its key.
      if (column && *column < survey_.keys().size()) column.reset();
    }
    return piece.column_of_key.emplace_back(column.value_or(kNoColumn));
  }

  void add_cell(size_t position, JsonCell cell, size_t line, PieceColumn& column) const {
    if (column.last_line == line) refuse("{}:{}: the key {} is there twice", name(), line, quote(names_[position]));
    column.last_line = line;
    column.has_values |= !cell.text.empty();
    if (cell.kind == JsonKind::Other) {
      refuse("{}:{}: column {} holds an object, or a list with objects or gaps. Flatten it, or train with --ignore {}",
             name(), line, quote(names_[position]), names_[position]);
    }
    const bool may_be_date =
        column.holds_dates && cell.kind == JsonKind::Number && !is_missing_word(cell.text, missing_words_);
    const std::optional<std::string> date = may_be_date ? date_of_milliseconds(cell.text) : std::nullopt;
    // Python writes a missing string as NaN.
    const bool is_nan = cell.kind == JsonKind::Number && cell.text == "NaN";
    const std::string_view text = date ? *date : is_nan ? std::string_view() : cell.text;
    column.copy.add(is_nan ? std::string_view() : cell.text, {});
    column.cells.add(column.cells.mode == CellMode::Verbatim ? text : trimmed(text), missing_words_);
  }

  void parse_chunk(const Chunk& chunk, std::span<const size_t> wanted, Piece& piece) {
    const auto add = [&](std::string_view key, JsonCell cell, size_t line) {
      const size_t position = column_of(key, piece);
      if (position == kNoColumn) return;
      PieceColumn& column = piece.columns[position];
      if (column.cells.mode != CellMode::Skip || column.copy.mode != CellMode::Skip)
        add_cell(position, cell, line, column);
    };
    const auto end_row = [&](size_t line) {
      for (const size_t position : wanted) {
        PieceColumn& column = piece.columns[position];
        if (column.last_line == line) continue;
        column.cells.add("", {});
        column.copy.add("", {});
      }
      piece.lines.add_row(line);
    };
    parse_json_lines(chunk.text(), name(), chunk.first_line, add, end_row);
  }

  void parse(const ReadRequest& request, TableRows& rows, const RunContext& context) override {
    all_names_.emplace(names_, name());
    std::vector<size_t> wanted;
    std::vector<CellMode> modes(names_.size(), CellMode::Skip);  // copied, since a builder's may change meanwhile
    for (size_t position = 0; position < names_.size(); ++position) {
      if (request.columns[position] != nullptr) modes[position] = request.columns[position]->mode();
      if (request.columns[position] != nullptr || copy_in(request, position) != nullptr) wanted.push_back(position);
    }
    std::vector<Piece> pieces(context.pool.size());
    const auto parse_piece = [&](const Chunk& chunk, int worker) {
      Piece& piece = pieces[worker];
      piece.columns.resize(names_.size());
      for (const size_t position : wanted) {
        piece.columns[position].cells.reset(modes[position]);
        piece.columns[position].copy.reset(copy_in(request, position) != nullptr ? CellMode::Copy : CellMode::Skip);
      }
      for (const size_t position : request.date_columns) piece.columns[position].holds_dates = true;
      piece.lines.reset();
      parse_chunk(chunk, wanted, piece);
    };
    const auto append_piece = [&](int worker) {
      Piece& piece = pieces[worker];
      for (const size_t position : wanted) {
        PieceColumn& column = piece.columns[position];
        if (ColumnBuilder* const builder = request.columns[position]) builder->append(column.cells);
        if (ColumnBuilder* const builder = copy_in(request, position)) builder->append(column.copy);
        stored_[position].has_values |= column.has_values;
        if (column.last_line > 0) stored_[position].is_absent = false;
      }
      piece.lines.append_to(rows.origins, rows.count);
    };
    text().parse(kCutAtLine, request.max_bytes, context, parse_piece, append_piece);
  }

  const std::vector<std::string> missing_words_;
  JsonSurvey survey_;
  std::vector<std::string> names_;
  std::vector<StoredColumn> stored_;
  std::optional<ColumnNames> all_names_;
  std::mutex finding_;  // ColumnNames builds an index on first use
};

}  // namespace

void refuse_json_document(const std::string& file_name) {
  refuse(R"({} is one JSON document. Write an object on each line, as to_json(orient="records", lines=True) does)",
         file_name);
}

std::unique_ptr<TableSource> open_json_lines(std::unique_ptr<TextSource> text, const FileOptions& options) {
  return std::make_unique<JsonTable>(std::move(text), options);
}

}  // namespace sparseflow
