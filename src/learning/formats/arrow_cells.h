#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "learning/formats/arrow_type.h"

// The values of one Arrow array that has no encoding, as numbers or as text.

namespace sparseflow {

// Whether the array's validity bitmap marks this position as null. Positions count from the array's offset.
bool is_marked_null(const ArrowArray& array, int64_t position);

class ArrowCells {
 public:
  ArrowCells(ArrowType type, const ArrowArray& array) : type_(std::move(type)), array_(array) {}

  const ArrowType& type() const { return type_; }
  bool is_null(int64_t position) const { return type_.layout == ArrowLayout::Null || is_marked_null(array_, position); }
  // For the layouts Signed and Unsigned.
  int64_t integer(int64_t position) const;
  void copy_integers(int64_t first, std::span<int64_t> into) const;
  // For a list: where its items begin and end among those of all the lists.
  std::pair<int64_t, int64_t> item_range(int64_t position) const;
  // Dates, times and durations are in seconds.
  double number(int64_t position) const;
  // A null becomes NaN.
  void copy_numbers(int64_t first, std::span<double> into) const;
  // A number keeps all its digits, and NaN is empty. The text is valid until the next call.
  std::string_view text(int64_t position);
  // For a timestamp: the clock of a zone that is so many seconds east of UTC, and that offset.
  std::string_view text_in_zone(int64_t position, int32_t utc_offset);
  // The bytes of all the offsets and of all the text, by which two arrays of strings can be compared. They are empty
  // for another layout, or if there are nulls.
  std::pair<std::string_view, std::string_view> stored_strings() const;

 private:
  // For text, this buffer holds the offsets or the views, and the characters are in those that follow.
  static constexpr int kValuesBuffer = 1;
  static constexpr int kFirstTextBuffer = 2;

  const char* buffer(int64_t number) const { return static_cast<const char*>(array_.buffers[number]); }
  const char* address(int64_t position) const {
    return buffer(kValuesBuffer) + (array_.offset + position) * type_.bytes;
  }

  // Buffers need not be aligned.
  template <class T>
  T at(int64_t position) const {
    T value;
    std::memcpy(&value, address(position), sizeof(T));
    return value;
  }

  template <class Stored, class T>
  void copy_as(int64_t first, std::span<T> into) const;
  void blank_nulls(int64_t first, std::span<double> numbers) const;
  int64_t signed_integer(int64_t position) const;
  uint64_t unsigned_integer(int64_t position) const;
  double floating(int64_t position) const;
  double decimal(int64_t position) const;
  std::string_view text_between_offsets(int64_t position) const;
  std::string_view text_of_view(int64_t position) const;
  double seconds_of(double ticks) const;
  std::string spell_moment(int64_t position) const;
  std::string spelling(int64_t position) const;

  ArrowType type_;
  const ArrowArray& array_;
  std::string last_spelling_;
};

}  // namespace sparseflow
