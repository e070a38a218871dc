"""From arrays and sparse matrices to the library's data sets. The caller's memory is only read."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _frames, _native, _values
from ._eager import Array
from ._records import Records
from .errors import invalid

PathLike: TypeAlias = "str | os.PathLike[str]"

# The indices of sparse rows have 32 bits.
_MAX_SPARSE_COLUMNS = 2**32


def paths_of(data: Any) -> list[str]:
    """Empty unless the data is a path, or a list of them."""
    given = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(path, str | os.PathLike) for path in given):
        return []
    return [os.fspath(path) for path in given]


def _is_numpy_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def is_frame(data: Any) -> bool:
    """A pandas frame of numbers without a string among its names is matched as a matrix, as in scikit-learn."""
    if not _frames.is_pandas(data):
        return isinstance(data, Records) or hasattr(type(data), "__arrow_c_stream__")
    if data.ndim != 2:
        return False
    return any(isinstance(name, str) or not _is_numpy_number(dtype) for name, dtype in data.dtypes.items())


def is_sparse(data: Any) -> bool:
    # Looking for an attribute that is not there is slow, which counts when one row is predicted.
    return type(data) is not np.ndarray and hasattr(type(data), "tocsr")


def _is_arrow_table(data: Any) -> bool:
    """A Polars series offers a stream too, but has one axis."""
    has_one_axis = len(getattr(data, "shape", ())) == 1
    return not _frames.is_pandas(data) and is_frame(data) and not has_one_axis


def _unmasked(masked: Any) -> Array:
    """A masked cell is missing."""
    values = np.asarray(masked)
    if not masked.mask.any():
        return values
    if values.dtype.kind in "mM":
        return np.where(masked.mask, np.array("NaT", values.dtype), values)
    if values.dtype.kind == "b" or _values.fits_float64(values):
        return np.where(masked.mask, np.nan, values)
    objects = values.astype(object)
    objects[masked.mask] = None
    return objects


def as_array(data: Any) -> Array:
    """As np.asarray, but a masked cell is missing, and the numbers of a list do not turn into strings."""
    values = np.asarray(data)
    if hasattr(type(data), "filled"):
        return _unmasked(data)
    if isinstance(data, list | tuple) and values.ndim == 2 and values.dtype.kind in "US":
        return np.array(data, object)
    return values


def _refuse_other_containers(data: Any) -> None:
    """Those that have no method `reshape`, or that it would not help."""
    if hasattr(type(data), "collect"):
        raise invalid(f"X is a {type(data).__name__}, whose rows are not computed yet. Pass X.collect()")
    if hasattr(type(data), "fetchall"):
        raise invalid("X is a database connection or cursor. Pass a frame, or with DuckDB connection.sql(query)")
    if isinstance(data, Iterator):
        raise invalid(f"X is a {type(data).__name__}, which can be read only once. Pass list(X)")
    if isinstance(data, list | tuple) and not data:
        raise invalid("X has no rows")
    if _frames.is_pandas(data):
        raise invalid(
            "X must have two axes, but is a Series. Reshape your data: "
            "X.to_frame() for one column, or X.to_frame().T for one row"
        )
    if isinstance(data, list | tuple) and np.ndim(data) == 1:
        raise invalid(
            "X must have two axes, but is a flat list. Reshape your data: "
            "[[value] for value in X] for one column, or [X] for one row"
        )


def as_matrix(data: Any) -> Any:
    """A SciPy matrix, or else an array of two axes."""
    if type(data) is np.ndarray or is_sparse(data):
        matrix = data
    elif _is_arrow_table(data):
        matrix = _frames.as_array(data)
    else:
        matrix = as_array(data)
    if matrix.ndim != 2:
        _refuse_other_containers(data)
        raise invalid(
            f"X must have two axes, but has {matrix.ndim}. Reshape your data: "
            "X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row"
        )
    if matrix.dtype.kind == "c":
        raise invalid("Complex data not supported")
    if matrix.shape[1] == 0:
        raise invalid(f"X has 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required.")
    return matrix


def add_column(dataset: Any, name: str, values: Array) -> None:
    """For a column that is used."""
    try:
        _values.add_column(dataset, name, values)
    except _values.UnreadableColumn as error:
        raise _frames.unreadable_error(name, str(error)) from None


def _as_float32(matrix: Array) -> Array:
    if matrix.dtype.kind in "biuf":
        return np.ascontiguousarray(matrix, np.float32)
    cells = matrix.reshape(-1)
    try:
        return np.fromiter(map(_values.as_number, cells), np.float32, cells.size).reshape(matrix.shape)
    except (TypeError, ValueError, _values.UnreadableColumn) as error:
        raise invalid(f"the model was trained on a matrix of numbers, but X holds something else: {error}") from None


def of_columns(matrix: Any, names: Sequence[str]) -> Any:
    """A matrix as a table, whose columns may be of any kind."""
    dataset = _native.Dataset()
    dense = matrix.toarray() if is_sparse(matrix) else matrix
    for name, values in zip(names, dense.T, strict=True):
        add_column(dataset, name, values)
    return dataset


def of_rows(matrix: Any) -> Any:
    """A matrix of numbers as sparse rows."""
    dataset = _native.Dataset()
    if not is_sparse(matrix):
        dataset.set_dense(_as_float32(matrix))
        return dataset
    rows = matrix.tocsr()
    if rows.shape[1] > _MAX_SPARSE_COLUMNS:
        raise invalid(f"X has {rows.shape[1]} columns, but can have 2**32. A LIBSVM file can have more")
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    # A view needs no copy.
    indices = rows.indices.view(np.uint32) if rows.indices.itemsize == 4 else rows.indices.astype(np.uint32)
    offsets = rows.indptr.astype(np.uint64)
    dataset.set_sparse(offsets, np.ascontiguousarray(indices), np.ascontiguousarray(rows.data, np.float32))
    return dataset


def of_indexed_rows(rows: Sequence[Any]) -> Any | None:
    """Dicts from indices to values, as sparse rows. None if a key is no index."""
    keys = [str(key) for row in rows if isinstance(row, Mapping) for key in row]
    if not all(isinstance(row, Mapping) for row in rows) or not all(key.isdecimal() for key in keys):
        return None
    indices = [int(key) for key in keys]
    if max(indices, default=0) >= _MAX_SPARSE_COLUMNS:
        raise invalid(f"X has the index {max(indices)}, but can have those below 2**32. A LIBSVM file can have more")
    values = np.fromiter((value for row in rows for value in row.values()), object, len(keys))
    dataset = _native.Dataset()
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.uint64)
    dataset.set_sparse(offsets, np.array(indices, np.uint32), _as_float32(values))
    return dataset


def of_matrix(matrix: Any, names: Sequence[str]) -> Any:
    """A table if there are names, and otherwise sparse rows."""
    return of_columns(matrix, names) if names else of_rows(matrix)
