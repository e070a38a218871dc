// An output table as Parquet or Arrow IPC, which the module writes.

#include <algorithm>
#include <cmath>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "front/cli/output_format.h"

namespace sparseflow::cli {
namespace {

struct ArrowDestination {
  template <class Work>
  auto naming_failures(Work work) const {
    try {
      return work();
    } catch (const ArrowFailure& failure) {
      refuse("cannot write {}: {}", path, failure.what());
    }
  }

  std::string path;
  std::vector<OutputColumn> columns;
  std::unique_ptr<ArrowWriter> writer;
};

class ArrowBlock final : public RowBlock {
 public:
  explicit ArrowBlock(const ArrowDestination& destination)
      : destination_(destination), cells_(destination.columns.size()) {}

  void add(std::string_view field) override {
    if (column().holds_floats()) {
      const std::optional<double> number = field.empty() ? NAN : parse_double(field);
      if (!number) {
        refuse("cannot write {}: column {} began as numbers, but here is {}", destination_.path, quote(column().name),
               quote(field));
      }
      add(*number);
      return;
    }
    refuse_if_not_utf8(field, column(), destination_.path);
    WrittenCells& cells = cells_[next_column_++];
    cells.text += field;
    cells.text_ends.push_back(cells.text.size());
  }

  void add(double number) override {
    if (column().holds_floats()) {
      cells_[next_column_++].numbers.push_back(number);
    } else {
      add(std::isnan(number) ? "" : fmt::format("{}", number));
    }
  }

  void add(float number) override { add(double{number}); }
  void end_row() override { next_column_ = 0; }

  std::string take_bytes() override {
    return destination_.naming_failures([&] { return destination_.writer->write(cells_); });
  }

 private:
  const OutputColumn& column() const { return destination_.columns.at(next_column_); }

  const ArrowDestination& destination_;
  std::vector<WrittenCells> cells_;
  size_t next_column_ = 0;
};

class ArrowOutput final : public OutputFormat {
 public:
  ArrowOutput(ArrowFormat format, const std::string& path)
      : module_(arrow_module(path)), format_(format), destination_{.path = path} {}

  std::string start(const std::vector<OutputColumn>& columns) override {
    destination_.columns = columns;
    std::vector<WrittenField> fields;
    for (const OutputColumn& column : columns) fields.push_back({column.name, column.type});
    destination_.writer = destination_.naming_failures([&] { return module_.create(format_, fields); });
    return "";
  }

  std::unique_ptr<RowBlock> new_block() const override { return std::make_unique<ArrowBlock>(destination_); }

  // A block becomes a batch, which has a cost for each column.
  size_t min_rows_in_block() const override {
    constexpr size_t kFieldsInBatch = 1 << 17;
    return std::max<size_t>(kFieldsInBatch / destination_.columns.size(), 1);
  }

  std::string end() override {
    return destination_.naming_failures([&] { return destination_.writer->finish(); });
  }

 private:
  const ArrowModule& module_;
  const ArrowFormat format_;
  ArrowDestination destination_;
};

}  // namespace

std::unique_ptr<OutputFormat> arrow_output(ArrowFormat format, const std::string& path) {
  return std::make_unique<ArrowOutput>(format, path);
}

}  // namespace sparseflow::cli
