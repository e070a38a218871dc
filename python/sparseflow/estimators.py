"""The four supervised estimators."""

from __future__ import annotations

import types
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _labels
from ._eager import Array
from ._options import LinearOptions, TreesOptions
from ._supervised import Explanation, Supervised


class Classifier(Supervised):
    _estimator_type = "classifier"
    _is_classifier = True
    _default_loss = "logistic"

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class."""
        positions = self._predicted(X, "values")
        return self._model_classes[positions.astype(np.intp)]

    def decision_function(self, X: Any) -> Array:
        """Raw scores: that of the second of two classes, or else one for each of `classes_`."""
        return self._by_class(self._predicted(X, "scores"))

    @property
    def predict_proba(self) -> Callable[[Any], Array]:
        """`predict_proba(X)` gives a probability for each of `classes_`. The hinge losses have none."""
        if self.loss not in ("auto", "logistic") and not callable(self.loss):
            raise AttributeError(f"the {self.loss} loss gives no probabilities. Use decision_function")

        def predict_proba(self: Classifier, X: Any) -> Array:
            return self._predicted(X, "probabilities").reshape(-1, len(self.classes_))[:, self._order]

        # Unlike a closure, a bound method can be pickled, as a pool of processes needs.
        return types.MethodType(predict_proba, self)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        predictions, labels, weights = self._scored_rows(X, y, sample_weight)
        _labels.refuse_text_beside_numbers(labels, self.classes_)
        return float(np.average(predictions == labels, weights=weights))

    def explain(self, X: Any) -> Explanation:
        """Each column's part in `decision_function`, which with more than two classes is that of the predicted one."""
        names, values = super().explain(X)
        return Explanation(names, self._by_class(values) if len(self.classes_) == 2 else values)

    def _by_class(self, scores: Array) -> Array:
        """Scores for the model's order of classes, as scores for that of `classes_`."""
        if len(self.classes_) > 2:
            return scores.reshape(-1, len(self.classes_))[:, self._order]
        return scores if self._order[0] == 0 else -scores

    def _check_labels(self, labels: Array) -> None:
        _labels.refuse_continuous(labels)

    def _add_labels(self, dataset: Any, name: str, labels: Array) -> str:
        return _labels.add_classes(dataset, name, labels)

    def _options_for_labels(self, labels: Array) -> dict[str, Any]:
        if not isinstance(self.class_weight, Mapping):
            return {}
        return {"class_weight": _labels.weights_of_present_classes(self.class_weight, labels)}

    def _keep_labels(self, labels: Array) -> None:
        classes = _labels.foreign_classes(self._model, labels)
        if classes is not None:
            self._set_classes(classes, np.arange(len(classes)))

    def _set_model(self, model: Any) -> None:
        super()._set_model(model)
        classes = _labels.classes_of(model)
        # The command and release 0.1.0 order text whatever its case, but scikit-learn needs NumPy's order.
        self._set_classes(classes, np.argsort(classes))

    def _set_classes(self, classes: Array, order: Array) -> None:
        self._model_classes: Array = classes
        self._order: Array = order
        self.classes_: Array = classes[order]

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags()
        return tags


class Regressor(Supervised):
    _estimator_type = "regressor"
    _is_classifier = False
    _default_loss = "squared"

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², which is 1 for exact predictions and 0 for the labels' mean."""
        predictions, given_labels, weights = self._scored_rows(X, y, sample_weight)
        labels = given_labels.astype(float)
        mean_label = np.average(labels, weights=weights)
        variance = np.average((labels - mean_label) ** 2, weights=weights)
        squared_error = np.average((labels - predictions) ** 2, weights=weights)
        if variance > 0:
            return float(1 - squared_error / variance)
        return 1.0 if squared_error == 0 else 0.0

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor"
        tags.regressor_tags = RegressorTags()
        return tags


class Linear(LinearOptions, Supervised):
    _trainer = "linear"
    _takes_nan_in_sparse_rows = False

    @property
    def coef_names_(self) -> list[str]:
        """For a matrix, its columns. For a table, the terms that are not zero, such as "city = Oslo"."""
        term_names, _ = self._fitted().coefficients()
        return list(term_names) if self._names else self._feature_names()

    def _coefficients(self) -> Array:
        """A row for each of `coef_names_`, and a column for each score."""
        names, flat = self._fitted().coefficients()
        values: Array = flat.reshape(len(names), len(self._model.intercepts()))
        if self._names:
            return values
        # For a matrix, the terms are named by their columns, and those that are zero are left out.
        full = np.zeros((self.n_features_in_, values.shape[1]))
        full[np.array(names, dtype=np.intp)] = values
        return full


class LinearClassifier(Linear, Classifier):
    """Logistic regression or a linear SVM, with `l2` chosen by validation."""

    @property
    def coef_(self) -> Array:
        """A row for each score, and a column for each of `coef_names_`, in the columns' own units."""
        return self._by_class(self._coefficients()).T

    @property
    def intercept_(self) -> Array:
        return self._by_class(np.array(self._fitted().intercepts())).reshape(-1)


class LinearOfOneScore(Linear):
    @property
    def coef_(self) -> Array:
        """One for each of `coef_names_`, in the columns' own units."""
        return self._coefficients()[:, 0]

    @property
    def intercept_(self) -> float:
        return float(self._fitted().intercepts()[0])


class LinearRegressor(LinearOfOneScore, Regressor):
    """Least squares, or robust, quantile, Poisson, Tweedie or gamma regression, with `l2` chosen by validation."""


class TreesClassifier(TreesOptions, Classifier):
    """Gradient-boosted trees for classes, which stop early by validation."""

    _trainer = "trees"


class TreesRegressor(TreesOptions, Regressor):
    """Gradient-boosted trees for a mean, a count or a quantile, which stop early by validation."""

    _trainer = "trees"
