// A Parquet file as C streams, each of one row group.

#include <arrow/c/bridge.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "learning/formats/arrow/parts.h"

namespace sparseflow::arrow_files {
namespace {

bool is_dictionary_encoding(parquet::Encoding::type encoding) {
  return encoding == parquet::Encoding::RLE_DICTIONARY || encoding == parquet::Encoding::PLAIN_DICTIONARY;
}

// A writer turns to plain pages when a dictionary grows too large. Arrow would then hash each of their values, and copy
// all that it has met into every batch.
bool has_only_dictionary_pages(const parquet::ColumnChunkMetaData& chunk) {
  if (chunk.encoding_stats().empty()) {
    const bool has_deltas = std::ranges::any_of(chunk.encodings(), [](parquet::Encoding::type encoding) {
      return encoding == parquet::Encoding::DELTA_BYTE_ARRAY || encoding == parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY;
    });
    return !has_deltas && std::ranges::any_of(chunk.encodings(), is_dictionary_encoding);
  }
  return std::ranges::all_of(chunk.encoding_stats(), [](const parquet::PageEncodingStats& pages) {
    return pages.page_type == parquet::PageType::DICTIONARY_PAGE || is_dictionary_encoding(pages.encoding);
  });
}

// Parquet stores a nested column as its leaves.
void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const parquet::arrow::SchemaField& child : field.children) add_leaves(child, leaves);
}

class ParquetFile final : public ArrowFile {
 public:
  explicit ParquetFile(std::shared_ptr<arrow::io::RandomAccessFile> file) : file_(std::move(file)) {
    reading_.enable_buffered_stream();  // so that only a page is in memory, however large its row group is
    reading_.set_page_checksum_verification(true);
    metadata_ = parquet::ParquetFileReader::Open(file_, reading_)->metadata();
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      const int64_t rows = metadata_->RowGroup(group)->num_rows();
      if (rows < 0 || rows > metadata_->num_rows() - group_starts_.back())
        throw ArrowFailure("its row groups hold more rows than it does");
      group_starts_.push_back(group_starts_.back() + rows);
    }
    if (rows() != metadata_->num_rows()) throw ArrowFailure("its row groups hold fewer rows than it does");
    plain_reader_ = make_reader(/*keeps_dictionaries=*/false);
    dictionary_reader_ = make_reader(/*keeps_dictionaries=*/true);
  }

  int64_t rows() const override { return group_starts_.back(); }
  bool stores_columns_apart() const override { return true; }

  void export_schema(ArrowSchema& schema) const override {
    std::shared_ptr<arrow::Schema> found;
    check(plain_reader_->GetSchema(&found));
    std::vector<int> columns(found->num_fields());
    std::iota(columns.begin(), columns.end(), 0);
    check(arrow::ExportSchema(*with_intervals_marked(*found, columns), &schema));
  }

  double bytes_of_row(int column) const override {
    if (rows() == 0) return 0;
    const auto chunks = metadata_->RowGroup(group_of(0));
    double bytes = 0;
    try {
      for (const int leaf : leaves_of({&column, 1}))
        bytes += static_cast<double>(chunks->ColumnChunk(leaf)->total_uncompressed_size());
    } catch (const parquet::ParquetException& error) {
      throw ArrowFailure(error.what());
    }
    return bytes / static_cast<double>(chunks->num_rows());
  }

  int64_t export_stream(std::span<const int> columns, int64_t row, int64_t batch_rows,
                        ArrowArrayStream& stream) const override {
    const int group = group_of(row);
    const std::vector<int> leaves = leaves_of(columns);
    std::shared_ptr<arrow::RecordBatchReader> batches;
    try {
      const auto chunks = metadata_->RowGroup(group);
      const bool keeps_dictionaries =
          std::ranges::all_of(leaves, [&](int leaf) { return has_only_dictionary_pages(*chunks->ColumnChunk(leaf)); });
      parquet::arrow::FileReader& reader = keeps_dictionaries ? *dictionary_reader_ : *plain_reader_;
      // A stream asks its reader for the size of each batch, so all streams of a file have that of the first.
      std::call_once(has_batch_size_, [&] {
        plain_reader_->set_batch_size(batch_rows);
        dictionary_reader_->set_batch_size(batch_rows);
      });
      batches = checked(reader.GetRecordBatchReader({group}, leaves));
    } catch (const parquet::ParquetException& error) {
      throw ArrowFailure(error.what());
    }
    const auto next = [batches] {
      const std::shared_ptr<arrow::RecordBatch> batch = checked(batches->Next());
      if (batch) check(batch->Validate());
      return batch;
    };
    export_batches(with_intervals_marked(*batches->schema(), columns), next, stream);
    return group_starts_[group];
  }

 private:
  int group_of(int64_t row) const {
    return static_cast<int>(std::ranges::upper_bound(group_starts_, row) - group_starts_.begin() - 1);
  }

  std::vector<int> leaves_of(std::span<const int> columns) const {
    std::vector<int> leaves;
    for (const int column : columns) add_leaves(plain_reader_->manifest().schema_fields.at(column), leaves);
    return leaves;
  }

  // `columns` says which of the file's the schema has.
  std::shared_ptr<arrow::Schema> with_intervals_marked(const arrow::Schema& schema,
                                                       std::span<const int> columns) const {
    arrow::FieldVector fields = schema.fields();
    for (size_t i = 0; i < std::min(fields.size(), columns.size()); ++i) {
      const parquet::arrow::SchemaField& stored = plain_reader_->manifest().schema_fields.at(columns[i]);
      if (!stored.is_leaf() || !metadata_->schema()->Column(stored.column_index)->logical_type()->is_interval())
        continue;
      fields[i] = fields[i]->WithMetadata(arrow::key_value_metadata({"ARROW:extension:name"}, {kParquetIntervalName}));
    }
    return arrow::schema(std::move(fields), schema.metadata());
  }

  std::unique_ptr<parquet::arrow::FileReader> make_reader(bool keeps_dictionaries) const {
    parquet::ArrowReaderProperties properties(/*use_threads=*/false);
    properties.set_pre_buffer(false);
    properties.set_arrow_extensions_enabled(true);  // for UUIDs
    // Spark's timestamps reach past the year 2262, where nanoseconds overflow.
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    for (int leaf = 0; keeps_dictionaries && leaf < metadata_->num_columns(); ++leaf) {
      // Arrow cannot read the items of lists as dictionaries from batch to batch.
      properties.set_read_dictionary(leaf, metadata_->schema()->Column(leaf)->max_repetition_level() == 0);
    }
    auto reader = parquet::ParquetFileReader::Open(file_, reading_, metadata_);
    return checked(parquet::arrow::FileReader::Make(memory_pool(), std::move(reader), properties));
  }

  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
  parquet::ReaderProperties reading_{memory_pool()};
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::vector<int64_t> group_starts_ = {0};  // and then the end
  std::unique_ptr<parquet::arrow::FileReader> plain_reader_;
  std::unique_ptr<parquet::arrow::FileReader> dictionary_reader_;
  mutable std::once_flag has_batch_size_;
};

}  // namespace

std::unique_ptr<ArrowFile> open_parquet(const std::shared_ptr<arrow::io::RandomAccessFile>& file) {
  try {
    return std::make_unique<ParquetFile>(file);
  } catch (const parquet::ParquetException& error) {
    throw ArrowFailure(error.what());
  }
}

}  // namespace sparseflow::arrow_files
