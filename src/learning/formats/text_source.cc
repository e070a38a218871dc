#include "learning/formats/text_source.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/core/fail.h"
#include "learning/formats/ordered_parse.h"

namespace sparseflow {
namespace {

// Recognises the binary files that people mistake for tables by their first bytes.
void refuse_known_binary(const std::string& name, std::string_view start) {
  using namespace std::string_view_literals;
  constexpr std::pair<std::string_view, std::string_view> kFormats[] = {
      {"PK\x03\x04", "a workbook or a zip archive. Save the sheet as CSV, or unpack it"},
      {"\xd0\xcf\x11\xe0", "an Excel workbook. Save the sheet as CSV"},
      {"PAR1\x15", "a Parquet file. For embeddings of its rows, pass --item and --group"},
      {"ARROW1\0"sv, "an Arrow file. For embeddings of its rows, pass --item and --group"},
      {"FEA1\0"sv, "a Feather file of version 1. Write it again, as version 2"},
      {"\xfd\x37zXZ", "compressed with xz. Pipe it in: xzcat FILE | sparseflow ... -"},
      {"BZh91AY", "compressed with bzip2. Pipe it in: bzcat FILE | sparseflow ... -"}};
  for (const auto& [magic, advice] : kFormats) {
    if (start.starts_with(magic)) refuse("{} is binary: it is {}", name, advice);
  }
}

// Reads in steps, so that a small file touches little memory.
std::string read_sample_bytes(ByteSource& source) {
  constexpr size_t kStepBytes = TextSource::kSampleBytes / 16;
  std::string bytes;
  bytes.reserve(TextSource::kSampleBytes + Chunk::kSlack);
  while (bytes.size() < TextSource::kSampleBytes) {
    const size_t size = bytes.size();
    bytes.resize(size + kStepBytes);
    const size_t count = source.read(std::span(bytes).subspan(size));
    bytes.resize(size + count);
    if (count < kStepBytes) break;
  }
  return bytes;
}

}  // namespace

TextSource::TextSource(ByteSource bytes, const std::string& encoding)
    : bytes_(std::move(bytes)), decoder_(bytes_.name(), encoding) {
  read_sample();
  // A binary file has a zero byte near its start. One further on is taken for a flaw in a text file.
  constexpr size_t kBytesCheckedForZero = 64 << 10;
  const bool is_binary = pending_.find('\0') < kBytesCheckedForZero;
  if (is_binary && (pending_.starts_with("ORC") || pending_.starts_with("Obj\x01")))
    refuse("{} is binary: it is an ORC or Avro file. Save it as Parquet", name());
  if (is_binary)
    refuse("{} is binary, not text. If it is UTF-16 without a byte-order mark, pass --encoding utf-16le", name());
  if (has_read_all_ && pending_.find_first_not_of(" \t\n") == std::string::npos) refuse("{} is empty", name());
}

void TextSource::read_sample() {
  pending_ = read_sample_bytes(bytes_);
  pending_start_ = 0;
  line_ = 1;
  has_read_all_ = pending_.size() < kSampleBytes;
  refuse_known_binary(name(), pending_);
  // The sample is decoded as one block, so that one encoding holds for all of it.
  size_t end = decoder_.decode(pending_, 0, pending_.size(), has_read_all_);
  size_t lines = 0;
  size_t counted_bytes = 0;
  while (!has_read_all_ && end < kMaxRecordBytes) {
    lines += count_line_feeds(std::string_view(pending_).substr(counted_bytes, end - counted_bytes));
    if (lines >= kMinSampleLines) break;
    counted_bytes = end;
    const size_t as_much_again = end;
    end = read_text(pending_, end, as_much_again);
  }
  if (!has_read_all_ && pending_.find('\n') >= end) refuse("{}:1: a line is over 128 MiB long", name());
  pending_.resize(end);
}

void TextSource::rewind() {
  bytes_.rewind();
  decoder_.restart();
  notes_.clear();
  has_noted_encoding_ = false;
  read_sample();
}

std::vector<std::string> TextSource::take_notes() {
  if (!has_noted_encoding_ && !decoder_.note().empty()) {
    notes_.push_back(decoder_.note());
    has_noted_encoding_ = true;
  }
  return std::exchange(notes_, {});
}

size_t TextSource::cut_at_line(std::string_view text) {
  if (text.empty()) return 0;
  const auto* last = static_cast<const char*>(memrchr(text.data(), '\n', text.size()));
  return last == nullptr ? 0 : last + 1 - text.data();
}

std::string_view TextSource::sample() const {
  const size_t cut = cut_at_line(pending_);
  return std::string_view(pending_).substr(0, cut > 0 ? cut : pending_.size());
}

void TextSource::skip(size_t bytes) {
  line_ += count_line_feeds(std::string_view(pending_).substr(pending_start_, bytes));
  pending_start_ += bytes;
}

void TextSource::take_share(const FileShare& share, const Collective& collective) {
  collective_ = collective;
  // In some encodings, a byte that looks like a line feed is a part of another character.
  if (!share.is_range || decoder_.has_named_encoding()) {
    // A file whose size is known by now is divided evenly, in one turn for each process.
    const size_t even_part = (pending_.size() - pending_start_) / collective_.processes() + 1;
    turn_bytes_ = has_read_all_ ? even_part : 2 * chunk_bytes;
    bytes_in_turns_ = 0;
    return;
  }
  version().refuse_if_not(share.version, name());
  bytes_.narrow(share.begin, share.end);
  // The sample is in the first process's range, so the others drop it.
  if (share.begin == 0) return;
  pending_.clear();
  pending_start_ = 0;
  line_ = share.first_line;
  decoder_.jump_to_line();
}

size_t TextSource::read_text(std::string& buffer, size_t at, size_t bytes) {
  reserve_with_slack(buffer, at + bytes);
  const size_t count = bytes_.read({&buffer[at], bytes});
  has_read_all_ = count < bytes;
  return decoder_.decode(buffer, at, at + count, has_read_all_, line_);
}

bool TextSource::next_chunk(FindCut find_cut, Chunk& chunk) {
  constexpr size_t kChunksInTurn = 8;  // turns end between chunks, so smaller chunks make fairer turns
  constexpr size_t kMinReadBytes = 8;  // more than the decoder can hold back
  std::string& text = chunk.storage;
  size_t wanted = chunk_bytes;
  if (turn_bytes_ > 0) wanted = std::min(wanted, turn_bytes_ / kChunksInTurn + 1);
  size_t size = 0;
  size_t cut = 0;
  bool has_read_more = false;
  while (cut == 0 && !is_at_end()) {
    if (size >= kMaxRecordBytes)
      refuse("{}:{}: a line or a quoted field is over 128 MiB long. Is a quote left open?", name(), line_);
    const size_t from_pending = std::min(wanted, pending_.size() - pending_start_);
    reserve_with_slack(text, size + from_pending);
    size += pending_.copy(&text[size], from_pending, pending_start_);
    pending_start_ += from_pending;
    if (from_pending < wanted && !has_read_all_) {
      size = read_text(text, size, std::max(wanted - from_pending, kMinReadBytes));
      has_read_more = true;
    }
    cut = is_at_end() ? size : find_cut({text.data(), size});
    // The text doubles until it holds a whole record, so a long one takes linear time.
    wanted = std::max(wanted, size);
  }
  // What follows the cut starts the next chunk.
  if (has_read_more) {
    pending_.assign(text, cut, size - cut);
    pending_start_ = 0;
  } else {
    pending_start_ -= size - cut;
  }
  chunk.size = cut;
  chunk.first_line = line_;
  chunk.fraction_read = bytes_.fraction_read();
  line_ += count_line_feeds(chunk.text());
  return cut > 0;
}

bool TextSource::next_own_chunk(FindCut find_cut, Chunk& chunk) {
  while (next_chunk(find_cut, chunk)) {
    if (turn_bytes_ == 0) return true;
    const size_t turn = bytes_in_turns_ / turn_bytes_;
    bytes_in_turns_ += chunk.size;
    if (turn % collective_.processes() == collective_.process()) return true;
  }
  return false;
}

void TextSource::parse(FindCut find_cut, size_t max_bytes, const RunContext& context,
                       FunctionRef<void(const Chunk&, int)> parse_chunk, FunctionRef<void(int)> append) {
  size_t bytes_taken = 0;
  const auto read = [&](Chunk& chunk) {
    if (bytes_taken >= max_bytes) return false;
    const bool has_chunk = next_own_chunk(find_cut, chunk);
    bytes_taken += chunk.size;
    return has_chunk;
  };
  const auto report_and_parse = [&](const Chunk& chunk, int worker) {
    // Only the caller's thread may use the monitor.
    if (worker == 0) context.monitor.progress("Reading", chunk.fraction_read, name());
    parse_chunk(chunk, worker);
  };
  parse_in_order(context.pool, read, report_and_parse, append);
}

}  // namespace sparseflow
