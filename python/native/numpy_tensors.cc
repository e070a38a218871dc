#include "numpy_tensors.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace sparseflow::python {
namespace {

static_assert(std::is_same_v<npy_intp, int64_t>);

// Up to this size, copying is quicker than keeping the other side's memory alive.
constexpr size_t kMaxCopiedBytes = 512;

int numpy_type_of(DataType dtype) {
  switch (dtype) {
    case DataType::Float:
      return NPY_FLOAT32;
    case DataType::Double:
      return NPY_FLOAT64;
    case DataType::Half:
      return NPY_FLOAT16;
    case DataType::Int8:
      return NPY_INT8;
    case DataType::Int16:
      return NPY_INT16;
    case DataType::Int32:
      return NPY_INT32;
    case DataType::Int64:
      return NPY_INT64;
    case DataType::UInt8:
      return NPY_UINT8;
    case DataType::UInt16:
      return NPY_UINT16;
    case DataType::UInt32:
      return NPY_UINT32;
    case DataType::UInt64:
      return NPY_UINT64;
    case DataType::Bool:
      return NPY_BOOL;
    case DataType::Complex64:
      return NPY_COMPLEX64;
    case DataType::Complex128:
      return NPY_COMPLEX128;
    case DataType::String:
      return NPY_OBJECT;
    default:
      return NPY_NOTYPE;
  }
}

std::optional<std::string_view> text_of(PyObject* cell) {
  if (cell == nullptr) return std::nullopt;
  if (PyBytes_Check(cell)) return std::string_view(PyBytes_AsString(cell), PyBytes_Size(cell));
  if (!PyUnicode_Check(cell)) return std::nullopt;
  Py_ssize_t size = 0;
  const char* const text = PyUnicode_AsUTF8AndSize(cell, &size);
  if (text == nullptr) throw nb::python_error();
  return std::string_view(text, size);
}

template <class CellAt>
Tensor try_tensor_of_strings(const Shape& shape, CellAt cell_at) {
  Tensor tensor = Tensor::uninitialized(DataType::String, shape);
  const std::span<TString> strings = tensor.mutable_values<TString>();
  for (size_t i = 0; i < strings.size(); ++i) {
    const std::optional<std::string_view> text = text_of(cell_at(i));
    if (!text) return {};
    strings[i] = *text;
  }
  return tensor;
}

// Such as int32 for int64, or float64 for float32. Other conversions depend on the values, or are refused.
bool always_converts(int from, int to) {
  if (!PyTypeNum_ISNUMBER(from) || !PyTypeNum_ISNUMBER(to)) return from == to;
  return PyArray_CanCastSafely(from, to) || (PyTypeNum_ISFLOAT(from) && PyTypeNum_ISFLOAT(to));
}

nb::object converted_array(PyArrayObject* array, int type) {
  PyObject* const converted =
      PyArray_FromArray(array, PyArray_DescrFromType(type), NPY_ARRAY_CARRAY_RO | NPY_ARRAY_FORCECAST);
  if (converted == nullptr) throw nb::python_error();
  return nb::steal(converted);
}

nb::object new_array(const Tensor& tensor, int type, void* data) {
  const int flags = data != nullptr ? NPY_ARRAY_CARRAY : 0;
  PyObject* const array =
      PyArray_New(&PyArray_Type, tensor.rank(), tensor.shape().begin(), type, nullptr, data, 0, flags, nullptr);
  if (array == nullptr) throw nb::python_error();
  return nb::steal(array);
}

PyArrayObject* as_array(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

nb::object array_of_strings(const Tensor& tensor) {
  nb::object array = new_array(tensor, NPY_OBJECT, nullptr);
  auto* cell = static_cast<PyObject**>(PyArray_DATA(as_array(array)));
  for (const std::string_view text : tensor.values<TString>()) {
    Py_XDECREF(std::exchange(*cell, nb::bytes(text.data(), text.size()).release().ptr()));
    ++cell;
  }
  return array;
}

}  // namespace

void import_numpy_api() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

bool FedValue::try_to_feed(nb::handle value, DataType dtype, Tensor& tensor) {
  const bool had_small_copy = std::exchange(is_small_copy_, false);
  PyObject* const object = value.ptr();
  if (dtype == DataType::String && PyList_CheckExact(object)) {
    tensor = try_tensor_of_strings({PyList_Size(object)}, [&](Py_ssize_t i) { return PyList_GetItem(object, i); });
    return tensor.has_value();
  }
  if (!PyArray_CheckExact(object)) return false;
  PyArrayObject* array = as_array(value);
  const int type = numpy_type_of(dtype);
  // The macro asks for aligned elements in row-major order, and in this machine's byte order.
  if (PyArray_TYPE(array) != type || !PyArray_ISCARRAY_RO(array)) {
    if (!always_converts(PyArray_TYPE(array), type)) return false;
    array_ = converted_array(array, type);
    array = as_array(array_);
  }
  const std::span<const int64_t> sizes(PyArray_DIMS(array), PyArray_NDIM(array));
  if (dtype == DataType::String) {
    PyObject* const* const cells = static_cast<PyObject**>(PyArray_DATA(array));
    tensor = try_tensor_of_strings(sizes, [&](size_t i) { return cells[i]; });
    return tensor.has_value();
  }

  size_t bytes = PyArray_ITEMSIZE(array);
  for (const int64_t size : sizes) bytes *= size;
  if (bytes > kMaxCopiedBytes) {
    array_ = nb::borrow(reinterpret_cast<PyObject*>(array));
    tensor = Tensor::adopt(dtype, sizes, PyArray_DATA(array), /*release=*/nullptr);
    return true;
  }
  if (!had_small_copy || !std::ranges::equal(sizes, tensor.shape().sizes())) {
    tensor = Tensor::uninitialized(dtype, sizes);
  }
  std::memcpy(tensor.mutable_data(), PyArray_DATA(array), bytes);
  is_small_copy_ = true;
  return true;
}

void FedValue::end_run(Tensor& tensor) {
  if (!is_small_copy_) tensor = Tensor();
  array_.reset();
}

nb::object try_array_of(Tensor& tensor) {
  const int type = numpy_type_of(tensor.dtype());
  if (type == NPY_NOTYPE) return {};
  if (tensor.dtype() == DataType::String) return array_of_strings(tensor);
  if (tensor.bytes() <= kMaxCopiedBytes) {
    nb::object array = new_array(tensor, type, nullptr);
    std::memcpy(PyArray_DATA(as_array(array)), tensor.data(), tensor.bytes());
    return array;
  }
  nb::object array = new_array(tensor, type, tensor.mutable_data());
  nb::capsule owner(new Tensor(std::move(tensor)), [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace sparseflow::python
