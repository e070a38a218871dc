#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/result.h>

#include <functional>
#include <memory>
#include <utility>

#include "learning/formats/arrow_module.h"

// What the files of the module share.

namespace sparseflow::arrow_files {

inline void check(const arrow::Status& status) {
  if (!status.ok()) throw ArrowFailure(status.message());
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

arrow::MemoryPool* memory_pool();

// `next` gives null at the end. What it throws becomes the stream's error.
void export_batches(std::shared_ptr<arrow::Schema> schema, std::function<std::shared_ptr<arrow::RecordBatch>()> next,
                    ArrowArrayStream& stream);

std::unique_ptr<ArrowFile> open_parquet(const std::shared_ptr<arrow::io::RandomAccessFile>& file);
std::unique_ptr<ArrowFile> open_ipc(ArrowFormat format, std::shared_ptr<arrow::io::RandomAccessFile> file);
std::unique_ptr<ArrowWriter> create_writer(ArrowFormat format, std::span<const WrittenField> fields);

}  // namespace sparseflow::arrow_files
