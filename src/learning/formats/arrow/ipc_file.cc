// A file in one of Arrow's two IPC formats as a C stream. Feather is the one that has a footer.

#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/ipc/reader.h>

#include <algorithm>
#include <string_view>

#include "learning/formats/arrow/parts.h"

namespace sparseflow::arrow_files {
namespace {

// No columns means all.
arrow::ipc::IpcReadOptions options_for(std::span<const int> columns) {
  arrow::ipc::IpcReadOptions options;
  options.memory_pool = memory_pool();
  options.use_threads = false;
  options.included_fields.assign(columns.begin(), columns.end());
  return options;
}

// The reader takes a file's offsets and lengths on trust.
std::shared_ptr<arrow::RecordBatch> validated(std::shared_ptr<arrow::RecordBatch> batch) {
  if (batch) check(batch->ValidateFull());
  return batch;
}

class IpcFile final : public ArrowFile {
 public:
  IpcFile(ArrowFormat format, std::shared_ptr<arrow::io::RandomAccessFile> file)
      : has_footer_(format == ArrowFormat::IpcFile), file_(std::move(file)), size_(checked(file_->GetSize())) {
    if (has_footer_) {
      const auto reader = open_by_footer({});
      schema_ = reader->schema();
      rows_ = checked(reader->CountRows());
      return;
    }
    refuse_without_end_mark();
    schema_ = open_as_stream({})->schema();
    if (schema_->num_fields() == 0) return;
    constexpr int kFirstColumn[] = {0};
    const auto bytes = all_bytes();
    const auto reader = checked(arrow::ipc::RecordBatchStreamReader::Open(bytes, options_for(kFirstColumn)));
    while (const auto batch = validated(checked(reader->Next()))) rows_ += batch->num_rows();
    if (checked(bytes->Tell()) < size_) throw ArrowFailure("bytes follow its end, as when streams are joined");
  }

  int64_t rows() const override { return rows_; }
  bool stores_columns_apart() const override { return false; }
  void export_schema(ArrowSchema& schema) const override { check(arrow::ExportSchema(*schema_, &schema)); }

  double bytes_of_row(int /*column*/) const override {
    return static_cast<double>(size_) / schema_->num_fields() / static_cast<double>(std::max<int64_t>(rows_, 1));
  }

  int64_t export_stream(std::span<const int> columns, int64_t /*row*/, int64_t /*batch_rows*/,
                        ArrowArrayStream& stream) const override {
    if (has_footer_) {
      const auto reader = open_by_footer(columns);
      const auto next = [reader, number = 0]() mutable -> std::shared_ptr<arrow::RecordBatch> {
        if (number == reader->num_record_batches()) return nullptr;
        return validated(checked(reader->ReadRecordBatch(number++)));
      };
      export_batches(reader->schema(), next, stream);
    } else {
      const auto reader = open_as_stream(columns);
      export_batches(reader->schema(), [reader] { return validated(checked(reader->Next())); }, stream);
    }
    return 0;
  }

 private:
  // A stream that was cut between two batches would otherwise pass for whole.
  void refuse_without_end_mark() const {
    constexpr std::string_view kEndMark("\xff\xff\xff\xff\0\0\0\0", 8);
    const auto end = checked(file_->ReadAt(std::max<int64_t>(size_ - std::ssize(kEndMark), 0), kEndMark.size()));
    if (std::string_view(*end) != kEndMark) throw ArrowFailure("it does not end as a stream does");
  }

  std::shared_ptr<arrow::ipc::RecordBatchFileReader> open_by_footer(std::span<const int> columns) const {
    return checked(arrow::ipc::RecordBatchFileReader::Open(file_, options_for(columns)));
  }

  std::shared_ptr<arrow::io::InputStream> all_bytes() const {
    return checked(arrow::io::RandomAccessFile::GetStream(file_, 0, size_));
  }

  std::shared_ptr<arrow::RecordBatchReader> open_as_stream(std::span<const int> columns) const {
    return checked(arrow::ipc::RecordBatchStreamReader::Open(all_bytes(), options_for(columns)));
  }

  const bool has_footer_;
  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
  const int64_t size_;
  std::shared_ptr<arrow::Schema> schema_;
  int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<ArrowFile> open_ipc(ArrowFormat format, std::shared_ptr<arrow::io::RandomAccessFile> file) {
  return std::make_unique<IpcFile>(format, std::move(file));
}

}  // namespace sparseflow::arrow_files
