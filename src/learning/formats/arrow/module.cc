// The entry of libsparseflow-arrow.so.

#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/vendored/datetime.h>
#include <fcntl.h>

#include <cerrno>
#include <chrono>
#include <cstring>

#include "learning/formats/arrow/parts.h"

namespace sparseflow::arrow_files {
namespace {

class FunctionBatches final : public arrow::RecordBatchReader {
 public:
  FunctionBatches(std::shared_ptr<arrow::Schema> schema, std::function<std::shared_ptr<arrow::RecordBatch>()> next)
      : schema_(std::move(schema)), next_(std::move(next)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    try {
      *batch = next_();
      return arrow::Status::OK();
    } catch (const std::exception& error) {
      return arrow::Status::IOError(error.what());
    }
  }

 private:
  const std::shared_ptr<arrow::Schema> schema_;
  const std::function<std::shared_ptr<arrow::RecordBatch>()> next_;
};

class Module final : public ArrowModule {
 public:
  std::unique_ptr<ArrowFile> open(ArrowFormat format, int descriptor) const override {
    const int own_descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (own_descriptor < 0) throw ArrowFailure(std::strerror(errno));
    const auto file = checked(arrow::io::ReadableFile::Open(own_descriptor, memory_pool()));
    return format == ArrowFormat::Parquet ? open_parquet(file) : open_ipc(format, file);
  }

  std::unique_ptr<ArrowWriter> create(ArrowFormat format, std::span<const WrittenField> fields) const override {
    return create_writer(format, fields);
  }

  ZonePeriod zone_period(const std::string& zone, int64_t seconds) const override {
    try {
      const std::chrono::sys_seconds moment{std::chrono::seconds(seconds)};
      const auto period = arrow_vendored::date::locate_zone(zone)->get_info(moment);
      return {.begin = period.begin.time_since_epoch().count(),
              .end = period.end.time_since_epoch().count(),
              .offset = static_cast<int32_t>(period.offset.count())};
    } catch (const std::runtime_error& error) {
      throw ArrowFailure(error.what());
    }
  }
};

}  // namespace

void export_batches(std::shared_ptr<arrow::Schema> schema, std::function<std::shared_ptr<arrow::RecordBatch>()> next,
                    ArrowArrayStream& stream) {
  check(arrow::ExportRecordBatchReader(std::make_shared<FunctionBatches>(std::move(schema), std::move(next)), &stream));
}

}  // namespace sparseflow::arrow_files

extern "C" const sparseflow::ArrowModule* sparseflow_arrow_module_1() {
  static const sparseflow::arrow_files::Module module;
  return &module;
}
