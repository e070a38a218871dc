#include "trees/partition.h"

namespace sparseflow::trees {

void RowPartition::split(size_t leaf, const uint8_t* column, const SideTable& sides) {
  const Run run = runs_[leaf];
  const uint32_t* const rows = rows_of(leaf).data();
  uint32_t* const into = buffers_[1 - run.buffer].data() + run.begin;
  // Each row is written to both ends, and only one end moves on.
  ptrdiff_t rights = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < run.size; ++i) {
    const uint32_t row = rows[i];
    into[static_cast<ptrdiff_t>(i) - rights] = row;
    into[static_cast<ptrdiff_t>(run.size) - 1 - rights] = row;
    rights += sides[column[row]];
  }
  const size_t lefts = run.size - rights;
  runs_[leaf] = {run.begin, lefts, 1 - run.buffer};
  runs_.push_back({run.begin + lefts, run.size - lefts, 1 - run.buffer});
}

}  // namespace sparseflow::trees
