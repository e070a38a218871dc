#pragma once

#include "core/options.h"
#include "sparseflow/trees/trees.h"
#include "trees/statistics.h"
#include "trees/tree.h"

namespace sparseflow {
namespace trees {

inline constexpr int kMostLeaves = 4096;

struct Forest {
  size_t outputs() const { return base.size(); }
  // Makes the tables that prediction needs, once the other members are set.
  void prepare(const Schema& schema);

  std::vector<double> base;
  std::vector<Input> inputs;  // only those that some split reads, ascending
  std::vector<Tree> trees;    // round by round, one for each output
  Statistics statistics;

  // For each sparse feature its input, or inputs.size() if it has none.
  std::vector<uint32_t> input_of_sparse;
};

// The inputs of some rows, side by side for each input. A category is its code, as a float.
class InputBlock {
 public:
  static constexpr size_t kRows = 64;

  InputBlock(const Forest& forest, const Features& features, const std::vector<std::vector<float>>& statistics)
      : forest_(forest), features_(features), statistics_(statistics), values_((forest.inputs.size() + 1) * kRows) {}

  void load(size_t first, size_t count);
  const float* values() const { return values_.data(); }

 private:
  void set_sparse(size_t first, size_t count, bool clears);

  const Forest& forest_;
  const Features& features_;
  const std::vector<std::vector<float>>& statistics_;
  Buffer<float> values_;
  size_t first_ = 0, count_ = 0;
};

// Adds every `stride`th tree, from `first` on, to the sums of a block's rows.
void add_trees(const Forest& forest, size_t first, size_t stride, const float* block, size_t rows, double* sums);

// A number as trees see it.
float as_input(double value);

}  // namespace trees

void declare_options(OptionList& list, TreesOptions& options);
TreesModel read_trees_model(ByteReader& reader);

}  // namespace sparseflow
