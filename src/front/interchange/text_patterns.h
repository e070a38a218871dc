// Our rules for words, tags and categories, as patterns and tables that another runtime can apply.
#pragma once

#include <string>
#include <vector>

#include "front/interchange/scoring_graph.h"

namespace sparseflow::exporting {

// Matches each word that for_each_word() finds, as it is spelt in the text. It lists its characters, so that it does
// not depend on the runtime's version of Unicode.
std::string word_pattern(WordSplitting splitting);

// Every character that for_each_word() turns into one of these words' characters.
Alphabet alphabet_of(const std::vector<std::string>& words, WordSplitting splitting);

// Our readers join a letter and its accent into one character, which no graph can. So this adds each key with them
// apart.
void add_decomposed_spellings(Table<std::string>& table);

// Matches each tag between separators, without the blanks around it.
std::string tag_pattern(char separator);

// A whole cell for which is_written_as_list() holds, and then its two ends.
inline constexpr char kListPattern[] =
    R"re((?s)[ \t]*(?:\[(?:["'].*|[^\]]*)\]|\{(?:["'].*|[^}]*)\}|\((?:["'].*|[^)]*)\))[ \t]*)re";
inline constexpr char kBracketsPattern[] = R"re(^[ \t]*[\[{(]|[\]})][ \t]*$)re";
// An item between the brackets. Then a whole item that is quoted, and its two ends.
inline constexpr char kItemPattern[] = R"re((?s)"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|[^,"' \t](?:[^,]*[^, \t])?)re";
inline constexpr char kQuotedPattern[] = R"re((?s)["'].*)re";
inline constexpr char kQuotesPattern[] = R"re(^["'][ \t]*|[ \t]*["']$)re";

// Each category's code, also under training's spellings, the usual ones of whole numbers and booleans, and with its
// accents apart.
Table<std::string> table_of_categories(const scoring::CategoryFeature& category);

// Each tag's number, also under the escapes that JSON and Python write, and with its accents apart.
Table<std::string> table_of_tags(const std::vector<std::string>& tags);

}  // namespace sparseflow::exporting
