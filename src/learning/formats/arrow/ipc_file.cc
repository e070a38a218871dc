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
  explicit IpcFile(std::shared_ptr<arrow::io::RandomAccessFile> file) : file_(std::move(file)) {
    const auto reader = open({});
    schema_ = reader->schema();
    rows_ = checked(reader->CountRows());
  }

  int64_t rows() const override { return rows_; }
  bool stores_columns_apart() const override { return false; }
  void export_schema(ArrowSchema& schema) const override { check(arrow::ExportSchema(*schema_, &schema)); }

  int64_t export_stream(std::span<const int> columns, int64_t /*row*/, int64_t /*batch_rows*/,
                        ArrowArrayStream& stream) const override {
    const auto reader = open(columns);
    const auto next = [reader, number = 0]() mutable -> std::shared_ptr<arrow::RecordBatch> {
      if (number == reader->num_record_batches()) return nullptr;
      return validated(checked(reader->ReadRecordBatch(number++)));
    };
    export_batches(reader->schema(), next, stream);
    return 0;
  }

 private:
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> open(std::span<const int> columns) const {
    return checked(arrow::ipc::RecordBatchFileReader::Open(file_, options_for(columns)));
  }

  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<arrow::Schema> schema_;
  int64_t rows_ = 0;
};

class IpcStream final : public ArrowFile {
 public:
  explicit IpcStream(std::shared_ptr<arrow::io::RandomAccessFile> file)
      : file_(std::move(file)), size_(checked(file_->GetSize())) {
    // Without its end mark, a stream that was cut between two batches would pass for whole.
    constexpr std::string_view kEndMark("\xff\xff\xff\xff\0\0\0\0", 8);
    const auto end = checked(file_->ReadAt(std::max<int64_t>(size_ - std::ssize(kEndMark), 0), kEndMark.size()));
    if (std::string_view(*end) != kEndMark) throw ArrowFailure("it does not end as a stream does");
    schema_ = open({})->schema();
    if (schema_->num_fields() == 0) return;
    constexpr int kFirstColumn[] = {0};
    const auto reader = open(kFirstColumn);
    while (const auto batch = validated(checked(reader->Next()))) rows_ += batch->num_rows();
  }

  int64_t rows() const override { return rows_; }
  bool stores_columns_apart() const override { return false; }
  void export_schema(ArrowSchema& schema) const override { check(arrow::ExportSchema(*schema_, &schema)); }

  int64_t export_stream(std::span<const int> columns, int64_t /*row*/, int64_t /*batch_rows*/,
                        ArrowArrayStream& stream) const override {
    const auto reader = open(columns);
    export_batches(reader->schema(), [reader] { return validated(checked(reader->Next())); }, stream);
    return 0;
  }

 private:
  std::shared_ptr<arrow::RecordBatchReader> open(std::span<const int> columns) const {
    const auto bytes = checked(arrow::io::RandomAccessFile::GetStream(file_, 0, size_));
    return checked(arrow::ipc::RecordBatchStreamReader::Open(bytes, options_for(columns)));
  }

  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
  const int64_t size_;
  std::shared_ptr<arrow::Schema> schema_;
  int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<ArrowFile> open_ipc(ArrowFormat format, std::shared_ptr<arrow::io::RandomAccessFile> file) {
  if (format == ArrowFormat::IpcFile) return std::make_unique<IpcFile>(std::move(file));
  return std::make_unique<IpcStream>(std::move(file));
}

}  // namespace sparseflow::arrow_files
