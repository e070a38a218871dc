#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/core/dictionary.h"
#include "base/execution/buffer.h"
#include "learning/formats/numbers.h"
#include "sparseflow/data/dataset.h"

// From cells to a Column. Each worker parses a chunk's cells into a ColumnPiece, and a ColumnBuilder joins the pieces.
// A column is read as plain numbers, which is fast, or else as strings, whose kind is inferred afterwards from their
// distinct values.

namespace sparseflow {

enum class CellMode {
  Skip,
  Numbers,
  Labels,  // numbers whose spellings are kept
  // For a file that cannot be read again. At another cell, the numbers so far become strings, spelt with a decimal
  // point: so it is only for a column that is known to have no decimal comma.
  NumbersOrStrings,
  Strings,
  Verbatim,  // strings with their spaces, in the Unicode form that they have
  Copy,      // the same, for a column that is only passed on, so that the nulls of its lists stay too
};

inline bool keeps_text_as_it_is(CellMode mode) { return mode == CellMode::Verbatim || mode == CellMode::Copy; }

// Spellings serve to name classes as the file does. A column with more distinct ones than this keeps none.
inline constexpr size_t kMaxSpellings = 1000;

// One chunk's part of a column.
struct ColumnPiece {
  void reset(CellMode new_mode);
  // A plain number, and how it was written.
  void add_number(double value, std::string_view text) {
    numbers.push_back(value);
    if (mode == CellMode::Labels && strings.size() <= kMaxSpellings && !std::isnan(value)) strings.add(text);
  }
  // Any cell, without its quotes and spaces.
  void add(std::string_view text, std::span<const std::string> missing_words);

  void turn_into_strings();
  // Gives the waiting strings their codes. In one loop, their cache misses overlap.
  void look_up_waiting();

  CellMode mode = CellMode::Skip;
  bool has_other_cells = false;  // than plain numbers and missing values
  std::vector<double> numbers;
  std::vector<uint32_t> codes;            // in `strings`
  std::vector<std::string_view> waiting;  // the cells after those of `codes`, in the chunk's text
  // These are kept from chunk to chunk while they are small, since most values come again.
  Dictionary strings;
  std::vector<uint32_t> builder_codes;  // the builder's code for each of the strings that it has been given
};

class ColumnBuilder {
 public:
  ColumnBuilder(std::string name, CellMode mode, const MemoryBudget& memory)
      : name_(std::move(name)),
        mode_(mode),
        numbers_(memory, Use::Bulk),
        utc_offsets_(memory, Use::Bulk),
        codes_(memory, Use::Bulk) {}

  const std::string& name() const { return name_; }
  CellMode mode() const { return mode_; }
  // Whether a column of numbers met a cell that is not one. Then it must be read again, as strings.
  bool has_other_cells() const { return has_other_cells_; }

  bool takes_strings() const;

  void append(ColumnPiece& piece);

  // A source that gives a whole column to one thread needs no pieces. It writes numbers in place, and may then give
  // them offsets from UTC or take them back. Or it appends the codes of strings.
  void expect_rows(size_t rows);
  std::span<double> add_numbers(size_t rows);
  void set_last_utc_offsets(std::span<const int32_t> offsets);
  void remove_last_numbers(size_t rows) { numbers_.resize(numbers_.size() - rows); }
  uint32_t code_of(std::string_view text);
  void append_codes(std::span<const uint32_t> codes) { codes_.append(codes); }
  // For such a source, when it has no numbers for a builder that takes them. In one mode, it then takes strings.
  void meet_other_cells();

  // Its kind is Number or Strings.
  Column finish() &&;

 private:
  void turn_into_strings();
  void append_strings(ColumnPiece& piece);

  std::string name_;
  CellMode mode_;
  bool has_other_cells_ = false;
  Buffer<double> numbers_;
  Buffer<int32_t> utc_offsets_;  // up to the last row that has one
  Buffer<uint32_t> codes_;
  Dictionary strings_;  // the values of a column of strings, or the spellings of labels
};

}  // namespace sparseflow
