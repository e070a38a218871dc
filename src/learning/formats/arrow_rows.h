#pragma once

#include <cstdint>
#include <vector>

#include "learning/formats/arrow_type.h"

// Where the value of each row of one column of one batch lies, once its encodings are undone: the batch's offset and
// null rows, dictionaries and run ends, in any order. An array that is damaged is an ArrowFailure.

namespace sparseflow {

class ArrowRows {
 public:
  static constexpr int64_t kNull = -1;

  // `batch` is a struct array, and `schema` that of its child number `column`.
  ArrowRows(const ArrowSchema& schema, const ArrowArray& batch, size_t column);

  // The items of all the lists in values(), as rows.
  ArrowRows items() const;

  const ArrowSchema& schema() const { return *schema_; }
  int64_t size() const { return size_; }
  // It has no encoding, but may have nulls of its own.
  const ArrowArray& values() const { return *values_; }
  // Whether several rows may have one position.
  bool is_encoded() const { return is_encoded_; }
  // Whether the positions count up by one, and none is kNull.
  bool is_consecutive() const { return positions_.empty(); }
  // In values(), or kNull.
  int64_t position(int64_t row) const { return positions_.empty() ? first_ + row : positions_[row]; }

 private:
  ArrowRows(const ArrowSchema& schema, const ArrowArray& array);
  void undo_encodings();
  void list_positions();
  void undo_dictionary();
  void undo_run_ends();

  const ArrowSchema* schema_;
  const ArrowArray* values_;
  int64_t size_;
  int64_t first_;
  bool is_encoded_ = false;
  std::vector<int64_t> positions_;  // empty while they simply count up from first_
};

}  // namespace sparseflow
