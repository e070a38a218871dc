#pragma once

#include <bit>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string_view>
#include <type_traits>

#include "sparseflow/core/tstring.h"

namespace sparseflow {

// TensorFlow's element types, with its numbers.
enum class DataType {
  Invalid = 0,
  Float,
  Double,
  Int32,
  UInt8,
  Int16,
  Int8,
  String,
  Complex64,
  Int64,
  Bool,
  QInt8,
  QUInt8,
  QInt32,
  BFloat16,
  QInt16,
  QUInt16,
  UInt16,
  Complex128,
  Half,
  Resource,
  Variant,
  UInt32,
  UInt64,
};

// As NumPy spells it: "float32".
std::string_view dtype_name(DataType dtype);
// The bytes of one element, or 0 for a type that no tensor can hold.
size_t dtype_size(DataType dtype);
std::ostream& operator<<(std::ostream& out, DataType dtype);

// The two 16-bit floats are for storage. Arithmetic is done in float.
struct Half {
  Half() = default;
  Half(float value);
  operator float() const;
  uint16_t bits;
};

struct BFloat16 {
  BFloat16() = default;
  BFloat16(float value);
  operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
  uint16_t bits;
};

// The element of a resource tensor: the place of a variable, table or ensemble in a session or context.
class ResourceSlot;
using ResourceHandle = std::shared_ptr<ResourceSlot>;

template <class T>
consteval DataType dtype_of() {
  using enum DataType;
  if constexpr (std::is_same_v<T, bool>) {
    return Bool;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    return sizeof(T) == 1 ? Int8 : sizeof(T) == 2 ? Int16 : sizeof(T) == 4 ? Int32 : Int64;
  } else if constexpr (std::is_integral_v<T>) {
    return sizeof(T) == 1 ? UInt8 : sizeof(T) == 2 ? UInt16 : sizeof(T) == 4 ? UInt32 : UInt64;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? Float : Double;
  } else if constexpr (std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>) {
    return sizeof(T) == 8 ? Complex64 : Complex128;
  } else if constexpr (std::is_same_v<T, sparseflow::Half> || std::is_same_v<T, sparseflow::BFloat16>) {
    return std::is_same_v<T, sparseflow::Half> ? Half : BFloat16;
  } else if constexpr (std::is_same_v<T, TString>) {
    return String;
  } else {
    static_assert(std::is_same_v<T, ResourceHandle>, "no tensor holds this type; for text, use TString");
    return Resource;
  }
}

}  // namespace sparseflow
