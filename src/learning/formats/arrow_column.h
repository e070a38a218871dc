#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "learning/formats/arrow_cells.h"
#include "learning/formats/arrow_rows.h"
#include "learning/formats/column_builder.h"
#include "learning/formats/time_zone.h"

// From one column of Arrow's batches to a ColumnBuilder.

namespace sparseflow {

// It gives numbers or strings, as the builder's mode asks. Several threads may each use one, with a builder of its own.
class ArrowColumnReader {
 public:
  struct Options {
    // Numbers that stand for a missing one.
    std::vector<double> missing;
    // With it, a timestamp becomes the clock of its zone. Without it, it stays in UTC.
    const ArrowModule* module = nullptr;
  };

  // It keeps a reference to both.
  ArrowColumnReader(ColumnBuilder& builder, const Options& options) : builder_(builder), options_(options) {}

  // `batch` is a struct array, and `table` its schema. The column must have a value_type_of().
  void read(const ArrowSchema& table, const ArrowArray& batch, size_t column);
  bool has_met_values() const { return has_met_values_; }

 private:
  // False if some value is not just a double.
  bool read_numbers(const ArrowRows& rows, const ArrowCells& cells);
  void move_to_zone(std::span<double> seconds);
  void read_strings(const ArrowRows& rows, ArrowCells& cells);
  void read_encoded_strings(const ArrowRows& rows, ArrowCells& cells);
  void read_lists(const ArrowRows& rows, const ArrowCells& lists);
  uint32_t code_at(ArrowCells& cells, int64_t position);

  ColumnBuilder& builder_;
  const Options& options_;
  std::optional<TimeZone> zone_;
  bool has_met_values_ = false;
  // Of one batch.
  std::vector<int32_t> utc_offsets_;
  std::vector<uint32_t> codes_;
  // The last batch's dictionary, which the next mostly has too, and the builder's code for each of its entries.
  std::string dictionary_offsets_;
  std::string dictionary_text_;
  std::vector<uint32_t> dictionary_codes_;
};

}  // namespace sparseflow
