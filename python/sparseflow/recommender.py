"""Items for each user, from a log of events."""

from __future__ import annotations

import importlib
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from . import _frames, _inputs, _messages, _native, _records, _values, _watching
from ._base import Estimator
from ._eager import Array
from ._options import RecommenderOptions
from .errors import invalid

_REASONS = 3
_MATRIX_WEIGHT = "weight"


def _plain(cell: Any) -> Any:
    """pyarrow wraps its values."""
    return cell.as_py() if hasattr(cell, "as_py") else cell


def _id_texts(given: Any) -> list[str]:
    """One id or several, spelt as a column of them would be."""
    is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    return [_values.as_text(_plain(one)).strip() for one in (given if is_several else [given])]


def _id_array(texts: list[str], are_strings: bool) -> Array:
    """Integers, if that loses nothing of any id's spelling."""
    if not are_strings:
        for dtype in (np.int64, np.uint64):
            try:
                numbers = list(map(int, texts))
                if list(map(str, numbers)) == texts and (dtype is np.int64 or min(numbers) >= 0):
                    return np.array(numbers, dtype)
            except (ValueError, OverflowError):
                continue
    return np.array(texts, object)


def _column_named(table: Any, name: str) -> Any:
    """In any letter case. None if there is none, or if it is a query's, which has no values yet."""
    labels = table.column_names if hasattr(type(table), "column_names") else getattr(table, "columns", table)
    column = next((table[label] for label in labels if str(label).lower() == name.lower()), None)
    return column if isinstance(column, Iterable) else None


def _holds_strings(frame: Any, name: str) -> bool:
    """Whether the first id in the column is a string, even if it is all digits."""
    column = _column_named(frame, name) if hasattr(frame, "columns") else None
    cells = () if column is None else map(_plain, column)
    return isinstance(next((cell for cell in cells if not _values.is_missing(cell)), None), str | bytes)


def _events_of_matrix(matrix: Any, user: str, item: str, weight: str) -> Any:
    """A row is a user, a column an item, and a value that is not zero the weight of an event."""
    if matrix.ndim != 2:
        raise invalid(f"a matrix of events has a row for each user, but this one has the shape {matrix.shape}")
    entries = matrix.tocsr().tocoo()
    is_event = entries.data != 0
    dataset = _native.Dataset()
    for name, positions in ((user, entries.row), (item, entries.col)):
        used, codes = np.unique(positions[is_event], return_inverse=True)
        dataset.add_strings(name, codes.astype(np.uint32), list(map(str, used.tolist())), True)
    weights = np.ascontiguousarray(entries.data[is_event], np.float64)
    is_valid = (weights >= 0) & np.isfinite(weights)
    if not is_valid.all():
        at = np.flatnonzero(is_event)[np.argmin(is_valid)]
        place = f"({entries.row[at]}, {entries.col[at]})"
        raise invalid(f"the matrix has {entries.data[at]} at {place}, but a weight must be 0 or more")
    dataset.add_numbers(weight, weights, is_date=False)
    return dataset


def _frame_of(events: Any) -> Any:
    frame = _records.as_frame(events)
    if not _inputs.is_frame(frame):
        raise invalid(
            "events must be a path, a frame with a row for each event, or a sparse matrix of users by items, "
            f"not {type(events).__name__}"
        )
    return frame


def _table_of(columns: dict[str, Array]) -> Any:
    try:
        return importlib.import_module("pandas").DataFrame(columns, copy=False)
    except ImportError:
        return columns


def _checked_top(top: int) -> int:
    if operator.index(top) < 1:
        raise invalid(f"top is {top}, but must be at least 1")
    return operator.index(top)


class Recommender(RecommenderOptions, Estimator):
    """Chooses among item-to-item models and ALS, or blends them, by how well they foresee each user's last events."""

    _trainer = "recommender"
    # Whether the users' and the items' ids were given as strings. A model file does not say.
    _has_string_ids = (False, False)

    def fit(self, X: Any, y: None = None, *, progress: Any = False) -> Recommender:
        """X is a path or several, a frame with a row for each event, or a sparse matrix of users by items."""
        paths = _inputs.paths_of(X)
        options = self._given_options()
        data = {}
        has_string_ids = (False, False)
        if _inputs.is_sparse(X):
            if self.order is not None:
                raise invalid("a matrix has no order. To use order=, pass a frame with a row for each event")
            weight = str(self.weight or _MATRIX_WEIGHT)
            options = self._given_options(weight=weight)
            data["rows"] = _events_of_matrix(X, str(self.user), str(self.item), weight)
        elif not paths:
            frame = _frame_of(X)
            needed = [str(name) for name in (self.user, self.item, self.order, self.weight) if name is not None]
            data["rows"] = _frames.of_frame(frame, needed=needed)
            has_string_ids = (_holds_strings(frame, str(self.user)), _holds_strings(frame, str(self.item)))
        with _watching.hooks(progress) as arguments:
            self._train(options, paths, **data, **arguments)
        self._has_string_ids = has_string_ids
        return self

    @property
    def users_(self) -> Array:
        """In the order of their first events."""
        return _id_array(self._fitted().users, self._has_string_ids[0])

    @property
    def items_(self) -> Array:
        """The most popular first."""
        return self._items().copy()

    @property
    def validation_(self) -> dict[str, float]:
        """As from `evaluate`, on the events that training held out. Empty if it held out none."""
        model = self._fitted()
        return self._metrics(model.validation, model.popular_validation)

    def recommend(
        self,
        users: Any = None,
        *,
        top: int = 10,
        events: Any = None,
        new_users: bool = False,
        allow: Any = None,
        bar: Any = None,
        explain: bool = False,
    ) -> Any:
        """A pandas frame of user, rank, item and score, or without pandas a dict of those arrays.

        It is for one user or several, or else for those in `events`, or else for all. `events` is anything that `fit`
        takes, or a dict from each user to a list of items, the oldest first. They follow a known user's events from
        training, unless `new_users` is set. The rows of a matrix are always new users.
        """
        model = self._fitted()
        if _inputs.is_sparse(users) or _inputs.is_frame(users) or isinstance(users, Mapping):
            raise invalid("users must be ids. Pass a table, a matrix or a dict of events as events=")
        wanted = None if users is None else _id_texts(users)
        user_strings = self._has_string_ids[0]
        if _inputs.is_sparse(events):
            new_users, user_strings = True, False
            wanted = list(map(str, range(events.shape[0]))) if wanted is None else wanted
        elif self._is_dict_of_histories(events):
            wanted = _id_texts(events.keys()) if wanted is None else wanted
        texts, lengths, items, scores, reasons, messages = model.recommend(
            wanted,
            None if events is None else self._events(events),
            bool(new_users),
            _checked_top(top),
            None if allow is None else self._listed_items(allow, "allow"),
            [] if bar is None else self._listed_items(bar, "bar"),
            bool(explain),
            self._thread_count(),
        )
        # A matrix or a dict has no columns to lack.
        is_table = not _inputs.is_sparse(events) and not self._is_dict_of_histories(events)
        _messages.pass_on(one for one in messages if is_table or not one.startswith("the data has no column"))
        columns = {
            "user": np.repeat(_id_array(texts, user_strings), lengths),
            "rank": np.arange(1, len(items) + 1) - np.repeat(np.cumsum(lengths) - lengths, lengths),
            "item": self._items()[items],
            "score": scores,
        }
        if explain:
            for number, positions in enumerate(reasons.reshape(-1, _REASONS).T, start=1):
                columns[f"because_{number}"] = np.where(positions >= 0, self._items()[positions].astype(object), None)
        return _table_of(columns)

    def similar(self, items: Any, top: int = 10) -> list[tuple[Any, float]]:
        """What a user with only this item, or these, would get, with the scores. An unknown one is a KeyError."""
        found = self._fitted().similar(self._listed_items(items, "items"), _checked_top(top))
        return [(self._items().item(position), score) for position, score in found]

    def evaluate(self, X: Any, top: int = 10) -> dict[str, float]:
        """On later events: ndcg, recall, precision, hit_rate and coverage, and popular_ndcg and so on beside them."""
        evaluation = self._evaluation(X, top)
        return self._metrics(evaluation.metrics, evaluation.popular) | {"users": evaluation.users}

    def score(self, X: Any, y: None = None) -> float:
        """The NDCG of lists of ten, on later events."""
        return self.evaluate(X)["ndcg"]

    def report(self, X: Any = None) -> str:
        """A page of HTML with scores and charts, on these later events or else on those that training held out."""
        return str(self._fitted().report(None if X is None else self._evaluation(X, 10)))

    @staticmethod
    def _metrics(metrics: dict[str, float], popular: dict[str, float]) -> dict[str, float]:
        return metrics | {f"popular_{name}": value for name, value in popular.items()}

    def _evaluation(self, X: Any, top: int) -> Any:
        evaluation, messages = self._fitted().evaluate(self._events(X), _checked_top(top), self._thread_count())
        _messages.pass_on(messages)
        return evaluation

    def _set_model(self, model: Any) -> None:
        super()._set_model(model)
        self.__dict__.pop("_item_array", None)

    def _items(self) -> Array:
        """Kept, since making it takes longer than a user's list does."""
        if "_item_array" not in self.__dict__:
            self._item_array = _id_array(self._fitted().items, self._has_string_ids[1])
        return self._item_array

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_item_array", None)
        return state

    def _listed_items(self, given: Any, keyword: str) -> list[str]:
        """Ids, or a table's item column. Going through a table itself would give its names."""
        if isinstance(given, os.PathLike):
            raise invalid(f"{keyword} is a path, but must be ids or a frame")
        if not isinstance(given, Mapping) and not hasattr(type(given), "columns"):
            return _id_texts(given)
        item = self._fitted().columns[1]
        column = _column_named(given, item)
        if column is None:
            raise invalid(f'{keyword} is a table or a dict without the column "{item}". Pass that, or a list of ids')
        return _id_texts(column)

    def _is_dict_of_histories(self, events: Any) -> bool:
        """Any other dict holds a table's columns."""
        user, item, _, _ = self._fitted().columns
        return isinstance(events, Mapping) and not (user in events and item in events)

    def _events(self, events: Any) -> Any:
        model = self._fitted()
        user, item, order, weight = model.columns
        if paths := _inputs.paths_of(events):
            file_options = [option for option in self._given_options() if option[0] in _native.file_option_names()]
            dataset, messages = model.read_events(paths, file_options, self._thread_count())
            _messages.pass_on(messages)
            return dataset
        if _inputs.is_sparse(events):
            return _events_of_matrix(events, user, item, weight or _MATRIX_WEIGHT)
        if not self._is_dict_of_histories(events):
            return _frames.of_frame(_frame_of(events), needed=[name for name in model.columns if name])
        for one, history in events.items():
            if isinstance(history, Mapping) or hasattr(type(history), "columns"):
                raise invalid(f"the events of {one!r} must be a list of items. To give weights, pass one frame of all")
        pairs = [(one, had) for one, history in events.items() for had in _id_texts(history)]
        dataset = _native.Dataset()
        rows = np.arange(len(pairs), dtype=np.uint32)
        dataset.add_strings(user, rows, [_values.as_text(one) for one, _ in pairs], True)
        dataset.add_strings(item, rows, [had for _, had in pairs], True)
        if order:
            dataset.add_numbers(order, rows.astype(np.float64), is_date=False)
        return dataset
