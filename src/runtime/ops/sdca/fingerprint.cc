// SdcaFprint, which gives each example's id a key for the table that holds its state.

#include "runtime/kernel/kernel_call.h"
#include "runtime/ops/strings/farm_hash.h"

namespace sparseflow::kernels {

void sdca_fprint(KernelCall& call) {
  const std::span<const TString> texts = call.input(0).vector<TString>();
  int64_t* out = call.allocate<int64_t>(0, {std::ssize(texts), 2}).data();
  for (const std::string_view text : texts) {
    const auto [low, high] = strings::farm_hash_128(text);
    // 0 and 1 wrap round to the highest values, which leaves them free to mark a table's unused slots.
    *out++ = static_cast<int64_t>(low < 2 ? low - 2 : low);
    *out++ = static_cast<int64_t>(high);
  }
}

}  // namespace sparseflow::kernels
