// The scoring description: how a supervised model turns a row into a prediction, as plain data and in no format's
// terms. A model fills one in describe(), and every export is written from it.
//
//   columns -> features (Preprocessing) -> scores (Linear or Forest, + base scores + offset) -> prediction (link)
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/core/dictionary.h"
#include "learning/features/schema.h"
#include "learning/objectives/objective.h"
#include "learning/training/source.h"

namespace sparseflow {
struct ModelFrame;
}

namespace sparseflow::scoring {

// The code of a category that training did not have, and of a part of a missing date.
inline constexpr uint32_t kUnseen = UINT32_MAX;

using CodePair = std::array<uint32_t, 2>;

struct SourceColumn {
  std::string name;
  ColumnKind kind;
  // A date is read as its clock was written, unless the model takes off its zone's offset first.
  bool had_zone = false;  // in training
  bool is_in_utc = false;
};

// A number column's value, or a date column's days since 1970. NaN is a missing value.
struct NumberFeature {
  size_t column;
};

// A category column's value, or a part of a date. Its code is its position among `values`.
struct CategoryFeature {
  // Of one of `values` or of `other_spellings`, and otherwise kUnseen. A missing value is the empty string.
  uint32_t code_of(const std::string& spelling) const;

  size_t column;
  ColumnPart part;
  std::vector<std::string> values;  // a column's are sorted, but for those that --start-from added
  int32_t first_day = 0;            // for the days of a date: that of code 0, since 1970
  // The codes of values as the training data may spell them: padded, say, or with an accent as a character of its own.
  std::map<std::string, uint32_t> other_spellings;
  Dictionary codes = Dictionary();  // of `values`
  Categories known;                 // of a whole column: it finds a value in any spelling that prediction takes
};

// A text column gives one sparse feature for each term, which is up to `max_words` case-folded words joined by spaces.
// A term that occurs n times has the value (1 + ln n) · idf, and then the column's values are scaled to unit length.
struct TextFeatures {
  size_t column;
  int max_words;
  WordSplitting splitting;
  std::vector<std::string> terms;
  std::vector<float> idf;  // by term
  // With one, the terms are tags, as for_each_tag() finds them, and each that a row has is 1.
  std::optional<char> tag_separator;
};

// What a model reads: the columns of a table, or sparse rows.
struct Preprocessing {
  std::vector<SourceColumn> columns;
  std::vector<NumberFeature> numbers;
  std::vector<CategoryFeature> categories;
  // A table's sparse features are the terms of these, one column after another.
  std::vector<TextFeatures> texts;
  // What stands for a missing value, besides an empty cell and the usual words.
  std::vector<std::string> missing_words;

  bool is_sparse = false;
  // For sparse rows, the index of each sparse feature, ascending. A feature that a row lacks is 0.
  std::vector<uint64_t> sparse_indices;
};

// A row-major matrix, with one weight in a row for each output.
using Weights = std::vector<float>;

// Cuts a number into edges.size() + 1 bins. Its bin is the count of edges below float(value - origin).
struct Binning {
  double origin = 0;
  std::vector<float> edges;  // ascending
};

// A number within `radius` of a fill value, such as -999, adds these weights in place of its usual ones.
struct FillTerm {
  double value = 0;
  double radius = 0;
  Weights weights;
};

// A number adds (value - mean) · scale · weights, and the weights of its bin. A missing one adds missing_weights alone.
struct NumberTerm {
  double mean = 0;
  double scale = 0;
  Weights weights;
  Weights missing_weights;  // may be empty
  Binning binning;
  Weights bin_weights;  // a row for each bin, or empty
  std::vector<FillTerm> fills;
  // A ramp rises by its weights as (value - mean) · scale goes from one knot to the next. It adds 0 at the mean.
  std::vector<float> knots;  // ascending, or empty
  Weights ramp_weights;      // a row for each knot but the last
  // A value that is one of these whole numbers adds its weights too.
  std::vector<double> levels;  // ascending
  Weights level_weights;       // a row for each level
};

// One side of a cross: the code of a category, or the bin of a number. A missing number has the bin after the last.
struct CrossSide {
  bool is_number = false;
  size_t feature = 0;
  Binning binning;
};

// A pair of codes adds its weights, if it is listed.
struct CrossTerm {
  std::array<CrossSide, 2> sides;
  std::vector<CodePair> pairs;  // ascending
  Weights weights;              // a row for each pair
};

// The scores are the sum of all the terms.
struct Linear {
  std::vector<NumberTerm> numbers;        // by number feature
  std::vector<Weights> category_weights;  // by category feature, a row for each code
  std::vector<CrossTerm> crosses;
  Weights sparse_weights;  // a row for each sparse feature, which its value multiplies
};

// Looks up a few numbers by the codes of two category features. If both are the same feature, the second code is 0.
struct TargetEncoding {
  std::array<size_t, 2> features;
  std::vector<CodePair> keys;   // ascending
  std::vector<float> values;    // a row for each key
  std::vector<float> fallback;  // the row for any other key
};

// What a split reads.
struct ForestInput {
  enum class Kind { Number, Category, Sparse, TargetEncoding };

  Kind kind;
  size_t index;         // among the features of that kind, or the target encodings
  size_t position = 0;  // in a target encoding's row
  // A number is read as (value - origin) · factor, in doubles. The largest float stands for all beyond it.
  double origin = 0;
  double factor = 1;
};

struct Node {
  static constexpr int32_t kNone = -1;

  bool is_leaf() const { return left == kNone; }

  int32_t left = kNone;
  int32_t right = kNone;
  int32_t parent = kNone;
  int32_t depth = 0;
  double value = 0;  // of a leaf, or the mean over a split's rows
  double rows = 0;   // how many training rows came here

  // The rest is for a split.
  size_t input = 0;
  float gain = 0;
  // A number goes right if, as a float, it is above the threshold.
  float threshold = 0;
  bool missing_goes_right = false;
  // For a category, by code.
  std::vector<bool> category_goes_right;
  bool unseen_goes_right = false;
};

struct Tree {
  size_t output;            // the score that it adds to
  std::vector<Node> nodes;  // the root first, and children after their parents
};

// The scores are the sums of the leaves that a row reaches.
struct Forest {
  bool splits_by_category(const Node& node) const {
    return !node.is_leaf() && inputs[node.input].kind == ForestInput::Kind::Category;
  }

  std::vector<TargetEncoding> target_encodings;
  std::vector<ForestInput> inputs;  // only those that some split reads
  std::vector<Tree> trees;          // round by round, one for each output
};

struct Description {
  // Two classes share one score, which is the second's. The first's is 0.
  size_t outputs() const { return base_scores.size(); }

  Preprocessing preprocessing;
  std::variant<Linear, Forest> arithmetic;
  std::vector<double> base_scores;  // added to each row's scores
  std::string offset_column;        // its value is added too, unless the name is empty

  // The predicted class is the one with the highest score. Classes have probabilities only under the logit link.
  Link link = Link::Identity;
  bool is_softmax = false;           // or else more than two classes each get a sigmoid, divided by the sum of those
  std::vector<std::string> classes;  // empty for a regression
  std::vector<double> class_values;  // if the classes are numbers

  // Scoring does not need these, but some formats record the loss.
  const LossInfo* loss = nullptr;
  double loss_parameter = 0;

  // The training data as the user held it, and its columns that the model does not read.
  TrainingSource source;
  std::vector<std::string> ignored_columns;
};

// All that does not depend on the trainer. The model adds its arithmetic and its base scores.
Description describe_frame(const ModelFrame& frame);

// From the keys that the trainers search, which have the first code in the high half.
std::vector<CodePair> unpack_code_pairs(const std::vector<uint64_t>& keys);

}  // namespace sparseflow::scoring
