#pragma once

// FarmHash's fingerprints (Geoff Pike, 2014). They are fixed for ever, and are the same on every processor.

#include <cstdint>
#include <string_view>

namespace sparseflow::strings {

struct Hash128 {
  uint64_t low;
  uint64_t high;
};

// Fingerprint64 and Fingerprint128.
uint64_t farm_hash(std::string_view bytes);
Hash128 farm_hash_128(std::string_view bytes);

}  // namespace sparseflow::strings
