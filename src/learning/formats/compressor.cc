#include "learning/formats/compressor.h"

#include <zlib.h>
#include <zstd.h>

#include <array>
#include <new>

namespace sparseflow {
namespace {

using CompressedBlock = std::array<char, 64 << 10>;

class GzipCompressor final : public Compressor {
 public:
  GzipCompressor() {
    constexpr int kWriteGzipHeader = 16;  // zlib takes this flag as an addition to the window size
    constexpr int kDefaultMemoryLevel = 8;
    const int outcome = deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + kWriteGzipHeader,
                                     kDefaultMemoryLevel, Z_DEFAULT_STRATEGY);
    if (outcome != Z_OK) throw std::bad_alloc();
  }
  ~GzipCompressor() override { deflateEnd(&stream_); }

  std::string compress(std::string_view bytes, bool is_last) override {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream_.avail_in = static_cast<uInt>(bytes.size());
    std::string compressed;
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(block_.data());
      stream_.avail_out = static_cast<uInt>(block_.size());
      deflate(&stream_, is_last ? Z_FINISH : Z_NO_FLUSH);
      compressed.append(block_.data(), block_.size() - stream_.avail_out);
    } while (stream_.avail_out == 0);
    return compressed;
  }

 private:
  z_stream stream_{};
  CompressedBlock block_;
};

class ZstandardCompressor final : public Compressor {
 public:
  ZstandardCompressor() {
    if (context_ == nullptr) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_, ZSTD_c_checksumFlag, 1);
  }
  ~ZstandardCompressor() override { ZSTD_freeCCtx(context_); }

  std::string compress(std::string_view bytes, bool is_last) override {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    std::string compressed;
    size_t unwritten = 0;
    do {
      ZSTD_outBuffer output{block_.data(), block_.size(), 0};
      unwritten = ZSTD_compressStream2(context_, &output, &input, is_last ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(unwritten) != 0) throw std::bad_alloc();  // with these settings, nothing else can fail
      compressed.append(block_.data(), output.pos);
    } while (input.pos < input.size || (is_last && unwritten > 0));
    return compressed;
  }

 private:
  ZSTD_CCtx* const context_ = ZSTD_createCCtx();
  CompressedBlock block_;
};

}  // namespace

std::unique_ptr<Compressor> Compressor::gzip() { return std::make_unique<GzipCompressor>(); }
std::unique_ptr<Compressor> Compressor::zstandard() { return std::make_unique<ZstandardCompressor>(); }

}  // namespace sparseflow
