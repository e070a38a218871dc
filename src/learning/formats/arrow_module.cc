#include "learning/formats/arrow_module.h"

#include "base/core/fail.h"
#include "base/platform/own_module.h"

namespace sparseflow {

std::optional<ArrowFormat> arrow_format_of(std::string_view start) {
  using namespace std::string_view_literals;
  // The byte after each name keeps it apart from a CSV header.
  if (start.starts_with("PAR1\x15")) return ArrowFormat::Parquet;
  if (start.starts_with("ARROW1\0"sv)) return ArrowFormat::IpcFile;
  if (start.starts_with("\xff\xff\xff\xff")) return ArrowFormat::IpcStream;
  return std::nullopt;
}

const ArrowModule& arrow_module(const std::string& file_name) {
  const ModuleFunction function = load_module_function("libsparseflow-arrow.so", kGetArrowModuleName);
  if (function.address != nullptr) return *reinterpret_cast<GetArrowModule*>(function.address)();
  fail(Code::FailedPrecondition,
       "{}: Parquet and Arrow files need Apache Arrow's library, {}. With pip, install \"sparseflow[parquet]\". In a "
       "checkout, run ./dev build",
       file_name,
       function.failure.empty() ? "which this sparseflow was built without"
                                : fmt::format("which cannot be loaded ({})", function.failure));
}

}  // namespace sparseflow
