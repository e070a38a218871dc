#pragma once

#include <cstdint>

#include "learning/formats/arrow_abi.h"

// A table's rows from Arrow's C stream interface, which the Arrow module offers, as do pyarrow, Polars and DuckDB.

namespace sparseflow {

// It holds one batch at a time. A failure is an ArrowFailure.
class ArrowStream {
 public:
  // Takes the stream over.
  explicit ArrowStream(ArrowArrayStream& stream);

  const ArrowSchema& schema() const { return schema_; }
  // A struct array of at most so many rows, and of none only at the end. It is valid until the next call, and is not to
  // be released.
  ArrowArray next(int64_t max_rows);

 private:
  void check(int status);

  ArrowOwned<ArrowArrayStream> stream_;
  ArrowOwned<ArrowSchema> schema_;
  ArrowOwned<ArrowArray> batch_;
  int64_t rows_left_ = 0;  // of the batch
  bool is_at_end_ = false;
};

}  // namespace sparseflow
