"""Several labels a row, as lists and as indicator matrices."""

import pickle
import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
import sparseflow as sf
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score

DRAW = np.random.default_rng(0)
X = DRAW.normal(size=(150, 5)).astype(np.float32)
Y = (X[:, :4] + DRAW.normal(size=(150, 4)) / 3 > 0.3).astype(int)
NAMES = ["b", 'a "1", |\\', "B", "é"]
LISTS = [[NAMES[column] for column in np.flatnonzero(row)] for row in Y]


def fitted(rows, labels, **options):
    return sf.LinearClassifier(**{"l2": 1, "loss": "logistic", "validate": 0.3} | options).fit(rows, labels)


class LabelSets(unittest.TestCase):
    def setUp(self):
        self.enterContext(warnings.catch_warnings(action="ignore", category=sf.SparseflowWarning))

    def test_few_labels_are_scikit_learns_logistic_regressions_calibrated(self):
        weights = np.arange(150) % 3 + 1
        theirs = [LogisticRegression(tol=1e-8).fit(X, column, weights).decision_function(X) for column in Y.T]
        theirs = np.transpose(theirs).ravel()
        for solver in ("sdca", "newton"):
            model = sf.LinearClassifier(l2=1, loss="logistic", solver=solver, tolerance=1e-7).fit(X, Y, weights)
            ours = model.decision_function(X).ravel()
            np.testing.assert_allclose(np.polyval(np.polyfit(theirs, ours, 1), theirs), ours, atol=0.02)

    def test_indicators_come_back_as_they_were_given(self):
        with_unused = np.column_stack([Y, np.zeros(150, int)])
        dense = fitted(X, with_unused)
        predicted = dense.predict(X)
        self.assertEqual((predicted.shape, dense.classes_.tolist()), ((150, 5), [0, 1, 2, 3, 4]))
        self.assertAlmostEqual(dense.score(X, with_unused), f1_score(with_unused, predicted, average="micro"))
        self.assertGreater(dense.score(X, with_unused), 0.8)
        np.testing.assert_array_equal(predicted, dense.predict_proba(X) >= dense.outcome_["threshold"])
        sparse = pickle.loads(pickle.dumps(fitted(X, scipy.sparse.csc_array(with_unused))))
        np.testing.assert_array_equal(sparse.predict(X).toarray(), predicted)
        frame = fitted(X, pd.DataFrame(with_unused.astype(bool), columns=[*NAMES, "0"]))
        self.assertEqual(frame.classes_.tolist(), [*NAMES, "0"])
        np.testing.assert_array_equal(frame.predict(X), predicted)
        self.assertEqual(frame.score(X, with_unused), dense.score(X, with_unused))
        np.testing.assert_array_equal(fitted(X, with_unused.tolist()).predict(X), predicted)
        self.assertGreater(cross_val_score(sf.LinearClassifier(), X, Y, cv=2, scoring="f1_micro").min(), 0.7)

    def test_lists_in_any_container(self):
        wanted = [{NAMES[column] for column in np.flatnonzero(row)} for row in fitted(X, Y).predict(X)]
        for labels in (LISTS, list(map(set, LISTS)), pd.Series([row or None for row in LISTS]), pl.Series(LISTS)):
            model = fitted(X, labels)
            self.assertEqual(model.classes_.tolist(), sorted(NAMES))
            self.assertEqual(list(map(set, model.predict(X))), wanted)
        columns = {f"x{number}": values for number, values in enumerate(X.T)} | {"tags": LISTS}
        for frame in (pd.DataFrame(columns), pl.DataFrame(columns)):
            model = fitted(frame, "tags", bins=0, validate=frame)
            self.assertGreater(model.score(frame, frame["tags"]), 0.8)
            self.assertIn("micro_f1", model.report(frame))
        numbers = fitted(X, [np.flatnonzero(row) * 5 for row in Y])
        with tempfile.TemporaryDirectory() as folder:
            numbers.save(Path(folder) / "m")
            self.assertEqual(sf.load(Path(folder) / "m").predict(X), numbers.predict(X))
        self.assertEqual(numbers.classes_.tolist(), [0, 5, 10, 15])
        self.assertEqual(numbers.predict([]), [])

    def test_strings_are_classes_unless_the_caller_says_otherwise(self):
        cells = ["|".join("abcd"[column] for column in np.flatnonzero(row)) or "e" for row in Y]
        self.assertIn("a|b", fitted(X, cells).classes_)
        model = fitted(X, cells, multi_label=True)
        self.assertEqual(model.classes_.tolist(), list("abcde"))
        self.assertGreater(model.score(X, cells), 0.7)

    def test_the_best_k_are_the_likeliest(self):
        classes = np.array(["c", "a", "B"])[X[:, :3].argmax(axis=1)]
        for model in (fitted(X, LISTS), fitted(X, classes), sf.TreesClassifier(trees=5).fit(X, classes)):
            labels, probabilities = model.predict_top(X, 2)
            everything = model.predict_proba(X)
            np.testing.assert_allclose(probabilities, -np.sort(-everything)[:, :2])
            places = np.searchsorted(model.classes_, labels)
            np.testing.assert_allclose(np.take_along_axis(everything, places, axis=1), probabilities)

    def test_refusals(self):
        for work, phrase in (
            (lambda: sf.TreesClassifier().fit(X, Y), "trees predict only one"),
            (lambda: fitted(X, 2 * Y - 1), "is -1"),
            (lambda: fitted(X, (Y / 2).tolist(), multi_label=True), "is 0.5"),
            (lambda: fitted(X, Y[:-1]), "y has 149 rows"),
            (lambda: fitted(X, [[1], ["a", "b"]] * 75), "mixes"),
            (lambda: fitted(X, [[0.5], []] * 75), "whole numbers"),
            (lambda: fitted(X, scipy.sparse.csr_array(Y * 2)), "indicator"),
            (lambda: fitted(X, Y).predict_top(X, 0), "at least 1"),
        ):
            self.assertRaisesRegex(ValueError, phrase, work)
        self.assertFalse(hasattr(fitted(X, Y), "coef_"))
