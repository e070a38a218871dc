#include "learning/formats/arrow_schema.h"

#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <map>
#include <set>
#include <string>

#include "learning/formats/arrow_type.h"

namespace sparseflow {
namespace {

// Only its metadata says which columns were the index, and Parquet keeps a categorical of numbers as plain numbers.
struct PandasMetadata : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, PandasMetadata> {
  explicit PandasMetadata(std::string_view json) {
    if (json.empty()) return;
    rapidjson::MemoryStream stream(json.data(), json.size());
    rapidjson::Reader().Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseNanAndInfFlag>(stream, *this);
  }

  // RapidJSON's events, for {"index_columns": [NAME], "columns": [{"field_name": NAME, "pandas_type": TYPE}]}.
  bool StartObject() {
    keys.emplace_back();
    return true;
  }

  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    keys.back().assign(text, size);
    return true;
  }

  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (keys.size() == 1 && keys[0] == "index_columns") index.emplace(text, size);
    if (is_in_column()) column[keys.back()].assign(text, size);
    return true;
  }

  bool EndObject(rapidjson::SizeType /*members*/) {
    if (is_in_column()) {
      if (column["pandas_type"] == "categorical") categoricals.insert(column["field_name"]);
      column.clear();
    }
    keys.pop_back();
    return true;
  }

  bool is_in_column() const { return keys.size() == 2 && keys[0] == "columns"; }

  std::set<std::string> index;
  std::set<std::string> categoricals;
  std::vector<std::string> keys;  // the latest of each object that is open
  std::map<std::string, std::string> column;
};

StoredColumn stored_as(const ArrowSchema& schema) {
  const std::optional<ArrowType> type = value_type_of(schema);
  if (!type) return {.type = StoredType::Unreadable, .content = describe_value_type(schema)};
  if (type->meaning == ArrowMeaning::OtherList)
    return {.type = StoredType::OtherLists, .content = describe_value_type(schema), .arrow_type = "+l"};
  if (is_list(*type)) return {.type = StoredType::Tags, .content = "lists", .arrow_type = "+l"};
  if (type->layout == ArrowLayout::Bit) return {.type = StoredType::Booleans, .content = "booleans", .arrow_type = "b"};
  const std::string format = schema_of_values(schema).format;
  switch (type->meaning) {
    case ArrowMeaning::Date:
      return {.type = StoredType::Dates, .content = "dates", .arrow_type = format, .has_zone = !type->zone.empty()};
    case ArrowMeaning::TimeOfDay:
      return {.type = StoredType::Times, .content = "times of day", .arrow_type = format};
    case ArrowMeaning::Duration:
      return {.type = StoredType::Numbers, .content = "durations", .arrow_type = "g"};
    case ArrowMeaning::Number:
      return {.type = StoredType::Numbers, .content = "numbers", .arrow_type = format};
    default:
      return {.type = StoredType::Strings, .content = "strings", .is_categorical = is_categorical(schema)};
  }
}

}  // namespace

std::vector<StoredColumn> stored_columns(const ArrowSchema& table) {
  const PandasMetadata pandas(metadata_value(table, "pandas"));
  std::vector<StoredColumn> columns;
  for (int64_t position = 0; position < table.n_children; ++position) {
    const ArrowSchema& schema = *table.children[position];
    const std::string name(name_of(schema));
    StoredColumn& column = columns.emplace_back(stored_as(schema));
    column.is_index = pandas.index.contains(name);
    column.is_categorical |= pandas.categoricals.contains(name);
  }
  return columns;
}

}  // namespace sparseflow
