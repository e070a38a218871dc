#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/function_ref.h"

// Decompressing a Zstandard file, which may be several frames.

struct ZSTD_DCtx_s;

namespace sparseflow {

// It needs the first four bytes.
bool starts_as_zstandard(std::string_view bytes);

class ZstandardReader {
 public:
  explicit ZstandardReader(std::string file_name);

  // Fills `into` unless the file ends, and returns the number of bytes. So must `read_compressed`.
  size_t read(std::span<char> into, FunctionRef<size_t(std::span<char>)> read_compressed);

 private:
  const std::string file_name_;
  const std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
  std::vector<char> input_;
  std::span<const char> unused_input_;
  bool is_between_frames_ = false;
};

}  // namespace sparseflow
