#include "learning/formats/libsvm.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/core/fail.h"
#include "base/execution/run_context.h"
#include "learning/formats/line_piece.h"
#include "learning/table/names.h"

namespace sparseflow {
namespace {

bool ends_token(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '#'; }

std::string_view token_at(const char* at) {
  const char* end = at;
  while (!ends_token(*end)) ++end;
  return {at, end};
}

// Sets for extreme classification start with the numbers of their rows, features and labels.
const char* skip_line_of_counts(const char* start) {
  const char* at = start;
  for (int count = 0; count < 3; ++count) {
    const std::string_view token = token_at(at);
    if (token.empty() || !std::ranges::all_of(token, is_digit)) return start;
    at += token.size();
    while (is_blank(*at)) ++at;
  }
  return *at == '\n' ? at : start;
}

// The fast path, for the usual pair, such as `1234:0.5678` or `7:1`. Returns its end, or null for any other.
const char* scan_short_pair(const char* at, uint32_t& index, float& value) {
  // With a run of decimals, that makes 15 digits, which a double holds exactly.
  constexpr int kMaxWholeDigits = 7;
  // A multiplication is faster than a division, and its error is far below a float's precision.
  static constexpr double kInverseScales[] = {1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8};

  const DigitRun index_digits = scan_digit_run(at);
  if (index_digits.length == 0 || at[index_digits.length] != ':') return nullptr;
  at += index_digits.length + 1;
  const bool is_negative = *at == '-';
  at += is_negative ? 1 : 0;
  if (!is_digit(*at)) return nullptr;
  int64_t significand = *at - '0';
  ++at;
  for (int digits = 1; digits < kMaxWholeDigits; ++digits) {
    if (!is_digit(*at)) break;
    significand = significand * 10 + (*at - '0');
    ++at;
  }
  size_t decimals = 0;
  if (*at == '.') {
    const DigitRun fraction = scan_digit_run(at + 1);
    decimals = fraction.length;
    significand = static_cast<int64_t>(significand * DigitRun::kScales[decimals] + fraction.value);
    at += 1 + decimals;
  }
  if (is_negative) significand = -significand;
  index = static_cast<uint32_t>(index_digits.value);
  value = static_cast<float>(static_cast<double>(significand) * kInverseScales[decimals]);
  return *at == ' ' || *at == '\n' ? at : nullptr;
}

}  // namespace

// What one worker makes of its chunk. Each has its own cache lines.
struct alignas(64) SparseRowsBuilder::Piece {
  void parse(const Chunk& chunk, const std::string& name) {
    reset(chunk.size);
    file_name = &name;
    line = chunk.first_line;
    const char* at = chunk.text().data();
    const char* const end = at + chunk.size;
    while (at < end) {
      while (is_blank(*at)) ++at;
      if (line == 1) at = skip_line_of_counts(at);
      if (!ends_token(*at)) at = parse_row(at);
      if (*at == '#') at = static_cast<const char*>(std::memchr(at, '\n', end - at));
      ++at;
      ++line;
    }
  }

  // Makes room for as many pairs as the text could hold, so that storing one needs no check.
  void reset(size_t text_bytes) {
    constexpr size_t kMinPairBytes = 4;  // "1:1 "
    const size_t max_entries = text_bytes / kMinPairBytes + 1;
    if (indices.size() < max_entries) {
      indices = Buffer<uint32_t>(max_entries);
      values = Buffer<float>(max_entries);
    }
    row_ends.clear();
    high_bits.clear();
    query_runs.clear();
    lines.reset();
    entries = 0;
  }

  // Returns the line feed or the comment that ends the row.
  const char* parse_row(const char* at) {
    const std::string_view first = token_at(at);
    const std::string_view label = first.find(':') == std::string_view::npos ? first : "";
    labels.add(label, {});
    const size_t row_start = entries;
    at = parse_pairs(at + label.size());
    const bool has_high_bits = !high_bits.empty();
    if (has_high_bits) high_bits.resize(entries);
    if (has_high_bits || !indices_ascend_from(row_start)) sort_row(row_start);
    row_ends.push_back(entries);
    lines.add_row(line);
    return at;
  }

  const char* parse_pairs(const char* at) {
    // Local copies can stay in registers.
    uint32_t* const index = indices.data();
    float* const value = values.data();
    size_t entry = entries;
    while (true) {
      at += *at == ' ' ? 1 : 0;
      if (const char* end = scan_short_pair(at, index[entry], value[entry])) {
        at = end;
        ++entry;
      } else if (is_blank(*at)) {
        ++at;
      } else if (ends_token(*at)) {
        break;
      } else {
        const std::string_view token = token_at(at);
        at += token.size();
        if (constexpr std::string_view kQuery = "qid:"; token.starts_with(kQuery)) {
          set_query(token.substr(kQuery.size()));
          continue;
        }
        parse_any_pair(token, entry);
        ++entry;
      }
    }
    entries = entry;
    return at;
  }

  // That of the row which is being parsed.
  void set_query(std::string_view id) {
    const size_t row = row_ends.size();
    if (query_runs.empty() || query_runs.back().end != row || query_runs.back().id != id)
      query_runs.push_back({.id = std::string(id), .begin = row});
    query_runs.back().end = row + 1;
  }

  void parse_any_pair(std::string_view token, size_t entry) {
    const char* const end = token.data() + token.size();
    uint64_t index = 0;
    const auto [colon, error] = std::from_chars(token.data(), end, index);
    if (error == std::errc::result_out_of_range)
      refuse("{}:{}: the index of {} is above 2^64 - 1", *file_name, line, quote(token));
    if (error != std::errc() || *colon != ':')
      refuse("{}:{}: {} is not index:value, where the index is a whole number from 0, as a LIBSVM file needs",
             *file_name, line, quote(token));
    double value = 0;
    const char* const value_end = scan_number(colon + 1, end, value);
    if (value_end != end) {
      const std::optional<double> special = parse_double({colon + 1, end});  // such as "nan"
      if (!special) refuse("{}:{}: the value of {} is not a number", *file_name, line, quote(token));
      value = *special;
    }
    if (std::abs(value) > std::numeric_limits<float>::max())
      refuse("{}:{}: the value of {} is too large for a float32", *file_name, line, quote(token));
    indices[entry] = static_cast<uint32_t>(index);
    values[entry] = static_cast<float>(value);
    if (index > UINT32_MAX) {
      high_bits.resize(entry + 1);
      high_bits[entry] = index >> 32;
    }
  }

  bool indices_ascend_from(size_t start) const {
    const uint32_t* const end = indices.data() + entries;
    return std::adjacent_find(indices.data() + start, end, std::greater_equal()) == end;
  }

  void sort_row(size_t start) {
    struct Pair {
      uint64_t index;
      float value;
    };
    std::vector<Pair> row;
    for (size_t entry = start; entry < entries; ++entry) {
      const uint64_t high = high_bits.empty() ? 0 : high_bits[entry];
      row.push_back({(high << 32) | indices[entry], values[entry]});
    }
    std::ranges::sort(row, {}, &Pair::index);
    for (size_t i = 0; i < row.size(); ++i) {
      const auto [index, value] = row[i];
      if (i > 0 && index == row[i - 1].index)
        refuse("{}:{}: the index {} is in this row twice, as in \"{}:{}\"", *file_name, line, index, index, value);
      indices[start + i] = static_cast<uint32_t>(index);
      values[start + i] = value;
      if (!high_bits.empty()) high_bits[start + i] = index >> 32;
    }
  }

  // Consecutive rows with the same query.
  struct QueryRun {
    std::string id;
    size_t begin;
    size_t end = 0;
  };

  ColumnPiece labels;
  std::vector<QueryRun> query_runs;
  LinePiece lines;
  std::vector<size_t> row_ends;
  Buffer<uint32_t> indices;
  Buffer<float> values;
  std::vector<uint32_t> high_bits;  // empty until an index needs them
  size_t entries = 0;

  // Where the parser is, for messages.
  const std::string* file_name = nullptr;
  size_t line = 0;
};

void SparseRowsBuilder::append_queries(const Piece& piece) {
  if (piece.query_runs.empty()) return;
  query_ids_.add("");
  const size_t first_row = offsets_.size() - 1;
  query_codes_.resize(first_row + piece.query_runs.back().end);
  for (const auto& [id, begin, end] : piece.query_runs)
    std::fill_n(&query_codes_[first_row + begin], end - begin, query_ids_.add(id));
}

void SparseRowsBuilder::append(const Piece& piece) {
  append_queries(piece);
  for (const size_t end : piece.row_ends) offsets_.push_back(indices_.size() + end);
  if (!piece.high_bits.empty()) {
    high_bits_.resize(indices_.size());
    high_bits_.append(piece.high_bits);
  }
  indices_.append({piece.indices.data(), piece.entries});
  values_.append({piece.values.data(), piece.entries});
}

void SparseRowsBuilder::parse(TextSource& source, ColumnBuilder& labels, RowOrigins& origins, size_t& rows,
                              size_t max_bytes, const RunContext& context) {
  std::vector<Piece> pieces(context.pool.size());
  const auto find_cut = [](std::string_view text) { return TextSource::cut_at_line(text); };
  const auto parse_piece = [&](const Chunk& chunk, int worker) {
    pieces[worker].labels.reset(labels.mode());
    pieces[worker].parse(chunk, source.name());
  };
  const auto append_piece = [&](int worker) {
    append(pieces[worker]);
    labels.append(pieces[worker].labels);
    pieces[worker].lines.append_to(origins, rows);
  };
  source.parse(find_cut, max_bytes, context, parse_piece, append_piece);
}

std::optional<Column> SparseRowsBuilder::take_queries() {
  if (query_codes_.empty()) return std::nullopt;
  query_codes_.resize(offsets_.size() - 1);
  return Column{.name = kLibsvmQuery,
                .kind = ColumnKind::Category,
                .codes = std::move(query_codes_).share(),
                .values = query_ids_.texts()};
}

SparseRows SparseRowsBuilder::finish() && {
  if (!high_bits_.empty()) high_bits_.resize(indices_.size());
  return {.offsets = std::move(offsets_).share(),
          .indices = std::move(indices_).share(),
          .values = std::move(values_).share(),
          .high_bits = std::move(high_bits_).share(),
          .is_checked = true};
}

}  // namespace sparseflow
