#include "front/cli/output.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/core/fail.h"
#include "base/platform/file.h"
#include "front/cli/signals.h"
#include "front/cli/terminal.h"

namespace sparseflow::cli {
namespace {

// In UTF-8, the later bytes of a character start with the bits 10.
bool starts_character(char c) { return (static_cast<unsigned char>(c) & 0xc0) != 0x80; }

size_t width_of(std::string_view text) { return std::ranges::count_if(text, starts_character); }

bool is_ascii_control(unsigned char byte) { return byte < 0x20 || byte == 0x7f; }

// The controls U+0080 to U+009F are the byte 0xc2 and then their own number.
bool starts_with_c1_control(std::string_view text) {
  return text.size() >= 2 && static_cast<unsigned char>(text[0]) == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0;
}

std::string hex_escape(char byte) { return fmt::format("\\x{:02x}", static_cast<unsigned char>(byte)); }

bool is_safe_in_shell(char c) {
  constexpr std::string_view kSafePunctuation = "-_./:,=+@%";
  const auto byte = static_cast<unsigned char>(c);
  const bool is_ascii_alphanumeric = byte < 0x80 && std::isalnum(byte) != 0;
  return is_ascii_alphanumeric || kSafePunctuation.find(c) != std::string_view::npos;
}

std::string table_cell(std::string_view text) {
  // So that one long name does not push the other columns off the screen.
  constexpr size_t kMaxWidth = 60;
  std::string cell = printable(text);
  if (width_of(cell) <= kMaxWidth) return cell;
  return std::string(cut_to_width(cell, kMaxWidth - 1)) + "…";
}

}  // namespace

void print(std::string_view text) {
  Terminal::clear_bar();
  File output(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "to standard output");
  try {
    output.write(text);
  } catch (const Error&) {
    // A reader such as `head` has had enough. The process ends quietly, as other tools do, and not with status 0.
    pollfd state{.fd = STDOUT_FILENO};
    const bool is_closed_pipe = poll(&state, 1, 0) > 0 && (state.revents & (POLLERR | POLLHUP)) != 0;
    if (is_closed_pipe) end_by_signal(SIGPIPE);
    throw;
  }
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    if (starts_with_c1_control(text)) {
      shown += hex_escape(text[1]);
      text.remove_prefix(2);
      continue;
    }
    if (is_ascii_control(text[0])) {
      shown += hex_escape(text[0]);
    } else {
      shown += text[0];
    }
    text.remove_prefix(1);
  }
  return shown;
}

std::string_view cut_to_width(std::string_view text, size_t width) {
  size_t characters = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!starts_character(text[at])) continue;
    if (characters == width) return text.substr(0, at);
    ++characters;
  }
  return text;
}

std::string shell_word(const std::string& word) {
  if (!word.empty() && std::ranges::all_of(word, is_safe_in_shell)) return word;
  std::string quoted = "'";
  for (const char c : word) {
    if (c == '\'') {
      quoted += "'\\''";
    } else {
      quoted += c;
    }
  }
  return quoted + "'";
}

std::string format_table(const TableRows& rows, size_t text_columns) {
  TableRows cells = rows;
  std::vector<size_t> widths;
  for (std::vector<std::string>& row : cells) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = table_cell(row[i]);
      widths[i] = std::max(widths[i], width_of(row[i]));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : cells) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      text += "  ";
      text += i < text_columns ? row[i] + padding : padding + row[i];
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string format_metrics(const Metrics& model, const Metrics& baseline, std::string_view baseline_name) {
  TableRows rows = {{"", "model", std::string(baseline_name)}};
  for (const auto& [name, value] : model) rows.push_back({name, short_number(value), short_metric(baseline, name)});
  return format_table(rows);
}

}  // namespace sparseflow::cli
