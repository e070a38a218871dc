#include "bindings.h"
#include "sparseflow/core/version.h"

namespace sparseflow::python {
namespace {

void translate_error(const std::exception_ptr& failure, void*) try {
  std::rethrow_exception(failure);
} catch (const Error& error) {
  const std::string_view text = error.what();
  const nb::object message = nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
  const nb::object raised =
      nb::module_::import_("sparseflow.errors").attr("from_status")(code_name(error.code()), message);
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

}  // namespace
}  // namespace sparseflow::python

NB_MODULE(_native, module) {
  using namespace sparseflow::python;
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  module.attr("version") = sparseflow::version();
  bind_data(module);
  bind_models(module);
  bind_training(module);
  bind_ops(module);
}
