#include "learning/formats/arrow_stream.h"

#include <algorithm>
#include <string_view>

#include "learning/formats/arrow_module.h"

namespace sparseflow {

ArrowStream::ArrowStream(ArrowArrayStream& stream) {
  if (stream.release == nullptr) throw ArrowFailure("it has been read already. Make a new one");
  static_cast<ArrowArrayStream&>(stream_) = stream;
  stream.release = nullptr;
  check(stream_.get_schema(&stream_, &schema_));
  if (std::string_view(schema_.format) != "+s") throw ArrowFailure("expected a table, but got one column");
}

void ArrowStream::check(int status) {
  if (status == 0) return;
  const char* const cause = stream_.get_last_error(&stream_);
  throw ArrowFailure(cause != nullptr ? cause : "it gives no cause");
}

ArrowArray ArrowStream::next(int64_t max_rows) {
  while (rows_left_ <= 0 && !is_at_end_) {
    batch_.reset();
    check(stream_.get_next(&stream_, &batch_));
    is_at_end_ = batch_.is_empty();
    if (is_at_end_) break;
    if (batch_.n_children != schema_.n_children) throw ArrowFailure("a batch has other columns than the schema");
    rows_left_ = batch_.length;
  }
  if (is_at_end_) return {};
  ArrowArray rows = static_cast<const ArrowArray&>(batch_);
  rows.offset += batch_.length - rows_left_;
  rows.length = std::min(rows_left_, max_rows);
  rows_left_ -= rows.length;
  return rows;
}

}  // namespace sparseflow
