#include "runtime/ops/sparse/crosses.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "runtime/ops/sparse/sparse_view.h"
#include "runtime/ops/strings/farm_hash.h"

namespace sparseflow {
namespace {

CrossColumn column_of_empty_rows(const Operand& features, int64_t rows) {
  if (rows > INT32_MAX) fail(Code::ResourceExhausted, "{} has {} rows, which is too many", features.name(), rows);
  return {.features = &features.tensor(), .starts = std::vector<int64_t>(rows + 1)};
}

// The same function as TensorFlow's FingerprintCat64, whose multiplier and shift are those of 64-bit MurmurHash2.
uint64_t combine_fingerprints(uint64_t hash, uint64_t feature) {
  constexpr uint64_t kMultiplier = 0xc6a4a7935bd1e995;
  const auto xor_shift = [](uint64_t x) { return x ^ (x >> 47); };
  const uint64_t mixed_feature = xor_shift(feature * kMultiplier) * kMultiplier;
  const uint64_t combined = (hash ^ kMultiplier ^ mixed_feature) * kMultiplier;
  return xor_shift(xor_shift(combined) * kMultiplier);
}

// Replaces each of `count` hashes by its combination with each feature. From the back, so that none is lost.
void cross_in_place(uint64_t* hashes, int64_t count, std::span<const uint64_t> features) {
  const int64_t width = std::ssize(features);
  for (int64_t i = count - 1; i >= 0; --i) {
    const uint64_t hash = hashes[i];
    for (int64_t j = 0; j < width; ++j) hashes[i * width + j] = combine_fingerprints(hash, features[j]);
  }
}

// The usual column of a table. Such columns have one cross for each row.
bool has_one_feature_each(const CrossColumn& column) {
  return column.is_dense && column.features->size() == column.rows();
}

void append_feature(const Tensor& features, int64_t position, std::string& text) {
  if (features.dtype() == DataType::Int64) {
    text += std::to_string(features.values<int64_t>()[position]);
  } else {
    text += features.values<TString>()[position].view();
  }
}

}  // namespace

CrossColumn sparse_cross_column(const Operand& indices, const Operand& values, const Operand& shape) {
  const SparseView sparse(indices, values, shape.shaped({2}));
  CrossColumn column = column_of_empty_rows(values, sparse.shape()[0]);
  for (int64_t entry = 0; entry < sparse.size(); ++entry) {
    const int64_t row = sparse[entry][0];
    if (entry > 0 && row < sparse[entry - 1][0]) refuse("the rows of {} must not decrease", indices.name());
    ++column.starts[row + 1];
  }
  std::partial_sum(column.starts.begin(), column.starts.end(), column.starts.begin());
  return column;
}

CrossColumn dense_cross_column(const Operand& matrix) {
  CrossColumn column = column_of_empty_rows(matrix, matrix.shaped({Operand::kAny, Operand::kAny})->dim(0));
  const int64_t width = matrix->dim(1);
  for (int64_t row = 0; row <= column.rows(); ++row) column.starts[row] = row * width;
  column.is_dense = true;
  return column;
}

std::vector<uint64_t> plain_feature_hashes(const CrossColumn& column) {
  std::vector<uint64_t> hashes(column.features->size());
  if (column.features->dtype() == DataType::Int64) {
    std::ranges::copy(column.features->values<int64_t>(), hashes.begin());
  } else {
    std::ranges::transform(column.features->values<TString>(), hashes.begin(),
                           [](std::string_view text) { return strings::farm_hash(text); });
  }
  return hashes;
}

Crosses::Crosses(std::vector<CrossColumn> columns) : columns_(std::move(columns)) {
  const int64_t rows = columns_.empty() ? 0 : columns_[0].rows();
  for (size_t i = 1; i < columns_.size(); ++i) {
    if (columns_[i].rows() != rows) refuse("column {} has {} rows, but the first has {}", i, columns_[i].rows(), rows);
  }
  splits_.resize(rows + 1);
  if (std::ranges::all_of(columns_, has_one_feature_each)) {
    std::iota(splits_.begin(), splits_.end(), 0);
    return;
  }
  for (int64_t row = 0; row < rows; ++row) {
    int64_t count = 1;
    bool overflows = false;
    for (const CrossColumn& column : columns_) overflows |= __builtin_mul_overflow(count, column.count(row), &count);
    overflows |= __builtin_add_overflow(splits_[row], count, &splits_[row + 1]);
    if (overflows) fail(Code::ResourceExhausted, "row {} has too many crosses", row);
  }
}

Tensor Crosses::hashed(FeatureHashes hashes_of, std::optional<uint64_t> key, int64_t buckets) const {
  Tensor result = Tensor::uninitialized(DataType::Int64, {splits_.back()});
  const std::span<uint64_t> hashes(static_cast<uint64_t*>(result.mutable_data()), result.size());
  const int64_t rows = std::ssize(splits_) - 1;
  std::vector<int64_t> counts(rows, 1);  // of each row's crosses of the columns so far
  const bool has_one_cross_each = std::ranges::all_of(columns_, has_one_feature_each);
  for (const CrossColumn& column : columns_) {
    const std::vector<uint64_t> all_features = hashes_of(column);
    const bool is_first = &column == columns_.data();
    if (has_one_cross_each && key) {
      if (is_first) std::ranges::fill(hashes, *key);
      std::ranges::transform(hashes, all_features, hashes.begin(), combine_fingerprints);
      continue;
    }
    for (int64_t row = 0; row < rows; ++row) {
      if (splits_[row] == splits_[row + 1]) continue;
      const std::span<const uint64_t> features(&all_features[column.starts[row]], column.count(row));
      uint64_t* const row_hashes = &hashes[splits_[row]];
      if (is_first && !key) {
        std::ranges::copy(features, row_hashes);
      } else {
        if (is_first) *row_hashes = *key;
        cross_in_place(row_hashes, counts[row], features);
      }
      counts[row] *= std::ssize(features);
    }
  }
  const uint64_t modulus = buckets > 0 ? buckets : INT64_MAX;
  for (uint64_t& hash : hashes) hash %= modulus;
  return result;
}

Tensor Crosses::joined(std::string_view separator) const {
  Tensor result(DataType::String, {splits_.back()});
  const std::span<TString> texts = result.mutable_values<TString>();
  std::vector<int64_t> picks(columns_.size());  // the position of a feature in each column
  std::string text;
  for (size_t row = 0; row + 1 < splits_.size(); ++row) {
    for (size_t c = 0; c < picks.size(); ++c) picks[c] = columns_[c].starts[row];
    for (int64_t cross = splits_[row]; cross < splits_[row + 1]; ++cross) {
      text.clear();
      for (size_t c = 0; c < picks.size(); ++c) {
        if (c > 0) text += separator;
        append_feature(*columns_[c].features, picks[c], text);
      }
      texts[cross] = text;
      // Steps to the next cross, carrying from the last column.
      for (int64_t c = std::ssize(picks) - 1; c >= 0; --c) {
        ++picks[c];
        if (picks[c] < columns_[c].starts[row + 1]) break;
        picks[c] = columns_[c].starts[row];
      }
    }
  }
  return result;
}

}  // namespace sparseflow
