#include "trees/grower.h"

#include <cfloat>

#include "core/collective.h"
#include "core/parallel.h"

namespace sparseflow::trees {
namespace {

// Handing work to another thread takes about a microsecond.
constexpr double kLeastSharedWork = 2500;
constexpr size_t kMostNarrowCells = 16'384, kMostAlwaysKeptCells = 262'144;

void add_to(std::span<Cell> sums, std::span<const Cell> part) {
  std::ranges::transform(sums, part, sums.begin(), std::plus());
}

void take_from(std::span<Cell> sums, std::span<const Cell> part) {
  std::ranges::transform(sums, part, sums.begin(), std::minus());
}

}  // namespace

Grower::Grower(const TrainingMatrix& matrix, const GrowthRules& rules, bool has_passengers)
    : matrix_(matrix),
      rules_(rules),
      is_narrow_(matrix.cells() <= kMostNarrowCells || matrix.tiles().size() == 1 || ranks::are_several()) {
  divide_features();
  const size_t blocks = (matrix.rows() + kRowBlock - 1) / kRowBlock,
               count = std::clamp<size_t>(blocks / 2, 1, thread_count());
  for (size_t i = 0; i < count; ++i) {
    const size_t begin = blocks * i / count * kRowBlock,
                 end = std::min(matrix.rows(), blocks * (i + 1) / count * kRowBlock);
    shards_.push_back({begin, end, RowPartition(end - begin), RowPartition(has_passengers ? end - begin : 0),
                       Buffer<Cell>(is_narrow_ ? matrix.cells() : 0, Use::Scattered)});
  }
}

void Grower::divide_features() {
  std::vector<size_t> cuts;
  for (size_t feature = 0, rank = 0; rank <= ranks::count(); ++rank) {
    while (matrix_.first_cell(feature) * ranks::count() < matrix_.cells() * rank) ++feature;
    cuts.push_back(feature);
    cell_cuts_.push_back(matrix_.first_cell(feature));
  }
  for (const Tile& tile : matrix_.tiles()) {
    Tile part{std::max(tile.first_feature, cuts[ranks::own()]), std::min(tile.end_feature, cuts[ranks::own() + 1])};
    if (tile.rows.index() > 0) part.rows.emplace<1>();
    if (part.first_feature < part.end_feature) own_tiles_.push_back(std::move(part));
  }
}

// Afterwards the first shard has the totals of this rank's features.
void Grower::exchange_sums(size_t summed_shards) {
  for (const Tile* tile : used_tiles_) {
    for (size_t number = 1; number < summed_shards; ++number)
      add_to(matrix_.part_of(shards_[0].histogram, *tile), matrix_.part_of(shards_[number].histogram, *tile));
  }
  ranks::sum_parts(shards_[0].histogram, cell_cuts_);
}

void Grower::for_each_shard(double work, FunctionRef<void(Shard&)> visit) {
  if (work < kLeastSharedWork) {
    for (Shard& shard : shards_) visit(shard);
  } else {
    parallel_for(shards_.size(), [&](size_t number, int) { visit(shards_[number]); });
  }
}

bool Grower::may_split(const Leaf& leaf) const {
  return leaf.sums.rows >= 2 * static_cast<size_t>(rules_.least_leaf_rows) &&
         (rules_.most_depth == 0 || leaf.depth < rules_.most_depth);
}

// Summing a leaf's rows again is cheaper than keeping a large histogram with more cells than they have entries.
bool Grower::is_worth_a_histogram(const Leaf& leaf) const {
  return may_split(leaf) &&
         (matrix_.cells() <= kMostAlwaysKeptCells ||
          static_cast<double>(leaf.sums.rows) * matrix_.cells_a_row() >= static_cast<double>(matrix_.cells()));
}

Buffer<Cell> Grower::take_histogram() {
  if (spare_histograms_.empty()) return Buffer<Cell>(matrix_.cells());
  Buffer<Cell> histogram = std::move(spare_histograms_.back());
  spare_histograms_.pop_back();
  return histogram;
}

void Grower::drop_histogram(Leaf& leaf) {
  if (!leaf.histogram.empty()) spare_histograms_.push_back(std::exchange(leaf.histogram, {}));
}

size_t Grower::count_rows(size_t leaf) const {
  size_t rows = 0;
  for (const Shard& shard : shards_) rows += shard.sampled.rows_of(leaf).size();
  return ranks::total(rows);
}

void Grower::sum_shard(Shard& shard, size_t leaf, bool clears, std::span<Cell> histogram) const {
  for (const Tile* tile : used_tiles_) {
    const std::span<Cell> part = matrix_.part_of(histogram, *tile);
    if (clears) std::ranges::fill(part, 0);
    matrix_.add_rows(*tile, shard.sampled.rows_of(leaf), gradients_, part);
  }
}

void Grower::search_by_children(Leaf& smaller, Leaf* larger, size_t summed_shards) {
  const auto search_child = [&](size_t child, int) {
    Leaf& leaf = child == 0 ? smaller : *larger;
    if (!may_split(leaf)) return;
    const SplitFinder finder(matrix_, rules_, scales_, leaf.sums);
    for (const Tile* tile : searched_tiles_) {
      const std::span<Cell> cells = matrix_.part_of(leaf.histogram, *tile);
      for (size_t number = 0; number < summed_shards; ++number) {
        const std::span<const Cell> part = matrix_.part_of(shards_[number].histogram, *tile);
        if (child == 1) {
          take_from(cells, part);
        } else if (number == 0) {
          std::ranges::copy(part, cells.begin());
        } else {
          add_to(cells, part);
        }
      }
      matrix_.complete(*tile, leaf.sums.total, cells);
      finder.search(*tile, cells, *is_used_, leaf.best);
    }
  };
  const ThreadCount threads(shards_.size() == 1 ? 1 : 0);
  parallel_for(larger != nullptr ? 2 : 1, search_child);
}

void Grower::search_on_ranks(size_t smaller_number, Leaf* larger, size_t summed_shards) {
  Leaf& smaller = leaves_[smaller_number];
  exchange_sums(summed_shards);
  search_by_tiles(smaller_number, larger);
  for (const auto& [small, large] :
       ranks::joined(std::vector{std::pair(smaller.best, larger != nullptr ? larger->best : Candidate())})) {
    if (small.beats(smaller.best)) smaller.best = small;
    if (larger != nullptr && large.beats(larger->best)) larger->best = large;
  }
}

// A rank has its sums from the exchange.
std::span<Cell> Grower::sum_tile(const Tile& tile, size_t leaf, int worker) {
  if (ranks::are_several()) return matrix_.part_of(shards_[0].histogram, tile);
  const size_t size = matrix_.cells_in(tile);
  if (tile_sums_[worker].size() < size) tile_sums_[worker] = Buffer<Cell>(size, Use::Scattered);
  const std::span<Cell> sums = std::span(tile_sums_[worker]).first(size);
  std::ranges::fill(sums, 0);
  for (const Shard& shard : shards_) matrix_.add_rows(tile, shard.sampled.rows_of(leaf), gradients_, sums);
  return sums;
}

void Grower::search_by_tiles(size_t smaller_number, Leaf* larger) {
  Leaf& smaller = leaves_[smaller_number];
  const SplitFinder small_finder(matrix_, rules_, scales_, smaller.sums),
      large_finder(matrix_, rules_, scales_, (larger != nullptr ? *larger : smaller).sums);
  struct alignas(64) Bests {
    Candidate smaller, larger;
  };
  std::vector<Bests> bests(thread_count());
  tile_sums_.resize(bests.size());
  parallel_for(searched_tiles_.size(), [&](size_t number, int worker) {
    const Tile& tile = *searched_tiles_[number];
    const std::span<Cell> cells = sum_tile(tile, smaller_number, worker);
    matrix_.complete(tile, smaller.sums.total, cells);
    if (!smaller.histogram.empty()) std::ranges::copy(cells, matrix_.part_of(smaller.histogram, tile).begin());
    if (may_split(smaller)) small_finder.search(tile, cells, *is_used_, bests[worker].smaller);
    if (larger == nullptr || !may_split(*larger)) return;
    const std::span<Cell> rest = matrix_.part_of(larger->histogram, tile);
    take_from(rest, cells);
    large_finder.search(tile, rest, *is_used_, bests[worker].larger);
  });
  for (const Bests& best : bests) {
    if (best.smaller.beats(smaller.best)) smaller.best = best.smaller;
    if (larger != nullptr && best.larger.beats(larger->best)) larger->best = best.larger;
  }
}

void Grower::search(size_t smaller, Leaf* larger, size_t summed_shards) {
  Leaf& leaf = leaves_[smaller];
  const bool keeps = is_worth_a_histogram(leaf);
  if (keeps || (is_narrow_ && !ranks::are_several())) leaf.histogram = take_histogram();
  if (ranks::are_several()) {
    search_on_ranks(smaller, larger, summed_shards);
  } else if (is_narrow_) {
    search_by_children(leaf, larger, summed_shards);
  } else {
    search_by_tiles(smaller, larger);
  }
  if (!keeps || !leaf.best.exists()) drop_histogram(leaf);
  if (larger != nullptr && !(larger->best.exists() && is_worth_a_histogram(*larger))) drop_histogram(*larger);
}

void Grower::search_alone(size_t leaf) {
  if (!may_split(leaves_[leaf])) return;
  if (is_narrow_) {
    for_each_shard(static_cast<double>(leaves_[leaf].sums.rows),
                   [&](Shard& shard) { sum_shard(shard, leaf, true, shard.histogram); });
  }
  search(leaf, nullptr, shards_.size());
}

// A sparse feature is spread over a column of zeros, as its bins' differences from the usual one.
Grower::Router Grower::router_for(const Candidate& candidate) {
  const BinnedFeature& feature = *matrix_.features()[candidate.feature];
  Router router{feature.column.data(), {}};
  if (feature.is_sparse()) {
    sparse_column_.resize(matrix_.rows());
    for (const uint32_t row : std::exchange(expanded_, feature.sparse_rows())) sparse_column_[row] = 0;
    const std::span<const uint8_t> bins = feature.sparse_bins();
    for (size_t i = 0; i < bins.size(); ++i) sparse_column_[expanded_[i]] = bins[i] ^ feature.usual_bin;
    router.column = sparse_column_.data();
  }
  const uint8_t mask = feature.is_sparse() ? feature.usual_bin : 0;
  const bool is_category = feature.is_category();
  for (uint32_t bin = 0, bins = feature.bins, missing = feature.value_bins(); bin < bins; ++bin) {
    router.sides[bin ^ mask] = is_category      ? !candidate.left_categories.has(bin)
                               : bin == missing ? candidate.missing_goes_right
                                                : bin > candidate.last_left_bin;
  }
  return router;
}

Split Grower::describe(size_t leaf, Tree& tree) const {
  const Candidate& best = leaves_[leaf].best;
  const BinnedFeature& feature = *matrix_.features()[best.feature];
  Split split{.leaf = static_cast<uint32_t>(leaf),
              .input = best.feature,
              .gain = static_cast<float>(std::min<double>(best.gain, FLT_MAX))};
  if (feature.is_category()) {
    CategorySet right = best.left_categories;
    if (feature.has_empty_category && right.has(0)) right.add(CategorySet::kUnseen);
    for (uint32_t& word : right.words) word = ~word;
    split.set = tree.sets.size();
    tree.sets.push_back(right);
  } else {
    split.threshold = best.last_left_bin < feature.edges.size() ? feature.edges[best.last_left_bin] : FLT_MAX;
    split.missing_goes_right = best.missing_goes_right ? 1 : 0;
  }
  return split;
}

// Under a monotone constraint, all below one child stays on its side of the middle.
void Grower::bound_children(const Candidate& candidate, LeafSums& left, LeafSums& right) const {
  const int direction = rules_.monotone[candidate.feature];
  if (direction == 0) return;
  const SplitFinder finder(matrix_, rules_, scales_, left);
  const double middle = (finder.value_of(left.total) + finder.value_of(right.total)) / 2;
  (direction > 0 ? left : right).highest = (direction > 0 ? right : left).lowest = middle;
}

void Grower::split(size_t number, bool is_last) {
  const size_t new_number = leaves_.size();
  Leaf &right = leaves_.emplace_back(), &left = leaves_[number];
  const Candidate chosen = std::exchange(left.best, {});
  right.sums = left.sums;
  right.sums.total -= left.sums.total = chosen.left;
  right.depth = ++left.depth;
  bound_children(chosen, left.sums, right.sums);
  const bool left_is_smaller = hessian_of(left.sums.total) <= hessian_of(right.sums.total);
  const size_t smaller = left_is_smaller ? number : new_number;
  const bool goes_on = !is_last && (rules_.most_depth == 0 || left.depth < rules_.most_depth);

  const Router router = router_for(chosen);
  const double work = static_cast<double>(left.sums.rows) * (1 + (is_narrow_ ? matrix_.cells_a_row() / 8 : 0));
  const bool is_shared = work >= kLeastSharedWork, subtracts = !left.histogram.empty();
  for_each_shard(work, [&](Shard& shard) {
    shard.sampled.split(number, router.column, router.sides);
    shard.passengers.split(number, router.column, router.sides);
    if (is_narrow_ && goes_on && subtracts)
      sum_shard(shard, smaller, is_shared || &shard == shards_.data(), (is_shared ? shard : shards_[0]).histogram);
  });
  right.sums.rows = count_rows(new_number);
  left.sums.rows -= right.sums.rows;
  if (!goes_on || !(may_split(left) || may_split(right))) return drop_histogram(left);
  if (subtracts) {
    if (left_is_smaller) std::swap(left.histogram, right.histogram);
    search(smaller, left_is_smaller ? &right : &left, is_shared ? shards_.size() : 1);
  } else {
    search_alone(number);
    search_alone(new_number);
  }
}

Tree Grower::grow(const Cell* gradients, const Scales& scales, Cell total, const std::vector<uint8_t>& is_used) {
  gradients_ = gradients;
  scales_ = scales;
  is_used_ = &is_used;
  const auto used_of = [&](const std::vector<Tile>& tiles) {
    std::vector<const Tile*> used;
    for (const Tile& tile : tiles) {
      if (std::any_of(&is_used[tile.first_feature], is_used.data() + tile.end_feature, std::identity()))
        used.push_back(&tile);
    }
    return used;
  };
  used_tiles_ = used_of(matrix_.tiles());
  searched_tiles_ = ranks::are_several() ? used_of(own_tiles_) : used_tiles_;
  leaves_.clear();
  leaves_.reserve(rules_.most_leaves);
  leaves_.push_back(Leaf{.sums = {total, count_rows(0)}});
  search_alone(0);

  Tree tree;
  while (std::ssize(leaves_) < rules_.most_leaves) {
    const size_t leaf =
        std::ranges::max_element(leaves_, {}, [](const Leaf& candidate) { return candidate.best.gain; }) -
        leaves_.begin();
    if (!leaves_[leaf].best.exists()) break;
    tree.splits.push_back(describe(leaf, tree));
    split(leaf, std::ssize(leaves_) + 1 == rules_.most_leaves);
  }
  for (Leaf& leaf : leaves_) {
    tree.values.push_back(
        static_cast<float>(SplitFinder(matrix_, rules_, scales_, leaf.sums).value_of(leaf.sums.total)));
    tree.rows.push_back(static_cast<float>(std::max<size_t>(leaf.sums.rows, 1)));
    drop_histogram(leaf);
  }
  return tree;
}

}  // namespace sparseflow::trees
