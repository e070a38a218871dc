// A sparse matrix is stored by rows, but binned by columns. So it is taken a range of columns at a time: the range's
// entries are transposed in memory, and all else then reads and writes in order.

#include "learning/trees/sparse_binning.h"

#include <algorithm>

#include "base/execution/run_context.h"
#include "learning/trees/feature_edges.h"

namespace sparseflow::trees {
namespace {

// The place of a row's first entry whose column is not below this one, by a binary search without a branch to
// mispredict.
size_t first_entry_from(const SparseRow& row, uint32_t column) {
  size_t below = 0;
  size_t candidates = row.size + 1;
  while (candidates > 1) {
    const size_t half = candidates / 2;
    const bool is_in_upper_half = row.indices[below + half - 1] < column;
    below += is_in_upper_half ? half : 0;
    candidates -= half;
  }
  return below;
}

class SparseBinner {
 public:
  SparseBinner(const SparseMatrix& matrix, const BinningRules& rules, const RunContext& context)
      : context_(context),
        matrix_(matrix),
        rules_(rules),
        all_rows_(context.collective.total(matrix.rows())),
        own_nonzeros_(matrix.columns),
        next_entry_(matrix.columns, kUnusedColumn) {
    context.memory.scan(0, matrix.indices.size(), [&](size_t begin, size_t end) {
      for (size_t entry = begin; entry < end; ++entry) {
        own_nonzeros_[matrix.indices[entry]] += matrix.values[entry] != 0 ? 1 : 0;
      }
    });
  }

  void append_to(std::vector<BinnedFeature>& features) {
    std::vector<int64_t> all_nonzeros(own_nonzeros_.begin(), own_nonzeros_.end());
    context_.collective.sum(all_nonzeros);
    const auto can_fill_a_leaf = [&](size_t nonzeros) { return nonzeros >= rules_.min_leaf_rows; };
    features.reserve(features.size() + std::ranges::count_if(all_nonzeros, can_fill_a_leaf));

    const size_t max_entries = context_.collective.processes() * max_entries_per_range();
    size_t range_start = features.size();
    size_t range_entries = 0;
    for (uint32_t column = 0; column < matrix_.columns; ++column) {
      const auto nonzeros = static_cast<size_t>(all_nonzeros[column]);
      if (!can_fill_a_leaf(nonzeros)) continue;
      features.push_back({.input = {Input::Kind::Sparse, column}, .nonzero_rows = nonzeros});
      range_entries += nonzeros;
      if (range_entries >= max_entries) {
        bin_range(std::span(features).subspan(range_start));
        range_start = features.size();
        range_entries = 0;
      }
    }
    if (range_start < features.size()) bin_range(std::span(features).subspan(range_start));
  }

 private:
  struct Entry {
    uint32_t row;
    float value;
  };
  static constexpr size_t kUnusedColumn = SIZE_MAX;

  // A range costs a pass over the rows, and memory for its entries.
  size_t max_entries_per_range() const {
    constexpr size_t kMinEntries = 3'000'000;
    constexpr size_t kRanges = 8;
    constexpr size_t kPartsOfMemoryLimit = 6;  // of which a range may take one
    const size_t entries_per_process =
        context_.collective.total(matrix_.indices.size()) / context_.collective.processes();
    const size_t entries = std::max(kMinEntries, entries_per_process / kRanges);
    if (!context_.memory.is_limited()) return entries;
    return std::min(entries, context_.memory.limit() / kPartsOfMemoryLimit / sizeof(Entry));
  }

  void bin_range(std::span<BinnedFeature> range) {
    range_ = range;
    make_room_for_entries();
    transpose();
    find_edges();
    fill_bins();
  }

  std::span<const Entry> entries_of(size_t feature) const {
    return {entries_.data() + starts_[feature], starts_[feature + 1] - starts_[feature]};
  }

  void make_room_for_entries() {
    starts_.assign(1, 0);
    for (const BinnedFeature& feature : range_) {
      next_entry_[feature.input.index] = starts_.back();
      starts_.push_back(starts_.back() + own_nonzeros_[feature.input.index]);
    }
    const size_t entries = starts_.back();
    if (entries_.size() >= entries) return;
    // The old buffer is freed first. The new one is a little larger than needed, so that later ranges fit too.
    entries_ = {};
    entries_ = Buffer<Entry>(entries + entries / 8, context_.memory);
  }

  // Each thread takes some of the columns, with about the same number of entries.
  void transpose() {
    constexpr size_t kMinEntriesForThreads = 100'000;
    const size_t entries = starts_.back();
    const size_t parts = entries < kMinEntriesForThreads ? 1 : context_.pool.size();
    const auto first_column_of = [&](size_t part) {
      const size_t feature = std::ranges::lower_bound(starts_, entries * part / parts) - starts_.begin();
      return feature < range_.size() ? range_[feature].input.index : range_.back().input.index + 1;
    };
    context_.pool.parallel_for(
        parts, [&](size_t part, int) { transpose_columns(first_column_of(part), first_column_of(part + 1)); });
  }

  void transpose_columns(uint32_t begin, uint32_t end) {
    if (begin >= end) return;
    for (uint32_t number = 0; number < matrix_.rows(); ++number) {
      const SparseRow row = matrix_.row(number);
      for (size_t i = first_entry_from(row, begin); i < row.size; ++i) {
        if (row.indices[i] >= end) break;
        size_t& next = next_entry_[row.indices[i]];
        if (row.values[i] == 0 || next == kUnusedColumn) continue;
        entries_[next] = {number, row.values[i]};
        ++next;
      }
    }
  }

  // A few features at a time, so that no process holds the others' samples of them all.
  void find_edges() {
    constexpr size_t kBatchSize = 32;
    const size_t batches = (range_.size() + kBatchSize - 1) / kBatchSize;
    context_.for_each_with_collective(batches, [&](size_t batch, int) {
      const size_t first = batch * kBatchSize;
      find_edges_of_batch(first, std::min(kBatchSize, range_.size() - first));
    });
  }

  // For some features of the range: how many counted rows of all processes have an entry.
  std::vector<int64_t> counted_nonzeros(size_t first, size_t count) const {
    std::vector<int64_t> nonzeros(count);
    if (rules_.rows.has_every_row()) {
      for (size_t i = 0; i < count; ++i) nonzeros[i] = static_cast<int64_t>(range_[first + i].nonzero_rows);
      return nonzeros;
    }
    const auto is_counted = [&](const Entry& entry) { return rules_.rows.has(entry.row); };
    for (size_t i = 0; i < count; ++i) nonzeros[i] = std::ranges::count_if(entries_of(first + i), is_counted);
    context_.collective.sum(nonzeros);
    return nonzeros;
  }

  void find_edges_of_batch(size_t first, size_t count) {
    const Collective& collective = context_.collective;
    const std::span<BinnedFeature> batch = range_.subspan(first, count);
    const std::vector<int64_t> nonzeros = counted_nonzeros(first, count);
    std::vector<std::vector<float>> samples(count);
    for (size_t i = 0; i < count; ++i) {
      ValueSample<float> sample(rules_.rows, nonzeros[i]);
      for (const auto [row, value] : entries_of(first + i)) sample.offer(row, value);
      samples[i] = sample.take();
    }
    collective.concatenate_each(samples);

    // The processes take turns to sort a sample, and then share the edges.
    std::vector<std::vector<float>> edges(count);
    for (size_t i = 0; i < count; ++i) {
      const bool is_own_turn = (first + i) % collective.processes() == collective.process();
      const bool can_fill_a_leaf = static_cast<size_t>(nonzeros[i]) >= rules_.min_leaf_rows;
      if (is_own_turn && can_fill_a_leaf) edges[i] = edges_from_sample(std::move(samples[i]), 0, nonzeros[i], rules_);
    }
    collective.concatenate_each(edges);
    for (size_t i = 0; i < count; ++i) set_edges(batch[i], edges[i], 0);
  }

  // Chooses which features are stored as lists, and makes room for those.
  std::shared_ptr<SparseLists> make_lists() {
    // A list takes five bytes an entry, and a column one byte a row, which is also quicker to split by.
    constexpr size_t kMinRowsPerListEntry = 8;
    auto lists = std::make_shared<SparseLists>();
    size_t entries = 0;
    for (BinnedFeature& feature : range_) {
      feature.is_sparse = feature.nonzero_rows * kMinRowsPerListEntry <= all_rows_;
      if (!feature.is_sparse) continue;
      feature.lists = lists;
      feature.list_start = entries;
      entries += own_nonzeros_[feature.input.index];
    }
    lists->rows = Buffer<uint32_t>(entries, context_.memory, Use::Bulk);
    lists->bins = Buffer<uint8_t>(entries, context_.memory, Use::Bulk);
    return lists;
  }

  void fill_bins() {
    constexpr size_t kTasks = 64;  // more than there are threads, since features differ much in size
    const std::shared_ptr<SparseLists> lists = make_lists();
    context_.pool.parallel_blocks(range_.size(), range_.size() / kTasks + 1, [&](size_t begin, size_t end) {
      for (size_t feature = begin; feature < end; ++feature) {
        context_.memory.note_jump();
        if (range_[feature].is_sparse) {
          fill_list(range_[feature], entries_of(feature), *lists);
        } else {
          fill_column(range_[feature], entries_of(feature));
        }
      }
    });
  }

  void fill_column(BinnedFeature& feature, std::span<const Entry> entries) const {
    feature.column = Buffer<uint8_t>(matrix_.rows(), context_.memory, Use::Bulk);
    if (feature.default_bin != 0) std::ranges::fill(feature.column, feature.default_bin);
    uint8_t* const column = feature.column.data();
    for (const auto [row, value] : entries) column[row] = bin_for(feature, value);
  }

  // An entry in the default bin is written too, and then overwritten, which saves a branch.
  static void fill_list(BinnedFeature& feature, std::span<const Entry> entries, SparseLists& lists) {
    size_t next = feature.list_start;
    for (const auto [row, value] : entries) {
      const uint8_t bin = bin_for(feature, value);
      lists.rows[next] = row;
      lists.bins[next] = bin;
      next += bin != feature.default_bin ? 1 : 0;
    }
    feature.list_size = next - feature.list_start;
  }

  const RunContext& context_;
  const SparseMatrix& matrix_;
  const BinningRules& rules_;
  const size_t all_rows_;
  std::vector<uint32_t> own_nonzeros_;  // by column
  std::vector<size_t> next_entry_;      // by column: where its next entry goes

  // The range that is being binned.
  std::span<BinnedFeature> range_;
  std::vector<size_t> starts_;  // of each of its features in `entries_`
  Buffer<Entry> entries_;
};

}  // namespace

void append_sparse_features(const SparseMatrix& matrix, const BinningRules& rules, std::vector<BinnedFeature>& features,
                            const RunContext& context) {
  SparseBinner(matrix, rules, context).append_to(features);
}

}  // namespace sparseflow::trees
