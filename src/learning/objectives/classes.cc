#include "learning/objectives/classes.h"

#include <fmt/format.h>
#include <tsl/robin_set.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "base/core/random.h"
#include "base/core/text.h"
#include "learning/table/booleans.h"
#include "learning/table/names.h"
#include "learning/table/unicode.h"

namespace sparseflow {
namespace {

struct NumberHash {
  // Adding 0 turns -0 into 0, which it equals.
  size_t operator()(double number) const { return mix_bits(std::bit_cast<uint64_t>(number + 0.0)); }
};

std::vector<std::string> strings_in_order_of_appearance(const Column& label) {
  std::vector<std::string> strings;
  std::vector<uint8_t> is_seen(label.values.size());
  for (const uint32_t code : label.codes) {
    if (is_seen[code] != 0) continue;
    is_seen[code] = 1;
    if (!label.values[code].empty()) strings.push_back(label.values[code]);
  }
  return strings;
}

std::vector<std::string> strings_in_listed_order(const Column& label) {
  std::vector<uint8_t> is_used(label.values.size());
  for (const uint32_t code : label.codes) is_used[code] = 1;
  std::vector<std::string> strings;
  for (size_t code = 0; code < is_used.size(); ++code) {
    if (is_used[code] != 0 && !label.values[code].empty()) strings.push_back(label.values[code]);
  }
  return strings;
}

// Files that were joined may have both False and 0. If all the classes are booleans, the first complete pair stands for
// them. Single letters may mean anything, so they count only beside the words that they shorten.
std::vector<std::string> with_booleans_merged(std::vector<std::string> classes) {
  std::map<BooleanSpelling, std::map<bool, std::string>> pairs;
  for (const std::string& name : classes) {
    const std::optional<WrittenBoolean> boolean = read_boolean(name);
    if (!boolean) return classes;
    pairs[boolean->spelling].emplace(boolean->value, name);
  }
  if (pairs.size() < 2) return classes;
  if (pairs.contains(BooleanSpelling::TF) && !pairs.contains(BooleanSpelling::TrueFalse)) return classes;
  if (pairs.contains(BooleanSpelling::YN) && !pairs.contains(BooleanSpelling::YesNo)) return classes;
  for (const auto& [spelling, pair] : pairs) {
    if (pair.size() == 2) return {pair.at(false), pair.at(true)};
  }
  return classes;
}

}  // namespace

bool are_too_many_classes(size_t classes, size_t rows) {
  // More than this need two rows a class.
  constexpr size_t kManyClasses = 100;
  return classes > kMaxClasses || (classes > kManyClasses && 2 * classes > rows);
}

void blank_missing_labels(Column& label, const std::vector<std::string>& missing,
                          const std::vector<std::string>& classes) {
  if (!label.holds_strings()) return;
  const std::vector<std::string> words = possible_entries(missing);
  std::vector<std::string> values(label.values.begin(), label.values.end());
  for (std::string& value : values) {
    const std::string_view text = trimmed(value);
    const bool is_missing = text.empty() || std::ranges::count(words, text) > 0;
    if (is_missing && std::ranges::count(classes, value) == 0) value.clear();
  }
  label.values = std::move(values);
}

std::vector<std::string> text_classes(const Column& label, ClassOrder order, const Collective& collective) {
  if (order == ClassOrder::AsListed) {
    std::vector<std::string> listed = strings_in_listed_order(label);
    // Several processes have a list each, so only sorting gives them one order.
    if (collective.is_distributed()) std::ranges::sort(listed);
    return collective.set_union(std::move(listed));
  }
  std::map<std::string, std::string> first_spelling;
  for (const std::string& spelling : collective.concatenate(strings_in_order_of_appearance(label)))
    first_spelling.emplace(case_folded(spelling), spelling);
  std::vector<std::string> classes;
  classes.reserve(first_spelling.size());
  for (const auto& [folded, spelling] : first_spelling) classes.push_back(spelling);
  if (order == ClassOrder::ByCodePoint) {
    std::ranges::sort(classes);
    return classes;
  }
  if (std::ranges::all_of(classes, [](const std::string& name) { return parse_double(name).has_value(); }))
    std::ranges::stable_sort(classes, {}, [](const std::string& name) { return parse_double(name); });
  return with_booleans_merged(std::move(classes));
}

std::optional<std::vector<double>> distinct_values(const Column& label, size_t max_count,
                                                   const Collective& collective) {
  constexpr size_t kInitialBuckets = 64;
  tsl::robin_set<double, NumberHash> seen(kInitialBuckets);
  for (const double number : label.numbers) {
    if (std::isnan(number)) continue;
    seen.insert(number);
    if (seen.size() > max_count) break;
  }
  std::vector<double> values(seen.begin(), seen.end());
  std::ranges::sort(values);
  values = collective.set_union(std::move(values));
  if (values.size() > max_count) return std::nullopt;
  return values;
}

std::vector<std::string> spellings_of(const Column& label, const std::vector<double>& values,
                                      const Collective& collective) {
  std::vector<std::string> own;
  for (const double value : values) {
    const auto found = std::ranges::find(label.spellings, value, &std::pair<double, std::string>::first);
    own.push_back(found != label.spellings.end() ? found->second : "");
  }
  // One list after another, with an empty string where a process has no spelling.
  const std::vector<std::string> lists = collective.concatenate(std::move(own));
  std::vector<std::string> spellings(values.size());
  for (size_t i = 0; i < lists.size(); ++i) {
    std::string& spelling = spellings[i % values.size()];
    if (spelling.empty()) spelling = lists[i];
  }
  for (size_t i = 0; i < values.size(); ++i) {
    if (spellings[i].empty()) spellings[i] = fmt::format("{}", values[i]);
  }
  return spellings;
}

}  // namespace sparseflow
