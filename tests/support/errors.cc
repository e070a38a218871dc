#include "support/errors.h"

namespace sparseflow::testing {

::testing::AssertionResult fails(FunctionRef<void()> work, Code code, std::initializer_list<std::string_view> phrases) {
  try {
    work();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.code() != code) return ::testing::AssertionFailure() << code_name(error.code()) << ": " << message;
    for (const std::string_view phrase : phrases) {
      if (message.find(phrase) == std::string_view::npos) {
        return ::testing::AssertionFailure() << "no \"" << phrase << "\" in: " << message;
      }
    }
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "it did not fail";
}

}  // namespace sparseflow::testing
