"""The names and the width of X: what training tells the model of them, and how later rows are matched to that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _frames, _held_columns, _inputs, _messages, _native
from ._eager import Array
from ._keywords import literal_of
from .errors import invalid

_MAX_LISTED_NAMES = 5


def positions_as_names(width: int) -> list[str]:
    return [str(column) for column in range(width)]


def pandas_names(data: Any) -> list[Any] | None:
    """They can be of any type."""
    return list(data.columns) if hasattr(type(data), "iloc") and data.ndim == 2 else None


def names_of_numbers(data: Any) -> list[str]:
    """Those of a pandas frame of numbers, such as years. Empty if they are only its positions, or if one repeats."""
    names = [str(name) for name in pandas_names(data) or []]
    return names if names != positions_as_names(len(names)) and len(set(names)) == len(names) else []


def warn_if_alike_in_files(names: Sequence[str]) -> None:
    """The file reader trims names. Frames keep such columns apart, so this is no error."""
    first_with: dict[str, str] = {}
    for name in names:
        first = first_with.setdefault(name.strip(), name)
        if first != name and name.strip():
            _messages.warn(
                f'the names of the columns "{first}" and "{name}" differ only by spaces at their ends, which a '
                "file's header loses, so predictions from a file can be wrong. Rename one before training"
            )


def unused_name(wanted: str, names: Sequence[str]) -> str:
    while wanted in names:
        wanted += "_"
    return wanted


def column_of(frame: Any, name: str) -> Array | None:
    """None for a stream, which can be read only once."""
    names = pandas_names(frame)
    if names is not None:
        return np.asarray(frame.iloc[:, [str(one) for one in names].index(name)])
    has_columns = hasattr(type(frame), "__getitem__") and not _frames.is_stream(frame)
    return np.asarray(frame[name]) if has_columns else None


def describe_frame(source: Any, frame: Any, columns: list[str]) -> None:
    source.form = _native.SourceForm.FRAME
    source.columns = columns
    source.held_columns = _held_columns.of_frame(frame, columns)
    names = pandas_names(frame) or []
    if not all(isinstance(name, str) for name in names):
        given_name = {str(name): name for name in names}
        source.column_literals = [literal_of(given_name.get(column, column)) for column in columns]


def describe_matrix(source: Any, data: Any, matrix: Any, table_names: list[str], label: str | None) -> None:
    """`table_names` is empty unless the matrix is read as a table. `data` may be a frame without string names."""
    forms = _native.SourceForm
    columns = [name for name in table_names if name != label]
    source.form = forms.SPARSE_MATRIX if _inputs.is_sparse(matrix) else forms.DENSE_MATRIX
    source.width = matrix.shape[1]
    source.columns = columns
    source.held_columns = _held_columns.of_matrix(matrix, columns)
    names = pandas_names(data)
    if names is not None:
        source.columns = columns or positions_as_names(len(names))
        given_name = dict(zip(table_names or source.columns, names, strict=True))
        source.column_literals = [literal_of(given_name[column]) for column in source.columns]


def column_means(matrix: Array, weights: Array | None) -> Array:
    """NaN for a column that has one."""
    with np.errstate(all="ignore"):
        if weights is None or not weights.sum() > 0:
            return np.asarray(matrix.sum(axis=0, dtype=np.float64) / max(len(matrix), 1))
        return np.asarray(np.einsum("r,rc->c", weights / weights.sum(), matrix))


def _listed(title: str, names: list[str]) -> str:
    if not names:
        return ""
    shown = sorted(names)[:_MAX_LISTED_NAMES]
    if len(names) > len(shown):
        shown.append("...")
    return f"{title}:\n" + "".join(f"- {name}\n" for name in shown)


def check_names(model: Any, dataset: Any, fitted: list[str], is_strict: bool) -> None:
    """Refuses a frame that lacks a column of the model, or if `is_strict` any that differs from the `fitted` names.

    The message has scikit-learn's form, which programs match.
    """
    given = dataset.names
    needed = [name for name in (*model.columns, model.offset) if name]
    absent = _native.absent_columns(dataset, needed)
    if not absent and not is_strict:
        return
    unseen = list(set(given) - set(fitted))
    missing = list(set(fitted) - set(given)) if is_strict else absent
    message = "The feature names should match those that were passed during fit.\n"
    message += _listed("Feature names unseen at fit time", unseen)
    message += _listed("Feature names seen at fit time, yet now missing", missing)
    if absent:
        message += f'X has no column "{absent[0]}", which the model needs'
    elif not unseen and not missing:
        message += "Feature names must be in the same order as they were in fit.\n"
    raise invalid(message)


def in_fitted_order(frame: Any, literals: list[str], is_strict: bool) -> Any:
    """For a pandas frame whose names are not strings. `literals` are those of training."""
    given = [literal_of(name) for name in frame.columns]
    if given == literals:
        return frame
    if is_strict:
        raise invalid(f"the columns of X must be those of training in their order: {', '.join(literals)}")
    position_of = {literal: position for position, literal in enumerate(given)}
    if len(position_of) == len(given) and all(literal in position_of for literal in literals):
        return frame.iloc[:, [position_of[literal] for literal in literals]]
    if len(given) == len(literals):
        absent = next((literal for literal in literals if literal not in position_of), literals[0])
        _messages.warn(f"X has no single column {absent}, as training had, so its columns are taken in their order")
    return frame


def warn_if_shifted(matrix: Any, source: Any) -> None:
    """scikit-learn's reader puts a LIBSVM file's index 1 in column 0, where the model expects the index 0."""
    if not source.indices_start_at_one or matrix.shape[1] == source.width:
        return
    if _inputs.is_sparse(matrix):
        uses_column_zero = bool((matrix.tocsr().indices == 0).any())
    else:
        uses_column_zero = bool(matrix[:, 0].any())
    if uses_column_zero or matrix.shape[1] == source.width - 1:
        _messages.warn(
            f"X has {matrix.shape[1]} columns, but the model's file has the indices 1 to {source.width - 1}, so X may "
            "be shifted by one. Column i must hold the index i: read the file with zero_based=True, or pass its path"
        )


def without_nan(matrix: Any, means: list[float]) -> Any | None:
    """A copy with each NaN replaced by its column's mean, or by 0 if none is known. None if there is no NaN."""
    if _inputs.is_sparse(matrix):
        filled = matrix.tocsr().astype(np.float64)
        values = filled.data
        stand_ins = np.array(means)[filled.indices] if means else 0.0
    else:
        filled = matrix.astype(np.float64)
        values = filled
        stand_ins = np.array(means) if means else 0.0
    is_missing = np.isnan(values)
    if not is_missing.any():
        return None
    np.copyto(values, stand_ins, where=is_missing)
    _messages.warn(
        f"X has NaN in {is_missing.sum():,} of its cells, where training had no gap, so the model can only guess: "
        f"it takes {'the mean of the column' if means else '0'}. Fill such cells in, or train on rows with gaps"
    )
    return filled
