#pragma once

#include <memory>
#include <string>
#include <string_view>

// Compressing a file as it is written.

namespace sparseflow {

// Each call gives the next bytes of the file.
class Compressor {
 public:
  static std::unique_ptr<Compressor> gzip();
  static std::unique_ptr<Compressor> zstandard();

  virtual ~Compressor() = default;

  virtual std::string compress(std::string_view bytes, bool is_last) = 0;
};

}  // namespace sparseflow
