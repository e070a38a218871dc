#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <optional>

#include "base/core/options.h"
#include "fork_guard.h"
#include "sparseflow/data/dataset.h"
#include "sparseflow/data/read.h"
#include "sparseflow/model/model.h"

// What the files of the extension module sparseflow._native share.

namespace sparseflow::python {

namespace nb = nanobind;

// Names and values as on the command line.
using GivenOptions = std::vector<std::pair<std::string, std::string>>;

// The array takes over the values, with no copy.
template <class T>
nb::object numpy_array(std::vector<T> values) {
  auto* const kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* pointer) noexcept { delete static_cast<std::vector<T>*>(pointer); });
  return nb::ndarray<nb::numpy, T>(kept->data(), {kept->size()}, owner).cast();
}

// A message may quote a user's bytes, which need not be UTF-8.
inline nb::object python_text(std::string_view message) {
  return nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
}

// Lets other Python threads run meanwhile. The work must touch no Python object.
template <class Work>
auto without_gil(Work work) {
  const nb::gil_scoped_release release;
  return work();
}

// The same for a run of the runtime, which takes locks that a forked child will need.
template <class Work>
auto without_gil_or_fork(Work work) {
  std::optional<nb::gil_scoped_release> release;
  const ForkGuard guard;
  release.emplace();
  return work();
}

nb::dict dict_of(const Metrics& metrics);
FileOptions file_options_of(const GivenOptions& given);

// As the Python class that offers all that this model can do.
nb::object python_model(const std::shared_ptr<Model>& model);

void bind_data(nb::module_& module);
void bind_arrow(nb::module_& module);
void bind_source(nb::module_& module);
void bind_training(nb::module_& module);
void bind_models(nb::module_& module);
void bind_recommender(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_signatures(nb::module_& module);

}  // namespace sparseflow::python
