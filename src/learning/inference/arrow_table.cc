#include "learning/inference/arrow_table.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/formats/arrow_column.h"
#include "learning/formats/arrow_schema.h"
#include "learning/formats/arrow_stream.h"
#include "learning/formats/line_piece.h"
#include "learning/inference/header_names.h"
#include "learning/table/names.h"

namespace sparseflow {
namespace {

class ArrowTable final : public TableSource {
 public:
  ArrowTable(ByteSource bytes, ArrowFormat format, const FileOptions& options, Monitor& monitor)
      : name_(bytes.name()),
        format_(format),
        reading_{.module = &arrow_module(name_)},
        file_(std::move(bytes).into_file()),
        version_(FileVersion::of(file_)) {
    ArrowOwned<ArrowSchema> schema;
    naming_failures([&] {
      arrow_file_ = reading_.module->open(format, file_.descriptor());
      arrow_file_->export_schema(schema);
    });
    if (schema.n_children == 0) refuse("{} has no columns", name_);
    stored_ = stored_columns(schema);
    for (size_t column = 0; column < stored_.size(); ++column) {
      names_.emplace_back(name_of(*schema.children[column]));
      stored_[column].has_values = false;
    }
    names_ = names_of_stored_columns(std::move(names_), stored_, name_, monitor);
    for (const std::string& word : possible_entries(options.missing)) {
      if (const std::optional<double> number = parse_double(word)) reading_.missing.push_back(*number);
    }
    end_row_ = arrow_file_->rows();
  }

  const std::string& name() const override { return name_; }
  bool is_sparse() const override { return false; }
  std::vector<std::string> column_names() const override { return names_; }
  StoredColumn stored(size_t column) const override { return stored_[column]; }
  bool makes_copies() const override { return true; }
  bool starts_with_plain_numbers(size_t column) const override { return stored_[column].holds_numbers(); }
  bool is_at_end() const override { return next_row_ == end_row_; }

  // Shares need not be whole row groups, of which there may be only one.
  void take_share(const FileShare& /*share*/, const Collective& collective) override {
    const auto start_of = [&](size_t process) {
      return static_cast<int64_t>(__int128_t{arrow_file_->rows()} * process / collective.processes());
    };
    next_row_ = start_of(collective.process());
    end_row_ = start_of(collective.process() + 1);
  }

  void rewind() override {
    next_row_ = 0;
    end_row_ = arrow_file_->rows();
    lanes_.clear();
  }

  // A scratch copy is a new file each time.
  FileVersion version() const override { return file_.name() == name_ ? version_ : FileVersion(); }

  void read(const ReadRequest& request, TableRows& rows, const RunContext& context) override {
    if (lanes_.empty()) naming_failures([&] { make_lanes(request); });
    const size_t max_rows = std::max<size_t>(request.max_bytes / bytes_of_row_, 1);
    const auto count = static_cast<int64_t>(std::min<size_t>(end_row_ - next_row_, max_rows));
    rows.origins.files.push_back(name_);
    LinePiece lines;
    lines.add_rows(next_row_ + 1, count);
    lines.append_to(rows.origins, rows.count);
    const auto read_one = [&](size_t lane, int worker) {
      const auto report = [&](double fraction_of_lane) {
        const double rows_read = (lane + fraction_of_lane) / lanes_.size() * count;
        // Only the caller's thread may use the monitor.
        if (worker == 0) context.monitor.progress("Reading", (next_row_ + rows_read) / end_row_, name_);
      };
      read_lane(lanes_[lane], count, request, context.pool, report);
    };
    naming_failures([&] {
      if (lanes_.size() == 1) {
        read_one(0, 0);  // outside the pool, whose threads then take its columns
      } else {
        context.pool.parallel_for(lanes_.size(), read_one);
      }
    });
    next_row_ += count;
  }

 private:
  // Columns that come in one stream. Lanes are read side by side, each by one thread.
  struct Lane {
    std::vector<int> columns;
    std::unique_ptr<ArrowStream> stream;
    int64_t stream_row = 0;  // the next that it gives
    int64_t opened_for_row = 0;
  };

  void naming_failures(FunctionRef<void()> work) const {
    try {
      work();
    } catch (const ArrowFailure& failure) {
      FileVersion::of(file_).refuse_if_not(version_, name_);
      const std::string_view cause = failure.what();
      fail(Code::DataLoss, "{}: the {} file is damaged or cut short, or of a kind that Arrow cannot read ({})", name_,
           format_ == ArrowFormat::Parquet ? "Parquet" : "Arrow", cause.substr(0, cause.find('\n')));
    }
    FileVersion::of(file_).refuse_if_not(version_, name_);
  }

  // Every request until rewind() wants the same columns.
  void make_lanes(const ReadRequest& request) {
    std::vector<int> wanted;
    for (size_t column = 0; column < request.columns.size(); ++column) {
      if (request.columns[column] != nullptr || copy_in(request, column) != nullptr)
        wanted.push_back(static_cast<int>(column));
    }
    std::vector<double> bytes(request.columns.size());
    double all_bytes = 1;
    for (const int column : wanted) {
      bytes[column] = arrow_file_->bytes_of_row(column);
      all_bytes += std::clamp<double>(bytes[column], sizeof(double), UINT32_MAX);
    }
    bytes_of_row_ = static_cast<size_t>(all_bytes);
    if (arrow_file_->stores_columns_apart()) {
      // Threads finish together if the largest columns come first.
      std::ranges::stable_sort(wanted, std::greater(), [&](int column) { return bytes[column]; });
      for (const int column : wanted) lanes_.push_back({.columns = {column}});
    } else if (!wanted.empty()) {
      lanes_.push_back({.columns = wanted});
    }
  }

  // Up to `max_rows` from `row` on, and at least one.
  ArrowArray rows_from(Lane& lane, int64_t row, int64_t max_rows) const {
    // A batch of one column stays in the cache while it is converted. Each has a copy of any dictionary, so smaller
    // ones cost more.
    constexpr size_t kMaxBatchRows = 1 << 15;
    constexpr size_t kMaxBatchBytes = 16 << 20;
    while (true) {
      if (!lane.stream) {
        const size_t batch_rows = std::clamp<size_t>(kMaxBatchBytes / bytes_of_row_, 1, kMaxBatchRows);
        ArrowOwned<ArrowArrayStream> stream;
        lane.stream_row = arrow_file_->export_stream(lane.columns, row, static_cast<int64_t>(batch_rows), stream);
        lane.stream = std::make_unique<ArrowStream>(stream);
        lane.opened_for_row = row;
      }
      const bool is_before_row = lane.stream_row < row;
      const ArrowArray batch = lane.stream->next(is_before_row ? row - lane.stream_row : max_rows);
      lane.stream_row += batch.length;
      if (batch.length > 0 && !is_before_row) return batch;
      if (batch.length > 0) continue;
      if (lane.opened_for_row == row) throw ArrowFailure("a column has fewer rows than the file");
      lane.stream.reset();
    }
  }

  void read_lane(Lane& lane, int64_t count, const ReadRequest& request, const ThreadPool& pool,
                 FunctionRef<void(double)> report) {
    constexpr int64_t kMaxRowsAtOnce = 1 << 16;  // an IPC file may be one batch
    constexpr int64_t kMinRowsForThreads = 1000;
    std::vector<ArrowColumnReader> readers;
    std::vector<size_t> positions;  // of each reader's column in the lane
    for (size_t position = 0; position < lane.columns.size(); ++position) {
      const int column = lane.columns[position];
      for (ColumnBuilder* builder : {request.columns[column], copy_in(request, column)}) {
        if (builder == nullptr) continue;
        builder->expect_rows(count);
        readers.emplace_back(*builder, reading_);
        positions.push_back(position);
      }
    }
    for (int64_t done = 0; done < count;) {
      report(static_cast<double>(done) / static_cast<double>(count));
      const ArrowArray batch = rows_from(lane, next_row_ + done, std::min(count - done, kMaxRowsAtOnce));
      if (batch.n_children != std::ssize(lane.columns)) throw ArrowFailure("a batch lacks a column");
      const bool is_small = readers.size() == 1 || batch.length < kMinRowsForThreads;
      pool.serial_if(is_small).parallel_for(
          readers.size(), [&](size_t reader, int) { read_column(readers[reader], lane, batch, positions[reader]); });
      done += batch.length;
    }
    for (size_t reader = 0; reader < readers.size(); ++reader)
      stored_[lane.columns[positions[reader]]].has_values |= readers[reader].has_met_values();
    if (next_row_ + count == end_row_) lane.stream.reset();
  }

  void read_column(ArrowColumnReader& reader, const Lane& lane, const ArrowArray& batch, size_t position) const {
    try {
      reader.read(lane.stream->schema(), batch, position);
    } catch (const Error& error) {
      fail(error.code(), "{}: column {}: {}", name_, quote(names_[lane.columns[position]]), error.what());
    }
  }

  const std::string name_;
  const ArrowFormat format_;
  ArrowColumnReader::Options reading_;
  const File file_;
  const FileVersion version_;
  std::unique_ptr<ArrowFile> arrow_file_;
  std::vector<std::string> names_;
  std::vector<StoredColumn> stored_;
  int64_t next_row_ = 0;
  int64_t end_row_ = 0;
  std::vector<Lane> lanes_;
  size_t bytes_of_row_ = 1;  // about, once it is read
};

}  // namespace

std::unique_ptr<TableSource> open_arrow_file(ByteSource bytes, ArrowFormat format, const FileOptions& options,
                                             Monitor& monitor) {
  return std::make_unique<ArrowTable>(std::move(bytes), format, options, monitor);
}

}  // namespace sparseflow
