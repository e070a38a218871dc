#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/core/function_ref.h"
#include "runtime/wire/field_numbers.h"
#include "runtime/wire/proto.h"

// Example and SequenceExample messages, and the TFRecord files that hold them.

namespace sparseflow::wire {

// The fields that hold a map by key. A SequenceExample has its context in the field where an Example has its features.
inline constexpr uint32_t kExampleFeatures = ExampleField::kFeatures;
inline constexpr uint32_t kSequenceFeatureLists = 2;

// Takes a field of bytes off the front of a message, if it has this number and fewer than 128 bytes. Nearly all of an
// Example's fields are such, and this takes a fraction of the general reader's time.
inline bool take_short_field(std::string_view& message, uint32_t number, std::string_view& content) {
  constexpr size_t kHeaderBytes = 2;  // a tag and a length
  const uint32_t tag = field_tag(number, WireType::Bytes);
  if (message.size() < kHeaderBytes || static_cast<uint8_t>(message[0]) != tag) return false;
  const size_t size = static_cast<uint8_t>(message[1]);
  if (size > INT8_MAX || size > message.size() - kHeaderBytes) return false;
  content = {message.data() + kHeaderBytes, size};
  message.remove_prefix(kHeaderBytes + size);
  return true;
}

// As map_entry.
inline std::pair<std::string_view, std::string_view> feature_entry(std::string_view entry) {
  std::string_view rest = entry;
  std::string_view key;
  std::string_view message;
  const bool is_usual = take_short_field(rest, MapEntryField::kKey, key) &&
                        take_short_field(rest, MapEntryField::kValue, message) && rest.empty();
  return is_usual ? std::pair(key, message) : map_entry(entry);
}

// Calls visit(key, message) for each entry of a map, in order. The message is a Feature or a FeatureList.
template <class Visit>
void for_each_feature(std::string_view example, Visit visit, uint32_t map_field = kExampleFeatures) {
  for_each_field(example, [&](Field& features) {
    if (features.number() != map_field) return;
    std::string_view entries = features.bytes();
    std::string_view short_entry;
    while (take_short_field(entries, FeaturesField::kFeature, short_entry)) {
      const auto [key, feature] = feature_entry(short_entry);
      visit(key, feature);
    }
    for_each_field(entries, [&](Field& entry) {
      if (entry.number() != FeaturesField::kFeature) return;
      const auto [key, feature] = feature_entry(entry.bytes());
      visit(key, feature);
    });
  });
}

// Calls visit(Feature message) for each step of a FeatureList.
template <class Visit>
void for_each_step(std::string_view feature_list, Visit visit) {
  for_each_field(feature_list, [&](Field& step) {
    if (step.number() == ListWrapperField::kValue) visit(step.bytes());
  });
}

// The field of a Feature that holds values of this type.
template <class T>
constexpr uint32_t list_field_for() {
  if (std::is_same_v<T, std::string_view>) return FeatureField::kBytesList;
  if (std::is_same_v<T, float>) return FeatureField::kFloatList;
  return FeatureField::kInt64List;
}

// Reads the commonest Feature: one short string, or one packed number. False for any other, valid or not.
template <class T>
bool read_single_value(std::string_view feature, T& value) {
  std::string_view list;
  std::string_view bytes;
  if (!take_short_field(feature, list_field_for<T>(), list) || !feature.empty()) return false;
  if (!take_short_field(list, ListWrapperField::kValue, bytes) || !list.empty()) return false;
  if constexpr (std::is_same_v<T, std::string_view>) {
    value = bytes;
    return true;
  } else if constexpr (std::is_same_v<T, float>) {
    if (bytes.size() != sizeof value) return false;
    std::memcpy(&value, bytes.data(), sizeof value);
    return true;
  } else {
    // A varint has 7 bits in each byte, lowest first, and the high bit is set in all bytes but the last.
    constexpr size_t kMostBytes = 9;  // one more could overflow
    if (bytes.empty() || bytes.size() > kMostBytes) return false;
    value = 0;
    for (size_t i = 0; i < bytes.size(); ++i) {
      const auto byte = static_cast<uint8_t>(bytes[i]);
      if ((byte > INT8_MAX) != (i + 1 < bytes.size())) return false;
      value |= static_cast<T>(byte & INT8_MAX) << (7 * i);
    }
    return true;
  }
}

// T is std::string_view, float or int64_t. False if the Feature is a list of another type.
template <class T>
bool append_values(std::string_view feature, std::vector<T>& values) {
  bool fits = true;
  for_each_field(feature, [&](Field& list) {
    if (list.number() != list_field_for<T>()) fits = false;
    if (!fits) return;
    for_each_field(list.bytes(), [&](Field& field) {
      if (field.number() != ListWrapperField::kValue) return;
      if constexpr (std::is_same_v<T, std::string_view>) {
        values.push_back(field.bytes());
      } else {
        field.append_to(values);
      }
    });
  });
  return fits;
}

template <class T>
std::string encode_feature(const std::vector<T>& values) {
  Message list;
  if constexpr (std::is_same_v<T, std::string_view>) {
    for (const T value : values) list.add(ListWrapperField::kValue, value);
  } else {
    list.pack(ListWrapperField::kValue, values);
  }
  return Message().add(list_field_for<T>(), list).take();
}

// A record is its length in 8 bytes, a checksum of the length, its bytes, and a checksum of those.
inline constexpr size_t kRecordHeaderBytes = sizeof(uint64_t) + sizeof(uint32_t);
// Whether the bytes start with a length and its checksum.
bool starts_with_record(std::string_view header);

// Takes the next record from read(into), which returns the bytes it filled. False at the end.
bool read_record(FunctionRef<size_t(std::span<char>)> read, const std::string& source, std::string& record);

}  // namespace sparseflow::wire
