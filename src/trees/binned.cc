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
// The counts are those of all ranks.
class EdgeFinder {
 public:
  EdgeFinder(size_t rows, size_t nonzeros) : rows_(rows), nonzeros_(nonzeros), stride_(nonzeros / kMostSampled + 1) {
    sample_.reserve(nonzeros / stride_ / ranks::count() + 2);
  }

  bool takes_all() const { return stride_ == 1; }
  // Passes over the values of the ranks before this one, so that the sample is a single process's.
  void skip(size_t values) { wait_ = (stride_ - values % stride_) % stride_ + 1; }

  void add(float value) {
    const bool is_due = --wait_ == 0;
    if (is_due) wait_ = stride_;
    if (std::isnan(value) ? !std::exchange(has_missing_, true) : is_due) sample_.push_back(value);
  }

  // It has a NaN if a value was missing.
  std::vector<float> take_sample() {
    const Buffer<float> sample = std::move(sample_);
    return {sample.begin(), sample.end()};
  }

  // From all ranks' samples. A rare feature gets few bins: more would only cost time.
  void describe(BinnedFeature& feature, std::vector<float> sample, const BinningRules& rules) const {
    constexpr size_t kRowsABin = 4;
    feature.has_missing = std::erase_if(sample, [](float value) { return std::isnan(value); }) > 0;
    const size_t most_bins =
        std::min(rules.most_bins, nonzeros_ < rows_ / 16 ? nonzeros_ / (4 * kRowsABin) + 2 : nonzeros_);
    feature.edges = bin_edges(sample, (rows_ - nonzeros_ + stride_ - 1) / stride_, std::max<size_t>(most_bins, 2),
                              stride_ > 1 ? 1 : std::min<size_t>(3, rules.least_leaf_rows));
    feature.bins = feature.edges.size() + (feature.has_missing ? 2 : 1);
    feature.usual_bin = bin_of(feature.edges, 0);
    feature.unusual_rows = nonzeros_;
  }

 private:
  static constexpr size_t kMostSampled = 16'384;

  size_t rows_, nonzeros_, stride_, wait_ = 1;
  bool has_missing_ = false;
  Buffer<float> sample_{Use::Bulk};
};

uint8_t bin_for(const BinnedFeature& feature, float value) {
  return std::isnan(value) ? feature.bins - 1 : bin_of(feature.edges, value);
}

template <class Values>
BinnedFeature bin_number(Input input, const Values& values, const BinningRules& rules) {
  BinnedFeature feature{input};
  const size_t own = std::ranges::count_if(values, [](double value) { return as_input(value) != 0; }),
               nonzeros = ranks::total(own);
  if (nonzeros < rules.least_leaf_rows) return feature;
  EdgeFinder finder(ranks::total(values.size()), nonzeros);
  finder.skip(ranks::before(own));
  for (const double value : values) {
    if (as_input(value) != 0) finder.add(as_input(value));
  }
  finder.describe(feature, ranks::joined(finder.take_sample()), rules);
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

// Each thread takes a range of columns, and finds its part of each row.
template <class Visit>
void for_each_entry(const SparseMatrix& matrix, const std::vector<uint32_t>& cuts, Visit visit) {
  parallel_for(cuts.size() - 1, [&](size_t part, int) {
    for (uint32_t number = 0; number < matrix.rows(); ++number) {
      const SparseRow row = matrix.row(number);
      size_t i = part == 0 ? 0 : std::lower_bound(row.indices, row.indices + row.size, cuts[part]) - row.indices;
      for (; i < row.size && row.indices[i] < cuts[part + 1]; ++i) {
        if (row.values[i] != 0) visit(number, row.indices[i], row.values[i]);
      }
    }
  });
}

// Ranges with about equal numbers of entries, each few enough that its features' edges stay in the cache.
std::vector<uint32_t> column_cuts(const SparseMatrix& matrix, const std::vector<uint32_t>& counts) {
  const size_t entries = matrix.indices.size(), threads = thread_count();
  const size_t parts =
      entries < 100'000 ? 1 : threads * std::clamp<size_t>(entries / matrix.rows() / 64 / threads, 1, 4);
  std::vector<uint32_t> cuts = {0};
  for (size_t column = 0, passed = 0; column + 1 < counts.size(); ++column) {
    if ((passed += counts[column]) * parts > entries * cuts.size()) cuts.push_back(column + 1);
  }
  cuts.push_back(matrix.columns);
  return cuts;
}

std::vector<BinnedFeature> bin_sparse(const SparseMatrix& matrix, const BinningRules& rules) {
  constexpr uint32_t kLeftOut = UINT32_MAX;
  const size_t rows = ranks::total(matrix.rows());
  std::vector<uint32_t> counts(matrix.columns), feature_of(matrix.columns, kLeftOut);
  for (size_t entry = 0; entry < matrix.indices.size(); ++entry)
    counts[matrix.indices[entry]] += matrix.values[entry] != 0 ? 1 : 0;
  const std::vector<uint32_t> cuts = column_cuts(matrix, counts);
  std::vector<int64_t> all_counts(counts.begin(), counts.end());
  ranks::sum(all_counts);
  std::vector<BinnedFeature> features;
  std::vector<EdgeFinder> finders;
  for (uint32_t column = 0; column < matrix.columns; ++column) {
    if (std::cmp_less(all_counts[column], rules.least_leaf_rows)) continue;
    feature_of[column] = features.size();
    features.push_back({{Input::Kind::Sparse, column}});
    finders.emplace_back(rows, all_counts[column]);
    if (!finders.back().takes_all()) finders.back().skip(ranks::before(counts[column]));
  }
  for_each_entry(matrix, cuts, [&](uint32_t, uint32_t column, float value) {
    if (feature_of[column] != kLeftOut) finders[feature_of[column]].add(value);
  });
  // A few features at a time, so that no rank holds the others' samples of them all.
  constexpr size_t kBatch = 32;
  ranks::for_each((features.size() + kBatch - 1) / kBatch, [&](size_t batch, int) {
    const size_t first = batch * kBatch;
    std::vector<std::vector<float>> samples(std::min(kBatch, features.size() - first));
    for (size_t i = 0; i < samples.size(); ++i) samples[i] = finders[first + i].take_sample();
    ranks::join_each(samples);
    for (size_t i = 0; i < samples.size(); ++i) {
      BinnedFeature& feature = features[first + i];
      finders[first + i].describe(feature, std::move(samples[i]), rules);
      if ((feature.has_column = feature.unusual_rows * 8 > rows)) {
        feature.column.resize(matrix.rows());
        if (feature.usual_bin != 0) std::ranges::fill(feature.column, feature.usual_bin);
      } else {
        feature.sparse_rows.reserve(counts[feature.input.index]);
        feature.sparse_bins.reserve(counts[feature.input.index]);
      }
    }
  });
  for_each_entry(matrix, cuts, [&](uint32_t row, uint32_t column, float value) {
    if (feature_of[column] == kLeftOut) return;
    BinnedFeature& feature = features[feature_of[column]];
    const uint8_t bin = bin_for(feature, value);
    if (!feature.is_sparse()) {
      feature.column[row] = bin;
    } else if (bin != feature.usual_bin) {
      feature.sparse_rows.push_back(row);
      feature.sparse_bins.push_back(bin);
    }
  });
  return features;
}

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
  if (features.sparse.columns > 0) std::ranges::move(bin_sparse(features.sparse, rules), std::back_inserter(binned));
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
