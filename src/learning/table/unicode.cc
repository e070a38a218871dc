#include "learning/table/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/core/text.h"
#include "learning/table/word_characters.h"

namespace sparseflow {
namespace {

constexpr unsigned char kFirstNonAscii = 0x80;
constexpr char kLowerCaseBit = 0x20;  // ASCII digits have it already

bool is_ascii_byte(char c) { return static_cast<unsigned char>(c) < kFirstNonAscii; }

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// Both are negative if the bytes are not UTF-8.
struct Character {
  int32_t code_point = 0;
  ptrdiff_t length = 0;
};

Character first_character(std::string_view text) {
  int32_t code_point = 0;
  const ptrdiff_t length = utf8proc_iterate(bytes_of(text), std::ssize(text), &code_point);
  return {code_point, length};
}

// A normal form, with more of utf8proc's options.
std::string normalised(std::string_view text, int more_options, int form = UTF8PROC_COMPOSE) {
  const auto options = static_cast<utf8proc_option_t>(more_options | UTF8PROC_STABLE | form);
  utf8proc_uint8_t* result = nullptr;
  const ptrdiff_t length = utf8proc_map(bytes_of(text), std::ssize(text), &result, options);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(result, std::free);
  if (length < 0) return std::string(text);
  return std::string(reinterpret_cast<const char*>(result), length);
}

bool is_white_space(int32_t code_point) {
  constexpr int32_t kFileSeparator = 0x1c;
  constexpr int32_t kUnitSeparator = 0x1f;
  constexpr int32_t kNextLine = 0x85;
  if (code_point >= '\t' && code_point <= '\r') return true;
  if (code_point >= kFileSeparator && code_point <= kUnitSeparator) return true;
  if (code_point == kNextLine) return true;
  const utf8proc_category_t category = utf8proc_category(code_point);
  return category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

bool is_chinese_or_japanese(int32_t code_point) {
  const bool is_kana_or_common_ideograph = code_point >= 0x3040 && code_point <= 0x9fff;
  const bool is_in_ideographic_planes = code_point >= 0x20000 && code_point <= 0x3ffff;
  return is_kana_or_common_ideograph || is_in_ideographic_planes;
}

bool is_southeast_asian(int32_t code_point) {
  const bool is_thai_or_lao = code_point >= 0x0e00 && code_point <= 0x0eff;
  const bool is_burmese = code_point >= 0x1000 && code_point <= 0x109f;
  const bool is_khmer = code_point >= 0x1780 && code_point <= 0x17ff;
  return is_thai_or_lao || is_burmese || is_khmer;
}

// The letters and digits among the full-width and half-width forms.
bool is_width_variant(int32_t code_point) {
  if (code_point < 0xff10 || code_point > 0xffdc) return false;
  const utf8proc_category_t category = utf8proc_category(code_point);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

bool is_mark(int32_t code_point) {
  const utf8proc_category_t category = utf8proc_category(code_point);
  return category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
}

// Removes the first character, or one byte that is not UTF-8, for which the code point is negative.
int32_t take_character(std::string_view& text) {
  const Character character = first_character(text);
  text.remove_prefix(std::max<ptrdiff_t>(1, character.length));
  return character.code_point;
}

// Only characters beyond ASCII are tested.
template <class Test>
bool has_character(std::string_view text, Test test) {
  if (is_ascii(text)) return false;
  while (!text.empty()) {
    if (is_ascii_byte(text[0])) {
      text.remove_prefix(1);
    } else if (test(take_character(text))) {
      return true;
    }
  }
  return false;
}

// Roughly how much of a word one character is, in a script without spaces. Otherwise 0.
double share_of_word(int32_t code_point) {
  constexpr double kIdeographsPerWord = 2;
  constexpr double kKanaPerWord = 3;
  constexpr double kSoutheastAsianCharactersPerWord = 5;
  const bool is_kana = code_point >= 0x3040 && code_point <= 0x30ff;
  const bool is_half_width_kana = code_point >= 0xff66 && code_point <= 0xff9f;
  if (is_kana || is_half_width_kana) return 1 / kKanaPerWord;
  if (is_chinese_or_japanese(code_point)) return 1 / kIdeographsPerWord;
  return is_southeast_asian(code_point) ? 1 / kSoutheastAsianCharactersPerWord : 0;
}

// Lists of tags are written as "red|wool|scarf".
bool is_between_words(char c) { return c <= ' ' || c == '|' || c == ';'; }

size_t count_ascii_words(std::string_view text) {
  size_t words = 0;
  bool was_in_word = false;
  for (const char c : text) {
    const bool is_in_word = !is_between_words(c);
    words += is_in_word && !was_in_word ? 1 : 0;
    was_in_word = is_in_word;
  }
  return words;
}

WordRole word_role_of(int32_t code_point) {
  constexpr int32_t kMiscellaneousSymbols = 0x2600;  // the block where emoji begin
  if (code_point < 0) return WordRole::Separator;
  const utf8proc_category_t category = utf8proc_category(code_point);
  // utf8proc lists the categories of letters, marks and numbers in one run.
  if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO)
    return is_chinese_or_japanese(code_point) ? WordRole::WholeWord : WordRole::PartOfWord;
  const bool is_emoji = category == UTF8PROC_CATEGORY_SO && code_point > kMiscellaneousSymbols;
  return is_emoji ? WordRole::WholeWord : WordRole::Separator;
}

}  // namespace

bool is_ascii(std::string_view text) {
  unsigned char all_bits = 0;  // without an early exit, so that the loop is vectorised
  for (const char c : text) all_bits |= static_cast<unsigned char>(c);
  return all_bits < kFirstNonAscii;
}

bool is_utf8(std::string_view text) {
  // Most text is mostly ASCII, which is passed over a block at a time.
  constexpr size_t kBlockBytes = 32;
  while (!text.empty()) {
    if (text.size() >= kBlockBytes && is_ascii(text.substr(0, kBlockBytes))) {
      text.remove_prefix(kBlockBytes);
      continue;
    }
    const size_t bytes_after_block = text.size() - std::min(text.size(), kBlockBytes);
    while (text.size() > bytes_after_block) {
      const ptrdiff_t length = is_ascii_byte(text[0]) ? 1 : first_character(text).length;
      if (length < 0) return false;
      text.remove_prefix(length);
    }
  }
  return true;
}

void append_utf8(std::string& text, int32_t code_point) {
  utf8proc_uint8_t bytes[4];
  const ptrdiff_t length = utf8proc_encode_char(code_point, bytes);
  text.append(reinterpret_cast<const char*>(bytes), length);
}

std::string to_nfc(std::string_view text) { return is_ascii(text) ? std::string(text) : normalised(text, 0); }

std::string to_nfd(std::string_view text) {
  return is_ascii(text) ? std::string(text) : normalised(text, 0, UTF8PROC_DECOMPOSE);
}

std::vector<int32_t> code_points_of(std::string_view text) {
  std::vector<int32_t> code_points;
  while (!text.empty()) {
    if (const int32_t code_point = take_character(text); code_point >= 0) code_points.push_back(code_point);
  }
  return code_points;
}

std::string case_folded(std::string_view text) {
  return is_ascii(text) ? ascii_lower(text) : normalised(text, UTF8PROC_CASEFOLD | UTF8PROC_COMPAT);
}

size_t leading_space(std::string_view text) {
  const Character first = first_character(text);
  return first.length > 0 && is_white_space(first.code_point) ? first.length : 0;
}

void for_each_word(std::string_view text, WordSplitting splitting, FunctionRef<void(std::string_view)> visit) {
  const bool is_extended = splitting == WordSplitting::Extended;
  std::string in_usual_widths;
  if (is_extended && has_character(text, is_width_variant)) {
    in_usual_widths = normalised(text, UTF8PROC_COMPAT);
    text = in_usual_widths;
  }
  std::string word;
  const auto end_word = [&] {
    if (!word.empty()) visit(word);
    word.clear();
  };
  while (!text.empty()) {
    if (is_ascii_byte(text[0])) {
      const auto lower = static_cast<char>(text[0] | kLowerCaseBit);
      if ((lower >= 'a' && lower <= 'z') || is_digit(text[0])) {
        word.push_back(lower);
      } else {
        end_word();
      }
      text.remove_prefix(1);
      continue;
    }
    const int32_t code_point = take_character(text);
    const WordRole role = word_role_of(code_point);
    if (is_extended && role == WordRole::PartOfWord && is_southeast_asian(code_point)) {
      end_word();
      append_utf8(word, code_point);
      while (!text.empty() && is_mark(first_character(text).code_point)) append_utf8(word, take_character(text));
      end_word();
      continue;
    }
    if (role != WordRole::PartOfWord) end_word();
    if (role != WordRole::Separator) append_utf8(word, utf8proc_tolower(code_point));
    if (role == WordRole::WholeWord) end_word();
  }
  end_word();
}

WordCharacter word_character(int32_t code_point, WordSplitting splitting) {
  const bool is_extended = splitting == WordSplitting::Extended;
  if (is_extended && is_width_variant(code_point)) {
    std::string variant;
    append_utf8(variant, code_point);
    code_point = first_character(normalised(variant, UTF8PROC_COMPAT)).code_point;
  }
  WordRole role = word_role_of(code_point);
  if (role == WordRole::Separator) return {};
  if (is_extended && role == WordRole::PartOfWord && is_southeast_asian(code_point)) role = WordRole::WordWithMarks;
  return {.role = role, .folded = utf8proc_tolower(code_point), .is_mark = is_mark(code_point)};
}

bool needs_extended_splitting(std::string_view text) {
  return has_character(text, [](int32_t code_point) {
    if (is_southeast_asian(code_point)) return word_role_of(code_point) == WordRole::PartOfWord;
    return is_width_variant(code_point);
  });
}

double estimate_word_count(std::string_view text) {
  if (is_ascii(text)) return static_cast<double>(count_ascii_words(text));
  double words = 0;
  bool was_in_word = false;
  while (!text.empty()) {
    bool is_in_word = false;
    if (is_ascii_byte(text[0])) {
      is_in_word = !is_between_words(text[0]);
      text.remove_prefix(1);
    } else {
      const int32_t code_point = take_character(text);
      const double share = share_of_word(code_point);
      words += share;
      is_in_word = share == 0 && !is_white_space(code_point);
    }
    words += is_in_word && !was_in_word ? 1 : 0;
    was_in_word = is_in_word;
  }
  return words;
}

bool starts_like_a_name(std::string_view text) {
  const utf8proc_category_t category = utf8proc_category(first_character(text).code_point);
  return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LT || category == UTF8PROC_CATEGORY_LO;
}

}  // namespace sparseflow
