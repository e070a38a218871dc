"""Predicting: from any X to rows in the form that a linear model or trees were trained on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _columns, _frames, _inputs, _messages, _mixed, _native, _records, _unnamed
from ._base import Estimator
from ._eager import Array
from .errors import InvalidArgumentError, invalid


class Predicts(Estimator):
    """A view of a model: all that it says of its columns and classes comes from there, in `_set_model`."""

    # If not, an array with NaN is read as a table, whose columns can have missing values.
    _takes_nan_in_sparse_rows = True
    strict_columns: bool

    def _set_model(self, model: Any) -> None:
        super()._set_model(model)
        self.validation_: dict[str, float] = model.validation
        source = model.source
        forms = _native.SourceForm
        is_matrix = source.form in (forms.DENSE_MATRIX, forms.SPARSE_MATRIX)
        # A table's columns. Those of a file are the ones that the model reads, and sparse rows have none.
        self._names: list[str] = model.columns
        if self._names and (is_matrix or source.form == forms.FRAME):
            self._names = source.columns
        # A LIBSVM file does not say how many columns it has.
        self._has_known_width = is_matrix or bool(self._names)
        self.n_features_in_: int = len(self._names) or source.width or model.sparse_width
        self.__dict__.pop("feature_names_in_", None)
        if self._names and not is_matrix:
            self.feature_names_in_ = np.array(self._names, dtype=object)

    def _dataset(self, X: Any) -> Any:
        """Rows to predict, in the form that the model was trained on."""
        if type(X) is not np.ndarray:
            X = self._as_rows(X)
            rows = None if self._names or self._model.source.column_literals else _records.rows_in(X)
            if rows is not None and (indexed := _inputs.of_indexed_rows(rows)) is not None:
                return indexed
            X = _records.as_frame(X)
        if "feature_names_in_" not in self.__dict__ and not self._spells_fitted_names(X):
            return self._of_matrix(self._matrix(X), self._names)
        if _inputs.is_frame(X) or self._has_fitted_names(X):
            dataset = _unnamed.later_set(X, [*self._model.columns, self._model.offset])
            if dataset.names != self._names:
                _columns.check_names(self._model, dataset, self._names, self.strict_columns)
            _mixed.read_cells_apart(dataset, X, self._model)
            return dataset

        matrix = _inputs.as_matrix(X)
        all_columns = self._model.source.columns  # for a file, with those that the model does not read
        names = all_columns if matrix.shape[1] == len(all_columns) else self._names
        self._check_width(matrix, len(names))
        _messages.warn(
            f"X does not have valid feature names, but {type(self).__name__} was fitted with feature names. "
            "Its columns are taken in the order of training"
        )
        return self._of_matrix(matrix, names)

    def _as_rows(self, X: Any) -> Any:
        """For an empty list, and a pandas Series whose index has the model's columns. Anything else stays as it is."""
        if isinstance(X, list | tuple) and not X:
            if "feature_names_in_" in self.__dict__:
                return {name: () for name in (*self._names, self._model.offset) if name}
            return np.empty((0, max(self.n_features_in_, 1)))
        is_series = hasattr(type(X), "iloc") and X.ndim == 1
        if is_series and "feature_names_in_" in self.__dict__ and set(self._model.columns) <= set(map(str, X.index)):
            return [X.to_dict()]
        return X

    def _of_matrix(self, matrix: Any, names: list[str]) -> Any:
        dataset = _inputs.of_matrix(matrix, names)
        if names:
            _mixed.read_cells_apart(dataset, matrix, self._model)
        return dataset

    def _spells_fitted_names(self, X: Any) -> bool:
        """Whether a frame has as strings the names that were not, as when 2020 comes back from a file as "2020"."""
        if type(X) is np.ndarray or not self._names or not _inputs.is_frame(X):
            return False
        fitted = self._model.source.column_literals
        has_own_names = bool(fitted) and not set(self._names) <= set(_columns.positions_as_names(len(fitted)))
        given = X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", ())
        return has_own_names and set(self._model.columns) <= set(given)

    def _has_fitted_names(self, X: Any) -> bool:
        """For a pandas frame of numbers whose names are not strings, which is otherwise only a matrix."""
        names = _columns.pandas_names(X)
        return names is not None and set(self._model.columns) <= set(map(str, names))

    def _matrix(self, X: Any) -> Any:
        """For a model that has no feature names."""
        if type(X) is not np.ndarray:  # skipped for the commonest input, which counts when one row is predicted
            X = self._matched_frame(X)
        matrix = _inputs.as_matrix(X)
        if self._has_known_width:
            self._check_width(matrix, self.n_features_in_)
        else:
            _columns.warn_if_shifted(matrix, self._model.source)
        return matrix

    def _matched_frame(self, X: Any) -> Any:
        """Names that are not strings are matched, and others cannot be. What is no frame stays as it is."""
        names = _columns.pandas_names(X)
        has_string_names = _inputs.is_frame(X) if names is None else any(isinstance(name, str) for name in names)
        if has_string_names:
            _messages.warn(
                f"X has feature names, but {type(self).__name__} was fitted without feature names. "
                "Its columns are taken in their order"
            )
        elif names is not None and self._model.source.column_literals:
            return _columns.in_fitted_order(X, self._model.source.column_literals, self.strict_columns)
        return X

    def _check_width(self, matrix: Any, width: int) -> None:
        if matrix.shape[1] != width:
            raise invalid(
                f"X has {matrix.shape[1]} features, but {type(self).__name__} is expecting {width} features as input"
            )

    def _file_options(self) -> list[tuple[str, str]]:
        names = _native.file_option_names()
        return [(name, value) for name, value in self._given_options(validate=None) if name in names]

    def _predicted(self, X: Any, part: str, top: int = 0) -> Array:
        """`part` is a member of the library's Predictions, such as "values" or "top". The result is flat."""
        model = self._fitted()
        # The commonest input skips the search for paths, which counts when one row is predicted.
        paths = [] if type(X) is np.ndarray else _inputs.paths_of(X)
        values: Array
        if paths:
            _columns.warn_if_alike_in_files(self._names)
            values, messages = model.predict_files(paths, self._file_options(), part, self._thread_count(), top)
        elif type(X) is not np.ndarray and _frames.is_stream(X) and "feature_names_in_" in self.__dict__:
            values, messages = model.predict_batches(self._batches(X), part, self._thread_count(), top)
        else:
            dataset = self._dataset(X)
            try:
                values, messages = model.predict(dataset, part, self._thread_count(), top)
            except InvalidArgumentError:
                # Searching for NaN only after a refusal keeps the usual prediction quick.
                filled = self._without_nan(X)
                if filled is None:
                    raise
                values, messages = model.predict(self._dataset(filled), part, self._thread_count(), top)
        if messages:
            _messages.pass_on(messages)
        return values

    def _batches(self, stream: Any) -> Iterator[Any]:
        """Data sets of a stream's rows. The last one is short, and may be empty."""
        batches = _frames.Batches(stream)
        rows = batches.ROWS
        while rows == batches.ROWS:
            dataset = self._dataset(batches)
            rows = dataset.rows
            yield dataset

    def _without_nan(self, X: Any) -> Any | None:
        """None unless X has NaN, and the model cannot take it."""
        if self._takes_nan_in_sparse_rows or self._names:
            return None
        rows = _records.rows_in(X)
        if rows is not None and _inputs.of_indexed_rows(rows) is not None:
            return None
        return _columns.without_nan(self._matrix(_records.as_frame(X)), self._model.source.column_means)
