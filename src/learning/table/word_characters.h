#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "learning/table/unicode.h"

// What for_each_word() makes of each character, for the exports that must do the same. It is defined in unicode.cc.

namespace sparseflow {

enum class WordRole {
  Separator,
  PartOfWord,
  WholeWord,
  WordWithMarks,  // a word, with the marks that follow it
};

struct WordCharacter {
  WordRole role = WordRole::Separator;
  int32_t folded = 0;  // what stands for it in a word
  bool is_mark = false;
};

WordCharacter word_character(int32_t code_point, WordSplitting splitting);

// Bytes that are not UTF-8 are left out.
std::vector<int32_t> code_points_of(std::string_view text);

// Normal form D, in which an accent is a character of its own.
std::string to_nfd(std::string_view text);

}  // namespace sparseflow
