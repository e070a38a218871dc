#include "front/serve/rest_route.h"

#include <algorithm>
#include <charconv>
#include <string>
#include <utility>

#include "base/core/fail.h"
#include "base/core/text.h"

namespace sparseflow::serve {
namespace {

constexpr std::pair<std::string_view, Route::Action> kVerbs[] = {
    {":predict", Route::Action::Predict},  {":classify", Route::Action::Classify},
    {":regress", Route::Action::Regress},  {":explain", Route::Action::Explain},
    {":similar", Route::Action::Similar},  {":recommend", Route::Action::Recommend},
    {"/metadata", Route::Action::Metadata}};

// Takes the word off the front, if it is there.
bool take_word(std::string_view& path, std::string_view word) {
  const std::string_view start = path.substr(0, word.size());
  if (start != word && ascii_lower(start) != word) return false;
  path.remove_prefix(word.size());
  return true;
}

// Takes a part off the front, and undoes its percent signs. One without two digits stays.
std::string take_name(std::string_view& path) {
  const std::string_view part = path.substr(0, path.find_first_of("/:"));
  path.remove_prefix(part.size());
  std::string name;
  for (size_t at = 0; at < part.size(); ++at) {
    unsigned char byte = 0;
    const char* const digits = part.data() + at + 1;
    const bool is_escape =
        part[at] == '%' && at + 2 < part.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    name += is_escape ? static_cast<char>(byte) : part[at];
    if (is_escape) at += 2;
  }
  return name;
}

[[noreturn]] void refuse_path(std::string_view path) {
  refuse(
      "Malformed request: {}. A path is /v1/models/NAME, perhaps with /versions/N or /labels/L, and then perhaps "
      "/metadata, :predict, :classify, :regress, :explain, :similar or :recommend",
      quote(path));
}

}  // namespace

Route parse_route(std::string_view target) {
  const std::string_view path = target.substr(0, target.find('?'));
  if (path == "/") return {Route::Action::Page};
  if (path == "/health") return {Route::Action::Health};
  if (path == "/metrics") return {Route::Action::Metrics};
  std::string_view rest = path;
  if (!take_word(rest, "/v1/"))
    fail(Code::NotFound, "there is nothing at {}. Models are at /v1/models/NAME", quote(path));
  if (!take_word(rest, "models/")) refuse_path(path);

  Route route{.action = Route::Action::Status, .model = {.name = take_name(rest)}};
  if (take_word(rest, "/versions/")) {
    const std::string digits = take_name(rest);
    route.model.version = parse_integer(digits);
    if (!route.model.version || !std::ranges::all_of(digits, is_digit)) refuse_path(path);
  } else if (take_word(rest, "/labels/")) {
    route.model.label = take_name(rest);
  }
  for (const auto& [verb, action] : kVerbs) {
    if (!take_word(rest, verb)) continue;
    route.action = action;
    break;
  }
  if (!rest.empty() || route.model.name.empty()) refuse_path(path);
  return route;
}

}  // namespace sparseflow::serve
