#include "learning/formats/file_share.h"

#include <algorithm>
#include <filesystem>
#include <functional>

#include "base/core/fail.h"
#include "learning/formats/arrow_module.h"
#include "learning/formats/text_source.h"
#include "learning/formats/zstandard.h"

namespace sparseflow {
namespace {

// Calls visit(text) for block after block, until it returns false.
void for_each_block(const File& file, uint64_t begin, uint64_t end, FunctionRef<bool(std::string_view)> visit) {
  constexpr size_t kBlockBytes = 256 << 10;
  std::string block(kBlockBytes, '\0');
  for (uint64_t at = begin; at < end; at += kBlockBytes) {
    const size_t count = file.read_at(at, {block.data(), std::min(kBlockBytes, end - at)});
    const bool wants_more = visit({block.data(), count});
    if (!wants_more) return;
  }
}

uint64_t next_line_start(const File& file, uint64_t from) {
  uint64_t position = from;
  for_each_block(file, from, file.size(), [&](std::string_view text) {
    const size_t line_feed = text.find('\n');
    const bool is_found = line_feed != std::string_view::npos;
    position += is_found ? line_feed + 1 : text.size();
    return !is_found;
  });
  return position;
}

bool can_be_cut_into_ranges(const File& file, size_t processes) {
  // The first process's range must hold all that was read to find the layout.
  if (file.size() / processes < 2 * TextSource::kSampleBytes) return false;
  std::string start(kArrowMagicBytes, '\0');
  file.read_at(0, start);
  if (starts_as_gzip(start) || starts_as_zstandard(start) || starts_as_utf16(start) || arrow_format_of(start))
    return false;
  uint64_t end_of_first_lines = 0;
  for (size_t line = 0; line < TextSource::kMinSampleLines; ++line)
    end_of_first_lines = next_line_start(file, end_of_first_lines);
  return end_of_first_lines <= TextSource::kSampleBytes;
}

uint64_t range_start(const File& file, size_t process, size_t processes) {
  if (process == 0) return 0;
  if (process == processes) return file.size();
  return next_line_start(file, process * (file.size() / processes));
}

// `is_quoted` says whether a quote is open, before the text and then after it.
bool has_line_feed_in_quotes(std::string_view text, bool& is_quoted) {
  size_t at = 0;
  while (true) {
    at = is_quoted ? text.find_first_of("\"\n", at) : text.find('"', at);
    if (at == std::string_view::npos) return false;
    if (text[at] == '\n') return true;
    is_quoted = !is_quoted;
    ++at;
  }
}

// Empty for a pipe, which can be read only once.
std::string size_and_start(const std::string& path) {
  constexpr size_t kStartBytes = 64 << 10;
  std::error_code unused;
  if (!std::filesystem::is_regular_file(path, unused)) return "";
  const File file = File::open(path);
  std::string start(kStartBytes, '\0');
  start.resize(file.read_at(0, start));
  return std::to_string(file.size()) + " " + start;
}

}  // namespace

void require_same_files(const std::vector<std::string>& paths, const Collective& collective) {
  if (!collective.is_distributed() || paths.empty()) return;
  std::string description = size_and_start(paths[0]);
  for (const std::string& path : paths) description.append(path).push_back('\0');
  const std::vector<size_t> hashes = collective.concatenate(std::vector{std::hash<std::string>()(description)});
  for (size_t process = 1; process < hashes.size(); ++process) {
    if (hashes[process] == hashes[0]) continue;
    refuse("{}{} is not the same on ranks 0 and {}. A path must hold the same on every machine", paths[0],
           paths.size() > 1 ? ", or the list of files with it," : "", process);
  }
}

FileShare FileShare::plan(const std::string& path, const Collective& collective) {
  const File file = path == "-" ? File::standard_input() : File::open(path);
  if (path == "-" || !file.is_regular())
    refuse_usage("{} is a pipe, which processes cannot share. Pass a file", file.name());
  const FileVersion version = FileVersion::of(file);
  if (!can_be_cut_into_ranges(file, collective.processes())) return {};

  FileShare share{.is_range = true,
                  .begin = range_start(file, collective.process(), collective.processes()),
                  .end = range_start(file, collective.process() + 1, collective.processes()),
                  .version = version};
  size_t lines = 0;
  bool is_quoted = false;
  bool has_multiline_record = false;
  for_each_block(file, share.begin, share.end, [&](std::string_view text) {
    lines += count_line_feeds(text);
    has_multiline_record = has_line_feed_in_quotes(text, is_quoted);
    return !has_multiline_record;
  });
  share.first_line += collective.total_before(lines);
  // A range that starts at a line could then start in the middle of a record.
  if (collective.any(has_multiline_record)) return {};
  return share;
}

}  // namespace sparseflow
