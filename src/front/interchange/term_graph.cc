// Finds each row's words and runs of words, or its tags, and weighs them. No tensor has a column for each term.

#include "front/interchange/term_graph.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/dictionary.h"
#include "base/core/text.h"
#include "front/interchange/text_patterns.h"

namespace sparseflow::exporting {
namespace {

// Where terms occur. A number past the last term's is no term.
struct Occurrences {
  Value rows;
  Value terms;
};

// Gives a number to each word, and to each run of words that starts a term. A term keeps its own number.
class RunTables {
 public:
  explicit RunTables(const std::vector<std::string>& terms) : runs_(terms) {
    for (const std::string& term : terms) {
      const std::vector<std::string_view> words = split(term, ' ');
      for (const std::string_view word : words) {
        runs_.add(word);
        runs_.add(std::string_view(term.data(), word.data() + word.size()));
      }
    }
  }

  int64_t unknown() const { return static_cast<int64_t>(runs_.size()); }

  Table<std::string> words() const {
    Table<std::string> table{.fallback = unknown()};
    for (uint32_t run = 0; run < runs_.size(); ++run) {
      if (std::string_view(runs_[run]).find(' ') == std::string_view::npos) table.add(std::string(runs_[run]), run);
    }
    return table;
  }

  // For runs of two words or more. The key is start · (unknown() + 1) + last word.
  Table<int64_t> runs_of_length(int length) const {
    Table<int64_t> table{.fallback = unknown()};
    for (uint32_t run = 0; run < runs_.size(); ++run) {
      const std::string_view text = runs_[run];
      if (std::ranges::count(text, ' ') != length - 1) continue;
      const size_t last_space = text.rfind(' ');
      const int64_t start = *runs_.find(text.substr(0, last_space));
      table.add(start * (unknown() + 1) + *runs_.find(text.substr(last_space + 1)), run);
    }
    return table;
  }

 private:
  Dictionary runs_;
};

// Each element's predecessor, and `first` for the first.
Value shifted(Value integers, int64_t first) {
  ScoringGraph& graph = *integers.graph;
  const Value longer = graph.concat({graph.vector<int64_t>({first}), integers}, /*axis=*/0);
  return rows_at(longer, graph.range(graph.length(integers)));
}

Occurrences find_runs_of_words(const scoring::TextFeatures& text, Value cells) {
  ScoringGraph& graph = *cells.graph;
  const RunTables tables(text.terms);
  Table<std::string> known_words = tables.words();
  add_decomposed_spellings(known_words);
  const Alphabet alphabet = alphabet_of(known_words.keys, text.splitting);

  const Pieces pieces = graph.find_all(cells, word_pattern(text.splitting));
  const Value words = known_words.look_up(graph.respell(pieces.texts, alphabet));
  if (text.max_words == 1) return {pieces.owners, words};

  // Each run is listed at its last word.
  const Value starts_row = !equal(pieces.owners, shifted(pieces.owners, -1));
  std::vector<Value> runs = {words};
  for (int length = 2; length <= text.max_words; ++length) {
    const Value starts = replace_where(starts_row, shifted(runs.back(), tables.unknown()), tables.unknown());
    runs.push_back(tables.runs_of_length(length).look_up(starts * (tables.unknown() + 1) + words));
  }
  return {graph.concat(std::vector(runs.size(), pieces.owners), /*axis=*/0), graph.concat(runs, /*axis=*/0)};
}

Pieces pieces_where(Value condition, Pieces pieces) {
  const Value kept = condition.graph->true_positions(condition);
  return {rows_at(pieces.owners, kept), rows_at(pieces.texts, kept)};
}

// `parts` are those of the texts of `wholes`, and get their owners.
Pieces parts_of(Pieces wholes, Pieces parts) { return {rows_at(wholes.owners, parts.owners), parts.texts}; }

// As for_each_tag() does.
Occurrences find_tags(const scoring::TextFeatures& text, Value cells) {
  ScoringGraph& graph = *cells.graph;
  const Pieces all{graph.range(graph.length(cells)), cells};
  const Value is_list = graph.matches_whole(cells, kListPattern);

  const Pieces joined = pieces_where(!is_list, all);
  const Pieces separated = parts_of(joined, graph.find_all(joined.texts, tag_pattern(*text.tag_separator)));

  const Pieces lists = pieces_where(is_list, all);
  const Pieces contents = parts_of(lists, graph.split_at(lists.texts, kBracketsPattern));
  const Pieces items = parts_of(contents, graph.find_all(contents.texts, kItemPattern));
  const Value is_quoted = graph.matches_whole(items.texts, kQuotedPattern);
  const Pieces bare = pieces_where(!is_quoted, items);
  const Pieces quoted = pieces_where(is_quoted, items);
  const Pieces unquoted = parts_of(quoted, graph.split_at(quoted.texts, kQuotesPattern));

  const Value tags = graph.concat({separated.texts, bare.texts, unquoted.texts}, /*axis=*/0);
  return {graph.concat({separated.owners, bare.owners, unquoted.owners}, /*axis=*/0),
          table_of_tags(text.terms).look_up(tags)};
}

// It rounds where Vocabulary::encode() does, since a tree's threshold may lie between two neighbouring floats.
Value weigh_terms(const scoring::TextFeatures& text, Entries counts, Value row_count) {
  ScoringGraph& graph = *row_count.graph;
  const Value logarithms = map(Function::Log, as_type(DataType::Double, counts.values));
  const Value frequencies = as_type(DataType::Float, logarithms) + 1;
  const Value values = rows_at(graph.vector(text.idf), counts.columns) * frequencies;
  const Value squares = as_column(as_type(DataType::Double, values * values));
  const Value sums = as_vector(graph.segment_sums(squares, /*width=*/1, counts.rows, row_count));
  const Value lengths = as_type(DataType::Float, map(Function::Sqrt, sums));
  return values / rows_at(lengths, counts.rows);
}

}  // namespace

Entries write_terms(const scoring::TextFeatures& text, Value cells) {
  ScoringGraph& graph = *cells.graph;
  const size_t terms = text.terms.size();
  const Occurrences found = text.tag_separator ? find_tags(text, cells) : find_runs_of_words(text, cells);
  const Value known = graph.true_positions(found.terms < terms);
  const Counts distinct = graph.count_distinct(rows_at(found.rows * terms + found.terms, known));

  Entries entries{distinct.values / terms, distinct.values % terms, distinct.counts};
  if (text.tag_separator) {
    entries.values = as_type(DataType::Float, distinct.counts > 0);
  } else {
    entries.values = weigh_terms(text, entries, graph.length(cells));
  }
  return entries;
}

}  // namespace sparseflow::exporting
