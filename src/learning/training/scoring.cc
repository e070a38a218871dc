// Fills the parts of a scoring description that come from the schema and the task.

#include "learning/training/scoring.h"

#include <algorithm>

#include "base/core/text.h"
#include "learning/training/frame.h"

namespace sparseflow::scoring {
namespace {

// Guessed spellings double the size of a lookup table, which matters once it is large.
constexpr size_t kMaxCategoriesForGuesses = 1000;

// Those that the caller had, and those that other programs are likely to give the same values.
std::vector<std::string> likely_spellings(const InputColumn& column, const TrainingSource& source) {
  const auto held = std::ranges::find(source.held_columns, column.name, &HeldColumn::name);
  std::vector<std::string> spellings = {"False", "True", "false", "true"};
  if (held != source.held_columns.end()) spellings.insert(spellings.end(), held->levels.begin(), held->levels.end());
  if (column.categories.size() > kMaxCategoriesForGuesses) return spellings;
  for (const std::string& value : column.categories.values()) {
    // A gap turns a frame's integers into floats.
    if (parse_integer(value)) spellings.push_back(value + ".0");
    // Most readers keep the space after a file's comma.
    if (source.form == SourceForm::File) spellings.push_back(" " + value);
  }
  return spellings;
}

CategoryFeature describe_category(const Schema& schema, const TrainingSource& training_source, size_t feature) {
  const FeatureSource source = schema.category_sources()[feature];
  CategoryFeature category{.column = source.column, .part = source.part};
  for (uint32_t code = 0; code < schema.category_count(feature); ++code)
    category.values.push_back(schema.category_value(feature, code));
  category.codes = Dictionary(category.values);
  for (const DayRange& days : schema.day_ranges()) {
    if (source.part == ColumnPart::Day && schema.number_sources()[days.number].column == source.column)
      category.first_day = days.first;
  }
  if (source.part != ColumnPart::Whole) return category;

  const InputColumn& column = schema.columns()[source.column];
  category.known = column.categories;
  for (const std::string& spelling : likely_spellings(column, training_source)) {
    const uint32_t code = column.categories.find(trimmed(spelling));
    if (code < category.values.size() && category.values[code] != spelling) category.other_spellings[spelling] = code;
  }
  return category;
}

TextFeatures describe_text(const Vocabulary& vocabulary, size_t column) {
  TextFeatures text{.column = column,
                    .max_words = vocabulary.ngrams(),
                    .splitting = vocabulary.splitting(),
                    .idf = vocabulary.idf(),
                    .tag_separator = vocabulary.tag_separator()};
  for (uint32_t term = 0; term < vocabulary.size(); ++term) text.terms.emplace_back(vocabulary.term(term));
  return text;
}

Preprocessing describe_preprocessing(const Schema& schema, const TrainingSource& training_source) {
  Preprocessing preprocessing{.missing_words = split_entries(schema.file_options.missing),
                              .is_sparse = schema.is_sparse};
  for (size_t position = 0; position < schema.columns().size(); ++position) {
    const InputColumn& column = schema.columns()[position];
    preprocessing.columns.push_back({.name = column.name,
                                     .kind = column.kind,
                                     .had_zone = column.style.utc_offset.has_value(),
                                     .is_in_utc = column.style.converts_to_utc});
    if (column.kind == ColumnKind::Text) preprocessing.texts.push_back(describe_text(column.vocabulary, position));
  }
  for (const FeatureSource& source : schema.number_sources()) preprocessing.numbers.push_back({source.column});
  for (size_t feature = 0; feature < schema.category_sources().size(); ++feature)
    preprocessing.categories.push_back(describe_category(schema, training_source, feature));
  if (schema.is_sparse) {
    for (uint32_t feature = 0; feature < schema.sparse_columns(); ++feature)
      preprocessing.sparse_indices.push_back(schema.ids.id(feature));
  }
  return preprocessing;
}

}  // namespace

uint32_t CategoryFeature::code_of(const std::string& spelling) const {
  if (const auto other = other_spellings.find(spelling); other != other_spellings.end()) return other->second;
  return codes.find(spelling).value_or(kUnseen);
}

Description describe_frame(const ModelFrame& frame) {
  const Objective& objective = *frame.task.objective;
  return {.preprocessing = describe_preprocessing(frame.schema, frame.source),
          .offset_column = frame.schema.offset,
          .link = objective.info().link,
          .is_softmax = frame.task.is_softmax,
          .classes = frame.task.classes,
          .class_values = frame.task.class_values,
          .loss = &objective.info(),
          .loss_parameter = objective.parameter(),
          .source = frame.source,
          .ignored_columns = frame.schema.ignored};
}

std::vector<CodePair> unpack_code_pairs(const std::vector<uint64_t>& keys) {
  std::vector<CodePair> pairs;
  pairs.reserve(keys.size());
  for (const uint64_t key : keys) pairs.push_back({static_cast<uint32_t>(key >> 32), static_cast<uint32_t>(key)});
  return pairs;
}

}  // namespace sparseflow::scoring
