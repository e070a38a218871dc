"""Labels and weights: from the caller's arrays to columns, and from a model's classes back to the caller's type."""

from __future__ import annotations

import datetime
import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _inputs, _messages, _native
from ._base import scikit_learn_class
from ._eager import Array
from ._values import MIN_INEXACT_INTEGER, is_missing
from .errors import invalid

_BOOLEAN_NAMES = [(0.0, "False"), (1.0, "True")]


def _decimal(text: str) -> Any:
    from decimal import Decimal  # here, since few need it and importing takes time

    return Decimal(text)


# How a class's name becomes a label again in an array of objects, by the name of the label's type.
_OBJECT_PARSERS: dict[str, Callable[[str], Any]] = {
    "bool": lambda text: text == "True",
    "int": int,
    "float": float,
    "str": str,
    "bytes": str.encode,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "Decimal": _decimal,
}


def vector(given: Any, name: str, rows: int) -> Array:
    values = _inputs.as_array(given)
    if name == "y" and values.shape == (rows, 1):
        category = scikit_learn_class("DataConversionWarning", UserWarning)
        _messages.warn("A column-vector y was passed when a 1d array was expected", category)
        values = values[:, 0]
    if values.shape != (rows,):
        raise invalid(f"{name} has the shape {values.shape}, but X has {rows} rows")
    return values


def are_missing(labels: Array) -> Array:
    if labels.dtype.kind in "OT":
        return np.fromiter(map(is_missing, labels), bool, len(labels))
    return np.asarray(labels != labels)


def refuse_text_beside_numbers(labels: Array, classes: Array) -> None:
    """No label would equal its prediction, so the accuracy would be 0."""
    pair = [*labels[:1].tolist(), *classes[:1].tolist()]
    if any(isinstance(one, str) for one in pair) and any(isinstance(one, numbers.Real) for one in pair):
        raise invalid(f"y holds labels such as {pair[0]!r}, but the classes are of another type, such as {pair[1]!r}")


def row_weights(sample_weight: Any, rows: int) -> Array:
    """One number weighs all rows alike, and True is 1."""
    given = np.full(rows, sample_weight) if isinstance(sample_weight, numbers.Real) else sample_weight
    weights = vector(given, "sample_weight", rows)
    try:
        return weights.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise invalid(f"sample_weight must hold a number for each row: {error}") from None


def add_quantities(dataset: Any, name: str, labels: Array) -> None:
    """A regression's labels, of which True is 1."""
    if labels.dtype.kind == "b":
        labels = labels.astype(np.float64)
    elif labels.dtype.kind == "O" and all(
        isinstance(one, numbers.Real | np.bool_) or is_missing(one) for one in labels
    ):
        labels = np.array([np.nan if is_missing(one) else one for one in labels], np.float64)
    _inputs.add_column(dataset, name, labels)


def _object_type(distinct: list[Any]) -> str:
    """The name of the one type that these labels have. Whole numbers among floats are floats."""
    names = {type(label.item() if isinstance(label, np.generic) else label).__name__ for label in distinct}
    if names == {"int", "float"}:
        return "float"
    return names.pop() if len(names) == 1 else "mixed"


def _factorized(labels: Array) -> tuple[list[Any], Array]:
    """The distinct labels in NumPy's order, and each row's position among them. A missing label's is their number."""
    if labels.dtype.kind not in "OT":
        distinct, positions = np.unique(labels, return_inverse=True)
        return [label for label in distinct if not is_missing(label)], positions  # NaT is sorted last
    rows = labels.tolist()
    try:
        present = sorted(label for label in set(rows) if not is_missing(label))
    except TypeError as error:
        raise invalid(f"Unknown label type: the labels must be of one type, which can be sorted ({error})") from None
    position_of = {label: position for position, label in enumerate(present)}
    return present, np.fromiter((position_of.get(label, len(present)) for label in rows), np.uint32, len(rows))


def _class_name(label: Any) -> str:
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)


def _are_exact_numbers(labels: Array) -> bool:
    if labels.dtype.kind in "iu" and labels.size > 0:
        return bool(labels.min() > -MIN_INEXACT_INTEGER and labels.max() < MIN_INEXACT_INTEGER)
    return labels.dtype.kind in "bf"


def _add_numeric_classes(dataset: Any, name: str, values: Array, are_booleans: bool) -> None:
    _inputs.add_column(dataset, name, values.astype(np.float64, copy=False))
    if are_booleans:
        _native.spell_classes(dataset, _BOOLEAN_NAMES)


def add_classes(dataset: Any, name: str, labels: Array) -> str:
    """Adds a column whose classes the model will have in NumPy's order. Gives the labels' type, for the model."""
    if labels.dtype.kind == "c":
        raise invalid("Complex data not supported, which y holds")
    if _are_exact_numbers(labels):
        _add_numeric_classes(dataset, name, labels, are_booleans=labels.dtype.kind == "b")
        return labels.dtype.name

    distinct, positions = _factorized(labels)
    object_type = _object_type(distinct) if labels.dtype.kind in "OT" else ""
    if object_type in ("bool", "int", "float") and _are_exact_numbers(np.array(distinct)):
        values = np.array([*distinct, np.nan], np.float64)[positions]
        _add_numeric_classes(dataset, name, values, are_booleans=object_type == "bool")
    else:
        names = [*map(_class_name, distinct), ""]
        _native.add_classes(dataset, name, positions.astype(np.uint32, copy=False), names)
    if object_type:
        return f"object:{object_type}"
    return {"U": "str", "S": "bytes"}.get(labels.dtype.kind, labels.dtype.name)


def refuse_continuous(labels: Array) -> None:
    if labels.dtype.kind == "f" and np.any(np.isfinite(labels) & (labels != np.floor(labels))):
        raise invalid("Unknown label type: continuous. A classifier takes whole numbers or strings; try a regressor")


def _classes_from_file(model: Any) -> Array:
    """Integers if they all are, or else floats or strings."""
    values = np.array(model.class_values)
    if values.size == 0:
        return np.array(model.classes, dtype=object)
    are_whole = np.all((values == np.floor(values)) & (np.abs(values) < MIN_INEXACT_INTEGER))
    return values.astype(np.int64) if are_whole else values


def classes_of(model: Any) -> Array:
    """The model's classes in its own order, with the type of its labels. Objects of an unknown type are strings."""
    label_type, _, object_type = model.source.label_type.partition(":")
    if not label_type:
        return _classes_from_file(model)
    if object_type and model.class_values:
        return np.array(model.class_values).astype(object_type).astype(object)
    if object_type:
        return np.array(list(map(_OBJECT_PARSERS.get(object_type, str), model.classes)), dtype=object)
    if model.class_values:
        return np.array(model.class_values).astype(label_type)
    if label_type == "bytes":
        return np.array([name.encode() for name in model.classes])
    if label_type.startswith("timedelta64"):  # named as "3 days"
        return np.array([int(name.split()[0]) for name in model.classes]).astype(label_type)
    return np.array(model.classes).astype(label_type)


def foreign_classes(model: Any, labels: Array) -> Array | None:
    """The caller's own objects for the model's classes, if its file cannot restore them, as for an enum's members."""
    object_type = model.source.label_type.partition(":")[2]
    if not object_type or object_type in _OBJECT_PARSERS:
        return None
    label_of_name = {_class_name(label): label for label in set(labels.tolist())}
    return np.fromiter((label_of_name[name] for name in model.classes), object)


def weights_of_present_classes(class_weight: Mapping[Any, Any], labels: Array) -> dict[str, Any]:
    """By the classes' names. As in scikit-learn, other keys are no error while every class has its weight."""
    distinct, _ = _factorized(labels)
    weight_of_name = {str(key): weight for key, weight in class_weight.items()}
    weights = {}
    for label in distinct:
        name = _class_name(label)
        if label in class_weight or name in weight_of_name:
            weights[name] = class_weight[label] if label in class_weight else weight_of_name[name]
    if len(weights) in (len(distinct), len(class_weight)):
        return weights
    # The trainer names the key that is no class.
    return weight_of_name
