#include "learning/formats/zstandard.h"

#include <zstd.h>

#include <cstdint>
#include <cstring>
#include <new>
#include <utility>

#include "base/core/fail.h"

namespace sparseflow {

bool starts_as_zstandard(std::string_view bytes) {
  uint32_t magic = 0;
  if (bytes.size() < sizeof magic) return false;
  std::memcpy(&magic, bytes.data(), sizeof magic);
  // pzstd starts with a frame that is to be skipped.
  return magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

ZstandardReader::ZstandardReader(std::string file_name)
    : file_name_(std::move(file_name)), context_(ZSTD_createDCtx(), ZSTD_freeDCtx), input_(ZSTD_DStreamInSize()) {
  if (!context_) throw std::bad_alloc();
  // By default the library refuses what `zstd --long=31` writes.
  ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
}

size_t ZstandardReader::read(std::span<char> into, FunctionRef<size_t(std::span<char>)> read_compressed) {
  ZSTD_outBuffer output{into.data(), into.size(), 0};
  while (output.pos < output.size) {
    if (unused_input_.empty()) unused_input_ = std::span(input_).first(read_compressed(input_));
    const bool is_at_end = unused_input_.empty();
    if (is_at_end && is_between_frames_) break;
    const size_t earlier_bytes = output.pos;
    ZSTD_inBuffer input{unused_input_.data(), unused_input_.size(), 0};
    const size_t outcome = ZSTD_decompressStream(context_.get(), &output, &input);
    if (ZSTD_isError(outcome) != 0)
      fail(Code::DataLoss, "{}: the Zstandard file is damaged ({})", file_name_, ZSTD_getErrorName(outcome));
    unused_input_ = unused_input_.subspan(input.pos);
    is_between_frames_ = outcome == 0;
    if (is_at_end && !is_between_frames_ && output.pos == earlier_bytes)
      fail(Code::DataLoss, "{}: the Zstandard file is cut short", file_name_);
  }
  return output.pos;
}

}  // namespace sparseflow
