#pragma once

#include <string>
#include <vector>

// SIMD code lives in files named *_simd.cc, which Highway compiles once for each instruction set. The best set that
// the processor has is chosen at run time, unless the variable SPARSEFLOW_SIMD names one: avx512, avx2 or portable.

namespace sparseflow {

// The instruction sets that this processor can run, best first.
std::vector<std::string> simd_targets();

// Holds all SIMD code to one of simd_targets(); an empty name restores the default. Call it while no work runs.
void use_simd_target(const std::string& name);

// Use this in place of HWY_DYNAMIC_DISPATCH, so that SPARSEFLOW_SIMD is obeyed: SF_DISPATCH(dot)(x, y, count).
#define SF_DISPATCH(function) (::sparseflow::choose_simd_target(), HWY_DYNAMIC_DISPATCH(function))
void choose_simd_target();

}  // namespace sparseflow
