#include "trees/binned.h"

#include <cmath>
#include <numeric>

#include "algorithms/binning.h"
#include "core/collective.h"
#include "core/parallel.h"
#include "trees/forest.h"

namespace sparseflow::trees {
namespace {

// Takes a feature's values that are not zero, in the order of the rows, and keeps some to find the edges from.
class Sampler {
 public:
  // For `own` of all ranks' `nonzeros`.
  static size_t room_for(size_t own, size_t nonzeros) { return own / stride_for(nonzeros) + 2; }
  static size_t stride_for(size_t nonzeros) { return nonzeros / kMostSampled + 1; }

  // It passes over the values of the ranks before this one, so that the sample is a single process's.
  Sampler(float* room, size_t own, size_t nonzeros) : room_(room), stride_(stride_for(nonzeros)) {
    if (stride_ > 1) wait_ = (stride_ - ranks::before(own) % stride_) % stride_ + 1;
  }

  void add(float value) {
    const bool is_due = --wait_ == 0;
    if (is_due) wait_ = stride_;
    if (std::isnan(value) ? !std::exchange(has_missing_, true) : is_due) room_[size_++] = value;
  }

  // It has a NaN if a value was missing.
  std::vector<float> sample() const { return {room_, room_ + size_}; }

 private:
  static constexpr size_t kMostSampled = 16'384;

  float* room_;
  uint32_t size_ = 0, stride_, wait_ = 1;
  bool has_missing_ = false;
};

// The edges for all ranks' samples, and then a NaN if a value was missing. A rare feature gets few bins: more would
// only cost time.
std::vector<float> edges_for(std::vector<float> sample, size_t rows, size_t nonzeros, const BinningRules& rules) {
  constexpr size_t kRowsABin = 4;
  const bool has_missing = std::erase_if(sample, [](float value) { return std::isnan(value); }) > 0;
  const size_t stride = Sampler::stride_for(nonzeros);
  const size_t most_bins = std::min(rules.most_bins, nonzeros < rows / 16 ? nonzeros / (4 * kRowsABin) + 2 : nonzeros);
  std::vector<float> edges = bin_edges(sample, (rows - nonzeros + stride - 1) / stride, std::max<size_t>(most_bins, 2),
                                       stride > 1 ? 1 : std::min<size_t>(3, rules.least_leaf_rows));
  if (has_missing) edges.push_back(NAN);
  return edges;
}

void set_edges(BinnedFeature& feature, std::span<const float> edges) {
  feature.has_missing = !edges.empty() && std::isnan(edges.back());
  feature.edges.assign(edges.begin(), edges.end() - (feature.has_missing ? 1 : 0));
  feature.bins = edges.size() + 1;
  feature.usual_bin = bin_of(feature.edges, 0);
}

uint8_t bin_for(const BinnedFeature& feature, float value) {
  return std::isnan(value) ? feature.bins - 1 : bin_of(feature.edges, value);
}

template <class Values>
BinnedFeature bin_number(Input input, const Values& values, const BinningRules& rules) {
  BinnedFeature feature{input};
  const size_t own = std::ranges::count_if(values, [](double value) { return as_input(value) != 0; }),
               nonzeros = ranks::total(own);
  if (nonzeros < rules.least_leaf_rows) return feature;
  std::vector<float> room(Sampler::room_for(own, nonzeros));
  Sampler sampler(room.data(), own, nonzeros);
  for (const double value : values) {
    if (as_input(value) != 0) sampler.add(as_input(value));
  }
  feature.unusual_rows = nonzeros;
  set_edges(feature, edges_for(ranks::joined(sampler.sample()), ranks::total(values.size()), nonzeros, rules));
  feature.column.resize(values.size());
  std::ranges::transform(values, feature.column.begin(),
                         [&](double value) { return bin_for(feature, as_input(value)); });
  return feature;
}

// With more values than a byte has, or with few rows for each, a column's statistics stand in for it.
BinnedFeature bin_category(const Schema& schema, uint32_t index, const CategoryFeature& category) {
  BinnedFeature feature{{Input::Kind::Category, index}};
  const size_t rows = ranks::total(category.codes.size());
  if (category.count > CategorySet::kUnseen ||
      (category.count > kManyCategories && rows < 200 * size_t{category.count}))
    return feature;
  feature.has_missing = ranks::any(std::ranges::count(category.codes, CategoryFeature::kUnseen) > 0);
  feature.bins = category.count + (feature.has_missing ? 1 : 0);
  feature.has_empty_category = schema.category_value(index, 0).empty();
  feature.unusual_rows = rows;
  feature.column.resize(category.codes.size());
  std::ranges::transform(category.codes, feature.column.begin(), [&](uint32_t code) {
    return code != CategoryFeature::kUnseen ? code : feature.has_empty_category ? 0 : category.count;
  });
  return feature;
}

// Bins the columns of a sparse matrix. What it keeps for each lies in a few shared buffers, which can go to disk.
class SparseBinner {
 public:
  SparseBinner(const SparseMatrix& matrix, const BinningRules& rules)
      : matrix_(matrix),
        rules_(rules),
        all_rows_(ranks::total(matrix.rows())),
        counts_(matrix.columns),
        feature_of_(matrix.columns, kLeftOut) {
    MemoryLimit::scan(0, matrix.indices.size(), [&](size_t begin, size_t end) {
      for (size_t entry = begin; entry < end; ++entry)
        counts_[matrix.indices[entry]] += matrix.values[entry] != 0 ? 1 : 0;
    });
    cut_columns();
  }

  void append_to(std::vector<BinnedFeature>& all) {
    std::vector<int64_t> all_counts(counts_.begin(), counts_.end());
    ranks::sum(all_counts);
    const auto is_usable = [&](int64_t count) { return !std::cmp_less(count, rules_.least_leaf_rows); };
    const size_t first = all.size();
    all.reserve(first + std::ranges::count_if(all_counts, is_usable));
    for (uint32_t column = 0; column < matrix_.columns; ++column) {
      if (!is_usable(all_counts[column])) continue;
      feature_of_[column] = all.size() - first;
      all.push_back({.input = {Input::Kind::Sparse, column}, .unusual_rows = static_cast<size_t>(all_counts[column])});
    }
    features_ = std::span(all).subspan(first);
    find_edges();
    fill_bins();
  }

 private:
  static constexpr uint32_t kLeftOut = UINT32_MAX;

  // Ranges with about equal numbers of entries, each few enough that its features' edges stay in the cache, and that
  // the pages which it writes to stay under a memory limit.
  void cut_columns() {
    constexpr size_t kBytesAnEntry = 5, kOpenBytes = 16 << 10;
    const size_t entries = matrix_.indices.size(), threads = thread_count();
    const size_t parts =
        entries < 100'000 ? 1 : threads * std::clamp<size_t>(entries / matrix_.rows() / 64 / threads, 1, 4);
    const size_t most_open = MemoryLimit::bytes() > 0 ? MemoryLimit::bytes() / 6 / threads : SIZE_MAX;
    for (size_t column = 0, passed = 0, open = 0, part = 1; column + 1 < counts_.size(); ++column) {
      open += std::min(counts_[column] * kBytesAnEntry, kOpenBytes);
      const bool is_full = (passed += counts_[column]) * parts > entries * part;
      if (!is_full && open < most_open) continue;
      cuts_.push_back(column + 1);
      part += is_full ? 1 : 0;
      open = 0;
    }
    cuts_.push_back(matrix_.columns);
  }

  // Each thread takes a range of columns, and finds its part of each row.
  template <class Visit>
  void for_each_entry(Visit visit) const {
    parallel_for(cuts_.size() - 1, [&](size_t part, int) {
      const uint32_t begin = cuts_[part], end = cuts_[part + 1];
      for (uint32_t number = 0; number < matrix_.rows(); ++number) {
        const SparseRow row = matrix_.row(number);
        size_t i = part == 0 ? 0 : std::lower_bound(row.indices, row.indices + row.size, begin) - row.indices;
        for (; i < row.size && row.indices[i] < end; ++i) {
          const uint32_t feature = feature_of_[row.indices[i]];
          if (row.values[i] != 0 && feature != kLeftOut) visit(number, feature, row.values[i]);
        }
      }
    });
  }

  size_t own_count(const BinnedFeature& feature) const { return counts_[feature.input.index]; }

  void find_edges() {
    const auto room_for = [&](const BinnedFeature& feature) {
      return Sampler::room_for(own_count(feature), feature.unusual_rows);
    };
    Buffer<float> room(std::transform_reduce(features_.begin(), features_.end(), size_t{0}, std::plus(), room_for),
                       Use::Bulk);
    std::vector<Sampler> samplers;
    samplers.reserve(features_.size());
    for (float* next = room.data(); const BinnedFeature& feature : features_)
      samplers.emplace_back(std::exchange(next, next + room_for(feature)), own_count(feature), feature.unusual_rows);
    for_each_entry([&](uint32_t, uint32_t feature, float value) { samplers[feature].add(value); });

    // A few features at a time, so that no rank holds the others' samples of them all. Ranks take turns to sort them.
    constexpr size_t kBatch = 32;
    ranks::for_each((features_.size() + kBatch - 1) / kBatch, [&](size_t batch, int) {
      const size_t first = batch * kBatch;
      std::vector<std::vector<float>> lists(std::min(kBatch, features_.size() - first));
      for (size_t i = 0; i < lists.size(); ++i) MemoryLimit::jump(), lists[i] = samplers[first + i].sample();
      ranks::join_each(lists);
      for (size_t i = 0; i < lists.size(); ++i) {
        const bool is_own = (first + i) % ranks::count() == ranks::own();
        lists[i] = is_own ? edges_for(std::move(lists[i]), all_rows_, features_[first + i].unusual_rows, rules_)
                          : std::vector<float>();
      }
      ranks::join_each(lists);
      for (size_t i = 0; i < lists.size(); ++i) set_edges(features_[first + i], lists[i]);
    });
  }

  void fill_bins() {
    size_t entries = 0;
    for (BinnedFeature& feature : features_) {
      feature.has_column = feature.unusual_rows * 8 > all_rows_;
      entries += feature.has_column ? 0 : own_count(feature);
    }
    const auto lists = std::make_shared<SparseLists>(
        SparseLists{Buffer<uint32_t>(entries, Use::Bulk), Buffer<uint8_t>(entries, Use::Bulk)});
    for (size_t next = 0; BinnedFeature & feature : features_) {
      if (feature.has_column) {
        feature.column.resize(matrix_.rows());
        if (feature.usual_bin != 0) std::ranges::fill(feature.column, feature.usual_bin);
      } else {
        feature.lists = lists;
        feature.list_start = std::exchange(next, next + own_count(feature));
      }
    }
    for_each_entry(
        [&, rows = lists->rows.data(), bins = lists->bins.data()](uint32_t row, uint32_t number, float value) {
          BinnedFeature& feature = features_[number];
          const uint8_t bin = bin_for(feature, value);
          if (!feature.is_sparse()) {
            feature.column[row] = bin;
          } else if (bin != feature.usual_bin) {
            const size_t at = feature.list_start + feature.list_size++;
            rows[at] = row;
            bins[at] = bin;
          }
        });
  }

  const SparseMatrix& matrix_;
  const BinningRules& rules_;
  const size_t all_rows_;
  std::vector<uint32_t> counts_, feature_of_;  // by column
  std::vector<uint32_t> cuts_ = {0};
  std::span<BinnedFeature> features_;
};

void drop_constants(std::vector<BinnedFeature>& features) {
  std::erase_if(features, [](const BinnedFeature& feature) { return feature.bins < 2; });
}

}  // namespace

std::vector<BinnedFeature> bin_features(const Schema& schema, const Features& features, const BinningRules& rules) {
  std::vector<BinnedFeature> binned(features.numbers.size() + features.categories.size());
  ranks::for_each(binned.size(), [&](size_t number, int) {
    const auto index =
        static_cast<uint32_t>(number < features.numbers.size() ? number : number - features.numbers.size());
    binned[number] = number < features.numbers.size()
                         ? bin_number({Input::Kind::Number, index}, features.numbers[index], rules)
                         : bin_category(schema, index, features.categories[index]);
  });
  if (features.sparse.columns > 0) SparseBinner(features.sparse, rules).append_to(binned);
  drop_constants(binned);
  return binned;
}

std::vector<BinnedFeature> bin_statistics(const std::vector<std::vector<float>>& columns, size_t copies,
                                          const BinningRules& rules) {
  // Fine bins would let a tree tell the folds apart, and so read a row's own label from what the others lack.
  constexpr size_t kCoarseBins = 24;
  std::vector<BinnedFeature> binned(columns.size());
  ranks::for_each(columns.size(), [&](size_t number, int) {
    const size_t width = columns.size() / copies;
    binned[number] = bin_number({Input::Kind::Statistic, static_cast<uint32_t>(number % width)}, columns[number],
                                {std::min(rules.most_bins, kCoarseBins), rules.least_leaf_rows});
    binned[number].copy = static_cast<int>(number / width);
  });
  drop_constants(binned);
  return binned;
}

}  // namespace sparseflow::trees
