#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/execution/buffer.h"
#include "base/execution/run_context.h"
#include "sparseflow/core/array.h"

// What every trainer and model sees of a data set, whatever file or frame it came from.

namespace sparseflow {

// One row of a SparseMatrix.
struct SparseRow {
  const uint32_t* indices;
  const float* values;
  size_t size;
};

// Indices ascend within a row, and are below `columns`.
struct SparseMatrix {
  size_t rows() const { return offsets.empty() ? 0 : offsets.size() - 1; }
  SparseRow row(size_t number) const {
    memory.note_jump();
    return {indices.data() + offsets[number], values.data() + offsets[number], offsets[number + 1] - offsets[number]};
  }

  Array<uint64_t> offsets;
  Array<uint32_t> indices;
  Array<float> values;
  uint32_t columns = 0;
  // Hears of each row that is fetched, since the arrays may be on disk.
  MemoryBudget memory;
};

// Takes the entries of one row after another.
struct RowSink {
  void add(size_t index, float value) {
    indices.push_back(static_cast<uint32_t>(index));
    values.push_back(value);
  }

  std::vector<uint32_t> indices;
  std::vector<float> values;
};

struct CategoryFeature {
  static constexpr uint32_t kUnseen = UINT32_MAX;

  Array<uint32_t> codes;  // below `count`, or kUnseen
  uint32_t count;
};

struct Features {
  size_t rows = 0;
  std::vector<Array<double>> numbers;  // NaN is missing
  std::vector<CategoryFeature> categories;
  SparseMatrix sparse;  // LIBSVM's features, or the terms of all text columns; without either, it has no rows
  size_t unseen = 0;    // categories and indices that training did not have
};

// The numbers of each row's labels, ascending.
struct LabelSets {
  // Stands for each label that training did not have.
  static constexpr uint32_t kUnknown = UINT32_MAX;

  std::span<const uint32_t> of(size_t row) const {
    return {labels.data() + offsets[row], offsets[row + 1] - offsets[row]};
  }

  Array<uint64_t> offsets;
  Array<uint32_t> labels;
};

// Empty weights are all 1, and empty offsets all 0.
struct Targets {
  double weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }
  double offset(size_t row) const { return offsets.empty() ? 0 : offsets[row]; }

  Array<double> labels;  // a value, or a class's number
  Array<double> weights;
  Array<double> offsets;
  // With --start-from: that model's scores, row-major and without the offsets.
  Array<double> start_scores;
  // For a ranker: a hash of each row's query, so that it is the same in any batch or file.
  Array<uint64_t> queries;
  // With several labels a row. `labels` are then all 0.
  LabelSets label_sets;
};

struct Examples {
  Features features;
  Targets targets;
};

}  // namespace sparseflow
