"""Fitting and predicting, for linear models and trees alike."""

from __future__ import annotations

import html
import warnings
from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import _inputs, _native
from ._base import Estimator, scikit_learn_class
from ._eager import Array
from .errors import invalid

Self = TypeVar("Self", bound="Supervised")
_FILE_OPTIONS = ("format", "separator", "no-header", "missing", "decimal", "date-format")
_COLUMN_OPTIONS = ("ignore", "categorical", "numeric", "text", "cross", "offset", "label", "weight")


class Explanation(NamedTuple):
    """`values` has a column for each name, of which the last is "base". A row sums to its raw score."""

    names: list[str]
    values: Array


def _unused_name(wanted: str, names: list[str]) -> str:
    return _unused_name(wanted + "_", names) if wanted in names else wanted


def _vector(given: Any, name: str, rows: int) -> Array:
    values = np.asarray(given)
    if name == "y" and values.shape == (rows, 1):
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected",
            scikit_learn_class("DataConversionWarning", UserWarning),
            stacklevel=4,
        )
        values = values[:, 0]
    if values.shape != (rows,):
        raise invalid(f"{name} has the shape {values.shape}, but X has {rows} rows")
    return values


class Supervised(Estimator):
    _kind: str
    _losses: tuple[str, ...]  # the first is the default
    loss: str
    label: Any
    validate: Any

    def fit(self: Self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """X is a frame, an array, a sparse matrix or a path. y is the labels, or the name of their column in X."""
        if self.loss not in ("auto", *self._losses):
            raise invalid(
                f"loss is {self.loss!r}, but that of a {type(self).__name__} is one of {', '.join(self._losses)}"
            )
        changes = {"loss": self._losses[0] if self.loss == "auto" else self.loss}
        if isinstance(y, str):
            changes["label"], y = y, None
        paths, names, dataset, labels, validation = _inputs.paths_of(X), [], None, None, None
        if paths and (y is not None or sample_weight is not None):
            raise invalid("with a file, name the columns of the label and the weight: fit(path, 'price')")
        if not paths:
            dataset, width = self._training_set(X)
            names = dataset.names
            if y is not None:
                labels = _vector(y, "y", dataset.rows)
                own_name = getattr(y, "name", None)
                changes["label"] = _unused_name(own_name if own_name and isinstance(own_name, str) else "label", names)
                self._add_labels(dataset, changes["label"], labels)
            elif not _inputs.is_frame(X) and not (self.label or "label" in changes):
                raise invalid(f"{type(self).__name__} requires y to be passed, but the target y is None")
            if sample_weight is not None:
                changes["weight"] = _unused_name("sample_weight", dataset.names)
                _inputs.add_column(dataset, changes["weight"], _vector(sample_weight, "sample_weight", dataset.rows))
        if isinstance(self.validate, tuple) and dataset is not None and y is not None:
            other, answers = self.validate
            validation = (
                _inputs.of_frame(other)
                if _inputs.is_frame(other) and names
                else _inputs.of_columns(_inputs.as_matrix(other), names)
                if names
                else _inputs.of_rows(_inputs.as_matrix(other))
            )
            self._add_labels(validation, changes["label"], _vector(answers, "y", validation.rows))
        options = self._given_options(**changes, validate=None if validation else self.validate)
        self._adopt(*getattr(_native, f"train_{self._kind}")(dataset, paths, validation, options, self._thread_count()))
        if dataset is not None:
            self._describe_inputs([name for name in names if name != self._model.label], width, _inputs.is_frame(X))
        self._learn_classes(labels)
        return self

    def explain(self, X: Any) -> Explanation:
        """Each column's part in each row's raw score: exact Shapley values for trees, and a linear model's terms."""
        names = self._fitted().contribution_names()
        return Explanation(names, self._predicted(X, "contributions").reshape(-1, len(names)))

    def report(self, X: Any = None, y: Any = None) -> str:
        """A page of HTML with scores and charts, on these rows or else on those that training held out."""
        model, paths = self._fitted(), _inputs.paths_of(X)
        dataset = None if X is None or paths else self._dataset(X)
        if dataset is not None and y is not None and model.label not in dataset.names:
            self._add_labels(dataset, model.label, _vector(y, "y", dataset.rows))
        return str(model.report(dataset, paths, self._file_options()))

    @property
    def feature_importances_(self) -> Array:
        """A share for each column of X. They sum to 1."""
        shares = self._fitted().importances()
        return np.array([shares.get(name, 0.0) for name in self._names or map(str, range(self.n_features_in_))])

    def _add_labels(self, dataset: Any, name: str, labels: Array) -> None:
        _inputs.add_column(dataset, name, labels)

    def _learn_classes(self, labels: Array | None) -> None:
        """Only a classifier has any."""

    def _adopt(self, model: Any, notes: Any = (), cautions: Any = ()) -> None:
        super()._adopt(model, notes, cautions)
        self.validation_: dict[str, float] = model.validation
        self._describe_inputs(model.columns, model.sparse_width, True, is_exact=False)
        self._learn_classes(None)

    def _describe_inputs(self, names: list[str], width: int, has_names: bool, is_exact: bool = True) -> None:
        # A LIBSVM file does not say how many columns it has.
        self._names, self._has_known_width, self.n_features_in_ = names, is_exact or bool(names), len(names) or width
        self.__dict__.pop("feature_names_in_", None)
        if names and has_names:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _training_set(self, X: Any) -> tuple[Any, int]:
        if _inputs.is_frame(X):
            return _inputs.of_frame(X), 0
        matrix = _inputs.as_matrix(X)
        options = self.get_params()
        is_table = not _inputs.is_sparse(matrix) and (
            matrix.dtype.kind not in "biuf"
            or any(options.get(name) is not None for name in _COLUMN_OPTIONS)
            or (self._kind == "linear" and np.isnan(matrix).any())
        )
        width = matrix.shape[1]
        return _inputs.of_columns(matrix, [str(column) for column in range(width)]) if is_table else _inputs.of_rows(
            matrix
        ), width

    def _dataset(self, X: Any) -> Any:
        if self._names and _inputs.is_frame(X) and "feature_names_in_" in self.__dict__:
            return _inputs.of_frame(X)
        matrix = _inputs.as_matrix(X)
        if self._has_known_width and matrix.shape[1] != self.n_features_in_:
            raise invalid(
                f"X has {matrix.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return _inputs.of_columns(matrix, self._names) if self._names else _inputs.of_rows(matrix)

    def _file_options(self) -> list[tuple[str, str]]:
        return [option for option in self._given_options(validate=None) if option[0] in _FILE_OPTIONS]

    def _predicted(self, X: Any, part: str) -> Array:
        model = self._fitted()
        if type(X) is not np.ndarray and (paths := _inputs.paths_of(X)):
            values: Array = model.predict_files(paths, self._file_options(), part, self._thread_count())
        else:
            values = model.predict(self._dataset(X), part, self._thread_count())
        return values

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        inputs = InputTags(sparse=True, string=True, allow_nan=True)
        return Tags(estimator_type=None, target_tags=TargetTags(required=True), input_tags=inputs)

    def _repr_html_(self) -> str | None:
        if not self.__sklearn_is_fitted__():
            return None
        page = html.escape(self.report())
        return f'<iframe sandbox title="Report" style="width:100%;height:720px;border:0" srcdoc="{page}"></iframe>'
