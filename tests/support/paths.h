#pragma once

#include <string>
#include <string_view>

namespace sparseflow::testing {

// source_path("tests/conformance/sdca.jsonl"), build_path("bin/sparseflow")
std::string source_path(std::string_view relative);
std::string build_path(std::string_view relative);

// A new folder that goes away with all it holds.
class TempFolder {
 public:
  TempFolder();
  ~TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  std::string path(std::string_view name = "") const;
  // Makes a file, and returns its path.
  std::string write(std::string_view name, std::string_view bytes) const;

 private:
  std::string folder_;
};

}  // namespace sparseflow::testing
