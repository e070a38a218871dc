#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "runtime/wire/varint.h"

// The wire format of protocol buffers. A field is a tag, which holds its number and its wire type, and then a value.

namespace sparseflow::wire {

enum class WireType : uint8_t { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };
inline constexpr int kWireTypeBits = 3;

constexpr uint32_t field_tag(uint32_t number, WireType type) {
  return (number << kWireTypeBits) | static_cast<uint32_t>(type);
}

[[noreturn]] void refuse_message(const char* cause);

// One field of a message that is being read.
class Field {
 public:
  // Removes the first field from `message`.
  explicit Field(std::string_view& message) {
    const uint64_t tag = take_integer(message);
    number_ = static_cast<uint32_t>(tag >> kWireTypeBits);
    type_ = static_cast<WireType>(tag % (1 << kWireTypeBits));
    if (number_ == 0 || tag > UINT32_MAX) refuse_message("a field has no valid number");
    switch (type_) {
      case WireType::Varint:
        integer_ = take_integer(message);
        break;
      case WireType::Bytes:
        bytes_ = take_bytes(message, take_integer(message));
        break;
      case WireType::Fixed32:
        bytes_ = take_bytes(message, sizeof(uint32_t));
        break;
      case WireType::Fixed64:
        bytes_ = take_bytes(message, sizeof(uint64_t));
        break;
      default:
        refuse_message("a field has an unknown wire type");
    }
  }

  uint32_t number() const { return number_; }

  template <class T>
  T as() const {
    if constexpr (std::is_floating_point_v<T>) {
      return fixed<T>();
    } else {
      expect(WireType::Varint);
      return static_cast<T>(static_cast<int64_t>(integer_));
    }
  }
  uint32_t fixed32() const { return fixed<uint32_t>(); }
  std::string_view bytes() const {
    expect(WireType::Bytes);
    return bytes_;
  }

  // Adds the numbers of a repeated field, packed or not.
  template <class List>
  void append_to(List& list) const {
    using T = typename List::value_type;
    if (type_ != WireType::Bytes) {
      list.push_back(as<T>());
      return;
    }
    for (std::string_view packed = bytes_; !packed.empty();) {
      if constexpr (std::is_floating_point_v<T>) {
        list.push_back(value_in<T>(take_bytes(packed, sizeof(T))));
      } else {
        list.push_back(static_cast<T>(take_integer(packed)));
      }
    }
  }

 private:
  static uint64_t take_integer(std::string_view& rest) {
    uint64_t value = 0;
    if (!take_varint(rest, value)) refuse_message("a number is cut short or too long");
    return value;
  }
  static std::string_view take_bytes(std::string_view& rest, uint64_t count) {
    if (count > rest.size()) refuse_message("a field is cut short");
    const std::string_view taken(rest.data(), count);
    rest.remove_prefix(count);
    return taken;
  }
  template <class T>
  static T value_in(std::string_view bytes) {
    T value;
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }

  void expect(WireType type) const {
    if (type_ != type) refuse_message("a field has the wrong wire type");
  }
  template <class T>
  T fixed() const {
    expect(sizeof(T) == sizeof(uint32_t) ? WireType::Fixed32 : WireType::Fixed64);
    return value_in<T>(bytes_);
  }

  uint32_t number_;
  WireType type_;
  uint64_t integer_ = 0;    // of a varint
  std::string_view bytes_;  // of any other wire type
};

// Calls visit(Field&) for each field. Bad bytes are Code::InvalidArgument.
template <class Visit>
void for_each_field(std::string_view message, Visit visit) {
  while (!message.empty()) {
    Field field(message);
    visit(field);
  }
}

// The last field of this number, or an empty view if there is none.
std::string_view bytes_field(std::string_view message, uint32_t number);
// Every field of this number, in order.
std::vector<std::string_view> bytes_fields(std::string_view message, uint32_t number);

// An entry of a map from strings to strings or messages.
std::pair<std::string_view, std::string_view> map_entry(std::string_view entry);

// Writes a message as proto3 does. The caller adds fields in ascending order.
class Message {
 public:
  // Written even if it is zero or empty, as an alternative, a member of a list or a sub-message must be.
  template <class T>
  Message& add(uint32_t number, const T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      add_fixed(number, value);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      const std::string_view text = value;
      append_varint(bytes_, field_tag(number, WireType::Bytes));
      append_varint(bytes_, text.size());
      bytes_ += text;
    } else {
      append_varint(bytes_, field_tag(number, WireType::Varint));
      append_varint(bytes_, static_cast<int64_t>(value));
    }
    return *this;
  }
  // Left out if it is zero or empty.
  template <class T>
  Message& set(uint32_t number, const T& value) {
    if (value != T{}) add(number, value);
    return *this;
  }
  // A packed repeated field, left out if it is empty.
  template <class List>
  Message& pack(uint32_t number, const List& list) {
    std::string packed;
    for (const auto value : list) {
      if constexpr (std::is_floating_point_v<decltype(value)>) {
        packed.append(reinterpret_cast<const char*>(&value), sizeof value);
      } else {
        append_varint(packed, static_cast<int64_t>(value));
      }
    }
    return set(number, packed);
  }
  Message& add_fixed32(uint32_t number, uint32_t value) {
    add_fixed(number, value);
    return *this;
  }
  // An entry of a map from strings to strings or messages.
  Message& add_entry(uint32_t number, std::string_view key, std::string_view value);

  operator std::string_view() const { return bytes_; }
  std::string take() { return std::move(bytes_); }

 private:
  template <class T>
  void add_fixed(uint32_t number, T value) {
    append_varint(bytes_, field_tag(number, sizeof(T) == sizeof(uint32_t) ? WireType::Fixed32 : WireType::Fixed64));
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  std::string bytes_;
};

}  // namespace sparseflow::wire
