#include "learning/formats/json_lines.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/table/tags.h"

namespace sparseflow {
namespace {

// Moves past any white space, and then past the mark if it is there.
bool take_json_mark(std::string_view& text, char mark) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

bool starts_with_json_object(std::string_view text) {
  if (!take_json_mark(text, '{')) return false;
  if (take_json_mark(text, '}')) return text.starts_with("\n{");
  if (!take_json_mark(text, '"')) return false;
  while (!text.empty() && text[0] != '"') text.remove_prefix(text[0] == '\\' && text.size() > 1 ? 2 : 1);
  return take_json_mark(text, '"') && take_json_mark(text, ':');
}

// Takes RapidJSON's events for one line after another.
class JsonMembers : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonMembers> {
 public:
  using Size = rapidjson::SizeType;

  explicit JsonMembers(FunctionRef<void(std::string_view, JsonCell)> visit) : visit_(visit) {}

  bool Null() { return add({JsonKind::Null, ""}); }
  bool Bool(bool value) { return add({JsonKind::Boolean, value ? "True" : "False"}); }
  bool RawNumber(const char* text, Size size, bool /*copy*/) { return add({JsonKind::Number, {text, size}}); }
  bool String(const char* text, Size size, bool /*copy*/) { return add({JsonKind::String, {text, size}}); }

  bool Key(const char* text, Size size, bool /*copy*/) {
    if (depth_ == 1) key_.assign(text, size);
    return true;
  }

  bool StartObject() {
    if (depth_ > 0) nested_kind_ = JsonKind::Other;
    return go_deeper();
  }

  bool EndObject(Size /*members*/) {
    if (--depth_ == 1) end_nested_value("");
    return true;
  }

  bool StartArray() {
    if (depth_ == 0) return false;
    if (depth_ > 1) nested_kind_ = std::max(nested_kind_, JsonKind::OtherList);
    lists_.emplace_back();
    return go_deeper();
  }

  bool EndArray(Size /*items*/) {
    const std::string list = std::move(lists_.back()).finish();
    lists_.pop_back();
    if (--depth_ == 1) end_nested_value(list);
    if (!lists_.empty()) lists_.back().add_bare(list);
    return true;
  }

  bool is_too_deep() const { return depth_ > kMaxDepth; }

 private:
  static constexpr int kMaxDepth = 200;  // the parser recurses

  bool go_deeper() { return ++depth_ <= kMaxDepth; }

  bool add(JsonCell cell) {
    if (depth_ == 0) return false;
    if (depth_ == 1) {
      visit_(key_, cell);
    } else if (nested_kind_ != JsonKind::Other) {
      add_item(cell);
    }
    return true;
  }

  void add_item(JsonCell item) {
    if (item.kind == JsonKind::Null) {
      has_null_item_ = true;
    } else if (item.kind == JsonKind::Number) {
      if (item.text.find_first_not_of("-0123456789") != std::string_view::npos) nested_kind_ = JsonKind::OtherList;
      lists_.back().add_bare(item.text);
    } else {
      lists_.back().add(item.text);
    }
  }

  void end_nested_value(std::string_view text) {
    // A null among tags is left out, but in a vector that would move the other items.
    const bool has_gap = has_null_item_ && nested_kind_ == JsonKind::OtherList;
    visit_(key_, {has_gap ? JsonKind::Other : nested_kind_, text});
    nested_kind_ = JsonKind::Tags;
    has_null_item_ = false;
  }

  const FunctionRef<void(std::string_view, JsonCell)> visit_;
  int depth_ = 0;
  std::string key_;
  // Of the member's value, if that is a list or an object.
  JsonKind nested_kind_ = JsonKind::Tags;
  bool has_null_item_ = false;
  std::vector<ListSpelling> lists_;
};

}  // namespace

bool starts_as_json_lines(std::string_view text) { return starts_with_json_object(text); }

bool starts_as_json_list(std::string_view text) { return take_json_mark(text, '[') && starts_with_json_object(text); }

void parse_json_lines(std::string_view text, const std::string& file_name, size_t first_line,
                      FunctionRef<void(std::string_view, JsonCell, size_t)> visit, FunctionRef<void(size_t)> end_row) {
  // Python's json module writes NaN and Infinity.
  constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag;
  size_t line = first_line;
  const auto visit_member = [&](std::string_view key, JsonCell cell) { visit(key, cell, line); };
  JsonMembers members(visit_member);
  rapidjson::Reader reader;
  for (; !text.empty(); ++line) {
    const std::string_view row = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(row.size() + 1, text.size()));
    if (trimmed(row).empty()) continue;
    rapidjson::MemoryStream stream(row.data(), row.size());
    const rapidjson::ParseResult result = reader.Parse<kFlags>(stream, members);
    // The parser takes a zero byte for the end.
    if (!result.IsError() && stream.Tell() == row.size()) {
      end_row(line);
      continue;
    }
    std::string cause = result.IsError() ? rapidjson::GetParseError_En(result.Code()) : "It has a zero byte.";
    if (result.Code() == rapidjson::kParseErrorTermination)
      cause = members.is_too_deep() ? "It is nested too deeply." : "It is another kind of value.";
    if (result.Offset() >= row.size()) cause = "It ends too soon: the file is cut short, or an object spans lines.";
    refuse("{}:{}: each line must be one JSON object, but this one fails at byte {}. {}", file_name, line,
           stream.Tell() + 1, cause);
  }
}

}  // namespace sparseflow
