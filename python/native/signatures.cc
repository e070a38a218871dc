// Calling a SavedModel's signature from Python. A model may take a few microseconds, so the call must not take more: it
// runs no Python code unless a value needs converting.

#include <fmt/format.h>

#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/core/fail.h"
#include "bindings.h"
#include "numpy_tensors.h"
#include "runtime/saved_model/input_shapes.h"
#include "sparseflow/saved_model/loaded_model.h"

namespace sparseflow::python {
namespace {

// The base class of sparseflow.saved_model.Signature.
class SignatureCall {
 public:
  SignatureCall(const SavedModel& model, std::string name) : model_(model), name_(std::move(name)) {
    import_numpy_api();
    const Signature& signature = model.signature_named(name_);
    for (const auto& [key, info] : signature.inputs) inputs_.push_back({python_text(key), info.dtype});
    for (const auto& [key, info] : signature.outputs) output_keys_.push_back(python_text(key));
  }

  // `given` is a dict, or null if there are no keywords.
  nb::dict operator()(PyObject* given) {
    // Taking it, under the GIL, leaves nothing for a call on another thread, which then makes its own.
    Feeds feeds = std::exchange(spare_feeds_, {});
    feed(given, feeds);
    std::vector<Tensor> fetched = run_on(feeds.tensors);
    for (size_t i = 0; i < inputs_.size(); ++i) feeds.values[i].end_run(feeds.tensors[i]);
    spare_feeds_ = std::move(feeds);

    nb::dict outputs;
    for (size_t i = 0; i < fetched.size(); ++i) {
      nb::object array = try_array_of(fetched[i]);
      if (!array.is_valid()) array = eager_function("to_array")(fetched[i]);
      outputs[output_keys_[i]] = array;
    }
    return outputs;
  }

  // It is called on a new signature, before any run.
  void start_profiling() {
    callable_ = model_.callable(name_).profiled();
    is_profiled_ = true;
  }
  Profile profile() {
    if (!is_profiled_) refuse("this signature is not timed. Call the one that its profiled() gives");
    const Session::Callable& run = callable();
    return without_gil_or_fork([&] { return run.profile(); });
  }

 private:
  struct Input {
    nb::object key;
    DataType dtype;
  };
  struct Feeds {
    std::vector<FedValue> values;
    std::vector<Tensor> tensors;
  };

  static nb::object eager_function(const char* name) { return nb::module_::import_("sparseflow._eager").attr(name); }

  // It is made by the first call, since a model may load although one of its signatures cannot run.
  const Session::Callable& callable() {
    if (!callable_) callable_ = model_.callable(name_);
    return *callable_;
  }

  std::vector<Tensor> run_on(std::span<const Tensor> fed) {
    const Session::Callable& run = callable();
    try {
      return without_gil_or_fork([&] { return run(fed); });
    } catch (const Error& error) {
      blame_input_shapes(model_.signature_named(name_), fed, error);
      throw;
    }
  }

  void feed(PyObject* given, Feeds& feeds) const {
    const size_t given_count = given == nullptr ? 0 : PyDict_Size(given);
    if (given_count != inputs_.size()) refuse_keys(given);
    feeds.values.resize(inputs_.size());
    feeds.tensors.resize(inputs_.size());
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const auto& [key, dtype] = inputs_[i];
      const nb::handle value = PyDict_GetItem(given, key.ptr());
      if (!value.is_valid()) refuse_keys(given);
      if (feeds.values[i].try_to_feed(value, dtype, feeds.tensors[i])) continue;
      feeds.tensors[i] = nb::cast<Tensor>(eager_function("to_signature_input")(key, value, dtype_name(dtype)));
    }
  }

  [[noreturn]] void refuse_keys(PyObject* given) const {
    std::set<std::string> keys;
    if (given != nullptr) {
      for (const auto& [key, value] : nb::borrow<nb::dict>(given)) keys.insert(nb::cast<std::string>(key));
    }
    refuse("the signature takes the inputs {{{}}}, but got {{{}}}",
           fmt::join(model_.signature_named(name_).inputs | std::views::keys, ", "), fmt::join(keys, ", "));
  }

  SavedModel model_;
  std::string name_;
  std::vector<Input> inputs_;
  std::vector<nb::object> output_keys_;
  std::optional<Session::Callable> callable_;
  bool is_profiled_ = false;
  Feeds spare_feeds_;
};

// The type's own slot gets the caller's dict of keywords as it is. A method would get a copy of it.
PyObject* call_signature(PyObject* self, PyObject* positional, PyObject* keywords) noexcept {
  if (PyTuple_Size(positional) > 0 || !nb::inst_ready(self)) {
    PyErr_SetString(PyExc_TypeError, "a signature takes its inputs as keywords");
    return nullptr;
  }
  try {
    return (*nb::inst_ptr<SignatureCall>(self))(keywords).release().ptr();
  } catch (...) {
    // nanobind translates only what a function of its own throws.
    const std::exception_ptr failure = std::current_exception();
    const nb::object rethrow = nb::cpp_function([&failure] { std::rethrow_exception(failure); });
    return PyObject_CallNoArgs(rethrow.ptr());
  }
}

void bind_profile(nb::module_& module) {
  nb::class_<Profile> profile(module, "Profile");
  nb::class_<Profile::Node>(profile, "Node")
      .def_ro("name", &Profile::Node::name)
      .def_ro("op", &Profile::Node::op)
      .def_ro("calls", &Profile::Node::calls)
      .def_ro("seconds", &Profile::Node::seconds)
      .def_ro("fused", &Profile::Node::fused)
      .def("__repr__", [](const Profile::Node& node) {
        return fmt::format("<{} {}: {} calls, {:.6f} s>", node.op, quote(node.name), node.calls, node.seconds);
      });
  nb::class_<Profile::Op>(profile, "Op")
      .def_ro("op", &Profile::Op::op)
      .def_ro("nodes", &Profile::Op::nodes)
      .def_ro("calls", &Profile::Op::calls)
      .def_ro("seconds", &Profile::Op::seconds)
      .def("__repr__",
           [](const Profile::Op& op) { return fmt::format("<{}: {} calls, {:.6f} s>", op.op, op.calls, op.seconds); });
  profile.def_ro("runs", &Profile::runs)
      .def_ro("nodes", &Profile::nodes)
      .def_prop_ro("ops", &Profile::ops)
      .def("__repr__", &Profile::to_string);
}

}  // namespace

void bind_signatures(nb::module_& module) {
  static const PyType_Slot kSlots[] = {{Py_tp_call, reinterpret_cast<void*>(call_signature)}, {0, nullptr}};
  nb::class_<SignatureCall>(module, "SignatureCall", nb::type_slots(kSlots))
      .def(nb::init<const SavedModel&, std::string>())
      .def("_start_profiling", &SignatureCall::start_profiling)
      .def("_profile", &SignatureCall::profile);
  bind_profile(module);
}

}  // namespace sparseflow::python
