#include "front/serve/json_queries.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/core/fail.h"
#include "base/core/text.h"

namespace sparseflow::serve {

std::string id_in(JsonValue value, std::string_view noun) {
  if (!value.is(JsonValue::Kind::String) && !value.is(JsonValue::Kind::Number)) value.refuse_as_not(noun);
  return std::string(value.text());
}

std::vector<std::string> ids_in(JsonValue value, std::string_view noun) {
  if (!value.is(JsonValue::Kind::List)) return {id_in(value, noun)};
  std::vector<std::string> ids;
  for (const JsonValue id : value.items()) ids.push_back(id_in(id, noun));
  return ids;
}

size_t top_in(JsonValue value) {
  const std::optional<int64_t> top = value.is(JsonValue::Kind::Number) ? parse_integer(value.text()) : std::nullopt;
  if (!top || *top < 1) value.refuse_as_not("an integer of 1 or more");
  return *top;
}

void refuse_other_keys(JsonValue object, std::initializer_list<std::string_view> known) {
  for (const auto [key, value] : object.members()) {
    if (std::ranges::count(known, key) == 0 && key != "signature_name")
      refuse("{} has the key {}, but takes only: {}", object.place(), quote(key), fmt::join(known, ", "));
  }
}

}  // namespace sparseflow::serve
