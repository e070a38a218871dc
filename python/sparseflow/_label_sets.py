"""Several labels a row: from the caller's lists or indicator matrix to a column, and from a model's rankings back."""

from __future__ import annotations

import importlib
import numbers
from collections.abc import Iterable, Set
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from . import _columns, _inputs, _native
from ._eager import Array
from ._values import is_missing
from .errors import invalid

# The forms of y. A model's label type is one of them, a colon, and "int" or "str".
_LISTS = "lists"
_DENSE = "indicator"
_SPARSE = "sparse indicator"
_CONTAINERS = (list, tuple, Set, np.ndarray)


class LabelSets(NamedTuple):
    form: str
    labels: list[Any]  # in the order of `classes_`
    rows: list[list[Any]]


class Rankings(NamedTuple):
    """The labels of all rows, each row's best first, as in a CSR matrix."""

    offsets: Array
    positions: Array  # in the model's own order
    scores: Array

    @classmethod
    def of(cls, flat: Array) -> Rankings:
        """From the extension's pairs of a position and a score, where the position -1 ends a row."""
        positions, scores = flat.reshape(-1, 2).T
        ends = np.flatnonzero(positions < 0)
        offsets = np.concatenate([[0], ends - np.arange(len(ends))])
        return cls(offsets, positions[positions >= 0].astype(np.intp), scores[positions >= 0])


def is_type(label_type: str) -> bool:
    return label_type.partition(":")[0] in (_LISTS, _DENSE, _SPARSE)


def gives_matrix(model: Any) -> bool:
    return model.source.label_type.partition(":")[0] in (_DENSE, _SPARSE)


def _is_indicator(values: Array) -> bool:
    return values.dtype.kind in "biuf" and bool(((values == 0) | (values == 1)).all())


def _column_labels(y: Any, width: int) -> list[Any]:
    """A frame's names, if they can be labels, and otherwise the columns' positions."""
    names = _columns.pandas_names(y) or list(getattr(y, "column_names", getattr(y, "columns", ())))
    can_be_labels = all(isinstance(name, str) and name and name == name.strip() for name in names)
    return names if can_be_labels and len(set(names)) == width else list(range(width))


def _of_indicators(form: str, labels: list[Any], rows: int, places: tuple[Array, Array]) -> LabelSets:
    own: list[list[Any]] = [[] for _ in range(rows)]
    for row, column in zip(places[0].tolist(), places[1].tolist(), strict=True):
        own[row].append(labels[column])
    return LabelSets(form, labels, own)


def _as_label(label: Any) -> int | str:
    if isinstance(label, str):
        return label.strip()
    if isinstance(label, numbers.Real) and float(label).is_integer():
        return int(label)  # type: ignore[call-overload, no-any-return]
    raise invalid(f"the labels of a row must be strings or whole numbers, but y holds {label!r}")


def _of_lists(cells: Iterable[Any]) -> LabelSets:
    """A cell that is no list is one label, or none if it is missing."""
    lists = (cell if isinstance(cell, _CONTAINERS) else [cell] for cell in cells)
    rows = [[_as_label(label) for label in own if not is_missing(label)] for own in lists]
    rows = [[label for label in own if label != ""] for own in rows]
    labels = {label for own in rows for label in own}
    if len({isinstance(label, str) for label in labels}) > 1:
        raise invalid("Unknown label type: y mixes strings and numbers")
    return LabelSets(_LISTS, sorted(labels), rows)


def _of_array(y: Any, may_be_lists: bool) -> LabelSets | None:
    """With `may_be_lists`, the rows of a matrix that holds no indicators are lists of labels."""
    values = np.asarray(y)
    if values.ndim == 2 and values.shape[1] > 1 and _is_indicator(values):
        rows, columns = np.nonzero(values)
        return _of_indicators(_DENSE, _column_labels(y, values.shape[1]), len(values), (rows, columns))
    if values.ndim == 2 and values.shape[1] > 1 and values.dtype.kind in "iuf" and not may_be_lists:
        row, column = np.argwhere((values != 0) & (values != 1))[0]
        raise invalid(
            f"y has the shape {values.shape}, so it must be an indicator matrix of 0 and 1, "
            f"but y[{row}, {column}] is {values[row, column]}"
        )
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim == 1 and values.dtype.kind == "O" and _has_lists(values):
        return _of_lists(values)
    return _of_lists(values.tolist()) if may_be_lists and values.ndim == 2 else None


def _has_lists(cells: Iterable[Any]) -> bool:
    return any(issubclass(kind, _CONTAINERS) for kind in set(map(type, cells)))


def _may_be_meant_as_indicators(y: Any) -> bool:
    """As with -1 and +1, probabilities or NaN."""
    values = np.asarray(y)
    return values.dtype.kind in "biuf" and not (values > 1).any()


def label_sets_in(y: Any, expects_several: bool) -> LabelSets | None:
    """None if y has one value a row. As in scikit-learn, rows of one length that hold only 0 and 1 are indicators."""
    if _inputs.is_sparse(y):
        matrix = y.tocsr(copy=True)
        matrix.sum_duplicates()
        if not _is_indicator(matrix.data):
            raise invalid("a sparse y must be an indicator matrix, with 1 where a row has a label and 0 elsewhere")
        return _of_indicators(_SPARSE, list(range(y.shape[1])), y.shape[0], matrix.nonzero())
    if not isinstance(y, list | tuple):
        return _of_array(y, may_be_lists=expects_several and not _may_be_meant_as_indicators(y))
    if not _has_lists(y):
        return None
    lengths = {len(cell) if isinstance(cell, list | tuple | np.ndarray) else None for cell in y}
    if lengths == {1} and not expects_several:
        return None  # a column vector
    is_matrix = len(lengths) == 1 and not lengths & {None, 0, 1}
    if is_matrix and _may_be_meant_as_indicators(y):
        return _of_array(y, may_be_lists=False)
    return _of_lists(y)


def _as_cell(labels: Iterable[Any]) -> str:
    items = (str(label).replace("\\", "\\\\").replace('"', '\\"') for label in labels)
    return "[" + ",".join(f'"{item}"' for item in items) + "]"


def add_column(dataset: Any, name: str, sets: LabelSets) -> str:
    """Gives the labels' type, for the model."""
    if len(sets.rows) != dataset.rows:
        raise invalid(f"y has {len(sets.rows)} rows, but X has {dataset.rows}")
    # The first value gives all labels their places, even those that no row has.
    code_of = {tuple(sets.labels): 0}
    codes = np.fromiter((code_of.setdefault(tuple(own), len(code_of)) for own in sets.rows), np.uint32, dataset.rows)
    _native.remove_column(dataset, name)
    _native.add_classes(dataset, name, codes, list(map(_as_cell, code_of)))
    return f"{sets.form}:{'str' if any(isinstance(label, str) for label in sets.labels) else 'int'}"


def labels_of(model: Any) -> Array:
    """In the model's own order. Those of a file are integers if they all are."""
    names = model.classes
    are_integers = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in names)
    if are_integers and not model.source.label_type.endswith("str"):
        return np.array(list(map(int, names)))
    return np.array(names, dtype=object)


def as_lists(rankings: Rankings, labels: Array) -> list[list[Any]]:
    flat = labels[rankings.positions].tolist()
    return [flat[begin:end] for begin, end in pairwise(rankings.offsets.tolist())]


def as_indicators(rankings: Rankings, model: Any) -> Any:
    """Dense or sparse, as training's y was."""
    shape = (len(rankings.offsets) - 1, len(model.classes))
    if model.source.label_type.startswith(_SPARSE):
        ones = np.ones(len(rankings.positions), np.int64)
        sparse = importlib.import_module("scipy.sparse")
        return sparse.csr_matrix((ones, rankings.positions, rankings.offsets), shape).sorted_indices()
    matrix = np.zeros(shape, np.int64)
    matrix[np.repeat(np.arange(shape[0]), np.diff(rankings.offsets)), rankings.positions] = 1
    return matrix


def micro_f1(predicted: list[list[Any]], y: Any, model: Any, weights: Array | None) -> float:
    sets = label_sets_in(y, expects_several=True)
    actual = sets.rows if sets else [model.labels_in("" if is_missing(cell) else str(cell)) for cell in y]
    if len(actual) != len(predicted):
        raise invalid(f"y has {len(actual)} rows, but X has {len(predicted)}")
    if sets and sets.form != _LISTS and sets.labels == list(range(len(model.classes))) and gives_matrix(model):
        actual = [[model.classes[position] for position in own] for own in actual]  # the model may have their names
    pairs = [({*map(str, own)}, {*map(str, given)}) for own, given in zip(actual, predicted, strict=True)]
    correct = np.average([len(own & given) for own, given in pairs], weights=weights)
    total = np.average([len(own) + len(given) for own, given in pairs], weights=weights)
    return float(2 * correct / total) if total > 0 else 0.0
