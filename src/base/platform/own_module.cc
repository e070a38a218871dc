#include "base/platform/own_module.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <system_error>
#include <vector>

namespace sparseflow {
namespace {

// Empty if this code is a part of the program itself.
std::filesystem::path path_of_own_library() {
  Dl_info symbol{};
  link_map* library = nullptr;
  void* const own_address = reinterpret_cast<void*>(&load_module_function);
  if (dladdr1(own_address, &symbol, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP) == 0) return {};
  return library->l_name;
}

std::vector<std::filesystem::path> folders_of_modules() {
  const std::filesystem::path library = path_of_own_library();
  if (!library.empty()) return {library.parent_path()};
  std::error_code unused;
  const std::filesystem::path prefix =
      std::filesystem::read_symlink("/proc/self/exe", unused).parent_path().parent_path();
  // A wheel has its modules in the Python package, and its program beside that or in the environment's bin.
  std::vector<std::filesystem::path> folders = {prefix / "lib", prefix / SPARSEFLOW_LIBRARY_FOLDER,
                                                prefix / "sparseflow"};
  for (const char* const libraries : {"lib", "lib64"}) {
    for (const auto& entry : std::filesystem::directory_iterator(prefix / libraries, unused)) {
      if (!entry.path().filename().string().starts_with("python3")) continue;
      for (const char* const packages : {"site-packages", "dist-packages"})
        folders.push_back(entry.path() / packages / "sparseflow");
    }
  }
  return folders;
}

}  // namespace

ModuleFunction load_module_function(const char* file_name, const char* function_name) {
  for (const std::filesystem::path& folder : folders_of_modules()) {
    const std::filesystem::path path = folder / file_name;
    std::error_code unused;
    if (!std::filesystem::exists(path, unused)) continue;
    void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* const address = module != nullptr ? dlsym(module, function_name) : nullptr;
    if (address == nullptr) return {.failure = dlerror()};
    return {.address = address};
  }
  return {};
}

}  // namespace sparseflow
