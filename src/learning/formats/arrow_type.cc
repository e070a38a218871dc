#include "learning/formats/arrow_type.h"

#include <fmt/core.h>

#include <cstdint>
#include <cstring>
#include <vector>

#include "base/core/fail.h"
#include "base/core/text.h"
#include "learning/formats/arrow_module.h"
#include "learning/table/dates.h"

namespace sparseflow {
namespace {

struct SimpleFormat {
  std::string_view format;
  ArrowLayout layout;
  size_t bytes;
  ArrowMeaning meaning = ArrowMeaning::Number;
};

// The formats that have no parameters.
constexpr SimpleFormat kSimpleFormats[] = {
    {"n", ArrowLayout::Null, 0},
    {"c", ArrowLayout::Signed, 1},
    {"s", ArrowLayout::Signed, 2},
    {"i", ArrowLayout::Signed, 4},
    {"l", ArrowLayout::Signed, 8},
    {"C", ArrowLayout::Unsigned, 1},
    {"S", ArrowLayout::Unsigned, 2},
    {"I", ArrowLayout::Unsigned, 4},
    {"L", ArrowLayout::Unsigned, 8},
    {"e", ArrowLayout::Float, 2},
    {"f", ArrowLayout::Float, 4},
    {"g", ArrowLayout::Float, 8},
    {"_pli128", ArrowLayout::Decimal, 16},             // Polars' Int128
    {"b", ArrowLayout::Bit, 0, ArrowMeaning::String},  // "True" and "False", as in a file
    {"u", ArrowLayout::Offsets, 4, ArrowMeaning::String},
    {"z", ArrowLayout::Offsets, 4, ArrowMeaning::String},
    {"U", ArrowLayout::Offsets, 8, ArrowMeaning::String},
    {"Z", ArrowLayout::Offsets, 8, ArrowMeaning::String},
    {"vu", ArrowLayout::View, 16, ArrowMeaning::String},
    {"vz", ArrowLayout::View, 16, ArrowMeaning::String},
};

int whole_parameter(std::string_view text) { return static_cast<int>(parse_double(text).value_or(0)); }

// From "PRECISION,SCALE", with ",BITS" unless those are 128.
std::optional<ArrowType> decimal_type(std::string_view parameters) {
  const auto parts = split(parameters, ',');
  if (parts.size() < 2) return std::nullopt;
  const int bits = parts.size() > 2 ? whole_parameter(parts[2]) : 128;
  if (bits != 32 && bits != 64 && bits != 128 && bits != 256) return std::nullopt;
  return ArrowType{.layout = ArrowLayout::Decimal,
                   .bytes = static_cast<size_t>(bits / 8),
                   .decimal_scale = whole_parameter(parts[1])};
}

std::optional<ArrowType> fixed_bytes_type(const ArrowSchema& schema, std::string_view width) {
  constexpr size_t kUuidBytes = 16;
  const auto bytes = static_cast<size_t>(whole_parameter(width));
  const std::string_view extension = metadata_value(schema, "ARROW:extension:name");
  if (extension == kParquetIntervalName && bytes == 3 * sizeof(uint32_t))
    return ArrowType{.layout = ArrowLayout::ParquetInterval, .meaning = ArrowMeaning::Duration, .bytes = bytes};
  const bool is_uuid = extension == "arrow.uuid" && bytes == kUuidBytes;
  // The bytes of another extension may be anything, such as pointers to Python objects.
  if (!extension.empty() && !is_uuid) return std::nullopt;
  return ArrowType{
      .layout = is_uuid ? ArrowLayout::Uuid : ArrowLayout::FixedBytes, .meaning = ArrowMeaning::String, .bytes = bytes};
}

// "t", then "d" for a date, "t" for a time, "s" for a timestamp or "D" for a duration, and then a letter for the unit.
std::optional<ArrowType> temporal_type(std::string_view format) {
  const char family = format[1];
  const char unit = format[2];
  if (std::string_view("dtsD").find(family) == std::string_view::npos) return std::nullopt;
  const bool has_32_bits = format == "tdD" || format == "tts" || format == "ttm";
  ArrowType type{.layout = ArrowLayout::Signed, .bytes = has_32_bits ? sizeof(int32_t) : sizeof(int64_t)};
  if (family == 'd' || family == 's') type.meaning = ArrowMeaning::Date;
  if (family == 't') type.meaning = ArrowMeaning::TimeOfDay;
  if (family == 'D') type.meaning = ArrowMeaning::Duration;
  type.is_whole_days = family == 'd';
  if (family == 's') type.zone = format.substr(format.find(':') + 1);
  if (unit == 'D') type.seconds_per_tick = kSecondsADay;
  if (unit == 'm') type.ticks_per_second = 1e3;
  if (unit == 'u') type.ticks_per_second = 1e6;
  if (unit == 'n') type.ticks_per_second = 1e9;
  return type;
}

// "+l" or "+L" with offsets, or "+w:SIZE".
std::optional<ArrowType> list_type(const ArrowSchema& schema) {
  const std::string_view format = schema.format;
  const std::optional<ArrowType> item = value_type_of(*schema.children[0]);
  if (!item) return std::nullopt;
  const bool has_fractions = item->layout == ArrowLayout::Float || item->layout == ArrowLayout::Decimal;
  const bool is_plain = item->meaning == ArrowMeaning::String || item->meaning == ArrowMeaning::Number;
  const bool holds_tags = is_plain && !has_fractions && !is_list(*item);
  ArrowType type{.layout = ArrowLayout::List, .meaning = holds_tags ? ArrowMeaning::String : ArrowMeaning::OtherList};
  if (format.starts_with("+w:")) {
    type.layout = ArrowLayout::FixedList;
    type.items = static_cast<size_t>(whole_parameter(format.substr(3)));
  } else {
    type.bytes = format == "+l" ? sizeof(int32_t) : sizeof(int64_t);
  }
  return type;
}

// Metadata is a count of pairs, and then each key and value after its size. Each of these moves the cursor on.
int32_t take_size(const char*& cursor) {
  int32_t size = 0;
  std::memcpy(&size, cursor, sizeof(size));
  cursor += sizeof(size);
  return size;
}

std::string_view take_text(const char*& cursor) {
  const auto size = static_cast<size_t>(take_size(cursor));
  const std::string_view text(cursor, size);
  cursor += size;
  return text;
}

}  // namespace

const ArrowSchema& schema_of_values(const ArrowSchema& schema) {
  if (schema.dictionary != nullptr) return schema_of_values(*schema.dictionary);
  if (is_run_end_encoded(schema)) return schema_of_values(*schema.children[1]);
  return schema;
}

bool is_list(const ArrowType& type) {
  return type.layout == ArrowLayout::List || type.layout == ArrowLayout::FixedList;
}

bool is_run_end_encoded(const ArrowSchema& schema) { return std::string_view(schema.format) == "+r"; }

bool is_categorical(const ArrowSchema& schema) {
  if (schema.dictionary == nullptr) return false;
  for (const std::string_view key : {"_PL_CATEGORICAL", "_PL_CATEGORICAL2", "_PL_ENUM_VALUES", "_PL_ENUM_VALUES2"}) {
    if (!metadata_value(schema, key).empty()) return true;
  }
  return (schema.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0;
}

std::optional<ArrowType> value_type_of(const ArrowSchema& schema) {
  const ArrowSchema& values = schema_of_values(schema);
  const std::string_view format = values.format;
  for (const SimpleFormat& simple : kSimpleFormats) {
    if (format == simple.format)
      return ArrowType{.layout = simple.layout, .meaning = simple.meaning, .bytes = simple.bytes};
  }
  if (format.starts_with("d:")) return decimal_type(format.substr(2));
  if (format.starts_with("w:")) return fixed_bytes_type(values, format.substr(2));
  if (format == "+l" || format == "+L" || format.starts_with("+w:")) return list_type(values);
  if (format.starts_with('t') && format.size() >= 3) return temporal_type(format);
  return std::nullopt;
}

std::string widest_type_like(const std::string& format) {
  const auto is_one_of = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format[0]) != std::string_view::npos;
  };
  if (is_one_of("csiCSI")) return "l";
  if (is_one_of("ef")) return "g";
  // Nanoseconds would not hold all the years.
  if (format.starts_with("tss:") || format.starts_with("tsm:")) return "tsu" + format.substr(format.find(':'));
  const std::optional<ArrowType> decimal = format.starts_with("d:") ? decimal_type(format.substr(2)) : std::nullopt;
  if (decimal && decimal->bytes <= sizeof(__int128_t)) return fmt::format("d:38,{}", decimal->decimal_scale);
  return format;
}

std::string describe_value_type(const ArrowSchema& schema) {
  const std::string_view format = schema_of_values(schema).format;
  for (const std::string_view list : {"+l", "+L", "+w"}) {
    if (format.starts_with(list)) return "lists of other things than strings or whole numbers";
  }
  if (format.starts_with("+v")) return "list views";
  if (format == "+s") return "structs";
  if (format == "+m") return "maps";
  return fmt::format("values of the Arrow type {}", quote(format));
}

std::string_view metadata_value(const ArrowSchema& schema, std::string_view key) {
  if (schema.metadata == nullptr) return {};
  const char* cursor = schema.metadata;
  const int32_t pairs = take_size(cursor);
  for (int32_t pair = 0; pair < pairs; ++pair) {
    const std::string_view found_key = take_text(cursor);
    const std::string_view value = take_text(cursor);
    if (found_key == key) return value;
  }
  return {};
}

}  // namespace sparseflow
