#pragma once

#include <string_view>

namespace sparseflow {

// As "0.1.0".
std::string_view version();

}  // namespace sparseflow
