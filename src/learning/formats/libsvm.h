#pragma once

#include "learning/formats/column_builder.h"
#include "learning/formats/text_source.h"

// Parsing LIBSVM files into sparse rows. A line is `label index:value index:value # comment`. The label may be left
// out, the indices may be in any order, and a `qid:` pair names the row's query.

namespace sparseflow {

class SparseRowsBuilder {
 public:
  explicit SparseRowsBuilder(const MemoryBudget& memory)
      : offsets_(memory, Use::Bulk),
        indices_(memory, Use::Bulk),
        high_bits_(memory, Use::Bulk),
        values_(memory, Use::Bulk),
        query_codes_(memory, Use::Bulk) {
    offsets_.push_back(0);
  }

  // Parses more rows, and their labels. Adds the rows to `origins` and counts them in `rows`.
  void parse(TextSource& source, ColumnBuilder& labels, RowOrigins& origins, size_t& rows, size_t max_bytes,
             const RunContext& context);
  // Nothing if no row had a `qid:`. A row without one has the empty string. Call it before finish().
  std::optional<Column> take_queries();
  SparseRows finish() &&;

 private:
  struct Piece;
  void append(const Piece& piece);
  void append_queries(const Piece& piece);

  Buffer<uint64_t> offsets_;
  Buffer<uint32_t> indices_;
  Buffer<uint32_t> high_bits_;  // up to the last index that needs them
  Buffer<float> values_;
  Dictionary query_ids_;          // empty until a row has one, and then the empty string comes first
  Buffer<uint32_t> query_codes_;  // up to the last row that has one
};

}  // namespace sparseflow
