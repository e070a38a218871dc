#include "learning/formats/arrow_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "learning/formats/arrow_cells.h"
#include "learning/formats/arrow_module.h"

namespace sparseflow {
namespace {

// A dictionary's indices, or run ends.
ArrowCells integer_cells(const char* format, const ArrowArray& array) {
  const std::optional<ArrowType> type = value_type_of(ArrowSchema{.format = format});
  const bool is_integer = type && (type->layout == ArrowLayout::Signed || type->layout == ArrowLayout::Unsigned);
  if (!is_integer) throw ArrowFailure("an array is damaged: its encoding is not made of integers");
  return {*type, array};
}

[[noreturn]] void refuse_index(int64_t index, int64_t entries) {
  throw ArrowFailure(fmt::format("an array is damaged: it has the index {} into a dictionary of {}", index, entries));
}

}  // namespace

ArrowRows::ArrowRows(const ArrowSchema& schema, const ArrowArray& batch, size_t column)
    : schema_(&schema), values_(batch.children[column]), size_(batch.length), first_(batch.offset) {
  if (values_->length < first_ + size_) throw ArrowFailure("a batch is damaged: a column is shorter than the batch");
  if (batch.null_count != 0) {
    list_positions();
    for (int64_t row = 0; row < size_; ++row) {
      if (is_marked_null(batch, row)) positions_[row] = kNull;
    }
  }
  undo_encodings();
}

ArrowRows::ArrowRows(const ArrowSchema& schema, const ArrowArray& array)
    : schema_(&schema), values_(&array), size_(array.length), first_(0) {
  undo_encodings();
}

ArrowRows ArrowRows::items() const { return {*schema_->children[0], *values_->children[0]}; }

void ArrowRows::undo_encodings() {
  while (schema_->dictionary != nullptr || is_run_end_encoded(*schema_)) {
    is_encoded_ = true;
    if (schema_->dictionary != nullptr) {
      undo_dictionary();
    } else {
      undo_run_ends();
    }
  }
}

void ArrowRows::list_positions() {
  if (!positions_.empty()) return;
  positions_.resize(size_);
  std::iota(positions_.begin(), positions_.end(), first_);
}

void ArrowRows::undo_dictionary() {
  const ArrowCells indices = integer_cells(schema_->format, *values_);
  const int64_t entries = values_->dictionary->length;
  const auto checked = [entries](int64_t index) {
    if (index < 0 || index >= entries) refuse_index(index, entries);
    return index;
  };
  if (is_consecutive() && values_->null_count == 0) {
    positions_.resize(size_);
    indices.copy_integers(first_, positions_);
    for (const int64_t index : positions_) checked(index);
  } else {
    list_positions();
    for (int64_t& position : positions_)
      position = position == kNull || indices.is_null(position) ? kNull : checked(indices.integer(position));
  }
  schema_ = schema_->dictionary;
  values_ = values_->dictionary;
}

void ArrowRows::undo_run_ends() {
  list_positions();
  const ArrowArray& end_array = *values_->children[0];
  const ArrowCells end_cells = integer_cells(schema_->children[0]->format, end_array);
  std::vector<int64_t> ends(end_array.length);
  for (int64_t run = 0; run < end_array.length; ++run) ends[run] = end_cells.integer(run);
  const int64_t runs = std::min(end_array.length, values_->children[1]->length);
  for (int64_t& position : positions_) {
    if (position == kNull) continue;
    // A slice keeps the run ends of the whole array.
    position = std::ranges::upper_bound(ends, values_->offset + position) - ends.begin();
    if (position >= runs) throw ArrowFailure("an array is damaged: its runs end before it does");
  }
  schema_ = schema_->children[1];
  values_ = values_->children[1];
}

}  // namespace sparseflow
