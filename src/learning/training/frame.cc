#include "learning/training/frame.h"

#include <algorithm>

#include "learning/training/column_sections.h"
#include "learning/training/start_model.h"

namespace sparseflow {

ModelFrame::ModelFrame(const TrainingSet& set, const RecordedOptions& options, const RunContext& context)
    : schema(set.schema),
      task(set.task),
      record{.rows = context.collective.total(set.examples.features.rows), .options = set_options(options)},
      profiles(profile_columns(set.schema, set.examples, context)),
      source(set.source) {
  task.constant = best_constant(task, set.examples.targets, set.weighted_rows(), context);
  for (size_t column = 0; column < profiles.size(); ++column) {
    if (set.dates_without_days.contains(schema.columns()[column].name))
      profiles[column] = {.missing_share = 0, .min = -INFINITY, .max = INFINITY};
  }
  if (set.start) include_earlier_rows(*this, set.start->frame());
  // A model holds no paths.
  if (set.validation) std::erase_if(record.options, [](const auto& option) { return option.first == "validate"; });
}

ModelFrame::ModelFrame(ModelReader& file)
    : schema(file.section("schema")), task(file.section("task")), record(read_record(file)), source(read_source(file)) {
  schema.takes_infinite_numbers = file.kind() == ModelKind::Trees;
  if (ByteReader* const labels = file.kind() == ModelKind::Linear ? file.find_section("label sets") : nullptr) {
    task.is_multi_label = true;
    task.label_separator = labels->value<char>();
    const bool are_shares = std::ranges::all_of(task.constant, [](double share) { return share >= 0; });
    labels->check(task.has_classes() && are_shares && schema.offset.empty(), "its labels do not add up");
  }
  ByteReader* const styles = file.find_section("column styles");
  if (styles != nullptr) schema.read_styles(*styles);
  read_column_sections(file, schema);
  ByteReader* const section = file.find_section("column profiles");
  if (section == nullptr) return;
  profiles = section->values<ColumnProfile>();
  section->check(profiles.size() == schema.columns().size(), "its column profiles do not fit its columns");
}

void ModelFrame::write(ByteWriter& writer) const {
  write_section(writer, "schema", [&](ByteWriter& section) { schema.write(section); });
  write_section(writer, "column styles", [&](ByteWriter& section) { schema.write_styles(section); });
  write_section(writer, "task", [&](ByteWriter& section) { task.write(section); });
  if (task.is_multi_label)
    write_section(writer, "label sets", [&](ByteWriter& section) { section.value(task.label_separator); });
  write_record(writer, record);
  write_column_sections(writer, schema);
  write_source(writer, source);
  if (profiles.empty()) return;
  const auto write_profiles = [&](ByteWriter& section) { section.values(profiles); };
  write_section(writer, "column profiles", write_profiles, SectionNeed::Optional);
}

}  // namespace sparseflow
