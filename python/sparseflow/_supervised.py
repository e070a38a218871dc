"""Fitting, and the methods of a fitted model, for linear models and trees alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import (
    _columns,
    _inputs,
    _keywords,
    _label_sets,
    _labels,
    _messages,
    _mixed,
    _native,
    _parts,
    _records,
    _unnamed,
    _watching,
)
from ._base import Estimator
from ._eager import Array
from ._predicting import Predicts
from ._routing import RoutesMetadata
from .errors import invalid

Self = TypeVar("Self", bound="Supervised")

_SPLIT_OPTIONS = ("validate_by_time", "validate_by_group", "query")
# The keywords that name columns. With one of them, an array is a table.
_COLUMN_OPTIONS = ("ignore", "categorical", "numeric", "text", "cross", "offset", "label", "weight", *_SPLIT_OPTIONS)


class Explanation(NamedTuple):
    """`values` has a column for each name, of which the last is "base". A row sums to its raw score."""

    names: list[str]
    values: Array


def _label_name(y: Any) -> str:
    """A pandas or Polars series has a name of its own."""
    name = getattr(y, "name", None)
    return name if name and isinstance(name, str) else "label"


def _losses_of(trainer: str, for_classes: bool) -> list[str]:
    is_for_classes = _native.loss_is_for_classes()
    choices = _keywords.options_of(trainer)["loss"].choices
    return [loss for loss in choices if loss not in ("auto", "ranking") and is_for_classes[loss] == for_classes]


def _is_validation_pair(validate: Any) -> bool:
    return isinstance(validate, tuple | list) and not _inputs.paths_of(validate)


class Supervised(RoutesMetadata, Predicts):
    _is_classifier: bool
    _is_ranker = False
    _default_loss: str
    class_weight: Any
    label: Any
    ignore: Any
    label_separator: Any
    loss: Any
    multi_label: Any
    skip_unlabelled: bool
    start_from: Any
    validate: Any

    def fit(
        self: Self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        progress: bool | Callable[[str, float | None, str], Any] = False,
        callback: Callable[[_watching.Round], Any] | None = None,
        comm: Any = None,
    ) -> Self:
        """X is a frame, dicts, an array, a sparse matrix or a path. y is the labels, or their column's name in X.

        `progress` is True for a line on standard error, or a function of the stage, its fraction and a detail.
        `callback` hears of each round or epoch, and ends the final fit by returning True.
        With `comm`, a communicator of mpi4py, each rank gives its own rows, and all get the model of all rows.
        """
        with _parts.ranks_of(comm) as ranks, _watching.hooks(progress, callback) as arguments:
            arguments["ranks"] = ranks
            self._fit(X, y, sample_weight, arguments, overrides={})
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, arguments: dict[str, Any], overrides: dict[str, Any]) -> None:
        """`arguments` are for the extension's `train`, and `overrides` are options that replace the estimator's own."""
        overrides["loss"] = self._checked_loss()
        if callable(self.loss):
            arguments["loss"] = _watching.flat_loss(self.loss)
        if isinstance(y, str):
            overrides["label"] = y
            y = None
        if isinstance(self.start_from, Estimator):
            arguments["start"] = self.start_from._fitted()
            overrides["start_from"] = None
        source = _native.Source()
        source.is_from_python = True
        source.keywords = self._keywords_to_keep()

        paths = _parts.joined_paths(arguments.get("ranks"), _inputs.paths_of(X))
        if not paths:
            self._fit_in_memory(_records.as_frame(X), y, sample_weight, overrides, source, arguments)
            return
        if y is not None or sample_weight is not None:
            raise invalid("with a file, name the columns of the label and the weight: fit(path, 'price')")
        if _is_validation_pair(self.validate) or _inputs.is_frame(self.validate):
            raise invalid("with a file to train on, validate must be a file too, or a fraction")
        self._train(self._given_options(**overrides), paths, source=source, **arguments)

    def predict(self, X: Any) -> Array:
        """Each row's predicted value."""
        return self._predicted(X, "values")

    def explain(self, X: Any) -> Explanation:
        """Each column's part in each row's raw score: exact Shapley values for trees, and a linear model's terms."""
        names = self._fitted().contribution_names()
        return Explanation(names, self._predicted(X, "contributions").reshape(-1, len(names)))

    def report(self, X: Any = None, y: Any = None) -> str:
        """A page of HTML with scores and charts, on these rows or else on those that training held out."""
        model = self._fitted()
        paths = _inputs.paths_of(X)
        dataset = None if X is None or paths else self._dataset(X)
        if dataset is not None:
            self._set_labels(dataset, _records.as_frame(X), y, model.label)
        page, messages = model.report(dataset, paths, self._file_options())
        _messages.pass_on(messages)
        return str(page)

    @property
    def feature_importances_(self) -> Array:
        """A share for each column of X. They sum to 1."""
        shares = self._fitted().importances()
        return np.array([shares.get(name, 0.0) for name in self._feature_names()])

    def _feature_names(self) -> list[str]:
        """A matrix's columns are named by their positions."""
        return self._names or _columns.positions_as_names(self.n_features_in_)

    def _checked_loss(self) -> str:
        if self.loss == "auto" or callable(self.loss):
            return self._default_loss
        losses = _losses_of(self._trainer, self._is_classifier)
        if self.loss not in losses:
            advice = ". To rank, use TreesRanker or LinearRanker" if self.loss == "ranking" else ""
            raise invalid(
                f"loss is {self.loss!r}, but that of a {type(self).__name__} is one of {', '.join(losses)}{advice}"
            )
        return str(self.loss)

    def _keywords_to_keep(self) -> list[tuple[str, str]]:
        # A subclass may have a constructor of its own, so the defaults come from the generated class.
        options_class = next(base for base in type(self).__mro__ if "_option_names" in vars(base))
        return _keywords.keywords_to_keep(self._trainer, self._options(), vars(options_class()))

    def _fit_in_memory(
        self, X: Any, y: Any, sample_weight: Any, overrides: dict[str, Any], source: Any, arguments: dict[str, Any]
    ) -> None:
        ranks = arguments.get("ranks")
        is_frame = _inputs.is_frame(X)
        if y is None and not (is_frame or self.label or "label" in overrides):
            raise invalid(f"{type(self).__name__} requires y to be passed, but the target y is None")
        matrix = None if is_frame else _inputs.as_matrix(X)
        _parts.require_same(ranks, "the shape of a row of X", "a frame" if matrix is None else matrix.shape[1:])
        _parts.require_same(ranks, "whether sample_weight is given", sample_weight is not None)
        _parts.require_same(ranks, "whether X is sparse", _inputs.is_sparse(matrix))
        if matrix is None:
            X, dataset, names = _unnamed.training_set(X, self._ignored())
            _columns.warn_if_alike_in_files(names)
        else:
            own_names = _columns.names_of_numbers(X)
            if own_names and not self._gives_positions(len(own_names), overrides):
                dataset = _inputs.of_columns(matrix, own_names)
            else:
                dataset = self._matrix_set(matrix, sample_weight, source, ranks)
            names = dataset.names
        _mixed.follow_decimal_commas(dataset, X if matrix is None else matrix, names)

        if y is None:
            label = _native.label_column(dataset, self._given_options(**overrides, validate=None))
        else:
            label = _columns.unused_name(_label_name(y), names)
        if matrix is None:
            _columns.describe_frame(source, X, [name for name in names if name != label])
        else:
            _columns.describe_matrix(source, X, matrix, names, label)

        # Without a label, the trainer says which columns it could be.
        labels = None
        validation = None
        if label is not None:
            overrides["label"] = label
            labels, source.label_type = self._set_labels(dataset, X, y, label, ranks)
            validation = self._validation_set(self.validate, names, label, source)
        if labels is not None and self._is_classifier:
            labels = _parts.joined_labels(ranks, labels)
        if labels is not None:
            overrides |= self._options_for_labels(labels)
        if _label_sets.is_type(source.label_type):
            overrides["multi_label"] = True
        if validation is not None:
            overrides["validate"] = None
        if sample_weight is not None:
            overrides["weight"] = _columns.unused_name("sample_weight", dataset.names)
            _inputs.add_column(dataset, overrides["weight"], _labels.row_weights(sample_weight, dataset.rows))

        if ranks is not None:
            _parts.join_sources(ranks, source, has_rows=dataset.rows > 0)
        options = self._given_options(**overrides)
        self._train(options, paths=[], source=source, rows=dataset, validation_rows=validation, **arguments)
        if labels is not None:
            self._keep_labels(labels)

    def _ignored(self) -> list[str]:
        """The columns that need not be read. One that rows are held out by is read all the same."""
        ignored = _keywords.as_words(self.ignore, _keywords.options_of(self._trainer)["ignore"])
        given = [getattr(self, keyword) for keyword in _SPLIT_OPTIONS]
        split = {str(name).casefold() for name in given if name is not None}
        # An entry may be several names with commas between.
        entries = [entry.split(",") for entry in ignored if entry.casefold() not in split]
        return [",".join(name for name in names if name.strip().casefold() not in split) for names in entries]

    def _gives_positions(self, width: int, overrides: dict[str, Any]) -> bool:
        """Whether the keywords name columns, and only by numbers that are positions in a matrix of this width."""
        given = self._options() | overrides
        options = _keywords.options_of(self._trainer)
        columns: list[str] = []
        for keyword in options.keys() & {*_COLUMN_OPTIONS, "monotone"}:
            for entry in ",".join(_keywords.as_words(given.get(keyword), options[keyword])).split(","):
                # A constraint ends in its direction, and a cross is a pair.
                columns += entry.split(":")[:1] if keyword == "monotone" else entry.split(":")
        named = {column.strip() for column in columns} - {"", "all"}
        return bool(named) and named <= set(_columns.positions_as_names(width))

    def _matrix_set(self, matrix: Any, sample_weight: Any, source: Any, ranks: Any) -> Any:
        """Sparse rows, which are faster, unless only a table can stand for this matrix."""
        if _inputs.is_sparse(matrix):
            return _inputs.of_matrix(matrix, [])
        options = self._options()
        is_table = matrix.dtype.kind not in "biuf" or any(options.get(name) is not None for name in _COLUMN_OPTIONS)
        is_table = any(_parts.of_all(ranks, is_table))
        if not is_table and not self._takes_nan_in_sparse_rows:
            weights = None if sample_weight is None else _labels.row_weights(sample_weight, len(matrix))
            total_weight = len(matrix) if weights is None else weights.sum()
            means = _parts.joined_means(ranks, _columns.column_means(matrix, weights), total_weight)
            is_table = bool(np.isnan(means).any())
            if not is_table:
                source.column_means = means.tolist()
        return _inputs.of_matrix(matrix, _columns.positions_as_names(matrix.shape[1]) if is_table else [])

    def _set_labels(self, dataset: Any, X: Any, y: Any, name: str, ranks: Any = None) -> tuple[Array | None, str]:
        """Makes the column `name` from y, or else from that column of X. Gives the labels and their type, if known."""
        is_in_frame = y is None or isinstance(y, str)
        if is_in_frame:
            column = y or name
            y = _columns.column_of(X, column) if _inputs.is_frame(X) and column in dataset.names else None
            if y is None:
                return None, ""
        if self._is_classifier and (sets := _label_sets.label_sets_in(y, self._expects_several_labels())):
            return None, _label_sets.add_column(dataset, name, sets)
        labels = y
        if not is_in_frame:
            labels = _labels.vector(y, "y", dataset.rows)
            self._check_labels(labels)
        labels = _parts.with_joined_type(ranks, labels)
        _native.remove_column(dataset, name)
        return labels, self._add_labels(dataset, name, labels)

    def _expects_several_labels(self) -> bool:
        return bool(self.multi_label or self.label_separator)

    def _validation_set(self, given: Any, names: list[str], label: str, source: Any) -> Any:
        """From `validate=(X, y)` or a frame with the label, in the form of the training set and its `names`."""
        if _inputs.is_frame(given):
            X, y = given, None
        elif not _is_validation_pair(given):
            return None
        elif len(given) == 2:
            X, y = given
        else:
            raise invalid("validate must be a pair (X, y), a frame, a path or a fraction")

        X = _records.as_frame(X)
        if _inputs.is_frame(X) and source.form == _native.SourceForm.FRAME:
            dataset = _unnamed.later_set(X, names, self._ignored())
            _unnamed.remove_from(dataset)
        else:
            if source.column_literals and _columns.pandas_names(X) is not None:
                X = _columns.in_fitted_order(X, source.column_literals, is_strict=False)
            matrix = _inputs.as_matrix(X)
            features = [name for name in names if name != label or y is None]
            width = len(features) or source.width
            if matrix.shape[1] != width:
                raise invalid(f"the X of validate has {matrix.shape[1]} features, but that of fit has {width}")
            if source.column_means and (filled := _columns.without_nan(matrix, source.column_means)) is not None:
                matrix = filled
            dataset = _inputs.of_matrix(matrix, features)
        self._set_labels(dataset, X, y, label)
        return dataset

    def _check_labels(self, labels: Array) -> None:
        """Refuses a y that is for another kind of estimator."""

    def _add_labels(self, dataset: Any, name: str, labels: Array) -> str:
        """Gives the labels' type, if the model needs it."""
        _labels.add_quantities(dataset, name, labels)
        return ""

    def _options_for_labels(self, labels: Array) -> dict[str, Any]:
        """Those that name classes, with the names that the trainer has for them."""
        return {}

    def _keep_labels(self, labels: Array) -> None:
        """Keeps what the model cannot hold of them."""

    @classmethod
    def _can_hold(cls, model: Any) -> bool:
        if not super()._can_hold(model) or model.is_ranker != cls._is_ranker:
            return False
        return bool(model.classes) == cls._is_classifier

    @classmethod
    def _keywords_of(cls, model: Any) -> dict[str, Any]:
        return _keywords.kept_keywords(model) if model.source.is_from_python else super()._keywords_of(model)

    def _scored_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[Array, Array, Array | None]:
        """The predictions, labels and weights that `score` compares."""
        predictions = self.predict(X)
        rows = len(predictions)
        weights = None if sample_weight is None else _labels.row_weights(sample_weight, rows)
        labels = _labels.vector(np.ravel(y), "y", rows)
        is_kept = ~_labels.are_missing(labels)
        if not is_kept.all() and not (self.skip_unlabelled and is_kept.any()):
            raise invalid(f"y has no label in {rows - is_kept.sum():,} of its rows, so they cannot be scored")
        return predictions[is_kept], labels[is_kept], None if weights is None else weights[is_kept]

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        inputs = InputTags(sparse=True, string=True, allow_nan=True)
        return Tags(estimator_type=None, target_tags=TargetTags(required=True), input_tags=inputs)

    def _repr_html_(self) -> str | None:
        if not self.__sklearn_is_fitted__():
            return None
        import html  # here, since few need it and importing takes time

        page = html.escape(self.report())
        return f'<iframe sandbox title="Report" style="width:100%;height:720px;border:0" srcdoc="{page}"></iframe>'
