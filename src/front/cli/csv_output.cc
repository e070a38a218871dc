// An output table as CSV.

#include <charconv>
#include <cmath>

#include "front/cli/output_format.h"
#include "learning/inference/written_numbers.h"

namespace sparseflow::cli {
namespace {

bool is_formula(std::string_view field) {
  constexpr std::string_view kFormulaStarts = "=+-@\t\r";
  if (field.empty() || kFormulaStarts.find(field[0]) == std::string_view::npos) return false;
  return !read_written_number(field).is_number();
}

class CsvBlock final : public RowBlock {
 public:
  explicit CsvBlock(bool guards_formulas) : guards_formulas_(guards_formulas) {}

  void add(std::string_view field) override {
    const bool needs_quotes = field.find_first_of(",\"\n\r") != std::string_view::npos;
    if (needs_quotes) text_ += '"';
    if (guards_formulas_ && is_formula(field)) text_ += '\'';
    for (const char c : field) {
      if (c == '"') text_ += '"';
      text_ += c;
    }
    if (needs_quotes) text_ += '"';
    text_ += ',';
  }

  void add(double number) override { add_number(number); }
  void add(float number) override { add_number(number); }

  void end_row() override {
    // One empty field would be a blank line, which readers skip.
    const bool is_one_empty_field = text_.size() == row_start_ + 1;
    if (is_one_empty_field) text_.insert(row_start_, "\"\"");
    text_.back() = '\n';
    row_start_ = text_.size();
  }

  std::string take_bytes() override { return std::move(text_); }

 private:
  // With the fewest digits that give the same number back.
  template <class T>
  void add_number(T number) {
    // The shortest form of a double has at most 24 characters.
    constexpr size_t kMaxLength = 32;
    char digits[kMaxLength];
    if (std::isnan(number)) number = std::abs(number);  // its sign means nothing
    char* const end = std::to_chars(digits, digits + kMaxLength, number).ptr;
    text_.append(digits, end);
    text_ += ',';
  }

  const bool guards_formulas_;
  // Each field is followed by a comma, until end_row() turns the last one into the end of the line.
  std::string text_;
  size_t row_start_ = 0;
};

class CsvOutput final : public OutputFormat {
 public:
  explicit CsvOutput(bool guards_formulas) : guards_formulas_(guards_formulas) {}

  std::string start(const std::vector<OutputColumn>& columns) override {
    CsvBlock header(guards_formulas_);
    for (const OutputColumn& column : columns) header.add(column.name);
    header.end_row();
    return header.take_bytes();
  }

  std::unique_ptr<RowBlock> new_block() const override { return std::make_unique<CsvBlock>(guards_formulas_); }

 private:
  const bool guards_formulas_;
};

}  // namespace

std::unique_ptr<OutputFormat> csv_output(bool guards_formulas) { return std::make_unique<CsvOutput>(guards_formulas); }

}  // namespace sparseflow::cli
