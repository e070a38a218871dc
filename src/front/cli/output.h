#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "learning/training/wording.h"

// Text for people, on standard output.

namespace sparseflow::cli {

using TableRows = std::vector<std::vector<std::string>>;

void print(std::string_view text);

// With control characters written out, since in a user's text they would be commands to the terminal.
std::string printable(std::string_view text);
// The first `width` characters of UTF-8 text.
std::string_view cut_to_width(std::string_view text, size_t width);
// Quoted if a shell would need it.
std::string shell_word(const std::string& word);

// The first `text_columns` are aligned left, and the rest right.
std::string format_table(const TableRows& rows, size_t text_columns = 1);
// A model's metrics beside those of the best constant, or of another baseline.
std::string format_metrics(const Metrics& model, const Metrics& baseline, std::string_view baseline_name = "constant");

}  // namespace sparseflow::cli
