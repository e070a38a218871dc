#include "runtime/wire/checksum.h"

#include <array>

namespace sparseflow::wire {
namespace {

// Castagnoli's polynomial, with its bits reversed.
constexpr uint32_t kCrcPolynomial = 0x82f63b78;

// A state is a polynomial modulo Castagnoli's, whose highest bit is the constant term.
constexpr uint32_t times_x(uint32_t state) { return (state >> 1) ^ ((state & 1) * kCrcPolynomial); }

// What each value of a state's lowest byte becomes in eight steps.
constexpr std::array<uint32_t, 256> kPastByte = [] {
  std::array<uint32_t, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = byte;
    for (int bit = 0; bit < 8; ++bit) table[byte] = times_x(table[byte]);
  }
  return table;
}();

#ifdef __x86_64__
constexpr uint32_t kOne = 1U << 31;
constexpr size_t kStreamBytes = 4096;

constexpr uint32_t product(uint32_t a, uint32_t b) {
  uint32_t sum = 0;
  for (; a != 0; a <<= 1) {
    if ((a & kOne) != 0) sum ^= b;
    b = times_x(b);
  }
  return sum;
}

// What a state is multiplied by when a stream's length of zeros follows it.
constexpr uint32_t kPastStream = [] {
  uint32_t power = times_x(kOne);
  for (size_t bits = 1; bits < 8 * kStreamBytes; bits *= 2) power = product(power, power);
  return power;
}();

// Removes whole 64-bit words from `bytes`, and adds them to the state with the processor's CRC-32C instruction.
[[gnu::target("sse4.2")]] uint32_t add_words(std::string_view& bytes, uint64_t state) {
  // The instruction takes three cycles, but one can start in each. So three streams go side by side, and are then
  // joined.
  for (; bytes.size() >= 3 * kStreamBytes; bytes.remove_prefix(3 * kStreamBytes)) {
    const auto word_at = [&](size_t at) { return load_fixed<uint64_t>({bytes.data() + at, sizeof(uint64_t)}); };
    uint64_t second = 0;
    uint64_t third = 0;
    for (size_t at = 0; at < kStreamBytes; at += sizeof(uint64_t)) {
      state = __builtin_ia32_crc32di(state, word_at(at));
      second = __builtin_ia32_crc32di(second, word_at(at + kStreamBytes));
      third = __builtin_ia32_crc32di(third, word_at(at + 2 * kStreamBytes));
    }
    state = product(kPastStream, static_cast<uint32_t>(state)) ^ second;
    state = product(kPastStream, static_cast<uint32_t>(state)) ^ third;
  }
  while (bytes.size() >= sizeof(uint64_t)) {
    state = __builtin_ia32_crc32di(state, load_fixed<uint64_t>(bytes));
    bytes.remove_prefix(sizeof(uint64_t));
  }
  return static_cast<uint32_t>(state);
}
#endif

}  // namespace

uint32_t crc32c(std::string_view bytes, uint32_t before) {
  uint32_t state = ~before;
#ifdef __x86_64__
  if (__builtin_cpu_supports("sse4.2")) state = add_words(bytes, state);
#endif
  for (const unsigned char byte : bytes) state = (state >> 8) ^ kPastByte[(state ^ byte) & 0xff];
  return ~state;
}

}  // namespace sparseflow::wire
