// The features of an exported graph, run by our own runtime, must be those of our own preprocessing.

#include "front/interchange/feature_graph.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <map>

#include "base/core/random.h"
#include "base/execution/run_context.h"
#include "front/interchange/saved_model_folder.h"
#include "front/interchange/tensorflow_graph.h"
#include "learning/features/vocabulary.h"
#include "learning/table/dates.h"
#include "learning/table/word_characters.h"
#include "sparseflow/saved_model/saved_model.h"
#include "support/paths.h"

namespace sparseflow::testing {
namespace {

using exporting::FeatureGraph;
using exporting::Value;

// For a model of the one column "x". Gives the values that `ask` names.
std::vector<Tensor> run_features(const scoring::Description& model, const Tensor& cells,
                                 const std::function<std::vector<Value>(FeatureGraph&)>& ask) {
  exporting::TensorFlowGraph graph;
  FeatureGraph features(graph, model);
  const std::vector<Value> asked = ask(features);
  for (size_t i = 0; i < asked.size(); ++i) graph.output({.name = std::to_string(i)}, asked[i]);
  const TempFolder folder;
  write_saved_model(folder.path("graph"), graph.finish());
  const NamedTensors outputs = SavedModel(folder.path("graph")).run({{"x", cells}});
  std::vector<Tensor> results;
  for (size_t i = 0; i < asked.size(); ++i) results.push_back(outputs.at(std::to_string(i)));
  return results;
}

using TermValues = std::map<int64_t, float>;

std::vector<TermValues> exported_terms(const Vocabulary& vocabulary, const std::vector<std::string>& cells) {
  scoring::TextFeatures text{0,  vocabulary.ngrams(), vocabulary.splitting(),
                             {}, vocabulary.idf(),    vocabulary.tag_separator()};
  for (uint32_t term = 0; term < vocabulary.size(); ++term) text.terms.emplace_back(vocabulary.term(term));
  const scoring::Description model{.preprocessing = {.columns = {{"x", ColumnKind::Text}}, .texts = {text}}};
  const std::vector<Tensor> entries = run_features(model, Tensor::vector(cells), [](FeatureGraph& features) {
    const exporting::Entries all = features.all_entries();
    return std::vector{all.rows, all.columns, all.values};
  });
  std::vector<TermValues> rows(cells.size());
  for (int64_t i = 0; i < entries[0].size(); ++i)
    rows.at(entries[0].values<int64_t>()[i])[entries[1].values<int64_t>()[i]] += entries[2].values<float>()[i];
  return rows;
}

// To the last bit, since trees compare them with thresholds. Our readers hand over text in the normal form C.
void expect_terms_of_vocabulary(const Vocabulary& vocabulary, const std::vector<std::string>& cells) {
  ASSERT_GT(vocabulary.size(), 5U);
  const std::vector<TermValues> rows = exported_terms(vocabulary, cells);
  for (size_t row = 0; row < cells.size(); ++row) {
    RowSink sink;
    vocabulary.encode(to_nfc(cells[row]), /*first=*/0, sink);
    TermValues expected;
    for (size_t i = 0; i < sink.values.size(); ++i) expected[sink.indices[i]] = sink.values[i];
    ASSERT_EQ(rows[row], expected) << cells[row];
  }
}

std::vector<std::string> drawn_texts(const std::vector<std::string>& pieces, uint64_t seed) {
  Random random(seed);
  std::vector<std::string> texts(300);
  for (std::string& text : texts) {
    for (uint64_t left = random.below(12); left > 0; --left) text += pieces[random.below(pieces.size())];
  }
  return texts;
}

Vocabulary vocabulary_of(std::vector<std::string> texts, int ngrams, std::optional<char> tag_separator) {
  for (std::string& text : texts) text = to_nfc(text);
  return {Column::of_strings("x", texts, ColumnKind::Text), ngrams, tag_separator, RunContext()};
}

TEST(FeatureGraph, FindsRunsOfWordsInAnyScriptAndCase) {
  const std::vector<std::string> usual = {"the ", "The ", "a",   "7",   ", ",       "\n",   "\x1f",
                                          "_",    "İ",    "ΟΣ ", "ος ", "ß",        "Мир ", "e\u0301 ",
                                          "é ",   "北",   "😀",  "☀",   "は\u309a", "ぱ"};
  const std::vector<std::string> extended = {"ＵＳＢ", "usb",  " ",    "ｶﾞ", "ガ", "ｶ",
                                             "ﾊﾟ",     "สวัสดี", "ខ្មែរ", "４", "4",  "."};
  for (const auto& [pieces, splitting] :
       {std::pair{usual, WordSplitting::Basic}, {extended, WordSplitting::Extended}}) {
    const Vocabulary vocabulary = vocabulary_of(drawn_texts(pieces, 0), /*ngrams=*/3, std::nullopt);
    EXPECT_EQ(vocabulary.splitting(), splitting);
    expect_terms_of_vocabulary(vocabulary, drawn_texts(pieces, 1));
    EXPECT_TRUE(exported_terms(vocabulary, {}).empty());
  }
}

TEST(FeatureGraph, KnowsEachCharacterAsForEachWordDoes) {
  for (const WordSplitting splitting : {WordSplitting::Basic, WordSplitting::Extended}) {
    for (int32_t code_point = 0; code_point < 0x21000;
         code_point += code_point < 0x3400 || code_point > 0xfe00 ? 1 : 50) {
      std::string text = "q";
      append_utf8(text, code_point);
      std::vector<std::string> words;
      for_each_word(text, splitting, [&](std::string_view word) { words.emplace_back(word); });

      const WordCharacter character = word_character(code_point, splitting);
      std::vector<std::string> expected = {"q"};
      if (character.role == WordRole::WholeWord || character.role == WordRole::WordWithMarks) expected.emplace_back();
      if (character.role != WordRole::Separator) append_utf8(expected.back(), character.folded);
      ASSERT_EQ(words, expected) << code_point;
    }
  }
}

TEST(FeatureGraph, FindsTagsInEachSpelling) {
  const std::vector<std::string> tags = {"red;",  "Dark blue;", "it's;",  "5\";", "Köln;",
                                         "a\\b;", "😀;",        "x (y);", "[a];"};
  const Vocabulary vocabulary = vocabulary_of(drawn_texts(tags, 0), /*ngrams=*/1, ';');
  expect_terms_of_vocabulary(vocabulary,
                             drawn_texts({"red", "Dark blue", "5\"", "Ko\u0308ln", ";", ";", " ", "\t"}, 1));
  expect_terms_of_vocabulary(vocabulary, {"", "[]", "()", "[red]", "[a];[a]", "{red,Dark blue}", "[ red , x (y)]",
                                          "('red',)", "['red' 'Köln']", R"(["it's", " red ", "", "5\""])",
                                          R"(['it\'s', 'a\\b'])", R"(["K\u00f6ln","\ud83d\ude00","[a]"])",
                                          R"(["red;Köln", "red,x"])", "[5\", red]", "x (y)", "(red);(red)"});
}

TEST(FeatureGraph, TakesDatesApartAsTheCalendarDoes) {
  constexpr int32_t kFirstDay = -3;
  const auto part_of = [](ColumnPart part, size_t count) {
    return scoring::CategoryFeature{.part = part, .values = std::vector<std::string>(count), .first_day = kFirstDay};
  };
  const scoring::Description model{
      .preprocessing = {.columns = {{"x", ColumnKind::Date}},
                        .categories = {part_of(ColumnPart::Month, 12), part_of(ColumnPart::Weekday, 7),
                                       part_of(ColumnPart::Hour, 24), part_of(ColumnPart::Day, 5)}}};
  std::vector<double> seconds = {NAN};
  for (const double start : {-700'000.0, -25'600.0, -400.0, 10'900.0, 47'400.0}) {
    for (int day = 0; day < 500; ++day) {
      for (const double time : {-0.25, 0.0, 3600.0 * (day % 24)})
        seconds.push_back((start + day) * kSecondsADay + time);
    }
  }
  const std::vector<Tensor> codes = run_features(model, Tensor::vector(seconds), [](FeatureGraph& features) {
    return std::vector{features.code(0), features.code(1), features.code(2), features.code(3)};
  });
  for (size_t row = 0; row < seconds.size(); ++row) {
    std::vector<int64_t> expected = {12, 7, 24, 5};
    if (row > 0) {
      const DateParts date(seconds[row]);
      const auto day = static_cast<int64_t>(std::floor(seconds[row] / kSecondsADay)) - kFirstDay;
      expected = {date.month - 1, date.weekday, date.hour, day >= 0 && day < 5 ? day : 5};
    }
    for (size_t part = 0; part < codes.size(); ++part)
      ASSERT_EQ(codes[part].values<int64_t>()[row], expected[part]) << seconds[row];
  }
}

}  // namespace
}  // namespace sparseflow::testing
