#include "runtime/ops/strings/hashes.h"

#include <gtest/gtest.h>

#include <string>

#include "base/core/function_ref.h"
#include "runtime/ops/strings/farm_hash.h"

namespace sparseflow::strings {
namespace {

// Combines the hashes of a string of each length up to 600, which covers every formula and every size of remainder.
// The expected values are those of Google's farmhash and highwayhash libraries.
uint64_t digest_of_all_lengths(FunctionRef<uint64_t(std::string_view)> hash) {
  std::string text;
  uint64_t digest = 0;
  for (int length = 0; length <= 600; ++length) {
    digest = digest * 31 + hash(text);
    text += static_cast<char>(7 * length * length + 131 * length + 200);
  }
  return digest;
}

TEST(Hashes, FarmHashIsTheLibrarysAtEveryLength) {
  EXPECT_EQ(digest_of_all_lengths([](std::string_view text) { return farm_hash(text); }), 0xe7121892bc44228e);
  EXPECT_EQ(digest_of_all_lengths([](std::string_view text) { return farm_hash_128(text).low; }), 0xca888bb60061f16d);
  EXPECT_EQ(digest_of_all_lengths([](std::string_view text) { return farm_hash_128(text).high; }), 0x9e2697510aa4d481);
}

TEST(Hashes, SipHashIsTheLibrarysAtEveryLength) {
  const SipKey key = {0x0706050403020100, 0x0f0e0d0c0b0a0908};
  EXPECT_EQ(digest_of_all_lengths([&](std::string_view text) { return sip_hash(key, text); }), 0xd3e2d961efd74381);
}

}  // namespace
}  // namespace sparseflow::strings
