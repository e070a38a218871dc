#include "base/execution/common_simd.h"

#include "base/platform/simd.h"

namespace sparseflow {

void agree_on_simd(const Collective& collective) {
  // A weaker target has a higher number.
  const auto weakest = static_cast<SimdTarget>(collective.max(static_cast<double>(simd_target())));
  if (weakest != simd_target()) use_simd_target(weakest == SimdTarget::Avx2 ? "avx2" : "portable");
}

}  // namespace sparseflow
