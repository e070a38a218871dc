// Makes the patterns and tables from the functions that our own reading of text uses.

#include "front/interchange/text_patterns.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "base/core/dictionary.h"
#include "base/core/text.h"
#include "learning/table/word_characters.h"

namespace sparseflow::exporting {
namespace {

// Later planes hold only characters for private use.
constexpr int32_t kEndOfWordCharacters = 0xf0000;

// A range of kana, and the first of the two marks that voice them.
struct KanaForms {
  int32_t first;
  int32_t last;
  int32_t first_mark;
};
constexpr KanaForms kUsualKana = {0x3041, 0x30ff, 0x3099};
constexpr KanaForms kHalfWidthKana = {0xff66, 0xff9d, 0xff9e};

std::string in_pattern(int32_t code_point) { return fmt::format("\\x{{{:x}}}", code_point); }

// A class of a pattern. Characters are added in ascending order.
class CharacterClass {
 public:
  void add(int32_t code_point) {
    if (ranges_.empty() || ranges_.back().second + 1 != code_point) ranges_.emplace_back(code_point, code_point);
    ranges_.back().second = code_point;
  }

  bool empty() const { return ranges_.empty(); }

  std::string pattern() const {
    std::string listed;
    for (const auto& [first, last] : ranges_)
      listed += in_pattern(first) + (first == last ? "" : "-" + in_pattern(last));
    return "[" + listed + "]";
  }

 private:
  std::vector<std::pair<int32_t, int32_t>> ranges_;
};

// A kana and a mark that voices it are one character in the normal form, and so one word. Each pair ends with a "|".
std::string voiced_kana_alternatives(WordSplitting splitting) {
  std::string alternatives;
  for (const KanaForms& forms : {kUsualKana, kHalfWidthKana}) {
    for (const int32_t mark : {forms.first_mark, forms.first_mark + 1}) {
      CharacterClass voiced;
      for (int32_t kana = forms.first; kana <= forms.last; ++kana) {
        std::string pair;
        append_utf8(pair, word_character(kana, splitting).folded);
        append_utf8(pair, word_character(mark, splitting).folded);
        if (to_nfc(pair) != pair) voiced.add(kana);
      }
      if (!voiced.empty()) alternatives += voiced.pattern() + in_pattern(mark) + "|";
    }
  }
  return alternatives;
}

// Adds to a table the spellings that it does not have yet.
class Spellings {
 public:
  explicit Spellings(Table<std::string>& table) : table_(table), listed_(table.keys) {}

  void add(const std::string& spelling, int64_t value) {
    if (listed_.add(spelling) == table_.keys.size()) table_.add(spelling, value);
  }

 private:
  Table<std::string>& table_;
  Dictionary listed_;
};

// As it stands between the quotes of a list's item.
std::string with_escapes(std::string_view tag, char quote_mark, bool is_in_ascii) {
  constexpr std::string_view kControls = "\b\f\n\r\t";
  constexpr std::string_view kLetters = "bfnrt";
  constexpr int32_t kFirstOfPairs = 0x10000;
  std::string escaped;
  for (const int32_t code_point : code_points_of(tag)) {
    const bool is_ascii_character = code_point < 0x80;
    const size_t control = is_ascii_character ? kControls.find(static_cast<char>(code_point)) : std::string_view::npos;
    if (control != std::string_view::npos) {
      escaped += {'\\', kLetters[control]};
    } else if (is_ascii_character || !is_in_ascii) {
      if (code_point == quote_mark || code_point == '\\') escaped += '\\';
      append_utf8(escaped, code_point);
    } else if (code_point < kFirstOfPairs) {
      escaped += fmt::format("\\u{:04x}", code_point);
    } else {
      const int32_t beyond = code_point - kFirstOfPairs;
      escaped += fmt::format("\\u{:04x}\\u{:04x}", 0xd800 + (beyond >> 10), 0xdc00 + (beyond & 0x3ff));
    }
  }
  return escaped;
}

}  // namespace

std::string word_pattern(WordSplitting splitting) {
  CharacterClass parts;
  CharacterClass wholes;
  CharacterClass cluster_starts;
  CharacterClass marks;
  for (int32_t code_point = 0; code_point < kEndOfWordCharacters; ++code_point) {
    const WordCharacter character = word_character(code_point, splitting);
    if (character.role == WordRole::Separator) continue;
    if (character.role == WordRole::PartOfWord) parts.add(code_point);
    if (character.role == WordRole::WholeWord) wholes.add(code_point);
    if (character.role == WordRole::WordWithMarks) cluster_starts.add(code_point);
    if (character.is_mark) marks.add(code_point);
  }
  std::string pattern = parts.pattern() + "+|" + voiced_kana_alternatives(splitting);
  if (splitting == WordSplitting::Extended) pattern += cluster_starts.pattern() + marks.pattern() + "*|";
  return pattern + wholes.pattern();
}

Alphabet alphabet_of(const std::vector<std::string>& words, WordSplitting splitting) {
  Alphabet alphabet;
  std::set<int32_t> used;
  for (const std::string& word : words) {
    const std::vector<int32_t> code_points = code_points_of(word);
    used.insert(code_points.begin(), code_points.end());
    alphabet.longest_word = std::max(alphabet.longest_word, code_points.size());
  }
  for (int32_t code_point = 0; code_point < kEndOfWordCharacters; ++code_point) {
    const WordCharacter character = word_character(code_point, splitting);
    if (character.role != WordRole::Separator && used.contains(character.folded))
      alphabet.characters.emplace_back(code_point, character.folded);
  }
  return alphabet;
}

void add_decomposed_spellings(Table<std::string>& table) {
  Spellings spellings(table);
  const size_t count = table.keys.size();
  for (size_t i = 0; i < count; ++i) spellings.add(to_nfd(table.keys[i]), table.values[i]);
}

std::string tag_pattern(char separator) {
  return fmt::format("[^{0} \\t](?:[^{0}]*[^{0} \\t])?", in_pattern(separator));
}

Table<std::string> table_of_categories(const scoring::CategoryFeature& category) {
  constexpr const char* kBooleans[] = {"true", "True", "TRUE", "false", "False", "FALSE", "yes", "Yes",
                                       "YES",  "no",   "No",   "NO",    "t",     "T",     "f",   "F",
                                       "y",    "Y",    "n",    "N",     "1",     "1.0",   "0",   "0.0"};
  Table<std::string> table = table_of_positions(category.values);
  for (const auto& [spelling, code] : category.other_spellings) table.add(spelling, code);
  add_decomposed_spellings(table);

  Spellings spellings(table);
  const auto add_if_known = [&](const std::string& spelling) {
    const uint32_t code = category.known.find(spelling);
    if (code != scoring::kUnseen) spellings.add(spelling, code);
  };
  for (const char* const spelling : kBooleans) add_if_known(spelling);
  for (std::string_view value : category.values) {
    // A gap turns a frame's integers into floats.
    if (value.ends_with(".0")) value.remove_suffix(2);
    if (const std::optional<int64_t> number = parse_integer(value)) {
      add_if_known(fmt::format("{}", *number));
      add_if_known(fmt::format("{}.0", *number));
    }
  }
  return table;
}

Table<std::string> table_of_tags(const std::vector<std::string>& tags) {
  Table<std::string> table = table_of_positions(tags);
  add_decomposed_spellings(table);
  Spellings spellings(table);
  const size_t count = table.keys.size();
  for (size_t i = 0; i < count; ++i) {
    spellings.add(with_escapes(table.keys[i], '"', /*is_in_ascii=*/false), table.values[i]);
    spellings.add(with_escapes(table.keys[i], '"', /*is_in_ascii=*/true), table.values[i]);
    spellings.add(with_escapes(table.keys[i], '\'', /*is_in_ascii=*/false), table.values[i]);
  }
  return table;
}

}  // namespace sparseflow::exporting
