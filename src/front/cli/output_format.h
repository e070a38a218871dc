#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "learning/formats/arrow_module.h"
#include "sparseflow/data/dataset.h"

// The columns and rows of a table that a command writes, and the formats that turn them into bytes.

namespace sparseflow::cli {

// CSV needs only the name. The other formats keep the type.
struct OutputColumn {
  static OutputColumn of_numbers(std::string name) { return {std::move(name), "g"}; }
  static OutputColumn of_integers(std::string name) { return {std::move(name), "l"}; }
  static OutputColumn of_text(std::string name) { return {std::move(name), "u"}; }
  // For classes or ids that are held as text: integers, numbers or booleans if all are just that, and else text.
  static OutputColumn of_labels(std::string name, std::span<const std::string> labels);
  // For a copy of an input's column, with the type that it was stored as.
  static OutputColumn like(std::string name, const Column& input);

  bool holds_floats() const { return type == "g" || type == "f"; }

  std::string name;
  // As Arrow's C data interface names it.
  std::string type;
};

// The input's columns that are copied to the front, under names that none of the others has, and then those.
std::vector<OutputColumn> after_kept_columns(std::span<const Column> kept, const std::vector<OutputColumn>& columns);

// Takes a row's values, in the order of the columns.
class RowFields {
 public:
  virtual ~RowFields() = default;

  // Text, or the spelling of a value of any other type. Empty text is a missing value.
  virtual void add(std::string_view field) = 0;
  virtual void add(double number) = 0;
  virtual void add(float number) = 0;
};

// Some rows, which one thread fills.
class RowBlock : public RowFields {
 public:
  virtual void end_row() = 0;
  // It is called on one block at a time, in their order.
  virtual std::string take_bytes() = 0;
};

// A file is the bytes of start(), of each block, and of end().
class OutputFormat {
 public:
  virtual ~OutputFormat() = default;

  virtual std::string start(const std::vector<OutputColumn>& columns) = 0;
  // Several threads may call it at once.
  virtual std::unique_ptr<RowBlock> new_block() const = 0;
  virtual size_t min_rows_in_block() const { return 1; }
  virtual std::string end() { return ""; }
};

std::unique_ptr<OutputFormat> csv_output(bool guards_formulas);
// The paths are for messages.
std::unique_ptr<OutputFormat> json_lines_output(const std::string& path);
std::unique_ptr<OutputFormat> arrow_output(ArrowFormat format, const std::string& path);

// For the formats that can hold no other text.
void refuse_if_not_utf8(std::string_view text, const OutputColumn& column, const std::string& path);

}  // namespace sparseflow::cli
