// Writing a table as Parquet or as Arrow IPC.

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/cast.h>
#include <arrow/ipc/writer.h>
#include <parquet/arrow/writer.h>

#include <algorithm>
#include <cmath>

#include "learning/formats/arrow/parts.h"

namespace sparseflow::arrow_files {
namespace {

// Holds the bytes until the caller takes them.
class HeldBytes final : public arrow::io::OutputStream {
 public:
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Write(const void* data, int64_t size) override {
    if (size > 0) bytes_.append(static_cast<const char*>(data), size);
    position_ += size;
    return arrow::Status::OK();
  }

  std::string take() { return std::exchange(bytes_, {}); }

 private:
  std::string bytes_;
  int64_t position_ = 0;
};

std::shared_ptr<arrow::DataType> type_named(const std::string& format) {
  ArrowSchema schema{.format = format.c_str(), .release = [](ArrowSchema* own) { own->release = nullptr; }};
  const auto type = arrow::ImportType(&schema);
  return type.ok() && arrow::compute::CanCast(*arrow::utf8(), **type) ? *type : arrow::utf8();
}

std::shared_ptr<arrow::Array> array_of(const WrittenCells& cells) {
  if (!cells.numbers.empty()) {
    arrow::DoubleBuilder numbers(memory_pool());
    for (const double number : cells.numbers) check(std::isnan(number) ? numbers.AppendNull() : numbers.Append(number));
    return checked(numbers.Finish());
  }
  arrow::StringBuilder strings(memory_pool());
  size_t begin = 0;
  for (const size_t end : cells.text_ends) {
    check(begin == end ? strings.AppendNull()
                       : strings.Append(std::string_view(cells.text).substr(begin, end - begin)));
    begin = end;
  }
  return checked(strings.Finish());
}

class Writer final : public ArrowWriter {
 public:
  Writer(ArrowFormat format, std::span<const WrittenField> written) {
    arrow::FieldVector fields;
    for (const WrittenField& field : written) fields.push_back(arrow::field(field.name, type_named(field.type)));
    schema_ = arrow::schema(std::move(fields));
    if (format == ArrowFormat::Parquet) {
      parquet_ =
          checked(parquet::arrow::FileWriter::Open(*schema_, memory_pool(), bytes_, parquet_properties(),
                                                   parquet::ArrowWriterProperties::Builder().store_schema()->build()));
    } else if (format == ArrowFormat::IpcFile) {
      ipc_ = checked(arrow::ipc::MakeFileWriter(bytes_, schema_));
    } else {
      ipc_ = checked(arrow::ipc::MakeStreamWriter(bytes_, schema_));
    }
  }

  std::string write(std::span<const WrittenCells> columns) override {
    arrow::ArrayVector arrays;
    for (const WrittenCells& cells : columns) {
      const arrow::Field& field = *schema_->field(static_cast<int>(arrays.size()));
      const auto array = arrow::compute::Cast(*array_of(cells), field.type());
      if (!array.ok()) {
        throw ArrowFailure("column \"" + field.name() + "\" began as " + field.type()->ToString() +
                           ", which a later value does not fit (" + array.status().message() +
                           "). Store it with one type, or write CSV or JSON Lines");
      }
      arrays.push_back(*array);
    }
    const auto batch = arrow::RecordBatch::Make(schema_, arrays.at(0)->length(), arrays);
    check(batch->Validate());
    check(parquet_ ? parquet_->WriteRecordBatch(*batch) : ipc_->WriteRecordBatch(*batch));
    return bytes_->take();
  }

  std::string finish() override {
    check(parquet_ ? parquet_->Close() : ipc_->Close());
    return bytes_->take();
  }

 private:
  std::shared_ptr<parquet::WriterProperties> parquet_properties() const {
    // A row group is in memory until it is whole.
    constexpr int64_t kMaxCellsInGroup = 1 << 22;
    constexpr int64_t kMaxRowsInGroup = 1 << 17;
    parquet::WriterProperties::Builder properties;
    properties.memory_pool(memory_pool());
    properties.max_row_group_length(std::clamp<int64_t>(kMaxCellsInGroup / schema_->num_fields(), 1, kMaxRowsInGroup));
    properties.compression(arrow::Compression::SNAPPY);
    properties.enable_page_checksum();
    for (const auto& field : schema_->fields()) {
      if (arrow::is_floating(field->type()->id())) properties.disable_dictionary(field->name());  // they seldom repeat
    }
    return properties.build();
  }

  const std::shared_ptr<HeldBytes> bytes_ = std::make_shared<HeldBytes>();
  std::shared_ptr<arrow::Schema> schema_;
  // One of these two.
  std::unique_ptr<parquet::arrow::FileWriter> parquet_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> ipc_;
};

}  // namespace

std::unique_ptr<ArrowWriter> create_writer(ArrowFormat format, std::span<const WrittenField> fields) {
  return std::make_unique<Writer>(format, fields);
}

}  // namespace sparseflow::arrow_files
