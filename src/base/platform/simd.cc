#include "base/platform/simd.h"

#include <hwy/detect_targets.h>

#include <cstdlib>

#include "base/core/fail.h"

namespace sparseflow {
namespace {

#ifdef __aarch64__
static_assert((HWY_STATIC_TARGET & (HWY_SCALAR | HWY_EMU128)) == 0, "the portable target must be NEON here");
#endif

// In the order of SimdTarget, best first.
constexpr const char* kTargetNames[] = {"avx512", "avx2", "portable"};

// The position in kTargetNames of the best that this processor can run. Highway's AVX2 and AVX-512 code also uses the
// further instructions that are tested here.
int best_target() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2") &&
      __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul")) {
    const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                            __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    return static_cast<int>(has_avx512 ? SimdTarget::Avx512 : SimdTarget::Avx2);
  }
#endif
  return static_cast<int>(SimdTarget::Portable);
}

// An empty name asks for the default.
SimdTarget target_named(std::string name) {
  const char* const variable = std::getenv("SPARSEFLOW_SIMD");
  if (name.empty() && variable != nullptr) name = variable;
  for (int target = best_target(); target < std::ssize(kTargetNames); ++target) {
    if (name.empty() || name == kTargetNames[target]) return static_cast<SimdTarget>(target);
  }
  refuse_usage("SPARSEFLOW_SIMD is {}, which this processor cannot run. Unset it, or use \"portable\"", quote(name));
}

SimdTarget& chosen_target() {
  static SimdTarget target = target_named("");
  return target;
}

}  // namespace

std::vector<std::string> simd_targets() { return {kTargetNames + best_target(), std::end(kTargetNames)}; }
void use_simd_target(const std::string& name) { chosen_target() = target_named(name); }
SimdTarget simd_target() { return chosen_target(); }

}  // namespace sparseflow
