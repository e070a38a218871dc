#pragma once

#include <string>

#include "sparseflow/linear/linear.h"

namespace sparseflow {

void export_liblinear(const LinearModel& model, const std::string& path);

}  // namespace sparseflow
