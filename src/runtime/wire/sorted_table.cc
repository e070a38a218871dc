#include "runtime/wire/sorted_table.h"

#include <snappy-c.h>

#include <vector>

#include "base/core/fail.h"
#include "runtime/wire/checksum.h"
#include "runtime/wire/varint.h"

// file     data blocks, a meta-index block, an index block, the footer
// footer   the handles of the meta-index and the index block, padding, the magic number
// handle   a block's offset and size, as varints. The index block's values are the data blocks' handles.
// block    records, the offsets of its restarts, the number of restarts. A trailer follows each block.
// record   three varints (key bytes shared with the previous key, further key bytes, value bytes), and those bytes
// restart  a record that shares nothing with the previous key, so that a search can start there
// trailer  a byte for the compression, and the checksum of the block and that byte

namespace sparseflow::wire {
namespace {

constexpr uint64_t kMagic = 0xdb4775248b80fb57;
constexpr size_t kFooterBytes = 48;
constexpr size_t kTrailerBytes = 1 + kChecksumBytes;
constexpr char kUncompressed = 0;
constexpr char kSnappyCompressed = 1;

// Shared prefixes and repeated handles let a small file decode to a huge table. This bounds the ratio of their sizes.
constexpr size_t kMaxExpansion = 1000;

using Records = std::vector<std::pair<std::string, std::string>>;

struct BlockHandle {
  uint64_t offset;
  uint64_t size;  // without the trailer
};

// The caller has checked that the bytes are there.
template <class T>
T load_from_end(std::string_view bytes) {
  return load_fixed<T>(bytes.substr(bytes.size() - sizeof(T)));
}

class TableReader {
 public:
  TableReader(std::string_view file, const std::string& source) : file_(file), source_(source) {}

  SortedTable read() {
    check(file_.size() >= kFooterBytes && load_from_end<uint64_t>(file_) == kMagic, "it is cut short, or is no index");
    std::string_view footer = file_.substr(file_.size() - kFooterBytes);
    take_handle(footer);  // of the meta-index block, which holds nothing for us
    const Records index = records_at(take_handle(footer));
    SortedTable table;
    for (const auto& [last_key, encoded_handle] : index) {
      std::string_view rest = encoded_handle;
      Records records = records_at(take_handle(rest));
      for (auto& record : records) table.insert(std::move(record));
    }
    return table;
  }

 private:
  void check(bool holds, const char* otherwise) const {
    if (!holds) fail(Code::DataLoss, "{} is damaged: {}", source_, otherwise);
  }

  uint64_t take_varint(std::string_view& rest) const {
    uint64_t value = 0;
    if (!wire::take_varint(rest, value)) fail(Code::DataLoss, "{} is damaged: a number is cut short", source_);
    return value;
  }

  BlockHandle take_handle(std::string_view& rest) const {
    const uint64_t offset = take_varint(rest);
    const uint64_t size = take_varint(rest);
    return {offset, size};
  }

  std::string block_at(BlockHandle handle) const {
    constexpr const char* kPastEnd = "a block lies past its end";
    check(handle.offset <= file_.size(), kPastEnd);
    const std::string_view rest = file_.substr(handle.offset);
    check(handle.size <= rest.size() && rest.size() - handle.size >= kTrailerBytes, kPastEnd);

    const std::string_view stored = rest.substr(0, handle.size);
    const char compression = rest[handle.size];
    const std::string_view checked_bytes = rest.substr(0, handle.size + 1);
    const auto checksum = load_fixed<uint32_t>(rest.substr(checked_bytes.size()));
    check(checksum == masked(crc32c(checked_bytes)), "a block's checksum is wrong");
    if (compression == kUncompressed) return std::string(stored);
    return decompressed(stored, compression);
  }

  std::string decompressed(std::string_view stored, char compression) const {
    size_t length = 0;
    const bool is_valid = compression == kSnappyCompressed &&
                          snappy_validate_compressed_buffer(stored.data(), stored.size()) == SNAPPY_OK &&
                          snappy_uncompressed_length(stored.data(), stored.size(), &length) == SNAPPY_OK;
    check(is_valid, "a block does not decompress");
    std::string block(length, '\0');
    snappy_uncompress(stored.data(), stored.size(), block.data(), &length);
    return block;
  }

  // We read every record in order, so the restarts are of no use.
  std::string_view without_restarts(std::string_view block) const {
    check(block.size() >= sizeof(uint32_t), "a block is empty");
    const uint64_t restarts = load_from_end<uint32_t>(block);
    const uint64_t restart_bytes = (restarts + 1) * sizeof(uint32_t);
    check(restart_bytes <= block.size(), "a block has too many restarts");
    return block.substr(0, block.size() - restart_bytes);
  }

  Records records_at(BlockHandle handle) {
    const std::string block = block_at(handle);
    std::string_view rest = without_restarts(block);
    Records records;
    std::string key;
    while (!rest.empty()) {
      const uint64_t shared_bytes = take_varint(rest);
      const uint64_t added_bytes = take_varint(rest);
      const uint64_t value_bytes = take_varint(rest);
      check(shared_bytes <= key.size() && added_bytes <= rest.size() && value_bytes <= rest.size() - added_bytes,
            "a record lies past its block");
      decoded_bytes_ += shared_bytes + added_bytes + value_bytes + 1;  // so that an empty record counts too
      check(decoded_bytes_ < kMaxExpansion * file_.size(), "its keys repeat too much");
      key.resize(shared_bytes);
      key += rest.substr(0, added_bytes);
      records.emplace_back(key, rest.substr(added_bytes, value_bytes));
      rest.remove_prefix(added_bytes + value_bytes);
    }
    return records;
  }

  std::string_view file_;
  const std::string& source_;
  size_t decoded_bytes_ = 0;
};

// Returns the block's encoded handle. Every record is a restart, so no key shares a prefix.
std::string append_block(std::string& file, const Records& records) {
  const size_t offset = file.size();
  std::vector<uint32_t> restarts;
  for (const auto& [key, value] : records) {
    restarts.push_back(file.size() - offset);
    append_varint(file, 0);
    append_varint(file, key.size());
    append_varint(file, value.size());
    file += key;
    file += value;
  }
  if (restarts.empty()) restarts.push_back(0);  // the format wants one even in an empty block
  for (const uint32_t restart : restarts) file += fixed_bytes(restart);
  file += fixed_bytes(static_cast<uint32_t>(restarts.size()));

  std::string handle;
  append_varint(handle, offset);
  append_varint(handle, file.size() - offset);

  file += kUncompressed;
  const uint32_t checksum = masked(crc32c(std::string_view(file).substr(offset)));
  file += fixed_bytes(checksum);
  return handle;
}

}  // namespace

SortedTable decode_table(std::string_view bytes, const std::string& source) {
  return TableReader(bytes, source).read();
}

std::string encode_table(const SortedTable& table) {
  const std::string& last_key = table.rbegin()->first;
  std::string file;
  const std::string data_handle = append_block(file, Records(table.begin(), table.end()));
  const std::string meta_index_handle = append_block(file, {});
  const std::string index_handle = append_block(file, {{last_key, data_handle}});
  std::string footer = meta_index_handle + index_handle;
  footer.resize(kFooterBytes - sizeof kMagic);
  footer += fixed_bytes(kMagic);
  file += footer;
  return file;
}

}  // namespace sparseflow::wire
