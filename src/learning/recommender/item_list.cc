#include "learning/recommender/item_list.h"

#include <algorithm>
#include <filesystem>

#include "base/core/fail.h"
#include "base/core/text.h"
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

std::vector<std::string> read_id_lines(const std::string& path, const std::string& encoding) {
  TextSource source(path, ByteSource::Passes::One, encoding);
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

}  // namespace

std::vector<std::string> read_item_list(const std::string& path, const RecommenderModel& model,
                                        const std::string& encoding, Monitor& monitor) {
  std::error_code ignored;
  const bool is_regular = std::filesystem::is_regular_file(path, ignored);
  if (is_regular && std::filesystem::is_empty(path, ignored)) return {};
  const std::string& column = model.columns().item;
  std::vector<std::string> ids = read_id_lines(path, encoding);
  if (ids.empty() || model.has_item(ids.front())) return ids;
  if (ids.size() == 1 && is_header_with(ids.front(), column)) return {};
  if (ascii_lower(ids.front()) == ascii_lower(column)) return {ids.begin() + 1, ids.end()};
  if (!is_header_with(ids.front(), column)) {
    // Barred items that are all unknown would otherwise bar nothing.
    const bool has_fields = ids.front().find_first_of(",;\t") != std::string::npos;
    if (has_fields && std::ranges::none_of(ids, [&](const std::string& id) { return model.has_item(id); })) {
      refuse("{} looks like a table, but its first line names no column {}. Name that, or give one item on each line",
             path, quote(column));
    }
    return ids;
  }

  if (!is_regular) refuse("{} is a table, which must be a file. From a pipe, give one item on each line", path);
  ColumnOptions options;
  options.encoding = encoding;
  options.header = true;
  const ReadPlan plan{.wanted = {{.name = column, .kind = ColumnKind::Category, .purpose = "for the items"}},
                      .skips_other_columns = true};
  const Dataset table = read_dataset({path}, options, {.monitor = monitor}, plan);
  const Column& items = table.columns[ColumnNames(table).at(column, "for the items")];
  ids.assign(items.values.begin(), items.values.end());
  std::erase(ids, "");
  return ids;
}

}  // namespace sparseflow::recommender
