#include "learning/recommender/item_list.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/formats/arrow_module.h"
#include "learning/formats/json_lines.h"
#include "learning/formats/text_source.h"
#include "learning/inference/read.h"
#include "learning/table/names.h"

namespace sparseflow::recommender {
namespace {

// Without the spaces and any quotes around it.
std::string_view bare_id(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  text = trimmed(text);
  const bool is_quoted = text.size() >= 2 && text.front() == '"' && text.back() == '"';
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

std::vector<std::string> read_id_lines(ByteSource bytes, const std::string& encoding) {
  TextSource source(std::move(bytes), encoding);
  std::vector<std::string> ids;
  const auto add_lines = [&](const Chunk& chunk, int) {
    for (const std::string_view line : split(chunk.text(), '\n')) {
      if (!bare_id(line).empty()) ids.emplace_back(bare_id(line));
    }
  };
  source.parse(&TextSource::cut_at_line, SIZE_MAX, {.pool = ThreadPool(1)}, add_lines, [](int) {});
  return ids;
}

bool is_header_with(std::string line, const std::string& column) {
  std::ranges::replace_if(line, [](char c) { return c == ';' || c == '\t' || c == '|'; }, ',');
  std::erase(line, '"');
  const auto is_column = [&](std::string_view name) { return ascii_lower(trimmed(name)) == ascii_lower(column); };
  return std::ranges::any_of(split(line, ','), is_column);
}

std::vector<std::string> read_id_column(const std::string& path, const std::string& column, const std::string& encoding,
                                        Monitor& monitor) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) {
    refuse("{} is a table, which must be a file. From a pipe, give one item on each line", path);
  }
  ColumnOptions options;
  options.encoding = encoding;
  options.header = true;
  const ReadPlan plan{.wanted = {{.name = column, .kind = ColumnKind::Category, .purpose = "for the items"}},
                      .skips_other_columns = true};
  const Dataset table = read_dataset({path}, options, {.monitor = monitor}, plan);
  const Column& items = table.columns[ColumnNames(table).at(column, "for the items")];
  std::vector<std::string> ids(items.values.begin(), items.values.end());
  std::erase(ids, "");
  return ids;
}

bool is_blank_file(ByteSource& bytes) {
  constexpr size_t kBytesLookedAt = 1024;
  const std::string_view start = bytes.peek(kBytesLookedAt);
  return start.size() < kBytesLookedAt && start.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

}  // namespace

std::vector<std::string> read_item_list(const std::string& path, const RecommenderModel& model,
                                        const std::string& encoding, Monitor& monitor) {
  const std::string& column = model.columns().item;
  ByteSource bytes(path, ByteSource::Passes::One);
  if (is_blank_file(bytes)) return {};
  if (arrow_format_of(bytes.peek(kArrowMagicBytes))) return read_id_column(path, column, encoding, monitor);
  std::vector<std::string> ids = read_id_lines(std::move(bytes), encoding);
  if (ids.empty() || model.has_item(ids.front())) return ids;

  const std::string& first_line = ids.front();
  const bool has_header = is_header_with(first_line, column);
  if (has_header && ids.size() == 1) return {};
  if (ascii_lower(first_line) == ascii_lower(column)) return {ids.begin() + 1, ids.end()};
  if (has_header || starts_as_json_lines(first_line)) return read_id_column(path, column, encoding, monitor);
  // Barred items that are all unknown would otherwise bar nothing.
  const bool has_fields = first_line.find_first_of(",;\t") != std::string::npos;
  if (has_fields && std::ranges::none_of(ids, [&](const std::string& id) { return model.has_item(id); })) {
    refuse("{} looks like a table, but its first line names no column {}. Name that, or give one item on each line",
           path, quote(column));
  }
  return ids;
}

}  // namespace sparseflow::recommender
