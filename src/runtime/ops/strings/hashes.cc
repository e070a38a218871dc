// Ops that hash strings. Models store what depends on these numbers, so each is TensorFlow's bit for bit.

#include "runtime/ops/strings/hashes.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "base/core/elements.h"
#include "runtime/ops/strings/farm_hash.h"
#include "runtime/ops/strings/map_strings.h"

namespace sparseflow::strings {

uint64_t murmur_hash(std::string_view text) {
  constexpr uint64_t kSeed = 0xdecafcaffe;
  constexpr uint64_t kMultiplier = 0xc6a4a7935bd1e995;
  const auto fold = [](uint64_t word) { return word ^ (word >> 47); };
  uint64_t hash = kSeed ^ (text.size() * kMultiplier);
  for (; text.size() >= sizeof(uint64_t); text.remove_prefix(sizeof(uint64_t))) {
    uint64_t word = 0;
    std::memcpy(&word, text.data(), sizeof word);
    hash = (hash ^ (fold(word * kMultiplier) * kMultiplier)) * kMultiplier;
  }
  if (!text.empty()) {
    for (size_t i = 0; i < text.size(); ++i) hash ^= uint64_t{static_cast<unsigned char>(text[i])} << (8 * i);
    hash *= kMultiplier;
  }
  return fold(fold(hash) * kMultiplier);
}

uint64_t sip_hash(const SipKey& key, std::string_view text) {
  uint64_t v0 = key[0] ^ 0x736f6d6570736575;
  uint64_t v1 = key[1] ^ 0x646f72616e646f6d;
  uint64_t v2 = key[0] ^ 0x6c7967656e657261;
  uint64_t v3 = key[1] ^ 0x7465646279746573;
  const auto add_rotate_xor = [](uint64_t& sum, uint64_t& term, int bits) {
    sum += term;
    term = std::rotl(term, bits) ^ sum;
  };
  const auto run_rounds = [&](int count) {
    for (int round = 0; round < count; ++round) {
      add_rotate_xor(v0, v1, 13);
      add_rotate_xor(v2, v3, 16);
      v0 = std::rotl(v0, 32);
      add_rotate_xor(v2, v1, 17);
      add_rotate_xor(v0, v3, 21);
      v2 = std::rotl(v2, 32);
    }
  };
  const auto add_word = [&](uint64_t word) {
    v3 ^= word;
    run_rounds(2);
    v0 ^= word;
  };
  // The last word holds the bytes that are left over, under the length's lowest byte.
  uint64_t last_word = uint64_t{text.size()} << 56;
  for (; text.size() >= sizeof(uint64_t); text.remove_prefix(sizeof(uint64_t))) {
    uint64_t word = 0;
    std::memcpy(&word, text.data(), sizeof word);
    add_word(word);
  }
  for (size_t i = 0; i < text.size(); ++i) last_word |= uint64_t{static_cast<unsigned char>(text[i])} << (8 * i);
  add_word(last_word);
  v2 ^= 0xff;
  run_rounds(4);
  return v0 ^ v1 ^ v2 ^ v3;
}

}  // namespace sparseflow::strings

namespace sparseflow::kernels {
namespace {

using strings::farm_hash;

template <class Hash>
void hash_to_buckets(KernelCall& call, Hash hash) {
  const uint64_t buckets = call.attr<int64_t>("num_buckets");
  strings::map_strings<int64_t>(call, strings::kCheapStringsPerTask,
                                [&](std::string_view text) { return static_cast<int64_t>(hash(text) % buckets); });
}

// One string is hashed as it is. Of several, the hashes are hashed.
uint64_t fingerprint_of_strings(std::span<const TString> texts, std::vector<uint64_t>& hashes) {
  if (texts.size() == 1) return farm_hash(texts[0]);
  hashes.clear();
  for (const std::string_view text : texts) hashes.push_back(farm_hash(text));
  return farm_hash({reinterpret_cast<const char*>(hashes.data()), hashes.size() * sizeof(uint64_t)});
}

}  // namespace

void string_to_hash_bucket_fast(KernelCall& call) {
  hash_to_buckets(call, [](std::string_view text) { return farm_hash(text); });
}

void string_to_hash_bucket(KernelCall& call) { hash_to_buckets(call, strings::murmur_hash); }

void string_to_hash_bucket_strong(KernelCall& call) {
  const auto& given = call.attr<std::vector<int64_t>>("key");
  strings::SipKey key;
  if (given.size() != std::size(key)) refuse("key has {} numbers, but must have {}", given.size(), std::size(key));
  std::ranges::copy(given, key.begin());
  hash_to_buckets(call, [&](std::string_view text) { return strings::sip_hash(key, text); });
}

void fingerprint(KernelCall& call) {
  const std::string_view method = call.input("method").scalar<TString>();
  if (method != "farmhash64") refuse("method is {}, but must be \"farmhash64\"", quote(method));
  const Tensor& data = call.input("data").of_rank_at_least(1);
  if (is_handle(data.dtype())) refuse("data of {} has no fingerprint", dtype_name(data.dtype()));
  const int64_t rows = data.dim(0);
  const std::span<uint8_t> out = call.allocate<uint8_t>(0, {rows, sizeof(uint64_t)});
  std::vector<uint64_t> hashes;
  for (int64_t row = 0; row < rows; ++row) {
    uint64_t hash = 0;
    if (data.dtype() == DataType::String) {
      const int64_t width = data.size() / rows;
      hash = fingerprint_of_strings(data.values<TString>().subspan(row * width, width), hashes);
    } else {
      const size_t bytes = data.bytes() / rows;
      hash = farm_hash({static_cast<const char*>(data.data()) + row * bytes, bytes});
    }
    std::memcpy(&out[row * sizeof hash], &hash, sizeof hash);
  }
}

}  // namespace sparseflow::kernels
