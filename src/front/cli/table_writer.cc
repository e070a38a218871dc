#include "front/cli/table_writer.h"

#include <algorithm>

#include "base/core/text.h"
#include "base/execution/thread_pool.h"
#include "front/cli/output.h"

namespace sparseflow::cli {
namespace {

bool take_ending(std::string& name, std::string_view ending) {
  if (!name.ends_with(ending)) return false;
  name.resize(name.size() - ending.size());
  return true;
}

}  // namespace

TableWriter::TableWriter(const std::string& path, bool guards_formulas) {
  std::string name = ascii_lower(path);
  if (take_ending(name, ".gz")) {
    compressor_ = Compressor::gzip();
  } else if (take_ending(name, ".zst")) {
    compressor_ = Compressor::zstandard();
  }
  if (name.ends_with(".parquet") || name.ends_with(".pq")) {
    format_ = arrow_output(ArrowFormat::Parquet, path);
  } else if (name.ends_with(".feather") || name.ends_with(".arrow") || name.ends_with(".ipc")) {
    format_ = arrow_output(ArrowFormat::IpcFile, path);
  } else if (name.ends_with(".arrows")) {
    format_ = arrow_output(ArrowFormat::IpcStream, path);
  } else if (name.ends_with(".jsonl") || name.ends_with(".ndjson")) {
    format_ = json_lines_output(path);
  } else {
    format_ = csv_output(guards_formulas);
  }
  if (!path.empty() && path != "-") file_.emplace(path);
}

void TableWriter::write(std::string_view bytes) {
  if (!file_) {
    print(bytes);
  } else if (compressor_) {
    file_->write(compressor_->compress(bytes, /*is_last=*/false));
  } else {
    file_->write(bytes);
  }
}

void TableWriter::write_header(const std::vector<OutputColumn>& columns) {
  if (columns_ > 0) return;
  columns_ = columns.size();
  write(format_->start(columns));
}

void TableWriter::write_rows(size_t rows, FunctionRef<void(size_t, RowFields&)> fill) {
  // A block is one task. Only a round of blocks is held at a time, which bounds the memory.
  constexpr size_t kFieldsPerBlock = 8192;
  constexpr size_t kBlocksPerThread = 8;
  const ThreadPool pool;
  const size_t rows_per_block = std::max(kFieldsPerBlock / columns_ + 1, format_->min_rows_in_block());
  const size_t blocks_per_round = kBlocksPerThread * pool.size();
  const size_t rows_per_round = rows_per_block * blocks_per_round;
  for (size_t first = 0; first < rows; first += rows_per_round) {
    std::vector<std::unique_ptr<RowBlock>> blocks(blocks_per_round);
    pool.parallel_blocks(std::min(rows_per_round, rows - first), rows_per_block, [&](size_t begin, size_t end) {
      std::unique_ptr<RowBlock> block = format_->new_block();
      for (size_t row = begin; row < end; ++row) {
        fill(first + row, *block);
        block->end_row();
      }
      blocks[begin / rows_per_block] = std::move(block);
    });
    for (const std::unique_ptr<RowBlock>& block : blocks) {
      if (block) write(block->take_bytes());
    }
  }
}

void TableWriter::finish() {
  if (columns_ > 0) write(format_->end());
  if (compressor_) file_->write(compressor_->compress("", /*is_last=*/true));
  if (file_) file_->commit();
}

}  // namespace sparseflow::cli
