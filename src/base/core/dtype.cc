#include "sparseflow/core/dtype.h"

#include <cmath>
#include <ostream>

namespace sparseflow {
namespace {

#ifdef __aarch64__
using NativeHalf = __fp16;  // GCC has no _Float16 in C++ there before version 13
#else
using NativeHalf = _Float16;
#endif

struct DtypeFacts {
  std::string_view name;
  size_t size;
};

// In the order of DataType.
constexpr DtypeFacts kDtypeFacts[] = {{"invalid", 0},
                                      {"float32", 4},
                                      {"float64", 8},
                                      {"int32", 4},
                                      {"uint8", 1},
                                      {"int16", 2},
                                      {"int8", 1},
                                      {"string", sizeof(TString)},
                                      {"complex64", 8},
                                      {"int64", 8},
                                      {"bool", 1},
                                      {"qint8", 1},
                                      {"quint8", 1},
                                      {"qint32", 4},
                                      {"bfloat16", 2},
                                      {"qint16", 2},
                                      {"quint16", 2},
                                      {"uint16", 2},
                                      {"complex128", 16},
                                      {"float16", 2},
                                      {"resource", sizeof(ResourceHandle)},
                                      {"variant", sizeof(VariantHandle)},
                                      {"uint32", 4},
                                      {"uint64", 8}};

const DtypeFacts& facts_of(DataType dtype) {
  const auto number = static_cast<size_t>(dtype);
  return kDtypeFacts[number < std::size(kDtypeFacts) ? number : 0];
}

}  // namespace

std::string_view dtype_name(DataType dtype) { return facts_of(dtype).name; }
size_t dtype_size(DataType dtype) { return facts_of(dtype).size; }
std::ostream& operator<<(std::ostream& out, DataType dtype) { return out << dtype_name(dtype); }

Half::Half(float value) : bits(std::bit_cast<uint16_t>(static_cast<NativeHalf>(value))) {}
Half::operator float() const { return std::bit_cast<NativeHalf>(bits); }

BFloat16::BFloat16(float value) {
  constexpr uint16_t kQuietNan = 0x7fc0;
  const auto wide = std::bit_cast<uint32_t>(value);
  // Rounds to the nearest, and a tie to even: it adds just under half of the last kept bit, or half if that bit is set.
  const uint32_t last_kept_bit = (wide >> 16) & 1;
  const uint32_t rounded = wide + 0x7fff + last_kept_bit;
  bits = std::isnan(value) ? kQuietNan : rounded >> 16;
}

}  // namespace sparseflow
