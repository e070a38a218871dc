// The ops that cross sparse and dense columns into a sparse tensor of hashes or of joined strings.

#include <algorithm>
#include <vector>

#include "runtime/kernel/kernel_call.h"
#include "runtime/ops/sparse/crosses.h"
#include "runtime/ops/strings/farm_hash.h"
#include "runtime/ops/strings/hashes.h"

namespace sparseflow::kernels {
namespace {

// Crosses the sparse columns and then the dense ones, and writes the result's indices and shape.
Crosses start_sparse_crosses(KernelCall& call) {
  const OperandList indices = call.list(0);
  const OperandList values = call.list(1);
  const OperandList shapes = call.list(2);
  const OperandList dense = call.list(3);
  if (values.size() != indices.size()) {
    refuse("values has {} tensors, but indices has {}", values.size(), indices.size());
  }
  std::vector<CrossColumn> columns;
  columns.reserve(values.size() + dense.size());
  for (int i = 0; i < values.size(); ++i) columns.push_back(sparse_cross_column(indices[i], values[i], shapes[i]));
  for (int i = 0; i < dense.size(); ++i) columns.push_back(dense_cross_column(dense[i]));
  Crosses crosses(std::move(columns));

  const std::span<const int64_t> splits = crosses.splits();
  const int64_t rows = std::ssize(splits) - 1;
  int64_t* index = call.allocate<int64_t>(0, {splits.back(), 2}).data();
  int64_t longest = 0;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t count = splits[row + 1] - splits[row];
    longest = std::max(longest, count);
    for (int64_t cross = 0; cross < count; ++cross) {
      index[0] = row;
      index[1] = cross;
      index += 2;
    }
  }
  call.outputs[2] = Tensor::of<int64_t>({2}, {rows, longest});
  return crosses;
}

// TensorFlow hashes only the low four bytes of an integer.
std::string_view hashed_bytes(const Tensor& features, int64_t position) {
  if (features.dtype() == DataType::String) return features.values<TString>()[position];
  return {reinterpret_cast<const char*>(&features.values<int64_t>()[position]), sizeof(int32_t)};
}

}  // namespace

void sparse_cross(KernelCall& call) {
  if (call.attr<DataType>("internal_type") == DataType::String) {
    for (const OperandList& columns : {call.list(1), call.list(3)}) {
      for (const Tensor& features : columns.tensors()) {
        if (features.dtype() == DataType::Int64) refuse("internal_type is string, but a column holds int64");
      }
    }
  }
  const Crosses crosses = start_sparse_crosses(call);
  if (call.attr<DataType>("out_type") == DataType::String) {
    call.outputs[1] = crosses.joined("_X_");
    return;
  }
  const auto hashes_of = [](const CrossColumn& column) { return plain_feature_hashes(column); };
  call.outputs[1] = crosses.hashed(hashes_of, call.attr<int64_t>("hash_key"), call.attr<int64_t>("num_buckets"));
}

void sparse_cross_v2(KernelCall& call) {
  call.outputs[1] = start_sparse_crosses(call).joined(call.input("sep").scalar<TString>());
}

void sparse_cross_hashed(KernelCall& call) {
  const int64_t buckets = call.input("num_buckets").integer();
  const bool is_strong = call.input("strong_hash").scalar<bool>();
  const std::span<const int64_t> salt = call.input("salt").vector<int64_t>(2);
  strings::SipKey key;
  std::ranges::copy(salt, key.begin());
  const auto hashes_of = [&](const CrossColumn& column) {
    if (column.is_dense && !is_strong) return plain_feature_hashes(column);
    std::vector<uint64_t> hashes(column.features->size());
    for (int64_t i = 0; i < std::ssize(hashes); ++i) {
      const std::string_view bytes = hashed_bytes(*column.features, i);
      hashes[i] = is_strong ? strings::sip_hash(key, bytes) : strings::farm_hash(bytes);
    }
    return hashes;
  };
  call.outputs[1] = start_sparse_crosses(call).hashed(hashes_of, /*key=*/std::nullopt, buckets);
}

}  // namespace sparseflow::kernels
