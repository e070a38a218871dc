#pragma once

#include <set>

#include "learning/features/categories.h"
#include "learning/features/feature_ids.h"
#include "learning/features/vocabulary.h"
#include "learning/inference/column_spec.h"
#include "sparseflow/data/read.h"

// A model's preprocessing: from the columns of a data set to Features.

namespace sparseflow {

// A column that a model reads, with what training learned of it.
struct InputColumn {
  ColumnSpec spec() const { return {.kind = kind, .style = style, .unit_rule = UnitRule::Compatible}; }

  std::string name;
  ColumnKind kind = ColumnKind::Number;
  CellStyle style;
  bool has_time_of_day = false;
  Categories categories;
  Vocabulary vocabulary;
};

// A date is a number, its day since 1970, and also these categories. Only trees may have the day.
enum class ColumnPart { Whole, Month, Weekday, Hour, Day };

// The days of a date that are categories. Any other is unseen. Model files hold it as raw bytes.
struct DayRange {
  static constexpr uint32_t kMaxDays = 30'000;
  static constexpr int32_t kMaxFirst = 700'000;  // either side of 1970, so within the years of four digits

  CategoryFeature encode(const Features& features, const MemoryBudget& memory) const;

  uint32_t number;  // the date's place among the number features
  int32_t first;    // in days since 1970
  uint32_t count;
};

// The input column that a feature comes from.
struct FeatureSource {
  size_t column;
  ColumnPart part = ColumnPart::Whole;
};

// How training's data spelt the numbers of the label, the weight or the offset.
struct TargetStyle {
  std::string name;
  CellStyle style;
};

// Which columns a model reads, and how they become its features.
class Schema {
 public:
  Schema() = default;
  explicit Schema(ByteReader& reader);
  void write(ByteWriter& writer) const;
  // The rest of each column's style, which has a section of its own. Without it, columns are read as in release 0.1.0.
  void read_styles(ByteReader& reader);
  void write_styles(ByteWriter& writer) const;

  void add(InputColumn column);
  // Adds the categories, terms and indices that only this data has. Known categories and terms keep their numbers.
  void learn_more(const Dataset& data, const RunContext& context);
  // Where each sparse feature is, after learn_more(). An index that no row has had may be nowhere.
  static constexpr uint32_t kNoFeature = UINT32_MAX;
  std::vector<uint32_t> sparse_features_in(const Schema& grown) const;
  // Moves the columns at these positions to `ignored`.
  void leave_out(const std::set<size_t>& positions);
  // Adds a category feature after all others, so call it once the columns are there.
  void add_days(const DayRange& range);
  const std::vector<DayRange>& day_ranges() const { return day_ranges_; }
  const std::vector<InputColumn>& columns() const { return columns_; }
  // For what a model file holds outside the schema's section. The kind and the terms must stay as they are.
  InputColumn& column_to_complete(size_t position) { return columns_[position]; }

  // The columns behind the features of each kind, in the order of Features.
  const std::vector<FeatureSource>& number_sources() const { return number_sources_; }
  const std::vector<FeatureSource>& category_sources() const { return category_sources_; }
  size_t sparse_columns() const { return is_sparse ? ids.columns() : terms_; }
  // The text column and the term behind a sparse feature of a table.
  std::pair<size_t, uint32_t> term_source(size_t feature) const;

  uint32_t category_count(size_t feature) const;
  std::string category_value(size_t feature, uint32_t code) const;
  std::string name_of(FeatureSource source) const;
  std::string sparse_name(size_t feature) const;

  // Columns are found by name. A row's features depend on no other row.
  Features encode(const Dataset& data, const RunContext& context) const;
  Array<double> offsets_of(const Dataset& data, const RunContext& context) const;
  // That of the label, the weight or the offset. `style` is for a model that has not kept one.
  ColumnSpec target_spec(std::string_view name, ColumnKind kind, const CellStyle& style) const;
  // The label, the weight or the offset in some data, as the kind that the model needs.
  Column target_column(const Dataset& data, size_t column, ColumnKind kind, const CellStyle& style,
                       const RunContext& context) const;

  bool is_sparse = false;
  FeatureIds ids;
  // The names of those columns, or empty.
  std::string label;
  std::string weight;
  std::string offset;
  std::string query;  // a ranker's. It is among the ignored, since it is no feature.
  std::vector<std::string> ignored;
  size_t headerless_width = 0;  // if the table had no header
  // The options that hold for later files too: missing words and the date format.
  FileOptions file_options;
  std::vector<TargetStyle> target_styles;
  // Whether a feature may be infinite, as it may for trees, which only compare it.
  bool takes_infinite_numbers = false;

 private:
  // Leaves none, so that they can be added again.
  std::vector<InputColumn> take_columns();
  const DayRange& day_range_of(size_t feature) const;

  std::vector<InputColumn> columns_;
  std::vector<FeatureSource> number_sources_;
  std::vector<FeatureSource> category_sources_;
  std::vector<DayRange> day_ranges_;  // of the last category features
  size_t terms_ = 0;
};

}  // namespace sparseflow
