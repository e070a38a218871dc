#include "learning/linear/row_sums.h"

#include "base/math/row_sampler.h"

namespace sparseflow::linear {
namespace {

// Rows are summed in floats, for speed, and the floats are added to doubles as often as that costs little: once the
// rows since the last time have had several entries for each column.
size_t rows_between_flushes(const Problem& problem) {
  constexpr size_t kMinRows = 64;
  constexpr size_t kEntriesPerColumn = 8;
  const size_t entries_per_row = static_cast<size_t>(problem.entries_per_row) + 1;
  return kMinRows + kEntriesPerColumn * size_t{problem.matrix.columns} / entries_per_row;
}

// Each part has sums of its own, so there are several only if the rows far outweigh those.
size_t part_count(const Problem& problem) {
  constexpr size_t kMinRowsPerPart = 512;
  const size_t rows = problem.rows.size();
  const size_t max_parts = std::min<size_t>(problem.context.pool.size(), rows / kMinRowsPerPart + 1);
  return std::clamp<size_t>(2 * rows / rows_between_flushes(problem), 1, max_parts);
}

}  // namespace

std::vector<uint32_t> sampled_rows(std::span<const uint32_t> rows, size_t wanted, const Collective& collective) {
  const RowSampler sampler(wanted, collective.total(rows.size()));
  const size_t first = collective.total_before(rows.size());
  std::vector<uint32_t> sample;
  for (size_t position = 0; position < rows.size(); ++position) {
    if (sampler.contains(first + position)) sample.push_back(rows[position]);
  }
  return sample;
}

Buffer<double> sum_scaled_rows(const Problem& problem, size_t lanes, FunctionRef<bool(size_t, float*)> factors) {
  const RunContext& context = problem.context;
  const size_t size = problem.matrix.columns * lanes;
  const size_t rows = problem.rows.size();
  const size_t flush_rows = rows_between_flushes(problem);
  const size_t parts = part_count(problem);
  const RowKernels kernels = row_kernels(lanes, /*shrinks=*/false);
  std::vector<Buffer<double>> totals(parts);
  context.pool.parallel_for(parts, [&](size_t part, int) {
    Buffer<float> sums(size, context.memory);
    totals[part] = Buffer<double>(size, context.memory);
    float row_factors[kMaxLanes] = {};
    const size_t part_end = rows * (part + 1) / parts;
    for (size_t begin = rows * part / parts; begin < part_end; begin += flush_rows) {
      const size_t end = std::min(part_end, begin + flush_rows);
      for (size_t position = begin; position < end; ++position) {
        if (factors(position, row_factors))
          kernels.add(problem.matrix.row(problem.rows[position]), row_factors, sums.data());
      }
      for (size_t i = 0; i < size; ++i) {
        totals[part][i] += sums[i];
        sums[i] = 0;
      }
    }
  });
  for (size_t part = 1; part < parts; ++part)
    std::ranges::transform(totals[0], totals[part], totals[0].begin(), std::plus());
  context.collective.sum(totals[0]);
  return std::move(totals[0]);
}

std::vector<double> sum_blocks(size_t count, size_t width, const ThreadPool& pool,
                               FunctionRef<void(size_t, size_t, double*)> add_block) {
  constexpr size_t kMaxBlocks = 256;
  constexpr size_t kPadding = 16;  // so that two threads' sums share no cache line
  const size_t block = std::max(kRowsPerTask, count / kMaxBlocks);
  std::vector<std::vector<double>> parts((count + block - 1) / block);
  pool.parallel_blocks(count, block, [&](size_t begin, size_t end) {
    std::vector<double> sums(width + kPadding);
    add_block(begin, end, sums.data());
    parts[begin / block] = std::move(sums);
  });
  std::vector<double> sums(width);
  for (const std::vector<double>& part : parts) {
    for (size_t k = 0; k < width; ++k) sums[k] += part[k];
  }
  return sums;
}

void for_each_chunk(const Problem& problem, size_t output, size_t begin, size_t end,
                    FunctionRef<void(const RowChunk&)> work) {
  const Targets& targets = problem.targets;
  const auto own_class = static_cast<double>(problem.class_of(output));
  RowChunk chunk;
  if (targets.weights.empty()) chunk.weights.fill(1);
  for (chunk.first = begin; chunk.first < end; chunk.first += RowChunk::kMaxSize) {
    chunk.size = std::min(RowChunk::kMaxSize, end - chunk.first);
    const std::span<const uint32_t> rows = problem.rows.subspan(chunk.first, chunk.size);
    for (size_t i = 0; i < rows.size(); ++i) chunk.labels[i] = targets.labels[rows[i]];
    if (problem.task.is_multi_label) {
      for (size_t i = 0; i < rows.size(); ++i) chunk.labels[i] = problem.label(rows[i], output);
    } else if (problem.task.has_classes()) {
      for (size_t i = 0; i < rows.size(); ++i) chunk.labels[i] = chunk.labels[i] == own_class ? 1 : -1;
    }
    if (!targets.weights.empty()) {
      for (size_t i = 0; i < rows.size(); ++i) chunk.weights[i] = targets.weights[rows[i]];
    }
    work(chunk);
  }
}

std::vector<double> sum_over_chunks(const Problem& problem, size_t output, size_t width,
                                    FunctionRef<void(const RowChunk&, double*)> add_chunk) {
  const auto add_block = [&](size_t begin, size_t end, double* sums) {
    for_each_chunk(problem, output, begin, end, [&](const RowChunk& chunk) { add_chunk(chunk, sums); });
  };
  std::vector<double> sums = sum_blocks(problem.rows.size(), width, problem.context.pool, add_block);
  problem.context.collective.sum(sums);
  return sums;
}

}  // namespace sparseflow::linear
