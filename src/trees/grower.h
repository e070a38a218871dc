#pragma once

#include "core/function_ref.h"
#include "trees/partition.h"
#include "trees/split_finder.h"

namespace sparseflow::trees {

// A range of the rows, which one thread keeps in its cache from split to split.
struct Shard {
  size_t begin, end;
  RowPartition sampled;     // the rows that the tree is fitted to
  RowPartition passengers;  // the others, which need its values too
  Buffer<Cell> histogram;
};

// Grows a tree leaf by leaf, always splitting the one that gains most (Shi 2007; Ke et al. 2017). Only the smaller
// child's histogram is summed; the other's is what remains of the parent's, if the parent kept one.
//
// With few cells, each shard sums a histogram of its own. With many, threads take tiles. Sums are integers, so the
// tree is the same either way, on any number of threads. Of several ranks, each gets the sums of some features and
// searches those.
class Grower {
 public:
  // Shards start at multiples of this.
  static constexpr size_t kRowBlock = 1024;

  Grower(const TrainingMatrix& matrix, const GrowthRules& rules, bool has_passengers);

  std::vector<Shard>& shards() { return shards_; }
  // On threads of their own if `work`, in nanoseconds or so, is worth it.
  void for_each_shard(double work, FunctionRef<void(Shard&)> visit);

  // The shards hold the rows at their roots, and afterwards those of each leaf. A split's input is its feature's
  // number, and the values are whole Newton steps.
  Tree grow(const Cell* gradients, const Scales& scales, Cell total, const std::vector<uint8_t>& is_used);

 private:
  struct Leaf {
    LeafSums sums;
    int depth = 0;
    Candidate best;
    Buffer<Cell> histogram;  // if it keeps one
  };
  struct Router {
    const uint8_t* column;
    SideTable sides;
  };

  bool may_split(const Leaf& leaf) const;
  bool is_worth_a_histogram(const Leaf& leaf) const;
  Buffer<Cell> take_histogram();
  void drop_histogram(Leaf& leaf);
  Split describe(size_t leaf, Tree& tree) const;
  Router router_for(const Candidate& candidate);
  void split(size_t leaf, bool is_last);
  void bound_children(const Candidate& candidate, LeafSums& left, LeafSums& right) const;
  size_t count_rows(size_t leaf) const;
  void sum_shard(Shard& shard, size_t leaf, bool clears, std::span<Cell> histogram) const;
  std::span<Cell> sum_tile(const Tile& tile, size_t leaf, int worker);
  void divide_features();
  void exchange_sums(size_t summed_shards);
  void search_alone(size_t leaf);
  // `larger` has the parent's histogram, or is null.
  void search(size_t smaller, Leaf* larger, size_t summed_shards);
  void search_on_ranks(size_t smaller, Leaf* larger, size_t summed_shards);
  void search_by_children(Leaf& smaller, Leaf* larger, size_t summed_shards);
  void search_by_tiles(size_t smaller, Leaf* larger);

  const TrainingMatrix& matrix_;
  const GrowthRules& rules_;
  const bool is_narrow_;
  std::vector<Shard> shards_;
  std::vector<Buffer<Cell>> spare_histograms_;
  std::vector<Buffer<Cell>> tile_sums_;  // by thread
  Buffer<uint8_t> sparse_column_;
  std::span<const uint32_t> expanded_;  // its rows that may not be zero
  std::vector<size_t> cell_cuts_;       // between the ranks' features
  std::vector<Tile> own_tiles_;         // the parts of tiles that this rank searches, without their rows

  // Of the tree being grown.
  const Cell* gradients_ = nullptr;
  Scales scales_;
  const std::vector<uint8_t>* is_used_ = nullptr;
  std::vector<const Tile*> used_tiles_, searched_tiles_;
  std::vector<Leaf> leaves_;
};

}  // namespace sparseflow::trees
