#pragma once

#include "base/execution/collective.h"
#include "bindings.h"

namespace sparseflow::python {

// Exchanges data through a sparseflow._ranks.Ranks, so that the module links no MPI and works with mpi4py's own.
class RanksTransport final : public Transport {
 public:
  // `ranks` must outlive the transport.
  explicit RanksTransport(nb::handle ranks) : ranks_(ranks) {}

  // This needs the GIL.
  Collective collective() {
    if (ranks_.is_none()) return {};
    return {*this, nb::cast<size_t>(ranks_.attr("rank")), nb::cast<size_t>(ranks_.attr("size"))};
  }

  void sum(std::span<float> values) override { sum_as(values, "float32"); }
  void sum(std::span<double> values) override { sum_as(values, "float64"); }
  // Integers are added as unsigned, which gives the same bits and may wrap.
  void sum(std::span<int64_t> values) override { sum_as(values, "uint64"); }

  void reduce_scatter(std::span<int64_t> values, std::span<const size_t> cuts) override {
    const nb::gil_scoped_acquire gil;
    ranks_.attr("reduce_scatter")(view_of(values), std::vector(cuts.begin(), cuts.end()));
  }

  std::vector<std::string> gather(std::string_view own) override {
    const nb::gil_scoped_acquire gil;
    std::vector<std::string> parts;
    for (const nb::handle part : ranks_.attr("gather_bytes")(nb::bytes(own.data(), own.size()))) {
      const auto bytes = nb::borrow<nb::bytes>(part);
      parts.emplace_back(bytes.c_str(), bytes.size());
    }
    return parts;
  }

 private:
  // It is valid only during the call that it is passed to.
  template <class T>
  static nb::object view_of(std::span<T> values) {
    static char nothing = 0;  // an empty span may have no address
    char* const bytes = values.empty() ? &nothing : reinterpret_cast<char*>(values.data());
    PyObject* const view = PyMemoryView_FromMemory(bytes, static_cast<Py_ssize_t>(values.size_bytes()), PyBUF_WRITE);
    if (view == nullptr) throw nb::python_error();
    return nb::steal(view);
  }

  template <class T>
  void sum_as(std::span<T> values, const char* type) {
    const nb::gil_scoped_acquire gil;
    ranks_.attr("sum")(view_of(values), type);
  }

  const nb::handle ranks_;
};

}  // namespace sparseflow::python
