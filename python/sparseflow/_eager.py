"""Between NumPy arrays and tensors, and running an op on them."""

from __future__ import annotations

import functools
import importlib
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from . import _native
from .errors import invalid

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
TensorLike: TypeAlias = Any  # an array, a number, a string, nested lists of those, or a resource

_PYTHON_DTYPES = {"float64": "float32", "int64": "int32"}  # as TensorFlow reads Python's numbers
_context = _native.Context()
_signature_of = functools.cache(_native.signature_of)


def reset_state() -> None:
    """Forgets the state of all stateful ops: samplers' counts, random streams, tables and ensembles."""
    global _context
    _context = _native.Context()


def _as_bytes(text: Any) -> bytes:
    if not isinstance(text, str | bytes):
        raise TypeError(f"expected a string, but got {text!r}")
    return text.encode() if isinstance(text, str) else bytes(text)


def _dtype_name(dtype: Any) -> str:
    if isinstance(dtype, str):
        return dtype
    if not isinstance(dtype, type | np.dtype):
        return str(dtype.name)  # one of TensorFlow's
    return "string" if np.dtype(dtype).kind in "OSUT" else np.dtype(dtype).name


def _numpy_dtype(name: str) -> Any:
    # NumPy has no bfloat16 of its own, and no quantized types.
    return importlib.import_module("ml_dtypes").bfloat16 if name == "bfloat16" else np.dtype(name.removeprefix("q"))


def to_tensor(value: TensorLike, dtype: str = "", usual_dtype: str = "") -> Any:
    """Numbers are converted to `dtype` if they are of its kind. Python's own take `usual_dtype` if they can."""
    if isinstance(value, _native.Tensor):
        return value
    array = np.asarray(value)
    if array.dtype.kind in "OSUT" or (dtype == "string" and array.size == 0):
        cells = np.asarray(value, dtype=object)  # a list's strings keep their last NULs
        return _native.Tensor.of_strings(cells.shape, [_as_bytes(cell) for cell in cells.flat])
    is_plain = not hasattr(value, "dtype")
    for wanted in (dtype, usual_dtype, _PYTHON_DTYPES.get(array.dtype.name)) if is_plain else (dtype,):
        if not wanted or wanted in ("string", "resource"):
            continue
        target = np.dtype(_numpy_dtype(wanted))
        is_whole = array.dtype.kind in "iu" and target.kind in "iu"
        if (
            np.array_equal(array.astype(target), array)
            if is_whole or array.size == 0
            else np.can_cast(array.dtype, target, "same_kind")
        ):
            array = array.astype(target, copy=False)
            break
    flat = np.ascontiguousarray(array, array.dtype.newbyteorder("=") if not array.dtype.isnative else None).reshape(-1)
    return _native.Tensor.of_bytes(array.dtype.name, array.shape, flat.view(np.uint8))


def to_array(tensor: Any) -> Any:
    """Strings are bytes objects. A resource stays a handle, to give to other ops."""
    if tensor.dtype == "resource":
        return tensor
    if tensor.dtype == "string":
        return np.array(tensor.contents(), dtype=object).reshape(tensor.shape)
    return tensor.contents().view(_numpy_dtype(tensor.dtype)).reshape(tensor.shape)


def _plain_shape(sizes: Any) -> list[int] | None:
    return None if sizes is None else [-1 if size is None else operator.index(size) for size in sizes]


_PLAIN_FORMS: dict[str, Callable[[Any], Any]] = {
    "string": _as_bytes,
    "int": operator.index,
    "float": float,
    "bool": bool,
    "type": _dtype_name,
    "shape": _plain_shape,
    "tensor": to_tensor,
    "func": str,
}


def run(op: str, arguments: list[Any], attributes: dict[str, Any]) -> list[Any]:
    inputs, kinds, usual_dtypes = _signature_of(op)
    plain = {}
    for name, value in attributes.items():
        convert = _PLAIN_FORMS[kinds[name].removeprefix("list(").removesuffix(")")]
        try:
            if value is not None or kinds[name] == "shape":
                plain[name] = [convert(one) for one in value] if kinds[name].startswith("list") else convert(value)
        except (TypeError, ValueError, AttributeError):
            raise invalid(f"{op}: {name} is {value!r}, but must be of the type {kinds[name]}") from None
    lists = [list(given) if is_list else [given] for given, (*_, is_list) in zip(arguments, inputs, strict=True)]
    # Python's numbers follow the arrays that share their type, as in tf.raw_ops.
    shared = {
        type_attr: _dtype_name(value.dtype)
        for values, (_, _, type_attr, _) in zip(lists, inputs, strict=True)
        for value in values
        if type_attr and hasattr(value, "dtype")
    }
    tensors = [
        [
            to_tensor(
                value, dtype or str(plain.get(type_attr, "")), shared.get(type_attr) or usual_dtypes.get(type_attr, "")
            )
            for value in values
        ]
        for values, (_, dtype, type_attr, _) in zip(lists, inputs, strict=True)
    ]
    outputs = _context.run(op, tensors, plain)
    return [[to_array(one) for one in output] if isinstance(output, list) else to_array(output) for output in outputs]
