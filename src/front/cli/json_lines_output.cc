// An output table as JSON Lines: an object for each row.

#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <cmath>

#include "base/core/text.h"
#include "front/cli/output_format.h"
#include "front/serve/json_writer.h"

namespace sparseflow::cli {
namespace {

std::string json_string(std::string_view text) {
  serve::JsonWriter json;
  json.text(text);
  return json.take();
}

bool is_one_line_of_json(std::string_view text) {
  if (text.find_first_of(std::string_view("\n\r\0", 3)) != std::string_view::npos) return false;
  rapidjson::MemoryStream stream(text.data(), text.size());
  rapidjson::BaseReaderHandler<> takes_anything;
  return !rapidjson::Reader().Parse<rapidjson::kParseIterativeFlag>(stream, takes_anything).IsError();
}

struct JsonColumn : OutputColumn {
  explicit JsonColumn(const OutputColumn& column)
      : OutputColumn(column), key(json_string(name) + ':'), is_quoted(type == "u" || type.starts_with('t')) {}

  std::string key;
  bool is_quoted;  // as text, dates and times are
};

class JsonBlock final : public RowBlock {
 public:
  JsonBlock(const std::vector<JsonColumn>& columns, const std::string& path) : columns_(columns), path_(path) {}

  void add(std::string_view field) override {
    const JsonColumn& column = start_member();
    refuse_if_not_utf8(field, column, path_);
    if (field.empty()) {
      text_ += "null";
      return;
    }
    const std::string bare = column.type == "b" ? ascii_lower(field) : std::string(field);
    text_ += column.is_quoted || !is_one_line_of_json(bare) ? json_string(field) : bare;
  }

  void add(double number) override { add_number(number); }
  void add(float number) override { add_number(number); }

  void end_row() override {
    text_ += "}\n";
    next_column_ = 0;
  }

  std::string take_bytes() override { return std::move(text_); }

 private:
  const JsonColumn& start_member() {
    text_ += next_column_ == 0 ? '{' : ',';
    const JsonColumn& column = columns_.at(next_column_++);
    text_ += column.key;
    return column;
  }

  template <class T>
  void add_number(T number) {
    const JsonColumn& column = start_member();
    if (!std::isfinite(number)) {
      text_ += "null";  // JSON has no such numbers
      return;
    }
    serve::JsonWriter json;
    if (column.type == "l") {
      json.integer(std::llround(number));
    } else {
      json.number(number);
    }
    text_ += json.take();
  }

  const std::vector<JsonColumn>& columns_;
  const std::string& path_;
  std::string text_;
  size_t next_column_ = 0;
};

class JsonLinesOutput final : public OutputFormat {
 public:
  explicit JsonLinesOutput(std::string path) : path_(std::move(path)) {}

  std::string start(const std::vector<OutputColumn>& columns) override {
    for (const OutputColumn& column : columns) columns_.emplace_back(column);
    return "";
  }

  std::unique_ptr<RowBlock> new_block() const override { return std::make_unique<JsonBlock>(columns_, path_); }

 private:
  const std::string path_;
  std::vector<JsonColumn> columns_;
};

}  // namespace

std::unique_ptr<OutputFormat> json_lines_output(const std::string& path) {
  return std::make_unique<JsonLinesOutput>(path);
}

}  // namespace sparseflow::cli
