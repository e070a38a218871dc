#include "core/simd.h"

#include <hwy/targets.h>

#include <cstdint>
#include <cstdlib>

#include "core/fail.h"

namespace sparseflow {
namespace {

struct SimdTarget {
  const char* name;
  int64_t bits;
};

constexpr int64_t kPortableBits = HWY_EMU128 | HWY_SCALAR;
constexpr SimdTarget kSimdTargets[] = {
    {"avx512", HWY_AVX3}, {"avx2", HWY_AVX2}, {"neon", HWY_NEON}, {"portable", kPortableBits}};

int64_t processor_bits() {
  static const int64_t kBits = hwy::SupportedTargets();
  return kBits;
}

void restrict_dispatch(std::string name) {
  if (const char* asked = std::getenv("SPARSEFLOW_SIMD"); name.empty() && asked != nullptr) name = asked;
  for (const SimdTarget& target : kSimdTargets) {
    if ((name.empty() || name == target.name) && (processor_bits() & target.bits) != 0) {
      return hwy::GetChosenTarget().Update(target.bits | kPortableBits);
    }
  }
  refuse_usage("SPARSEFLOW_SIMD is {}, which this processor cannot run. Unset it, or use \"portable\".", quote(name));
}

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const SimdTarget& target : kSimdTargets) {
    if ((processor_bits() & target.bits) != 0) names.emplace_back(target.name);
  }
  return names;
}

void use_simd_target(const std::string& name) {
  choose_simd_target();
  restrict_dispatch(name);
}

void choose_simd_target() { [[maybe_unused]] static const bool kChosen = (restrict_dispatch(""), true); }

}  // namespace sparseflow
