#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/dictionary.h"
#include "learning/formats/json_lines.h"
#include "learning/formats/stored_column.h"

// Finding the columns of JSON Lines, which no header names, and what they hold.

namespace sparseflow {

// JSON has no dates, and pandas writes them as milliseconds since 1970. It gives the date's spelling, unless the text
// is no such number, or could as well be seconds.
std::optional<std::string> date_of_milliseconds(std::string_view text);

class JsonSurvey {
 public:
  void add(std::string_view key, JsonCell cell);
  // Those lines follow these.
  void add(const JsonSurvey& later);

  // In the order that they first appear.
  const Dictionary& keys() const { return keys_; }
  StoredColumn stored(uint32_t key) const;
  bool has_only_plain_numbers(uint32_t key) const;

 private:
  Dictionary keys_;
  std::vector<unsigned> findings_;  // by key: a bit for each thing that some value was
};

}  // namespace sparseflow
