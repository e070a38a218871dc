#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/platform/file.h"
#include "learning/formats/file_version.h"

// The bytes of a file or pipe, decompressed if they are gzip or Zstandard. A file that changes while it is open is an
// Error.

namespace sparseflow {

inline bool starts_as_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

class ZstandardReader;

class ByteSource {
 public:
  enum class Passes { One, Many };
  enum class Compression { None, Gzip, Zlib, Zstandard };

  // "-" is standard input. For many passes, a pipe is first copied to a scratch file.
  ByteSource(const std::string& path, Passes passes);
  ByteSource(ByteSource&&) noexcept;
  ~ByteSource();

  const std::string& name() const { return name_; }
  const FileVersion& version() const { return version_; }
  // Fills `into` unless the bytes end, and returns their number.
  size_t read(std::span<char> into);
  void rewind();
  // The first bytes that read() will give, which must come after this.
  std::string_view peek(size_t bytes);
  // The bytes as a regular file, for a format that is not read from its start. A pipe or a compressed file is copied.
  File into_file() &&;
  // These two are for a caller that knows better than the first bytes do, and come before any read() or peek(). The
  // first gives up to `bytes` of what the file holds if it has that compression, and nothing if it cannot have it. It
  // does not look into Zstandard.
  std::optional<std::string> peek_as(Compression compression, size_t bytes);
  void read_as(Compression compression);
  // For a plain file: goes on from `begin`, unless that is 0, and ends at `end`.
  void narrow(uint64_t begin, uint64_t end) {
    if (begin > 0) position_ = begin;
    end_ = end;
  }
  // From 0 to 1, or negative for a pipe.
  double fraction_read() const { return size_ > 0 ? static_cast<double>(position_) / static_cast<double>(size_) : -1; }

 private:
  struct Inflater;

  void copy_to_scratch_file();
  void refuse_if_changed() const { FileVersion::of(file_).refuse_if_not(version_, name_); }
  void peek_raw(size_t bytes);
  size_t read_raw(std::span<char> into);
  size_t read_decompressed(std::span<char> into);
  size_t inflate_into(std::span<char> into);

  std::string name_;
  File file_;
  FileVersion version_;  // when it was opened
  bool is_seekable_;
  uint64_t size_ = 0;
  uint64_t position_ = 0;
  uint64_t end_ = UINT64_MAX;
  std::string peeked_;          // read to recognise the format, and not yet passed on
  std::string peeked_content_;  // the same, after decompression
  // Both are null for a plain file.
  std::unique_ptr<Inflater> inflater_;
  std::unique_ptr<ZstandardReader> zstandard_;
};

}  // namespace sparseflow
