"""The four supervised estimators."""

from __future__ import annotations

import operator
import types
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _label_sets, _labels
from ._eager import Array
from ._options import LinearOptions, TreesOptions
from ._supervised import Explanation, Supervised
from .errors import invalid


class Classifier(Supervised):
    _estimator_type = "classifier"
    _is_classifier = True
    _default_loss = "logistic"
    _is_multi_label = False  # of the fitted model

    def predict(self, X: Any) -> Any:
        """Each row's likeliest class. With several labels a row, the likely ones: as lists, or indicators if y was."""
        model = self._fitted()
        if not self._is_multi_label:
            return self._model_classes[self._predicted(X, "values").astype(np.intp)]
        if _label_sets.gives_matrix(model):
            return _label_sets.as_indicators(self._likely_labels(X), model)
        return _label_sets.as_lists(self._likely_labels(X), self._model_classes)

    def predict_top(self, X: Any, k: int = 5) -> tuple[Array, Array]:
        """Each row's best k classes or labels, best first, and their probabilities, or scores if there are none."""
        positions, scores = self._best(X, k)
        return self._model_classes[positions], scores

    def decision_function(self, X: Any) -> Array:
        """Raw scores: that of the second of two classes, or else one for each of `classes_`."""
        if not self._is_multi_label:
            return self._by_class(self._predicted(X, "scores"))
        probabilities = np.clip(self._label_probabilities(X), np.finfo(float).tiny, 1 - np.finfo(float).epsneg)
        log_odds: Array = np.log(probabilities / (1 - probabilities))
        return log_odds

    @property
    def predict_proba(self) -> Callable[[Any], Array]:
        """`predict_proba(X)` gives a probability for each of `classes_`. Under a hinge loss, only labels have one."""
        if self._is_multi_label:
            return self._label_probabilities
        if self.loss not in ("auto", "logistic") and not callable(self.loss):
            raise AttributeError(f"the {self.loss} loss gives no probabilities. Use decision_function")

        def predict_proba(self: Classifier, X: Any) -> Array:
            return self._predicted(X, "probabilities").reshape(-1, len(self.classes_))[:, self._order]

        # Unlike a closure, a bound method can be pickled, as a pool of processes needs.
        return types.MethodType(predict_proba, self)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, or with several labels a row the F1 over all of them."""
        if self._is_multi_label:
            predicted = _label_sets.as_lists(self._likely_labels(X), self._model_classes)
            weights = None if sample_weight is None else _labels.row_weights(sample_weight, len(predicted))
            return _label_sets.micro_f1(predicted, y, self._model, weights)
        predictions, labels, weights = self._scored_rows(X, y, sample_weight)
        _labels.refuse_text_beside_numbers(labels, self.classes_)
        return float(np.average(predictions == labels, weights=weights))

    def _likely_labels(self, X: Any) -> _label_sets.Rankings:
        return _label_sets.Rankings.of(self._predicted(X, "likely"))

    def _best(self, X: Any, k: int) -> tuple[Array, Array]:
        """Positions in the model's order, and their scores."""
        self._fitted()
        if operator.index(k) < 1:
            raise invalid(f"k is {k}, but must be at least 1")
        width = min(k, len(self.classes_))
        rankings = _label_sets.Rankings.of(self._predicted(X, "top", width))
        return rankings.positions.reshape(-1, width), rankings.scores.reshape(-1, width)

    def _label_probabilities(self, X: Any) -> Array:
        positions, scores = self._best(X, len(self.classes_))
        probabilities = np.empty_like(scores)
        np.put_along_axis(probabilities, positions, scores, axis=1)
        return probabilities[:, self._order]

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
        self._is_multi_label = model.is_multi_label
        classes = _label_sets.labels_of(model) if model.is_multi_label else _labels.classes_of(model)
        # The command and release 0.1.0 order text whatever its case, but scikit-learn needs NumPy's order.
        # An indicator matrix has its own.
        self._set_classes(classes, np.arange(len(classes)) if _label_sets.gives_matrix(model) else np.argsort(classes))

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
        self._refuse_several_labels()
        term_names, _ = self._fitted().coefficients()
        return list(term_names) if self._names else self._feature_names()

    def _refuse_several_labels(self) -> None:
        """With the error that `hasattr` expects."""
        if self._fitted().is_multi_label:
            raise AttributeError("a model of several labels a row keeps its weights in label trees, so it has no coef_")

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
        self._refuse_several_labels()
        return self._by_class(self._coefficients()).T

    @property
    def intercept_(self) -> Array:
        self._refuse_several_labels()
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
