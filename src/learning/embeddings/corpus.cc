// Makes a corpus from text files, from a table of events, or from sentences in memory.

#include <cmath>

#include "base/core/fail.h"
#include "base/core/random.h"
#include "base/execution/run_context.h"
#include "learning/embeddings/tokens.h"
#include "learning/features/dataset_checks.h"
#include "learning/features/schema.h"
#include "learning/formats/input_files.h"
#include "learning/formats/text_source.h"
#include "learning/inference/column_kind.h"
#include "learning/inference/read.h"
#include "learning/table/names.h"
#include "learning/table/unicode.h"

namespace sparseflow {
namespace {

// The length in bytes of the white space character at this place, or 0. The end of the text counts as one.
inline size_t space_length_at(std::string_view text, size_t at) {
  // In UTF-8, every character beyond ASCII starts with this byte or a higher one.
  constexpr unsigned char kMinLeadByte = 0xc2;
  if (at == text.size()) return 1;
  const auto byte = static_cast<unsigned char>(text[at]);
  if (byte > ' ' && byte < kMinLeadByte) return 0;
  if (byte == ' ') return 1;
  return leading_space(text.substr(at));
}

// The tokens of one chunk of text. Each thread has one, on cache lines of its own.
struct alignas(64) ChunkTokens {
  // White space ends a token, and a line is a sequence.
  void tokenise(std::string_view text) {
    names = Dictionary();
    ids.clear();
    size_t token_start = 0;
    size_t at = 0;
    while (at <= text.size()) {
      const size_t space_length = space_length_at(text, at);
      if (space_length == 0) {
        ++at;
        continue;
      }
      if (at > token_start) ids.push_back(names.add(text.substr(token_start, at - token_start)));
      if (at < text.size() && text[at] == '\n') ids.push_back(Corpus::Tokens::kEnd);
      at += space_length;
      token_start = at;
    }
  }

  Dictionary names;
  std::vector<uint32_t> ids;
};

void append_text_file(const std::string& path, const std::string& encoding, Corpus::Tokens& tokens,
                      const RunContext& context) {
  TextSource source(path, ByteSource::Passes::One, encoding);
  std::vector<ChunkTokens> by_worker(context.pool.size());
  // A chunk may end at any space, so a line can be of any length.
  const auto cut_after_space = [](std::string_view text) { return text.find_last_of(" \t\n") + 1; };
  const auto tokenise = [&](const Chunk& chunk, int worker) { by_worker[worker].tokenise(chunk.text()); };
  const auto append = [&](int worker) { tokens.append(by_worker[worker].names, by_worker[worker].ids); };
  source.parse(cut_after_space, SIZE_MAX, context, tokenise, append);
  for (const std::string& note : source.take_notes()) context.monitor.note(note);
}

bool asks_for_events(const EmbeddingsOptions& options) {
  return !options.item.empty() || !options.group.empty() || !options.order.empty() ||
         options.format == FileFormat::Csv || options.format == FileFormat::JsonLines;
}

Dataset read_events(const std::vector<std::string>& paths, const EmbeddingsOptions& options,
                    const RunContext& context) {
  if (options.item.empty() || options.group.empty()) refuse_usage("a table of events needs both --item and --group");
  ColumnOptions reading{static_cast<const FileOptions&>(options)};
  reading.categorical = {options.item, options.group};
  if (!options.order.empty()) reading.only.push_back(options.order);
  reading.only.push_back(options.item);
  reading.only.push_back(options.group);
  return read_dataset(paths, reading, context, {.is_for_ordering = true});
}

const std::string& string_at(const Column& column, size_t row) { return column.values[column.codes[row]]; }

void sort_events(std::vector<uint32_t>& rows, const Column& order, const RowOrigins& origins) {
  if (order.holds_strings()) {
    std::ranges::stable_sort(rows, {}, [&](uint32_t row) -> const std::string& { return string_at(order, row); });
    return;
  }
  for (const uint32_t row : rows) {
    if (std::isnan(order.numbers[row])) refuse("{}: the order {} is missing", origins.place(row), quote(order.name));
  }
  std::ranges::stable_sort(rows, {}, [&](uint32_t row) { return order.numbers[row]; });
}

// Each group's rows lie together in `rows`, and become one sequence.
void append_groups(const std::vector<uint32_t>& rows, const Column& items, const Column& groups,
                   Corpus::Tokens& tokens) {
  Dictionary names;
  std::vector<uint32_t> ids;
  for (size_t i = 0; i < rows.size(); ++i) {
    ids.push_back(names.add(string_at(items, rows[i])));
    const bool ends_group = i + 1 == rows.size() || groups.codes[rows[i + 1]] != groups.codes[rows[i]];
    if (ends_group) ids.push_back(Corpus::Tokens::kEnd);
  }
  tokens.append(names, ids);
}

}  // namespace

Corpus Corpus::read(const std::vector<std::string>& paths, const EmbeddingsOptions& options, Monitor& monitor) {
  return read(paths, options, RunContext{.monitor = monitor});
}

Corpus Corpus::read(const std::vector<std::string>& paths, const EmbeddingsOptions& options,
                    const RunContext& context) {
  if (asks_for_events(options)) return of_events(read_events(paths, options, context), options, context);
  if (options.format == FileFormat::Libsvm) {
    refuse_usage("embeddings are trained on text or on a table of events, not on LIBSVM");
  }
  const auto tokens = std::make_shared<Tokens>();
  for (const InputFile& file : input_files(paths)) append_text_file(file.path, options.encoding, *tokens, context);
  return Corpus(tokens);
}

Corpus Corpus::of_events(const Dataset& events, const EmbeddingsOptions& options) {
  return of_events(events, options, RunContext());
}

Corpus Corpus::of_events(const Dataset& events, const EmbeddingsOptions& options, const RunContext& context) {
  check_dataset(events);
  const ColumnNames names(events);
  const RunContext silent_context = context.silenced();
  const auto column_for = [&](const std::string& name, const char* purpose, ColumnKind kind) {
    Column column = events.columns[names.at(name, purpose)];
    infer_kind(column, kind,
               {.options = options, .origins = events.origins, .run = silent_context, .is_for_ordering = true});
    return converted_to_utc(std::move(column), context.memory);  // events in different zones are ordered by instant
  };
  const Column items = column_for(options.item, "for --item", ColumnKind::Category);
  const Column groups = column_for(options.group, "for --group", ColumnKind::Category);

  std::vector<uint32_t> rows;
  for (uint32_t row = 0; row < events.rows(); ++row) {
    if (!string_at(items, row).empty() && !string_at(groups, row).empty()) rows.push_back(row);
  }
  if (options.order.empty()) {
    Random(options.seed).shuffle(std::span(rows));
  } else {
    sort_events(rows, column_for(options.order, "for --order", ColumnKind::Strings), events.origins);
  }
  std::ranges::stable_sort(rows, {}, [&](uint32_t row) { return groups.codes[row]; });

  const auto tokens = std::make_shared<Tokens>();
  tokens->is_ordered = !options.order.empty();
  append_groups(rows, items, groups, *tokens);
  return Corpus(tokens);
}

Corpus Corpus::of_sentences(const std::vector<std::vector<std::string>>& sentences) {
  Dictionary names;
  std::vector<uint32_t> ids;
  for (const std::vector<std::string>& sentence : sentences) {
    for (const std::string& token : sentence) ids.push_back(names.add(token));
    ids.push_back(Tokens::kEnd);
  }
  const auto tokens = std::make_shared<Tokens>();
  tokens->append(names, ids);
  return Corpus(tokens);
}

}  // namespace sparseflow
