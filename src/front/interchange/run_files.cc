#include "front/interchange/run_files.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "base/core/elements.h"
#include "base/core/fail.h"
#include "base/core/stopwatch.h"
#include "base/core/text.h"
#include "front/interchange/chosen_rows.h"
#include "front/interchange/signature_feeder.h"
#include "runtime/wire/example.h"

namespace sparseflow {
namespace {

// Larger batches spread the cost of a run over more rows, and take more memory. A row may be a few bytes in its file
// and thousands in the model, so a bound on the bytes is not enough.
constexpr size_t kRowsPerBatch = 4096;

// How a TFRecord file is compressed, or nothing if the file is of another kind. The checksum of the first record's
// length tells: a length alone may look like the start of a compressed file, and so may a table.
std::optional<ByteSource::Compression> compression_of_records(ByteSource& source, bool may_be_empty) {
  using enum ByteSource::Compression;
  for (const ByteSource::Compression compression : {None, Gzip, Zlib}) {
    const std::optional<std::string> start = source.peek_as(compression, wire::kRecordHeaderBytes);
    if (start && (wire::starts_with_record(*start) || (start->empty() && may_be_empty))) return compression;
  }
  return std::nullopt;
}

// Whether the bytes start as a record's length does, and as no text: its upper four bytes are zero.
bool starts_with_length(std::string_view start) {
  constexpr size_t kHalf = sizeof(uint32_t);
  if (starts_as_gzip(start) || start.find('\0') == std::string_view::npos) return false;
  return start.substr(std::min(kHalf, start.size()), kHalf).find_first_not_of('\0') == std::string_view::npos;
}

// For a file of records whose first one is damaged or cut short, so that reading it will say so.
std::optional<ByteSource::Compression> compression_of_damaged_records(ByteSource& source) {
  using enum ByteSource::Compression;
  for (const ByteSource::Compression compression : {None, Gzip}) {
    const std::optional<std::string> start = source.peek_as(compression, wire::kRecordHeaderBytes);
    if (start && starts_with_length(*start)) return compression;
  }
  constexpr std::string_view kUsualZlibHeader = "\x78\x9c";
  if (source.peek_as(None, kUsualZlibHeader.size()) == kUsualZlibHeader) return Zlib;
  return std::nullopt;
}

// Empty at the end of the file.
std::vector<std::string> read_record_batch(ByteSource& source) {
  const auto read_bytes = [&](std::span<char> into) { return source.read(into); };
  std::vector<std::string> records;
  std::string record;
  while (records.size() < kRowsPerBatch) {
    if (!wire::read_record(read_bytes, source.name(), record)) break;
    records.push_back(record);
  }
  return records;
}

// The kept columns come first in each batch.
BatchReader::Expectation expectation_for(const std::vector<std::string>& keep, const SignatureFeeder& feeder) {
  BatchReader::Expectation expected{.is_sparse = feeder.takes_sparse_rows(),
                                    .is_verbatim = true,
                                    .column_of_sparse_rows = feeder.column_of_sparse_rows()};
  for (const std::string& name : keep)
    expected.columns.push_back(
        {.name = name, .kind = ColumnKind::Strings, .purpose = "for --keep", .is_list = true, .is_copied = true});
  for (BatchReader::Wanted& column : feeder.wanted_columns()) expected.columns.push_back(std::move(column));
  return expected;
}

bool has_rows(const NamedTensors& outputs, size_t rows) {
  return std::ranges::all_of(outputs, [&](const auto& output) {
    return output.second.rank() > 0 && output.second.dim(0) == static_cast<int64_t>(rows);
  });
}

NamedTensors rows_of_outputs(NamedTensors outputs, size_t begin, size_t end) {
  const std::vector<int64_t> rows = row_numbers(begin, end);
  for (auto& [name, output] : outputs) output = take(output, rows);
  return outputs;
}

// The end of the stretch of rows from `begin` on that are of one group.
size_t end_of_stretch(std::span<const size_t> groups, size_t begin) {
  size_t end = begin;
  while (end < groups.size() && groups[end] == groups[begin]) ++end;
  return end;
}

// The last node that the message names, if any. The rest of a message changes with the batch.
std::string_view failed_node(const Error& error) {
  constexpr std::string_view kMark = "node \"";
  const std::string_view message = error.what();
  const size_t mark = message.rfind(kMark);
  if (mark == std::string_view::npos) return "";
  const std::string_view rest = message.substr(mark + kMark.size());
  return rest.substr(0, rest.find('"'));
}

// Rows to run. If they fail, parts of them are run to find the one at fault.
struct RowsToRun {
  size_t count;
  FunctionRef<NamedTensors(size_t begin, size_t end)> inputs_of;
  FunctionRef<std::string(size_t row)> place_of;
};

class FileRunner {
 public:
  FileRunner(RunSignature run, const FileRun& files, const SavedModel::TakeBatch& take, Monitor& monitor)
      : run_(run),
        files_(files),
        take_(take),
        context_{.monitor = monitor},
        feeder_(files.model, files.signature, files.options) {}

  void run_all() {
    const std::vector<InputFile> files = input_files(files_.paths);
    has_several_files_ = files.size() > 1;
    for (const InputFile& file : files) run_file(file);
  }

 private:
  void run_file(const InputFile& file) {
    ByteSource source(file.path, ByteSource::Passes::One);
    auto compression = compression_of_records(source, /*may_be_empty=*/feeder_.takes_records());
    if (!compression && feeder_.takes_records()) compression = compression_of_damaged_records(source);
    if (compression) {
      source.read_as(*compression);
      run_records(source);
    } else {
      run_table(std::move(source), file.keys);
    }
  }

  // A part of a batch may fail for a reason of its own, as when none of its rows has some feature. That is no clue.
  std::optional<Error> same_error(const Error& wanted, const RowsToRun& rows, size_t begin, size_t end) const {
    try {
      run_(rows.inputs_of(begin, end));
      return std::nullopt;
    } catch (const Error& error) {
      if (failed_node(error) != failed_node(wanted)) return std::nullopt;
      return error;
    }
  }

  [[noreturn]] void blame_a_row(const RowsToRun& rows, const Error& error) const {
    size_t begin = 0;
    size_t end = rows.count;
    while (end - begin > 1) {
      const size_t middle = begin + (end - begin) / 2;
      if (same_error(error, rows, begin, middle)) {
        end = middle;
      } else {
        begin = middle;
      }
    }
    if (const std::optional<Error> alone = same_error(error, rows, begin, end))
      fail(alone->code(), "{}: the model fails on this row, run alone: {}", rows.place_of(begin), alone->what());
    fail(error.code(), "{}: the model fails on a batch of {} that starts here: {}", rows.place_of(0),
         counted(rows.count, "row"), error.what());
  }

  NamedTensors run(const RowsToRun& rows) {
    const NamedTensors inputs = rows.inputs_of(0, rows.count);
    try {
      const Stopwatch watch;
      NamedTensors outputs = run_(inputs);
      run_seconds_ += watch.seconds();
      return outputs;
    } catch (const Error& error) {
      const bool may_blame_rows = error.code() == Code::InvalidArgument || error.code() == Code::OutOfRange;
      if (!may_blame_rows || rows.count == 0) throw;
      blame_a_row(rows, error);
    }
  }

  void run_records(ByteSource& source) {
    if (!feeder_.takes_records())
      refuse("{} holds records, but this signature does not take serialized Examples", source.name());
    size_t total = 0;
    for (auto records = read_record_batch(source); !records.empty(); records = read_record_batch(source)) {
      if (!files_.keep.empty()) refuse_usage("--keep needs a table, but {} holds records", source.name());
      const auto inputs_of = [&](size_t begin, size_t end) {
        return feeder_.inputs_of_records(Tensor::vector(std::span(records).subspan(begin, end - begin)));
      };
      const auto place_of = [&](size_t row) { return fmt::format("{}, record {}", source.name(), total + row + 1); };
      const NamedTensors outputs = run({records.size(), inputs_of, place_of});
      take_(outputs, records.size(), {}, std::exchange(run_seconds_, 0));
      total += records.size();
    }
    if (total == 0) context_.monitor.note(fmt::format("{} holds no records", source.name()));
  }

  std::span<const Column> fed_columns(const Dataset& batch) const {
    return std::span(batch.columns).subspan(kept_columns_);
  }

  NamedTensors run_rows(const Dataset& batch, bool may_pad) {
    const auto inputs_of = [&](size_t begin, size_t end) {
      using enum SignatureFeeder::Padding;
      const Dataset part = end - begin == batch.rows() ? batch : chosen_rows(batch, row_numbers(begin, end));
      const bool is_padded = may_pad && feeder_.needs_padding(part, fed_columns(part));
      return feeder_.inputs_of(part, fed_columns(part), is_padded ? OneRow : None, context_.pool);
    };
    const auto place_of = [&](size_t row) { return batch.origins.place(row); };
    return run({batch.rows(), inputs_of, place_of});
  }

  NamedTensors run_group(const Dataset& batch) {
    const NamedTensors outputs = run_rows(batch, /*may_pad=*/true);
    if (!feeder_.needs_padding(batch, fed_columns(batch))) return outputs;
    if (has_rows(outputs, batch.rows() + 1)) return rows_of_outputs(outputs, 0, batch.rows());
    // The padding may have changed an output that does not have a row for each input row.
    return run_rows(batch, /*may_pad=*/false);
  }

  // `outputs` are those of the batch's rows from `begin` up to `end`.
  void hand_over(const NamedTensors& outputs, const Dataset& batch, size_t begin, size_t end) {
    const std::vector<int64_t> rows = row_numbers(begin, end);
    std::vector<Column> kept;
    for (const Column& column : std::span(batch.columns).first(kept_columns_))
      kept.push_back(chosen_rows(column, rows));
    take_(outputs, rows.size(), kept, std::exchange(run_seconds_, 0));
  }

  // By group. It is empty if the outputs cannot be taken apart into rows, to be put back in the file's order.
  std::vector<NamedTensors> run_whole_groups(const Dataset& batch, std::span<const size_t> groups) {
    if (!files_.model.composites(files_.signature).outputs.empty()) return {};
    std::vector<std::vector<int64_t>> members(std::ranges::max(groups) + 1);
    for (size_t row = 0; row < groups.size(); ++row) members[groups[row]].push_back(static_cast<int64_t>(row));
    std::vector<NamedTensors> outputs;
    for (const std::vector<int64_t>& rows : members) {
      outputs.push_back(run_group(chosen_rows(batch, rows)));
      if (!has_rows(outputs.back(), rows.size())) return {};
    }
    return outputs;
  }

  void run_batch(const Dataset& batch) {
    const std::vector<size_t> groups = feeder_.groups_of(batch, fed_columns(batch));
    if (end_of_stretch(groups, 0) == groups.size()) {
      hand_over(run_group(batch), batch, 0, batch.rows());
      return;
    }
    const std::vector<NamedTensors> outputs = run_whole_groups(batch, groups);
    std::vector<size_t> rows_given(outputs.size());
    for (size_t begin = 0, end = 0; begin < groups.size(); begin = end) {
      end = end_of_stretch(groups, begin);
      if (outputs.empty()) {
        hand_over(run_group(chosen_rows(batch, row_numbers(begin, end))), batch, begin, end);
        continue;
      }
      size_t& given = rows_given[groups[begin]];
      hand_over(rows_of_outputs(outputs[groups[begin]], given, given + end - begin), batch, begin, end);
      given += end - begin;
    }
  }

  void run_table(ByteSource source, const std::vector<PartitionKey>& keys) {
    BatchReader::Expectation expected = expectation_for(files_.keep, feeder_);
    expected.is_one_of_several = has_several_files_;
    BatchReader reader(std::move(source), files_.options, std::move(expected), context_, keys);
    while (const std::optional<Dataset> read = reader.next()) {
      kept_columns_ = reader.listed_columns();
      if (read->rows() == 0) run_batch(*read);
      for (size_t begin = 0; begin < read->rows(); begin += kRowsPerBatch)
        run_batch(chosen_rows(*read, row_numbers(begin, std::min(begin + kRowsPerBatch, read->rows()))));
    }
  }

  const RunSignature run_;
  const FileRun& files_;
  const SavedModel::TakeBatch& take_;
  const RunContext context_;
  const SignatureFeeder feeder_;
  bool has_several_files_ = false;
  size_t kept_columns_ = 0;  // of the table that is being read
  double run_seconds_ = 0;   // since rows were last handed over
};

}  // namespace

void run_files_through(RunSignature run, const FileRun& files, const SavedModel::TakeBatch& take, Monitor& monitor) {
  FileRunner(run, files, take, monitor).run_all();
}

void SavedModel::run_files(const std::vector<std::string>& paths, const FileOptions& options,
                           const std::vector<std::string>& keep, const std::string& signature, const TakeBatch& take,
                           Monitor& monitor) const {
  const auto run_signature = [&](const NamedTensors& inputs) { return run(inputs, signature); };
  const FileRun files{.model = *this, .signature = signature, .paths = paths, .options = options, .keep = keep};
  run_files_through(run_signature, files, take, monitor);
}

}  // namespace sparseflow
