#pragma once

#include <vector>

#include "sparseflow/data/dataset.h"

// The line that each row of a chunk came from, so that a later message can point to it.

namespace sparseflow {

// Rows on consecutive lines are stored as one run.
class LinePiece {
 public:
  void reset() { *this = {}; }
  void add_row(size_t line) { add_rows(line, 1); }
  void add_rows(size_t first_line, size_t rows) {
    if (first_line != next_line_ && rows > 0) runs_.push_back({.row = rows_, .line = first_line});
    next_line_ = first_line + rows;
    rows_ += rows;
  }
  // Adds them as rows of the last file, and counts them in `rows`.
  void append_to(RowOrigins& origins, size_t& rows) const;

 private:
  std::vector<RowOrigins::Run> runs_;
  size_t rows_ = 0;
  size_t next_line_ = 0;
};

}  // namespace sparseflow
