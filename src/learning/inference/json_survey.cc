#include "learning/inference/json_survey.h"

#include <cstdint>
#include <cstdlib>

#include "base/core/text.h"
#include "learning/formats/numbers.h"
#include "learning/table/dates.h"

namespace sparseflow {
namespace {

constexpr int64_t kMillisecondsASecond = 1000;
constexpr int64_t kMillisecondsADay = 86'400'000;

constexpr unsigned bit_of(JsonKind kind) { return 1U << static_cast<int>(kind); }

// What else a number may be.
enum NumberFinding : unsigned {
  kFraction = bit_of(JsonKind::Other) << 1,  // or too long for 64 bits
  kLongCode = kFraction << 1,
  kNotZero = kLongCode << 1,
  kNotWholeDays = kNotZero << 1,  // as milliseconds, like the next two
  kNotWholeSeconds = kNotWholeDays << 1,
  kNotRecent = kNotWholeSeconds << 1,
};

constexpr unsigned kKindBits = kFraction - 1;

unsigned findings_of_number(std::string_view text) {
  constexpr int64_t kYear1980 = 315'532'800'000;
  constexpr int64_t kYear2100 = 4'102'444'800'000;
  unsigned findings = may_be_code(text) ? unsigned{kLongCode} : 0;
  const std::optional<int64_t> number = parse_integer(text);
  if (!number) return findings | kFraction;
  if (*number != 0) findings |= kNotZero;
  if (*number % kMillisecondsADay != 0) findings |= kNotWholeDays;
  if (*number % kMillisecondsASecond != 0) findings |= kNotWholeSeconds;
  if (*number < kYear1980 || *number > kYear2100) findings |= kNotRecent;
  return findings;
}

bool is_named_like_date(std::string_view key) {
  const std::string name = ascii_lower(key);
  return name.find("date") != std::string::npos || name.find("time") != std::string::npos || name.ends_with("_at") ||
         key.ends_with("At");
}

// Barcodes and ids have as many digits as recent times, so the size alone is not enough.
bool are_epoch_dates(unsigned findings, std::string_view key) {
  if ((findings & kFraction) != 0 || (findings & kNotZero) == 0) return false;
  if ((findings & kNotWholeDays) == 0) return true;
  return (findings & kNotRecent) == 0 && ((findings & kNotWholeSeconds) == 0 || is_named_like_date(key));
}

}  // namespace

std::optional<std::string> date_of_milliseconds(std::string_view text) {
  constexpr int64_t kMaxSeconds = 10'000'000'000;  // the year 2286, or as milliseconds April 1970
  constexpr int64_t kYear1 = -62'135'596'800'000;
  constexpr int64_t kYear10000 = 253'402'300'800'000;
  const std::optional<int64_t> number = parse_integer(text);
  if (!number || *number < kYear1 || *number >= kYear10000) return std::nullopt;
  if (std::abs(*number) < kMaxSeconds && *number % kMillisecondsADay != 0) return std::nullopt;
  return iso_timestamp(*number, kMillisecondsASecond);
}

void JsonSurvey::add(std::string_view key, JsonCell cell) {
  const uint32_t code = keys_.add(key);
  if (code == findings_.size()) findings_.push_back(0);
  if (cell.kind != JsonKind::Null) findings_[code] |= bit_of(cell.kind);
  if (cell.kind == JsonKind::Number) findings_[code] |= findings_of_number(cell.text);
}

void JsonSurvey::add(const JsonSurvey& later) {
  for (uint32_t key = 0; key < later.keys_.size(); ++key) {
    const uint32_t code = keys_.add(later.keys_[key]);
    if (code == findings_.size()) findings_.push_back(0);
    findings_[code] |= later.findings_[key];
  }
}

StoredColumn JsonSurvey::stored(uint32_t key) const {
  const unsigned findings = findings_[key];
  const unsigned kinds = findings & kKindBits;
  if (kinds == 0) return {.has_values = false};
  if ((kinds & bit_of(JsonKind::Other)) != 0) return {.type = StoredType::Unreadable, .content = "objects"};
  if ((kinds & bit_of(JsonKind::OtherList)) != 0) {
    return {.type = StoredType::OtherLists,
            .content = "lists of other things than strings or whole numbers",
            .arrow_type = "+l"};
  }
  if (kinds == bit_of(JsonKind::Tags)) return {.type = StoredType::Tags, .content = "lists", .arrow_type = "+l"};
  if (kinds == bit_of(JsonKind::Boolean)) return {.arrow_type = "b"};
  if (kinds != bit_of(JsonKind::Number)) return {};
  const bool has_fractions = (findings & kFraction) != 0;
  // A double would lose the last digits of a long id.
  const char* const type_with_fractions = (findings & kLongCode) != 0 ? "" : "g";
  return {.arrow_type = has_fractions ? type_with_fractions : "l",
          .looks_like_dates = are_epoch_dates(findings, keys_[key])};
}

bool JsonSurvey::has_only_plain_numbers(uint32_t key) const {
  return (findings_[key] & (kKindBits | kLongCode) & ~bit_of(JsonKind::Number)) == 0;
}

}  // namespace sparseflow
