#include "learning/training/column_sections.h"

#include <string_view>
#include <vector>

namespace sparseflow {
namespace {

constexpr std::string_view kExtendedWordsSection = "extended words";
constexpr std::string_view kTagsSection = "tag columns";
constexpr std::string_view kBooleansSection = "boolean columns";
constexpr std::string_view kDaysSection = "days";
constexpr std::string_view kQuerySection = "query";

void write_positions(ByteWriter& writer, std::string_view name, const std::vector<uint32_t>& positions,
                     SectionNeed need) {
  if (positions.empty()) return;
  const auto write = [&](ByteWriter& section) { section.values(positions); };
  write_section(writer, name, write, need);
}

std::vector<uint32_t> read_positions(SectionReader& file, std::string_view name, const Schema& schema,
                                     ColumnKind kind) {
  ByteReader* const section = file.find_section(name);
  if (section == nullptr) return {};
  std::vector<uint32_t> positions = section->values<uint32_t>();
  for (const uint32_t position : positions) {
    const bool exists = position < schema.columns().size() && schema.columns()[position].kind == kind;
    section->check(exists, "a section names a column that it does not have");
  }
  return positions;
}

void read_days(ByteReader& section, Schema& schema) {
  for (const DayRange& range : section.values<DayRange>()) {
    const std::vector<FeatureSource>& numbers = schema.number_sources();
    const bool is_of_date =
        range.number < numbers.size() && schema.columns()[numbers[range.number].column].kind == ColumnKind::Date;
    const bool is_in_range = range.first >= -DayRange::kMaxFirst && range.first <= DayRange::kMaxFirst;
    section.check(is_of_date && is_in_range && range.count <= DayRange::kMaxDays, "a range of days is not valid");
    schema.add_days(range);
  }
}

}  // namespace

void write_column_sections(ByteWriter& writer, const Schema& schema) {
  std::vector<uint32_t> extended;
  std::vector<uint32_t> booleans;
  std::vector<uint32_t> tags;
  for (uint32_t position = 0; position < schema.columns().size(); ++position) {
    const InputColumn& column = schema.columns()[position];
    if (column.vocabulary.splitting() == WordSplitting::Extended) extended.push_back(position);
    if (column.style.is_boolean) booleans.push_back(position);
    if (column.vocabulary.holds_tags()) tags.push_back(position);
  }
  const auto write_tags = [&](ByteWriter& section) {
    section.values(tags);
    for (const uint32_t position : tags) section.value(schema.columns()[position].vocabulary.tag_separator().value());
  };
  if (!tags.empty()) write_section(writer, kTagsSection, write_tags);
  write_positions(writer, kExtendedWordsSection, extended, SectionNeed::Required);
  // A reader that skips this one refuses the words, so it gives no other answer.
  write_positions(writer, kBooleansSection, booleans, SectionNeed::Optional);
  const auto write_query = [&](ByteWriter& section) { section.text(schema.query); };
  if (!schema.query.empty()) write_section(writer, kQuerySection, write_query, SectionNeed::Optional);
  if (!schema.day_ranges().empty())
    write_section(writer, kDaysSection, [&](ByteWriter& section) { section.values(schema.day_ranges()); });
}

void read_column_sections(SectionReader& file, Schema& schema) {
  for (const uint32_t position : read_positions(file, kExtendedWordsSection, schema, ColumnKind::Text))
    schema.column_to_complete(position).vocabulary.set_splitting(WordSplitting::Extended);
  for (const uint32_t position : read_positions(file, kTagsSection, schema, ColumnKind::Text))
    schema.column_to_complete(position).vocabulary.set_tag_separator(file.section(kTagsSection).value<char>());
  for (const uint32_t position : read_positions(file, kBooleansSection, schema, ColumnKind::Number))
    schema.column_to_complete(position).style.is_boolean = true;
  if (ByteReader* const section = file.find_section(kDaysSection)) read_days(*section, schema);
  if (ByteReader* const section = file.find_section(kQuerySection)) schema.query = section->text();
}

}  // namespace sparseflow
