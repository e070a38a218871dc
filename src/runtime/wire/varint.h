#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The integers of protocol buffers and LevelDB: seven bits a byte, lowest first, and the top bit set where more follow.

namespace sparseflow::wire {

inline constexpr int kVarintBitsPerByte = 7;
inline constexpr uint8_t kVarintContinues = 0x80;

// Removes a number from the front of `bytes`. False if it is cut short, or longer than the ten bytes that 64 bits take.
inline bool take_varint(std::string_view& bytes, uint64_t& value) {
  value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += kVarintBitsPerByte) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= static_cast<uint64_t>(byte & ~kVarintContinues) << shift;
    if (byte < kVarintContinues) return true;
  }
  return false;
}

inline void append_varint(std::string& bytes, uint64_t value) {
  for (; value >= kVarintContinues; value >>= kVarintBitsPerByte) bytes += static_cast<char>(value | kVarintContinues);
  bytes += static_cast<char>(value);
}

// Signed fields number 0, -1, 1, -2 and so on in turn, so that a small negative value is short.
constexpr uint64_t to_zigzag(int64_t value) { return (static_cast<uint64_t>(value) << 1) ^ (value >> 63); }
constexpr int64_t from_zigzag(uint64_t value) { return static_cast<int64_t>((value >> 1) ^ -(value & 1)); }

}  // namespace sparseflow::wire
