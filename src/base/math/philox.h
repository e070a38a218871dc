#pragma once

#include <array>
#include <atomic>
#include <cstdint>

// TensorFlow's random stream: Philox4x32-10 (Salmon et al. 2011), and TensorFlow's conversions of its words.

namespace sparseflow {

// Reads the stream from some position on. Each value of a 128-bit counter gives a block of four 32-bit words.
class PhiloxReader {
 public:
  PhiloxReader(uint64_t seed, uint64_t seed2, uint64_t block)
      : seed_(seed), block_((static_cast<__uint128_t>(seed2) << 64) | block) {}

  // A reader that starts `blocks` blocks after the one that this reader would compute next.
  PhiloxReader after(uint64_t blocks) const {
    PhiloxReader later(seed_, 0, 0);
    later.block_ = block_ + blocks;
    return later;
  }

  uint32_t bits32() {
    if (next_ == kBlockWords) refill();
    const uint32_t word = words_[next_];
    ++next_;
    return word;
  }
  uint64_t bits64() {
    const uint64_t low = bits32();
    const uint64_t high = bits32();
    return (high << 32) | low;
  }
  // In [0, 1), from as many bits as a float's mantissa has: the low 23 of a word.
  float unit32() { return static_cast<float>(bits32() & 0x7fffff) * 0x1p-23F; }
  // In [0, 1), from as many bits as a double's mantissa has: the low 20 of one word and all 32 of the next.
  double unit64() {
    const uint64_t high = bits32() & 0xfffff;
    const uint64_t low = bits32();
    return static_cast<double>((high << 32) | low) * 0x1p-52;
  }
  // In [0, limit), for an unsigned T. Draws under 2^bits mod limit would bias the result, so they are rejected.
  template <class T>
  T below(T limit) {
    while (true) {
      const T bits = sizeof(T) == sizeof(uint32_t) ? bits32() : bits64();
      // The threshold is below the limit, so most draws are accepted without the division that finds it.
      if (bits >= limit || bits >= rejection_threshold(limit)) return bits % limit;
    }
  }

 private:
  static constexpr int kBlockWords = 4;
  using Block = std::array<uint32_t, kBlockWords>;

  // 2^bits mod limit, since unsigned negation gives 2^bits - limit.
  template <class T>
  static T rejection_threshold(T limit) {
    return static_cast<T>(-limit) % limit;
  }

  void refill() {
    constexpr int kRounds = 10;
    const auto word = [](auto number, int position) { return static_cast<uint32_t>(number >> (32 * position)); };
    Block words = {word(block_, 0), word(block_, 1), word(block_, 2), word(block_, 3)};
    uint32_t low_key = word(seed_, 0);
    uint32_t high_key = word(seed_, 1);
#pragma GCC unroll 10
    for (int round = 0; round < kRounds; ++round) {
      const uint64_t first = uint64_t{0xd2511f53} * words[0];
      const uint64_t second = uint64_t{0xcd9e8d57} * words[2];
      words = {word(second, 1) ^ words[1] ^ low_key, word(second, 0), word(first, 1) ^ words[3] ^ high_key,
               word(first, 0)};
      low_key += 0x9e3779b9;
      high_key += 0xbb67ae85;
    }
    words_ = words;
    ++block_;
    next_ = 0;
  }

  uint64_t seed_;
  __uint128_t block_;
  Block words_{};
  int next_ = kBlockWords;
};

// The stream of one instance of an op. Each call reserves a fixed number of blocks, however many it reads.
class PhiloxStream {
 public:
  // Two seeds of 0 ask for unpredictable ones.
  PhiloxStream(int64_t seed, int64_t seed2);

  PhiloxReader reserve(uint64_t blocks) {
    const uint64_t first_block = position_.fetch_add(blocks);
    return {seed_, seed2_, first_block};
  }
  // Takes back the last reservation. The caller keeps other calls out in between.
  void cancel(uint64_t blocks) { position_ -= blocks; }

 private:
  uint64_t seed_;
  uint64_t seed2_;
  std::atomic<uint64_t> position_ = 0;
};

}  // namespace sparseflow
