// The entry point of sparseflow._native, and how an Error becomes a Python exception.

#include "bindings.h"
#include "sparseflow/core/version.h"

namespace sparseflow::python {
namespace {

void set_python_error(const Error& error) {
  const nb::object make_error = nb::module_::import_("sparseflow._messages").attr("error_of");
  const nb::object exception = make_error(code_name(error.code()), python_text(error.what()));
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

// Any other exception passes on to nanobind's own translators.
void translate_error(const std::exception_ptr& failure, void* /*payload*/) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    set_python_error(error);
  }
}

}  // namespace
}  // namespace sparseflow::python

NB_MODULE(_native, module) {
  using namespace sparseflow::python;
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  module.attr("version") = sparseflow::version();
  bind_data(module);
  bind_arrow(module);
  bind_source(module);
  bind_models(module);
  bind_training(module);
  bind_ops(module);
  bind_signatures(module);
}
