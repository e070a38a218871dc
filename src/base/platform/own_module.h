#pragma once

#include <string>

// The project's optional modules, which bring large libraries with them and so are loaded only when needed.

namespace sparseflow {

struct ModuleFunction {
  // Null if there is no such module, or if it cannot be loaded.
  void* address = nullptr;
  // Why a module that is there cannot be loaded.
  std::string failure;
};

// Looks where a build, an installation or a wheel puts modules, relative to the program or library that holds this
// code. The module stays loaded.
ModuleFunction load_module_function(const char* file_name, const char* function_name);

}  // namespace sparseflow
