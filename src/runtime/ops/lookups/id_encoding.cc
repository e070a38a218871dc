#include "runtime/ops/lookups/id_encoding.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "base/core/dispatch.h"
#include "base/core/elements.h"
#include "runtime/ops/strings/farm_hash.h"
#include "runtime/ops/strings/map_strings.h"

namespace sparseflow {
namespace {

int64_t bucket_of(const HashedIds& hashed, std::string_view text) {
  const uint64_t bucket = strings::farm_hash(text) % hashed.buckets;
  return static_cast<int64_t>(static_cast<uint64_t>(hashed.first_bucket) + bucket);
}

int64_t bucket_of(const HashedIds& hashed, int64_t number) {
  const fmt::format_int digits(number);
  return bucket_of(hashed, {digits.data(), digits.size()});
}

// Sets each id that is_hashed(id) chooses to the bucket of its value.
template <class Choose>
void hash_into(const HashedIds& hashed, const Tensor& values, std::span<int64_t> ids, Choose is_hashed) {
  dispatch(kIndices + Types<TString>(), values.dtype(), [&]<class T>() {
    const std::span<const T> keys = values.values<T>();
    ThreadPool().parallel_blocks(keys.size(), strings::kCheapStringsPerTask, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) {
        if (is_hashed(ids[i])) ids[i] = bucket_of(hashed, keys[i]);
      }
    });
  });
}

Tensor encoded_by(const PlainIds&, const Tensor& values) { return cast(values, DataType::Int64); }

Tensor encoded_by(const BoundedIds& bounded, const Tensor& values) {
  Tensor ids = Tensor::uninitialized(DataType::Int64, values.shape());
  std::ranges::transform(values.values<int64_t>(), ids.mutable_values<int64_t>().begin(),
                         [bounded](int64_t id) { return id >= 0 && id < bounded.count ? id : bounded.default_id; });
  return ids;
}

Tensor encoded_by(const HashedIds& hashed, const Tensor& values) {
  Tensor ids = Tensor::uninitialized(DataType::Int64, values.shape());
  hash_into(hashed, values, ids.mutable_values<int64_t>(), [](const int64_t&) { return true; });
  return ids;
}

Tensor encoded_by(const VocabularyIds& vocabulary, const Tensor& values) {
  Tensor ids = vocabulary.table->find(values, vocabulary.fallback);
  if (vocabulary.unknown_keys) {
    const auto is_unknown = [unknown = vocabulary.unknown_id](int64_t id) { return id == unknown; };
    hash_into(*vocabulary.unknown_keys, values, ids.mutable_values<int64_t>(), is_unknown);
  }
  return ids;
}

}  // namespace

Tensor encoded_ids(const IdEncoding& encoding, const Tensor& values) {
  return std::visit([&](const auto& kind) { return encoded_by(kind, values); }, encoding);
}

Tensor ColumnIds::of(const Tensor& values) const {
  Tensor ids = encoded_ids(encoding, values);
  if (!missing.has_value()) return ids;
  if (!ids.is_sole_owner()) ids = ids.clone();
  const std::span<int64_t> out = ids.mutable_values<int64_t>();
  dispatch(kIndices + Types<float, TString>(), values.dtype(), [&]<class T>() {
    const std::span<const T> given = values.values<T>();
    const T& marker = missing.values<T>()[0];
    for (size_t i = 0; i < out.size(); ++i) out[i] = given[i] == marker ? -1 : out[i];
  });
  return ids;
}

Shape dense_column_shape(const Tensor& values) {
  if (values.rank() != 1 && values.rank() != 2) refuse("the values must be a vector or a matrix");
  return {values.dim(0), values.rank() == 2 ? values.dim(1) : 1};
}

}  // namespace sparseflow
