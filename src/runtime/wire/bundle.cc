#include "runtime/wire/bundle.h"

#include <cstdio>
#include <filesystem>

#include "base/core/elements.h"
#include "base/core/fail.h"
#include "base/platform/file.h"
#include "base/platform/mapping.h"
#include "runtime/wire/checksum.h"
#include "runtime/wire/field_numbers.h"
#include "runtime/wire/proto.h"
#include "runtime/wire/varint.h"

namespace sparseflow::wire {
namespace {

// The index keeps its header under the one key that no tensor can have.
constexpr const char* kHeaderKey = "";
constexpr int kBundleVersion = 1;
constexpr int kLittleEndian = 0;
// So that the checksum finds what was read still in the processor's cache.
constexpr size_t kBytesPerRead = size_t{384} << 10;

std::string index_path(const std::string& prefix) { return prefix + ".index"; }

std::string data_path(const std::string& prefix, int shard, int shards) {
  return fmt::format("{}.data-{:05}-of-{:05}", prefix, shard, shards);
}

// A string tensor is stored as its lengths in varints, then a checksum of the lengths, then the strings.
struct EncodedStrings {
  std::string bytes;
  uint32_t checksum = 0;
};

EncodedStrings encode_strings(std::span<const TString> strings) {
  std::string bytes;
  uint32_t lengths_checksum = 0;
  for (const std::string_view text : strings) {
    const uint64_t length = text.size();
    append_varint(bytes, length);
    // The checksum takes a length as a fixed-width number, and not as the varint that is stored.
    const size_t width = length > UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
    lengths_checksum = crc32c(fixed_bytes(length).substr(0, width), lengths_checksum);
  }
  const size_t lengths_end = bytes.size();
  bytes += fixed_bytes(masked(lengths_checksum));
  for (const std::string_view text : strings) bytes += text;
  const uint32_t checksum = crc32c(std::string_view(bytes).substr(lengths_end), lengths_checksum);
  return {std::move(bytes), checksum};
}

// False if the bytes are too few. The checksums are left to the caller.
bool decode_strings(std::string_view bytes, std::span<TString> strings) {
  std::string_view rest = bytes;
  std::vector<uint64_t> lengths(strings.size());
  for (uint64_t& length : lengths) {
    if (!take_varint(rest, length)) return false;
  }
  rest.remove_prefix(std::min(kChecksumBytes, rest.size()));
  for (size_t i = 0; i < strings.size(); ++i) {
    if (lengths[i] > rest.size()) return false;
    strings[i] = rest.substr(0, lengths[i]);
    rest.remove_prefix(lengths[i]);
  }
  return true;
}

void check_data(const File& file, bool holds, const char* otherwise) {
  if (!holds) fail(Code::DataLoss, "{} is damaged: {}", file.name(), otherwise);
}

bool lies_within(const BundleEntry& entry, uint64_t file_size) {
  const auto size = static_cast<uint64_t>(entry.size);
  return entry.offset >= 0 && size <= file_size && static_cast<uint64_t>(entry.offset) <= file_size - size;
}

Tensor read_string_tensor(const File& file, const BundleEntry& entry) {
  Tensor tensor = Tensor::uninitialized(DataType::String, entry.shape);
  std::string bytes(entry.size, '\0');
  file.read_at(entry.offset, bytes);
  check_data(file, decode_strings(bytes, tensor.mutable_values<TString>()), "a string runs past its tensor");
  // Encoding the strings again checks both checksums, and that no bytes are left over.
  const EncodedStrings expected = encode_strings(tensor.values<TString>());
  check_data(file, expected.bytes == bytes && masked(expected.checksum) == entry.checksum,
             "a tensor's checksum is wrong");
  return tensor;
}

Tensor read_plain_tensor(const File& file, const BundleEntry& entry) {
  // A bool other than 0 or 1 is undefined behaviour, so bools are read as bytes and then cast.
  const DataType stored = entry.dtype == DataType::Bool ? DataType::UInt8 : entry.dtype;
  Tensor tensor = Tensor::uninitialized(stored, entry.shape);
  const auto size = static_cast<size_t>(entry.size);
  check_data(file, tensor.bytes() == size, "a tensor's size does not fit its shape");
  char* const bytes = static_cast<char*>(tensor.mutable_data());
  uint32_t checksum = 0;
  for (size_t begin = 0; begin < size; begin += kBytesPerRead) {
    const std::span<char> part(bytes + begin, std::min(kBytesPerRead, size - begin));
    populate_pages(part.data(), part.size());
    file.read_at(entry.offset + begin, part);
    checksum = crc32c({part.data(), part.size()}, checksum);
  }
  check_data(file, masked(checksum) == entry.checksum, "a tensor's checksum is wrong");
  return cast(tensor, entry.dtype);
}

// Appends the tensor to a data file that has `offset` bytes so far.
BundleEntry append_tensor(AtomicFile& file, int64_t offset, const Tensor& tensor) {
  BundleEntry entry{.dtype = tensor.dtype(), .shape = tensor.shape(), .offset = offset};
  if (tensor.dtype() == DataType::String) {
    const EncodedStrings encoded = encode_strings(tensor.values<TString>());
    file.write(encoded.bytes);
    entry.size = std::ssize(encoded.bytes);
    entry.checksum = masked(encoded.checksum);
  } else {
    const std::string_view bytes(static_cast<const char*>(tensor.data()), tensor.bytes());
    file.write(bytes);
    entry.size = std::ssize(bytes);
    entry.checksum = masked(crc32c(bytes));
  }
  return entry;
}

// A key may come twice only for slices of one tensor, whose lists are then joined.
void add_to_index(SortedTable& index, const std::string& key, BundleEntry entry) {
  if (index.contains(key)) {
    const BundleEntry known = decode_entry(index[key]);
    if (known.slices.empty() || entry.slices.empty() || known.shape != entry.shape) {
      refuse("the checkpoint would hold {} twice", quote(key));
    }
    entry.slices.insert(entry.slices.begin(), known.slices.begin(), known.slices.end());
  }
  index[key] = encode_entry(entry);
}

void write_index(const std::string& prefix, SortedTable index, int shards) {
  Message header;
  header.set(BundleHeaderField::kShards, shards);
  header.add(BundleHeaderField::kVersion, Message().set(VersionDefField::kProducer, kBundleVersion));
  index[kHeaderKey] = header.take();
  write_file(index_path(prefix), encode_table(index));
}

void make_folder_for(const std::string& prefix) {
  std::error_code unused;  // writing the file will say what is wrong
  std::filesystem::create_directories(std::filesystem::path(prefix).parent_path(), unused);
}

}  // namespace

BundleReader::BundleReader(std::string prefix) : prefix_(std::move(prefix)) {
  const std::string path = index_path(prefix_);
  index_ = decode_table(read_file(path), path);
  for_each_field(index_[kHeaderKey], [&](Field& field) {
    if (field.number() == BundleHeaderField::kShards) shards_ = field.as<int32_t>();
    if (field.number() == BundleHeaderField::kEndianness && field.as<int32_t>() != kLittleEndian) {
      fail(Code::Unimplemented, "the checkpoint {} is big-endian", prefix_);
    }
  });
  index_.erase(kHeaderKey);
}

BundleEntry BundleReader::entry(const std::string& key) const {
  const auto found = index_.find(key);
  if (found == index_.end()) fail(Code::NotFound, "the checkpoint {} has no tensor {}", prefix_, quote(key));
  return decode_entry(found->second);
}

Tensor BundleReader::read(const BundleEntry& entry) const {
  const File file = File::open(data_path(prefix_, entry.shard, shards_));
  check_data(file, lies_within(entry, file.size()), "it is cut short");
  if (is_handle(entry.dtype) || dtype_size(entry.dtype) == 0) {
    fail(Code::Unimplemented, "a {} tensor cannot be restored", dtype_name(entry.dtype));
  }
  // Checked before allocating, so that a damaged shape cannot ask for memory out of proportion to the file.
  check_data(file, entry.shape.elements() <= entry.size, "a tensor has fewer bytes than elements");
  if (entry.dtype == DataType::String) return read_string_tensor(file, entry);
  return read_plain_tensor(file, entry);
}

void write_bundle(const std::string& prefix, const std::vector<SavedTensor>& tensors) {
  make_folder_for(prefix);
  AtomicFile file(data_path(prefix, /*shard=*/0, /*shards=*/1));
  SortedTable index;
  int64_t offset = 0;
  for (const auto& [name, values, part_of] : tensors) {
    if (name.empty() || is_handle(values.dtype())) {
      refuse("a tensor without a name, or a resource, cannot be saved");
    }
    const BundleEntry entry = append_tensor(file, offset, values);
    offset += entry.size;
    if (part_of) {
      const auto& [whole_shape, slice] = *part_of;
      add_to_index(index, name, {.dtype = values.dtype(), .shape = whole_shape, .slices = {slice}});
      add_to_index(index, slice_key(name, slice), entry);
    } else {
      add_to_index(index, name, entry);
    }
  }
  file.commit();
  write_index(prefix, std::move(index), /*shards=*/1);
}

void merge_bundles(const std::vector<std::string>& prefixes, const std::string& prefix) {
  SortedTable index;
  std::vector<std::string> data_files;
  for (const std::string& source : prefixes) {
    const BundleReader reader(source);
    const auto earlier_shards = static_cast<int32_t>(data_files.size());
    for (const auto& [key, message] : reader.index()) {
      BundleEntry entry = decode_entry(message);
      if (entry.slices.empty()) entry.shard += earlier_shards;
      add_to_index(index, key, std::move(entry));
    }
    for (int shard = 0; shard < reader.shards(); ++shard) {
      // Opening it finds a missing file before any has been moved.
      const File file = File::open(data_path(source, shard, reader.shards()));
      data_files.push_back(file.name());
    }
  }
  make_folder_for(prefix);
  const auto shards = static_cast<int>(data_files.size());
  for (int shard = 0; shard < shards; ++shard) {
    const std::string destination = data_path(prefix, shard, shards);
    if (std::rename(data_files[shard].c_str(), destination.c_str()) != 0) fail_with_errno("move", data_files[shard]);
  }
  write_index(prefix, std::move(index), shards);
}

}  // namespace sparseflow::wire
