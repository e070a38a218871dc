#include "learning/formats/arrow_module.h"

#include "base/core/fail.h"
#include "base/platform/own_module.h"

namespace sparseflow {

const ArrowModule& arrow_module(const std::string& file_name) {
  const ModuleFunction function = load_module_function("libsparseflow-arrow.so", kGetArrowModuleName);
  if (function.address != nullptr) return *reinterpret_cast<GetArrowModule*>(function.address)();
  fail(Code::FailedPrecondition,
       "{} needs Apache Arrow's library, {}. With pip, install \"sparseflow[parquet]\". In a checkout, run ./dev build",
       file_name,
       function.failure.empty() ? "which this sparseflow was built without"
                                : fmt::format("which cannot be loaded ({})", function.failure));
}

}  // namespace sparseflow
