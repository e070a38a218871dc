#include "learning/training/query_order.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/core/fail.h"
#include "base/core/random.h"
#include "base/core/text.h"
#include "learning/objectives/queries.h"
#include "learning/training/copied_rows.h"

namespace sparseflow {
namespace {

constexpr size_t kOrderedBlockRows = 4096;

Buffer<uint64_t> content_hashes(const Examples& examples, const RunContext& context) {
  const Targets& targets = examples.targets;
  Buffer<uint64_t> hashes(examples.features.rows, context.memory, Use::Bulk);
  context.pool.parallel_blocks(hashes.size(), kOrderedBlockRows, [&](size_t begin, size_t end) {
    context.memory.note_jump();
    for (size_t row = begin; row < end; ++row) {
      // A row without weight has no say in its query's place, and a weight's unit has none either.
      if (targets.weight(row) == 0) continue;
      hashes[row] = row_hash(examples.features, row);
      for (const double value : {targets.labels[row], targets.offset(row)})
        hashes[row] = mix_bits(hashes[row] + std::bit_cast<uint64_t>(value) + 1);
    }
  });
  return hashes;
}

// The queries by the sums of their rows' hashes, and each one's rows by their own.
PositionLists in_order_of_contents(PositionLists queries, const Examples& examples, const RunContext& context) {
  const Buffer<uint64_t> hashes = content_hashes(examples, context);
  std::vector<uint64_t> sums(queries.size());
  queries.for_each(context.pool, [&](size_t query, int) {
    const std::span<uint32_t> rows(&queries.positions[queries.starts[query]], queries[query].size());
    std::ranges::sort(rows, {}, [&](uint32_t row) { return hashes[row]; });
    for (const uint32_t row : rows) sums[query] += hashes[row];
  });
  std::vector<uint32_t> order(queries.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t query) { return sums[query]; });
  PositionLists ordered;
  ordered.positions.reserve(queries.positions.size());
  for (const uint32_t query : order) {
    ordered.positions.insert(ordered.positions.end(), queries[query].begin(), queries[query].end());
    ordered.end_list();
  }
  return ordered;
}

template <class T>
void reorder(Array<T>& values, const RowList& order, const RunContext& context) {
  if (values.empty()) return;
  Buffer<T> ordered(order.size(), context.memory, Use::Bulk);
  context.pool.parallel_blocks(order.size(), kOrderedBlockRows, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      context.memory.note_jump();
      ordered[row] = values[order[row]];
    }
  });
  values = std::move(ordered).share();
}

// One array after the other, so that only one is held twice.
void reorder(SparseMatrix& matrix, const RowList& order, const RunContext& context) {
  if (matrix.rows() == 0) return;
  Buffer<uint64_t> offsets(order.size() + 1, context.memory, Use::Bulk);
  for (size_t row = 0; row < order.size(); ++row)
    offsets[row + 1] = offsets[row] + matrix.offsets[order[row] + 1] - matrix.offsets[order[row]];
  const auto reorder_entries = [&]<class T>(Array<T>& entries) {
    Buffer<T> ordered(entries.size(), context.memory, Use::Bulk);
    context.pool.parallel_blocks(order.size(), kOrderedBlockRows, [&](size_t begin, size_t end) {
      for (size_t row = begin; row < end; ++row) {
        context.memory.note_jump();
        std::copy_n(entries.data() + matrix.offsets[order[row]], offsets[row + 1] - offsets[row],
                    ordered.data() + offsets[row]);
      }
    });
    entries = std::move(ordered).share();
  };
  reorder_entries(matrix.indices);
  reorder_entries(matrix.values);
  matrix.offsets = std::move(offsets).share();
}

// The weights must be in the order of the queries already.
void even_out_weights(Targets& targets, const PositionLists& queries, const std::string& source,
                      const RunContext& context) {
  if (targets.weights.empty()) return;
  Buffer<double> weights(targets.weights.size(), context.memory, Use::Bulk);
  size_t uneven_queries = 0;
  std::vector<double> own;
  for (size_t query = 0; query < queries.size(); ++query) {
    const size_t begin = queries.starts[query];
    const size_t end = queries.starts[query + 1];
    own.assign(targets.weights.begin() + begin, targets.weights.begin() + end);
    std::erase(own, 0.0);
    if (own.empty()) continue;
    std::ranges::sort(own);
    if (own.front() != own.back()) ++uneven_queries;
    double mean = 0;
    for (size_t i = 0; i < own.size(); ++i) mean += (own[i] - mean) / static_cast<double>(i + 1);
    for (size_t row = begin; row < end; ++row) weights[row] = targets.weights[row] > 0 ? mean : 0;
  }
  targets.weights = std::move(weights).share();
  if (uneven_queries == 0) return;
  context.monitor.note(fmt::format("{}: the weights differ within {}. A query counts by the mean of its rows' weights",
                                   source, counted(uneven_queries, "query", "queries")));
}

void check_for_pairs(const Targets& targets, const std::string& source, Monitor& monitor) {
  RowList rows;
  for (uint32_t row = 0; row < targets.labels.size(); ++row) {
    if (targets.weight(row) > 0) rows.push_back(row);
  }
  if (rows.empty()) refuse("{}: the weight of every row is zero", source);
  const size_t queries = queries_among(targets, rows).size();
  const size_t ordered = count_ordered_queries(targets, rows);
  if (ordered == 0 && queries == rows.size())
    refuse("{}: each query has only one row, so there is nothing to rank. Rows that compete must share an id", source);
  if (ordered == 0) refuse("{}: within each query all labels are the same, so there is nothing to rank", source);
  if (ordered == queries) return;
  monitor.note(fmt::format("{}: in {} of {} there is one row or all labels are the same, so they show no order", source,
                           with_commas(queries - ordered), counted(queries, "query", "queries")));
}

}  // namespace

void check_query_options(const SupervisedOptions& options, const Task& task, const Collective& collective) {
  if (!task.is_ranking()) {
    if (!options.query.empty()) refuse_usage("--query needs --loss ranking");
    return;
  }
  if (!options.class_weight.empty())
    refuse_usage("a ranker has no classes for --class-weight. --weight weighs queries");
  if (collective.is_distributed())
    refuse_usage("--loss ranking trains in one process, since a query's rows must be together. Run it without MPI");
}

RowList order_by_query(Examples& examples, const std::string& source, const RunContext& context) {
  auto& [features, targets] = examples;
  PositionLists queries = group_by_query(targets.queries);
  note_scattered_queries(queries, source, context.monitor);
  queries = in_order_of_contents(std::move(queries), examples, context);

  const RowList& order = queries.positions;
  for (Array<double>* values : {&targets.labels, &targets.weights, &targets.offsets}) reorder(*values, order, context);
  for (Array<double>& numbers : features.numbers) reorder(numbers, order, context);
  for (CategoryFeature& category : features.categories) reorder(category.codes, order, context);
  reorder(features.sparse, order, context);
  Buffer<uint64_t> numbers(order.size(), context.memory, Use::Bulk);
  for (size_t query = 0; query < queries.size(); ++query)
    std::fill_n(&numbers[queries.starts[query]], queries[query].size(), query);
  targets.queries = std::move(numbers).share();

  even_out_weights(targets, queries, source, context);
  check_for_pairs(targets, source, context.monitor);
  return std::move(queries.positions);
}

}  // namespace sparseflow
