"""The estimators that order the rows of each query."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from . import _inputs, _labels, _messages, _native, _records, _watching
from ._eager import Array
from ._options import TreesOptions
from ._routing import UNCHANGED
from ._supervised import Supervised
from .errors import invalid
from .estimators import LinearOfOneScore

Self = TypeVar("Self", bound="Ranker")


def _ids_of_groups(group: Any, name: str, rows: int) -> Array:
    sizes = _inputs.as_array(group)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iuf" or not np.all((sizes >= 0) & (sizes == np.floor(sizes))):
        raise invalid(f"{name} must hold a whole number for each query: how many rows it has")
    if sizes.sum() != rows:
        hint = ". For an id a row, pass qid=" if len(sizes) == rows else ""
        raise invalid(f"the sizes in {name} add up to {sizes.sum():.0f}, but X has {rows} rows{hint}")
    is_series = hasattr(type(group), "iloc")
    if is_series and group.is_monotonic_decreasing and sizes[0] > sizes[-1] and not group.index.is_monotonic_increasing:
        _messages.warn(
            f"{name} is sorted by size, as value_counts() gives it, but must be in the order of the rows. "
            "An id for each row, in qid=, needs no order"
        )
    return np.repeat(np.arange(len(sizes)), sizes.astype(np.intp))


def _set_queries(dataset: Any, qid: Any, group: Any) -> None:
    if qid is not None and group is not None:
        raise invalid("qid and group are two ways to give the queries. Pass one of them")
    if qid is None and group is None:
        return
    rows = dataset.rows
    ids = _ids_of_groups(group, "group", rows) if qid is None else _inputs.as_array(qid)
    if ids.shape != (rows,):
        raise invalid(f"qid has the shape {ids.shape}, but X has {rows} rows. For the queries' sizes, pass group=")
    lone = _native.Dataset()
    _inputs.add_column(lone, "qid", ids)
    dataset.set_queries(lone)


def _refuse_queries_beside_files(qid: Any, group: Any) -> None:
    if qid is not None or group is not None:
        raise invalid("a file holds its own queries: in LIBSVM's qid, or in the column that query= names")


class Ranker(Supervised):
    """A row's query is in the column that `query` names, or in LIBSVM's `qid`, or comes with the call.

    There, `qid` has an id for each row, in any order, or is a column's name. `group` has each query's number of rows,
    for rows that lie query by query.
    """

    _estimator_type = "ranker"
    _is_classifier = False
    _is_ranker = True
    _default_loss = "ranking"
    _routed_metadata = ("sample_weight", "qid")
    query: Any

    def fit(
        self: Self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        qid: Any = None,
        group: Any = None,
        progress: bool | Callable[[str, float | None, str], Any] = False,
        callback: Callable[[_watching.Round], Any] | None = None,
        comm: Any = None,
    ) -> Self:
        """y is each row's relevance, from 0. The other arguments are those of the other estimators."""
        if comm is not None:
            raise invalid("a ranker trains in one process, since a query's rows must be together. Leave out comm")
        overrides = {}
        if isinstance(qid, str):
            overrides["query"] = qid
            qid = None
        has_column = bool(overrides) or self.query is not None
        if _inputs.paths_of(X):
            _refuse_queries_beside_files(qid, group)
        elif has_column and (qid is not None or group is not None):
            raise invalid("the queries are given twice: as a column, and as qid or group. Pass one of them")
        elif not has_column and qid is None and group is None and self.start_from is None:
            raise invalid(
                "a ranker needs each row's query. Pass qid= with an id for each row or a column's name, or group= "
                "with each query's number of rows"
            )
        with _watching.hooks(progress, callback) as arguments:
            self._fit(X, y, sample_weight, arguments | {"qid": qid, "group": group}, overrides)
        return self

    def predict(self, X: Any) -> Array:
        """Each row's score. Within a query, the highest comes first. X need not say which query a row is of."""
        return super().predict(X)

    def evaluate(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, qid: Any = None, group: Any = None
    ) -> dict[str, float]:
        """NDCG at `ndcg_at` and at other depths, MAP and MRR, as the command's `evaluate` gives them."""
        dataset, paths = self._labelled_rows(X, y, qid, group)
        weights = None
        if sample_weight is not None:
            if dataset is None:
                raise invalid("with a file, the weights are in the column that training had")
            weights = _labels.row_weights(sample_weight, dataset.rows).tolist()
        metrics, messages = self._model.evaluate_ranker(dataset, paths, self._file_options(), weights)
        _messages.pass_on(filter(_messages.is_about_data, messages))
        return dict(metrics)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, *, qid: Any = None, group: Any = None) -> float:
        """The NDCG of each query's first `ndcg_at` places."""
        return next(iter(self.evaluate(X, y, sample_weight, qid=qid, group=group).values()))

    def report(self, X: Any = None, y: Any = None, *, qid: Any = None, group: Any = None) -> str:
        """A page of HTML with scores and charts, on these rows or else on those that training held out."""
        dataset, paths = (None, []) if X is None else self._labelled_rows(X, y, qid, group)
        page, messages = self._fitted().report(dataset, paths, self._file_options())
        _messages.pass_on(filter(_messages.is_about_data, messages))
        return str(page)

    def set_fit_request(self: Self, *, sample_weight: Any = UNCHANGED, qid: Any = UNCHANGED) -> Self:
        """Whether `fit` takes routed weights and queries, or the names that they are routed by."""
        return self._request("fit", sample_weight=sample_weight, qid=qid)

    def set_score_request(self: Self, *, sample_weight: Any = UNCHANGED, qid: Any = UNCHANGED) -> Self:
        """Whether `score` takes routed weights and queries, or the names that they are routed by."""
        return self._request("score", sample_weight=sample_weight, qid=qid)

    def _labelled_rows(self, X: Any, y: Any, qid: Any, group: Any) -> tuple[Any, list[str]]:
        """A data set with labels and queries, or else the paths of files."""
        model = self._fitted()
        paths = _inputs.paths_of(X)
        if paths:
            _refuse_queries_beside_files(qid, group)
            if y is not None:
                raise invalid("with a file, the labels are in the column that training had")
            return None, paths
        dataset = self._dataset(X)
        frame = _records.as_frame(X)
        self._set_labels(dataset, frame, y, model.label)
        if isinstance(qid, str):
            if qid not in dataset.names:
                raise invalid(f'X has no column "{qid}" for the queries')
            qid = dataset.cells(dataset.names.index(qid))
        if qid is not None or group is not None:
            _native.remove_column(dataset, model.query)
            _set_queries(dataset, qid, group)
        elif not model.query:
            raise invalid("scoring needs each row's query. Pass qid= or group=, as to fit")
        return dataset, []

    def _checked_loss(self) -> str:
        if self.loss not in ("auto", self._default_loss):
            raise invalid(f"loss is {self.loss!r}, but that of a {type(self).__name__} is {self._default_loss}")
        return self._default_loss

    def _validation_set(self, given: Any, names: list[str], label: str, source: Any) -> Any:
        """A third entry has the queries: an id for each row, or else their sizes."""
        if not isinstance(given, tuple | list) or len(given) != 3 or _inputs.paths_of(given):
            return super()._validation_set(given, names, label, source)
        dataset = super()._validation_set(given[:2], names, label, source)
        queries = _inputs.as_array(given[2])
        if queries.shape != (dataset.rows,):
            queries = _ids_of_groups(queries, "the third entry of validate", dataset.rows)
        _set_queries(dataset, queries, None)
        return dataset

    def _train(self, options: list[tuple[str, str]], paths: list[str], **data: Any) -> None:
        qid, group = data.pop("qid"), data.pop("group")
        if qid is not None or group is not None:
            _set_queries(data["rows"], qid, group)
            if data["validation_rows"] is not None and not data["validation_rows"].has_queries:
                raise invalid("the rows of validate need their queries too: pass validate=(X, y, qid)")
        super()._train(options, paths, **data)

    def _dataset(self, X: Any) -> Any:
        """An array may leave out the column of queries."""
        query = self._model.query
        if type(X) is np.ndarray and X.ndim == 2 and query in self._names and X.shape[1] == len(self._names) - 1:
            X = np.insert(X, self._names.index(query), 0, axis=1)
        return super()._dataset(X)


class LinearRanker(LinearOfOneScore, Ranker):
    """A linear model of a pairwise logistic loss, with `l2` chosen by validation."""


class TreesRanker(TreesOptions, Ranker):
    """LambdaMART: gradient-boosted trees for NDCG, which stop early by validation."""

    _trainer = "trees"
