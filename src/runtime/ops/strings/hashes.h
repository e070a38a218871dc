#pragma once

// The hashes of strings that more than one op needs.

#include <array>
#include <cstdint>
#include <string_view>

namespace sparseflow::strings {

// TensorFlow's Hash64, which is Austin Appleby's MurmurHash64A with a seed of its own.
uint64_t murmur_hash(std::string_view text);

// SipHash-2-4 (Aumasson and Bernstein 2012).
using SipKey = std::array<uint64_t, 2>;
uint64_t sip_hash(const SipKey& key, std::string_view text);

}  // namespace sparseflow::strings
