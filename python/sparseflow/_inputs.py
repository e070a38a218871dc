"""From arrays, sparse matrices and frames to the library's data sets. The caller's memory is only read."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._eager import Array
from .errors import invalid

PathLike: TypeAlias = "str | os.PathLike[str]"


def paths_of(data: Any) -> list[str]:
    """Empty unless the data is a path, or a list of them."""
    given = data if isinstance(data, list | tuple) else [data]
    return [os.fspath(path) for path in given] if all(isinstance(path, str | os.PathLike) for path in given) else []


def is_frame(data: Any) -> bool:
    """A pandas frame of numbers whose columns have no names is only a matrix, as it is for scikit-learn."""
    if not hasattr(type(data), "iloc"):
        return hasattr(type(data), "__arrow_c_stream__")
    return data.ndim == 2 and any(
        isinstance(name, str) or not isinstance(dtype, np.dtype) or dtype.kind not in "iuf"
        for name, dtype in data.dtypes.items()
    )


def is_sparse(data: Any) -> bool:
    return hasattr(type(data), "tocsr")


def as_matrix(data: Any) -> Any:
    """A SciPy matrix, or else an array of two axes."""
    matrix = data if is_sparse(data) else np.asarray(data)
    if matrix.ndim != 2:
        raise invalid(
            f"X must have two axes, but has {matrix.ndim}. Reshape your data: "
            "X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row"
        )
    if matrix.dtype.kind == "c":
        raise invalid("Complex data not supported")
    if matrix.shape[1] == 0:
        raise invalid(f"X has 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required.")
    return matrix


def as_text(value: Any) -> str:
    if value is None or (isinstance(value, float | np.floating) and np.isnan(value)):
        return ""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def add_column(dataset: Any, name: str, values: Array, is_category: bool = False) -> None:
    kind = values.dtype.kind
    if kind == "c":
        raise invalid(f"Complex data not supported, which the column {name!r} holds")
    # A float would lose the last digits of a long id.
    if kind == "f" or (kind in "iu" and (values.size == 0 or -(2**53) < values.min() <= values.max() < 2**53)):
        dataset.add_numbers(name, np.ascontiguousarray(values, np.float64), False)
    elif kind in "Mm":
        dataset.add_numbers(
            name, (values - np.datetime64(0, "s") if kind == "M" else values) / np.timedelta64(1, "s"), kind == "M"
        )
    else:
        codes: dict[str, int] = {}
        rows = np.fromiter(
            (codes.setdefault(as_text(value), len(codes)) for value in values.tolist()), np.uint32, len(values)
        )
        dataset.add_strings(name, rows, list(codes), is_category)


def _add_series(dataset: Any, name: str, series: Any) -> None:
    kind, is_category = series.dtype.kind, series.dtype.name == "category"
    if kind == "M" and not is_category:
        add_column(dataset, name, series.to_numpy("datetime64[us]"))
    elif kind in "iufcm" and isinstance(series.dtype, np.dtype):
        add_column(dataset, name, series.to_numpy())
    elif kind == "f" or (kind in "iu" and not (series.abs() >= 2**53).any()):
        add_column(dataset, name, series.to_numpy(np.float64, na_value=np.nan))
    else:
        codes, values = series.factorize()  # a missing value gets -1
        dataset.add_strings(name, (codes + 1).astype(np.uint32), ["", *map(as_text, values)], is_category)


def of_frame(frame: Any) -> Any:
    dataset = _native.Dataset()
    if hasattr(type(frame), "iloc"):  # pandas offers Arrow only through pyarrow
        for name, series in frame.items():
            _add_series(dataset, str(name), series)
    else:
        dataset.add_arrow(frame.__arrow_c_stream__())
    return dataset


def of_columns(matrix: Any, names: Sequence[str]) -> Any:
    dataset = _native.Dataset()
    for name, values in zip(names, (matrix.toarray() if is_sparse(matrix) else matrix).T, strict=True):
        add_column(dataset, name, values)
    return dataset


def of_rows(matrix: Any) -> Any:
    dataset = _native.Dataset()
    if not is_sparse(matrix):
        dataset.set_dense(np.ascontiguousarray(matrix, np.float32))
        return dataset
    rows = matrix.tocsr()
    if rows.shape[1] > 2**32:
        raise invalid(f"X has {rows.shape[1]} columns, but can have 2**32. A LIBSVM file can have more")
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    indices = rows.indices.view(np.uint32) if rows.indices.itemsize == 4 else rows.indices.astype(np.uint32)
    dataset.set_sparse(
        rows.indptr.astype(np.uint64), np.ascontiguousarray(indices), np.ascontiguousarray(rows.data, np.float32)
    )
    return dataset
