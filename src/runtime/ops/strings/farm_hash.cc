// Each range of lengths has a formula of its own. The constants and the order of the steps define the hashes, and have
// no other meaning.

#include "runtime/ops/strings/farm_hash.h"

#include <bit>
#include <cstring>
#include <utility>

namespace sparseflow::strings {
namespace {

using std::rotr;

constexpr uint64_t kPrime0 = 0xc3a5c85c97cb3127;
constexpr uint64_t kPrime1 = 0xb492b66fbe98f273;
constexpr uint64_t kPrime2 = 0x9ae16a3b2f90404f;
constexpr size_t kFarmBlockBytes = 64;

template <class Word = uint64_t>
uint64_t word_at(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

uint64_t fold_high_bits(uint64_t word) { return word ^ (word >> 47); }

uint64_t mix_two(uint64_t first, uint64_t second, uint64_t multiplier = 0x9ddfea08eb382d69) {
  const uint64_t both = fold_high_bits((first ^ second) * multiplier);
  return fold_high_bits((second ^ both) * multiplier) * multiplier;
}

uint64_t multiplier_for(size_t length) { return kPrime2 + 2 * length; }

uint64_t hash_up_to_16(std::string_view bytes) {
  const size_t length = bytes.size();
  const char* const start = bytes.data();
  const char* const end = start + length;
  const uint64_t multiplier = multiplier_for(length);
  if (length >= 8) {
    const uint64_t head = word_at(start) + kPrime2;
    const uint64_t tail = word_at(end - 8);
    return mix_two(rotr(tail, 37) * multiplier + head, (rotr(head, 25) + tail) * multiplier, multiplier);
  }
  if (length >= 4) return mix_two(length + (word_at<uint32_t>(start) << 3), word_at<uint32_t>(end - 4), multiplier);
  if (length == 0) return kPrime2;
  const uint64_t head = word_at<uint8_t>(start) + (word_at<uint8_t>(start + length / 2) << 8);
  const uint64_t tail = length + (word_at<uint8_t>(end - 1) << 2);
  return fold_high_bits((head * kPrime2) ^ (tail * kPrime0)) * kPrime2;
}

uint64_t hash_up_to_64(std::string_view bytes) {
  const char* const start = bytes.data();
  const char* const end = start + bytes.size();
  const uint64_t multiplier = multiplier_for(bytes.size());
  const auto sum_of = [](uint64_t a, uint64_t b, uint64_t c, uint64_t d) { return rotr(a + b, 43) + rotr(c, 30) + d; };
  const bool is_short = bytes.size() <= 32;

  const uint64_t a = word_at(start) * (is_short ? kPrime1 : kPrime2);
  const uint64_t b = word_at(start + 8);
  const uint64_t c = word_at(end - 8) * multiplier;
  const uint64_t outer_sum = sum_of(a, b, c, word_at(end - 16) * kPrime2);
  const uint64_t outer_hash = mix_two(outer_sum, a + rotr(b + kPrime2, 18) + c, multiplier);
  if (is_short) return outer_hash;

  const uint64_t e = word_at(start + 16) * multiplier;
  const uint64_t f = word_at(start + 24);
  const uint64_t g = (outer_sum + word_at(end - 32)) * multiplier;
  const uint64_t h = (outer_hash + word_at(end - 24)) * multiplier;
  return mix_two(sum_of(e, f, g, h), e + rotr(f + a, 18) + g, multiplier);
}

Hash128 weak_hash_of_32(const char* bytes, uint64_t seed, uint64_t second_seed) {
  const uint64_t first = seed + word_at(bytes);
  const uint64_t sum = first + word_at(bytes + 8) + word_at(bytes + 16);
  const uint64_t last = word_at(bytes + 24);
  return {.low = sum + last, .high = rotr(second_seed + first + last, 21) + rotr(sum, 44) + first};
}

// What both fingerprints carry through a long string.
struct FarmState {
  uint64_t x;
  uint64_t y;
  uint64_t z;
  Hash128 v = {};
  Hash128 w = {};

  void add_block(const char* block, uint64_t multiplier = kPrime1, uint64_t weight = 1) {
    x = (rotr(x + y + v.low + word_at(block + 8), 37) * multiplier) ^ (w.high * weight);
    y = rotr(y + v.high + word_at(block + 48), 42) * multiplier + v.low * weight + word_at(block + 40);
    z = rotr(z + w.low, 33) * multiplier;
    v = weak_hash_of_32(block, v.high * multiplier, x + w.low);
    w = weak_hash_of_32(block + 32, z + w.high, y + word_at(block + 16));
    std::swap(x, z);
  }
};

uint64_t hash_over_64(std::string_view bytes) {
  constexpr uint64_t kSeed = 81;
  constexpr uint64_t kY = kSeed * kPrime1 + 113;
  const char* const last_block = bytes.data() + bytes.size() - kFarmBlockBytes;
  FarmState state{
      .x = kSeed * kPrime2 + word_at(bytes.data()), .y = kY, .z = fold_high_bits(kY * kPrime2 + 113) * kPrime2};
  for (; bytes.size() > kFarmBlockBytes; bytes.remove_prefix(kFarmBlockBytes)) state.add_block(bytes.data());

  // The last block overlaps the one before it.
  auto& [x, y, z, v, w] = state;
  const uint64_t multiplier = kPrime1 + 2 * (z & 0xff);
  w.low += bytes.size() - 1;
  v.low += w.low;
  w.low += v.low;
  state.add_block(last_block, multiplier, /*weight=*/9);
  return mix_two(mix_two(v.low, w.low, multiplier) + fold_high_bits(y) * kPrime0 + z,
                 mix_two(v.high, w.high, multiplier) + x, multiplier);
}

Hash128 seeded_hash_under_128(std::string_view bytes, Hash128 seed) {
  const char* const end = bytes.data() + bytes.size();
  auto [a, b] = seed;
  uint64_t c = 0;
  uint64_t d = 0;
  if (bytes.size() <= 16) {
    a = fold_high_bits(a * kPrime1) * kPrime1;
    c = b * kPrime1 + hash_up_to_16(bytes);
    d = fold_high_bits(a + (bytes.size() >= 8 ? word_at(bytes.data()) : c));
  } else {
    c = mix_two(word_at(end - 8) + kPrime1, a);
    d = mix_two(b + bytes.size(), c + word_at(end - 16));
    a += d;
    const auto scrambled = [](const char* at) { return fold_high_bits(word_at(at) * kPrime1) * kPrime1; };
    for (; bytes.size() > 16; bytes.remove_prefix(16)) {
      a = (a ^ scrambled(bytes.data())) * kPrime1;
      b ^= a;
      c = (c ^ scrambled(bytes.data() + 8)) * kPrime1;
      d ^= c;
    }
  }
  a = mix_two(a, c);
  b = mix_two(d, b);
  return {.low = a ^ b, .high = mix_two(b, a)};
}

Hash128 seeded_hash(std::string_view bytes, Hash128 seed) {
  constexpr size_t kRoundBytes = 2 * kFarmBlockBytes;
  if (bytes.size() < kRoundBytes) return seeded_hash_under_128(bytes, seed);
  FarmState state{.x = seed.low, .y = seed.high, .z = bytes.size() * kPrime1};
  auto& [x, y, z, v, w] = state;
  v.low = rotr(y ^ kPrime1, 49) * kPrime1 + word_at(bytes.data());
  v.high = rotr(v.low, 42) * kPrime1 + word_at(bytes.data() + 8);
  w.low = rotr(y + z, 35) * kPrime1 + x;
  w.high = rotr(x + word_at(bytes.data() + 88), 53) * kPrime1;
  for (; bytes.size() >= kRoundBytes; bytes.remove_prefix(kRoundBytes)) {
    state.add_block(bytes.data());
    state.add_block(bytes.data() + kFarmBlockBytes);
  }
  x += rotr(v.low + z, 49) * kPrime0;
  y = y * kPrime0 + rotr(w.high, 37);
  z = z * kPrime0 + rotr(w.low, 27);
  w.low *= 9;
  v.low *= kPrime0;

  // The rest is taken from the end, in pieces of which the last may overlap the rounds.
  constexpr size_t kPieceBytes = 32;
  const char* piece = bytes.data() + bytes.size();
  while (piece > bytes.data()) {
    piece -= kPieceBytes;
    y = rotr(x + y, 42) * kPrime0 + v.high;
    w.low += word_at(piece + 16);
    x = x * kPrime0 + w.low;
    z += w.high + word_at(piece);
    w.high += v.low;
    v = weak_hash_of_32(piece, v.low + z, v.high);
    v.low *= kPrime0;
  }
  x = mix_two(x, v.low);
  y = mix_two(y + z, w.low);
  return {.low = mix_two(x + v.high, w.high) + y, .high = mix_two(x + w.high, y + v.high)};
}

}  // namespace

uint64_t farm_hash(std::string_view bytes) {
  if (bytes.size() <= 16) return hash_up_to_16(bytes);
  return bytes.size() <= kFarmBlockBytes ? hash_up_to_64(bytes) : hash_over_64(bytes);
}

Hash128 farm_hash_128(std::string_view bytes) {
  if (bytes.size() < sizeof(Hash128)) return seeded_hash(bytes, {.low = kPrime0, .high = kPrime1});
  const Hash128 seed = {.low = word_at(bytes.data()), .high = word_at(bytes.data() + 8) + kPrime0};
  return seeded_hash(bytes.substr(sizeof seed), seed);
}

}  // namespace sparseflow::strings
