#pragma once

#include <memory>

#include "learning/inference/input_file.h"
#include "learning/inference/wanted_column.h"
#include "learning/table/names.h"
#include "sparseflow/data/dataset.h"

// Reading files a batch at a time, in constant memory, for a model that knows which columns it needs and what they
// hold. A file's first batch decides how each column is spelt, and a later cell that contradicts it is an Error.

namespace sparseflow {

class BatchReader {
 public:
  using Wanted = WantedColumn;
  // What the model takes the files to be.
  struct Expectation {
    bool is_sparse = false;
    std::vector<Wanted> columns;
    // If the model's table had no header: its width, and the fields that these files may leave out.
    size_t headerless_width = 0;
    std::vector<std::string> optional_fields;
    std::string query_field;  // which a file without those may leave out as well
    // For a model that was not trained through this reader: strings keep their bytes, and each row counts.
    bool is_verbatim = false;
    // For a reader of one file: a table may stand for the sparse rows, and this is then its last wanted column.
    std::optional<Wanted> column_of_sparse_rows;
    // For a reader of one file, if other readers add to the same output.
    bool is_one_of_several = false;
  };

  BatchReader(const std::vector<std::string>& paths, FileOptions options, Expectation expected,
              const RunContext& context)
      : files_(input_files(paths)), options_(std::move(options)), expected_(std::move(expected)), context_(context) {}
  // For one file that the caller has opened, as it must to look at the start of a pipe.
  BatchReader(ByteSource bytes, FileOptions options, Expectation expected, const RunContext& context,
              std::vector<PartitionKey> keys = {});

  // Nothing at the end. A batch has the wanted columns in their order; one that is absent has no rows.
  std::optional<Dataset> next();
  // How many columns the lists have named. It is known after the first batch.
  size_t listed_columns() const { return listed_columns_; }

 private:
  void open(ByteSource bytes, std::vector<PartitionKey> keys);
  void refuse_unreadable_columns() const;
  void refuse_absent_columns();
  LayoutHints layout_hints() const;
  void refuse_other_format() const;
  std::vector<std::string> names_by_position() const;
  void expand_lists(const ColumnNames& names);
  bool is_libsvm_query(const Wanted& column) const;
  bool reads_plain_numbers(size_t wanted) const;
  bool reads_copy(size_t wanted) const;
  Column finished(ColumnBuilder& builder, size_t field) const;
  void warn_of_zone_once(size_t wanted, const Column& column);
  CellMode cell_mode(size_t wanted) const;
  Dataset read_cells();
  ColumnSpec infer_from_first_batch(size_t wanted, Dataset& batch) const;

  const std::vector<InputFile> files_;
  const FileOptions options_;
  Expectation expected_;
  const RunContext& context_;
  size_t next_path_ = 0;
  size_t listed_columns_ = 0;
  std::vector<bool> is_present_;  // for each wanted column, whether some file so far has had it

  // Of the file that is being read.
  std::unique_ptr<TableSource> source_;
  bool has_given_batch_ = false;
  size_t width_ = 0;
  std::vector<std::optional<size_t>> fields_;     // of the wanted columns
  std::vector<std::optional<ColumnSpec>> specs_;  // likewise, once the first batch has been read
};

}  // namespace sparseflow
