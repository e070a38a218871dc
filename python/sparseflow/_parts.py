"""With `comm=`, each rank has a part of the rows. These functions find what would hold for the parts joined.

`ranks` is None for a fit on one process, which has the only part.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from . import _native, _values
from ._eager import Array
from .errors import invalid

if TYPE_CHECKING:
    from ._ranks import Ranks

Value = TypeVar("Value")

# Each machine may have its own.
_LOCAL_OPTIONS = ("cache-dir",)


def ranks_of(comm: Any) -> contextlib.AbstractContextManager[Ranks | None]:
    if comm is None:
        return contextlib.nullcontext()
    from ._ranks import Ranks  # here, since few need it and importing takes time

    return Ranks(comm)


def of_all(ranks: Ranks | None, value: Value) -> list[Value]:
    return [value] if ranks is None else ranks.gather(value)


def require_same(ranks: Ranks | None, what: str, value: Any) -> None:
    values = of_all(ranks, value)
    for rank, other in enumerate(values):
        if other != values[0]:
            raise invalid(f"{what} must be the same on all ranks, but is {values[0]!r} on 0 and {other!r} on {rank}")


def agree_on_call(ranks: Ranks, options: list[tuple[str, str]], arguments: dict[str, Any]) -> None:
    """`arguments` are for the extension's `train`."""
    for name in sorted({name for given in ranks.gather(options) for name, _ in given} - set(_LOCAL_OPTIONS)):
        require_same(ranks, name.replace("-", "_"), ", ".join(word for given, word in options if given == name))
    require_same(ranks, "whether the loss is a function", "loss" in arguments)
    require_same(ranks, "whether start_from is an estimator", "start" in arguments)
    if "start" in arguments:
        import hashlib  # here, since few need it and importing takes time

        digest = hashlib.sha256(arguments["start"].to_bytes()).hexdigest()
        require_same(ranks, "the checksum of start_from's model", digest[:16])
    require_same(ranks, "whether validate holds rows", arguments.get("validation_rows") is not None)
    # After each round, the ranks then ask each other whether to stop.
    if any(ranks.gather("after_round" in arguments)):
        arguments.setdefault("after_round", lambda *_: False)
    show_progress = arguments.get("progress", lambda *_: None)

    def progress(*fields: Any) -> None:
        # Here a handler may raise, and training can still save its checkpoint.
        ranks.signals.deliver()
        show_progress(*fields)

    arguments["progress"] = progress


def _folders_above(path: str) -> Iterator[str]:
    while (folder := os.path.dirname(path)) != path:
        yield folder
        path = folder


def joined_paths(ranks: Ranks | None, paths: list[str]) -> list[str]:
    """The trainer divides files among the ranks, so all must name the same ones."""
    lists = of_all(ranks, paths)
    if any(lists) and not all(lists):
        raise invalid("X must be paths on all ranks, or on none")
    if all(other == paths for other in lists):
        return paths
    # A file counts once, however a rank spells it, and in whatever order `glob` has listed the files.
    real_lists = of_all(ranks, [os.path.realpath(path) for path in paths])
    joined = dict.fromkeys(path for other in real_lists for path in other)
    return [path for path in joined if not any(folder in joined for folder in _folders_above(path))]


def joined_means(ranks: Ranks | None, means: Array, total_weight: float) -> Array:
    if ranks is None:
        return means
    parts = ranks.gather((means, total_weight))
    weights = np.array([weight for _, weight in parts], np.float64)
    return np.asarray(weights / (weights.sum() or 1) @ np.array([means for means, _ in parts]))


def joined_labels(ranks: Ranks | None, labels: Array) -> Array:
    """Has each class of any rank at least once."""
    if ranks is None:
        return labels
    own = np.fromiter(set(labels.tolist()), object) if labels.dtype.kind in "OT" else np.unique(labels)
    return np.concatenate([part for part in ranks.gather(own) if part.size] or [own])


def with_joined_type(ranks: Ranks | None, labels: Array) -> Array:
    """For example, integers become floats or strings if another rank has those."""
    if ranks is None:
        return labels
    has_text = labels.dtype.kind in "OUT" and any(isinstance(label, str) for label in labels)
    if any(ranks.gather(has_text)) and labels.dtype.kind in "biuf":
        labels = np.array([_values.as_text(label) or None for label in labels.tolist()], object)
    types = [dtype for dtype, rows in ranks.gather((labels.dtype, labels.size)) if rows] or [labels.dtype]
    are_alike = len({dtype.kind for dtype in types}) == 1 or all(dtype.kind in "biuf" for dtype in types)
    return labels.astype(np.result_type(*types) if are_alike else object, copy=False)


def _joined_column(parts: list[dict[str, Any]]) -> Any:
    """From the fields of a HeldColumn on each rank."""
    # A part without a value has no levels, and may have any type.
    fields = next((part for part in parts if part["levels"]), parts[0])
    levels = list(dict.fromkeys(level for part in parts for level in part["levels"]))
    column = _native.HeldColumn()
    for name, value in fields.items():
        setattr(column, name, value)
    column.levels = sorted(levels) if column.type == _native.HeldType.STRINGS else levels
    return column


def join_sources(ranks: Ranks, source: Any, has_rows: bool) -> None:
    """So that each rank's model says the same of the data."""
    require_same(ranks, "the kind of X", source.form.name.lower().replace("_", " "))
    names = ("name", "printed_name", "type", "integer_type", "levels")
    held = {column.name: {name: getattr(column, name) for name in names} for column in source.held_columns}
    parts = ranks.gather((has_rows, source.columns, source.column_literals, source.label_type, held))
    parts = [part for part in parts if part[0]] or parts
    _, source.columns, source.column_literals, source.label_type, first_held = parts[0]
    source.held_columns = [_joined_column([own[name] for *_, own in parts if name in own]) for name in first_held]
