#include "learning/inference/partitioned_table.h"

#include <algorithm>
#include <utility>

#include "learning/table/names.h"

namespace sparseflow {
namespace {

class PartitionedTable final : public TableSource {
 public:
  PartitionedTable(std::unique_ptr<TableSource> part, std::vector<PartitionKey> keys)
      : part_(std::move(part)), keys_(std::move(keys)) {
    follow_columns_of_part();
  }

  const std::string& name() const override { return part_->name(); }
  bool is_sparse() const override { return false; }
  bool has_header() const override { return part_->has_header(); }
  bool is_padded() const override { return part_->is_padded(); }
  bool makes_copies() const override { return part_->makes_copies(); }
  char decimal_mark() const override { return part_->decimal_mark(); }
  StoredColumn stored(size_t column) const override { return column < width_ ? part_->stored(column) : StoredColumn(); }
  void take_share(const FileShare& share, const Collective& collective) override {
    part_->take_share(share, collective);
  }
  bool is_at_end() const override { return part_->is_at_end(); }
  void rewind() override { part_->rewind(); }
  FileVersion version() const override { return part_->version(); }

  std::vector<std::string> column_names() const override {
    std::vector<std::string> names = part_->column_names();
    for (const PartitionKey& key : keys_) names.push_back(has_header() ? key.name : std::to_string(names.size() + 1));
    return names;
  }

  bool starts_with_plain_numbers(size_t column) const override {
    return column < width_ && part_->starts_with_plain_numbers(column);
  }

  bool find_all_columns(const RunContext& context) override {
    const bool may_lack_some = part_->find_all_columns(context);
    follow_columns_of_part();
    return may_lack_some;
  }

  void expect_columns(std::span<const std::string> names) override {
    const ColumnNames known(column_names(), name());
    std::vector<std::string> others(names.begin(), names.end());
    std::erase_if(others, [&](const std::string& other) { return known.find(other).has_value(); });
    part_->expect_columns(others);
    follow_columns_of_part();
  }

  void read(const ReadRequest& request, TableRows& rows, const RunContext& context) override {
    std::vector<size_t> date_columns(request.date_columns.begin(), request.date_columns.end());
    std::erase_if(date_columns, [&](size_t column) { return column >= width_; });
    ReadRequest of_part = request;
    of_part.columns = request.columns.first(width_);
    if (!request.copies.empty()) of_part.copies = request.copies.first(width_);
    of_part.date_columns = date_columns;
    const size_t first_row = rows.count;
    part_->read(of_part, rows, context);
    for (size_t key = 0; key < keys_.size(); ++key) {
      for (ColumnBuilder* const builder : {request.columns[width_ + key], copy_in(request, width_ + key)}) {
        if (builder != nullptr) repeat(keys_[key], rows.count - first_row, *builder);
      }
    }
  }

 private:
  void follow_columns_of_part() {
    const ColumnNames names(part_->column_names(), name());
    width_ = names.size();
    std::erase_if(keys_, [&](const PartitionKey& key) { return names.find(key.name).has_value(); });
  }

  static void repeat(const PartitionKey& key, size_t rows, ColumnBuilder& builder) {
    if (!builder.takes_strings()) builder.meet_other_cells();
    if (!builder.takes_strings() || rows == 0) return;
    constexpr size_t kRowsAtOnce = 1 << 14;
    const std::vector<uint32_t> codes(std::min(rows, kRowsAtOnce), builder.code_of(key.value));
    for (size_t row = 0; row < rows; row += codes.size())
      builder.append_codes(std::span(codes).first(std::min(codes.size(), rows - row)));
  }

  const std::unique_ptr<TableSource> part_;
  std::vector<PartitionKey> keys_;
  size_t width_ = 0;  // of the part
};

}  // namespace

std::unique_ptr<TableSource> with_partition_keys(std::unique_ptr<TableSource> part, std::vector<PartitionKey> keys) {
  if (keys.empty() || part->is_sparse()) return part;
  return std::make_unique<PartitionedTable>(std::move(part), std::move(keys));
}

}  // namespace sparseflow
