#include "learning/formats/byte_source.h"

#include <zlib.h>

#include <vector>

#include "base/core/fail.h"
#include "learning/formats/zstandard.h"

namespace sparseflow {
namespace {

File scratch_copy(FunctionRef<size_t(std::span<char>)> read) {
  constexpr size_t kBlockBytes = 1 << 20;
  File copy = File::scratch();
  std::vector<char> block(kBlockBytes);
  while (const size_t bytes = read(block)) copy.write({block.data(), bytes});
  return copy;
}

}  // namespace

struct ByteSource::Inflater {
  static constexpr int kExpectGzipHeader = 16;  // zlib takes this flag as an addition to the window size
  static constexpr size_t kInputBytes = 128 << 10;

  explicit Inflater(Compression compression) : format(compression == Compression::Gzip ? "gzip" : "zlib") {
    const int header = compression == Compression::Gzip ? kExpectGzipHeader : 0;
    if (inflateInit2(&stream, MAX_WBITS + header) != Z_OK) throw std::bad_alloc();
  }
  ~Inflater() { inflateEnd(&stream); }

  const char* format;  // its name in messages
  z_stream stream{};
  std::vector<char> input = std::vector<char>(kInputBytes);
  // A gzip file may be several compressed members, one after another.
  bool is_between_members = false;
};

ByteSource::ByteSource(const std::string& path, Passes passes)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? File::standard_input() : File::open(path)),
      version_(FileVersion::of(file_)),
      is_seekable_(path != "-" && file_.is_regular()) {
  if (!is_seekable_ && passes == Passes::Many) copy_to_scratch_file();
  if (is_seekable_) size_ = file_.size();
  rewind();
}

ByteSource::ByteSource(ByteSource&&) noexcept = default;
ByteSource::~ByteSource() = default;

void ByteSource::copy_to_scratch_file() {
  File copy = scratch_copy([&](std::span<char> into) { return file_.read(into); });
  refuse_if_changed();
  file_ = std::move(copy);
  version_ = FileVersion::of(file_);
  is_seekable_ = true;
}

void ByteSource::rewind() {
  position_ = 0;
  end_ = UINT64_MAX;
  peeked_.clear();
  peeked_content_.clear();
  constexpr size_t kMagicBytes = 4;
  peek_raw(kMagicBytes);
  if (starts_as_zstandard(peeked_)) {
    read_as(Compression::Zstandard);
  } else {
    read_as(starts_as_gzip(peeked_) ? Compression::Gzip : Compression::None);
  }
}

std::string_view ByteSource::peek(size_t bytes) {
  if (bytes > peeked_content_.size()) {
    std::string first(bytes, '\0');
    first.resize(read(first));
    peeked_content_ = std::move(first);
  }
  return std::string_view(peeked_content_).substr(0, bytes);
}

File ByteSource::into_file() && {
  if (is_seekable_ && !inflater_ && !zstandard_) return std::move(file_);
  return scratch_copy([&](std::span<char> into) { return read(into); });
}

void ByteSource::peek_raw(size_t bytes) {
  if (bytes <= peeked_.size()) return;
  std::string first(bytes, '\0');
  first.resize(read_raw(first));
  peeked_ = first;
}

void ByteSource::read_as(Compression compression) {
  const bool is_deflated = compression == Compression::Gzip || compression == Compression::Zlib;
  inflater_ = is_deflated ? std::make_unique<Inflater>(compression) : nullptr;
  zstandard_ = compression == Compression::Zstandard ? std::make_unique<ZstandardReader>(name_) : nullptr;
}

std::optional<std::string> ByteSource::peek_as(Compression compression, size_t bytes) {
  // Room for a gzip header that names a file, and for the code tables of the first block.
  constexpr size_t kCompressedBytes = 8 << 10;
  peek_raw(compression == Compression::None ? bytes : kCompressedBytes);
  if (compression == Compression::None) return peeked_.substr(0, bytes);
  Inflater trial(compression);
  std::string start(bytes, '\0');
  trial.stream.next_in = reinterpret_cast<Bytef*>(peeked_.data());
  trial.stream.avail_in = static_cast<uInt>(peeked_.size());
  trial.stream.next_out = reinterpret_cast<Bytef*>(start.data());
  trial.stream.avail_out = static_cast<uInt>(start.size());
  int outcome = inflate(&trial.stream, Z_NO_FLUSH);
  while (outcome == Z_STREAM_END && trial.stream.avail_out > 0 && trial.stream.avail_in > 0 &&
         *trial.stream.next_in != 0) {
    inflateReset(&trial.stream);  // another member follows
    outcome = inflate(&trial.stream, Z_NO_FLUSH);
  }
  if (trial.stream.avail_out > 0 && outcome != Z_STREAM_END) return std::nullopt;
  start.resize(bytes - trial.stream.avail_out);
  return start;
}

size_t ByteSource::read_raw(std::span<char> into) {
  const size_t peeked = peeked_.copy(into.data(), into.size());
  peeked_.erase(0, peeked);
  const std::span<char> rest = into.subspan(peeked, std::min(into.size() - peeked, end_ - position_));
  const size_t bytes = is_seekable_ ? file_.read_at(position_, rest) : file_.read(rest);
  if (version_ != FileVersion()) refuse_if_changed();
  position_ += bytes;
  return peeked + bytes;
}

size_t ByteSource::read(std::span<char> into) {
  const size_t peeked = peeked_content_.copy(into.data(), into.size());
  peeked_content_.erase(0, peeked);
  return peeked + read_decompressed(into.subspan(peeked));
}

size_t ByteSource::read_decompressed(std::span<char> into) {
  if (zstandard_) return zstandard_->read(into, [&](std::span<char> compressed) { return read_raw(compressed); });
  return inflater_ ? inflate_into(into) : read_raw(into);
}

size_t ByteSource::inflate_into(std::span<char> into) {
  z_stream& stream = inflater_->stream;
  stream.next_out = reinterpret_cast<Bytef*>(into.data());
  stream.avail_out = static_cast<uInt>(into.size());
  while (stream.avail_out > 0) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<Bytef*>(inflater_->input.data());
      stream.avail_in = static_cast<uInt>(read_raw(inflater_->input));
      if (stream.avail_in == 0 && inflater_->is_between_members) break;
      if (stream.avail_in == 0) fail(Code::DataLoss, "{}: the {} file is cut short", name_, inflater_->format);
    }
    if (inflater_->is_between_members && *stream.next_in == 0) {  // some writers pad to a block
      ++stream.next_in;
      --stream.avail_in;
      continue;
    }
    if (inflater_->is_between_members) inflateReset(&stream);
    const int outcome = inflate(&stream, Z_NO_FLUSH);
    inflater_->is_between_members = outcome == Z_STREAM_END;
    if (outcome != Z_OK && outcome != Z_STREAM_END) {
      fail(Code::DataLoss, "{}: the {} file is damaged ({})", name_, inflater_->format,
           stream.msg != nullptr ? stream.msg : "it does not inflate");
    }
  }
  return into.size() - stream.avail_out;
}

}  // namespace sparseflow
