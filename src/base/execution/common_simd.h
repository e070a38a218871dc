#pragma once

#include "base/execution/collective.h"

namespace sparseflow {

// Each process repeats some of the arithmetic and must get the same bits, so all use the instructions that all have.
// Call it while no work runs.
void agree_on_simd(const Collective& collective);

}  // namespace sparseflow
