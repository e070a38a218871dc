// A forest as the attributes of ONNX's TreeEnsembleRegressor.
#pragma once

#include <cstdint>
#include <vector>

#include "front/interchange/onnx_file.h"

namespace sparseflow::exporting {

struct OnnxTrees {
  std::vector<OnnxAttribute> attributes;
  // The leaves are in this unit, a power of two, so that floats hold them whatever the label's size.
  double unit = 1;
  // What the columns must be multiplied by: -1 for codes, and otherwise 1. It is empty if there are no codes.
  std::vector<float> signs;
};

// The forest's input i is the column columns[i].
OnnxTrees describe_for_onnx(const scoring::Forest& forest, size_t outputs, const std::vector<int32_t>& columns);

}  // namespace sparseflow::exporting
