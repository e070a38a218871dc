"""The estimators inside scikit-learn's own: routing, selectors, calibration, and weights as it takes them."""

import pickle
import subprocess
import sys
import unittest
import warnings

import numpy as np
import pandas as pd
import scipy.sparse
import sklearn
import sparseflow as sf
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency

DRAW = np.random.default_rng(0)
X = DRAW.normal(size=(200, 4))
AMOUNT = 2 * X[:, 1] - 2 * X[:, 3] + DRAW.normal(size=200)
Y = (AMOUNT > 0).astype(int)
WORDS = np.array(["no", "Yes"])[Y]
FRAME = pd.DataFrame(X, columns=list("abcd"))
WEIGHTS = DRAW.uniform(0.1, 3, size=200)


def classifiers(**options):
    return sf.LinearClassifier(l2=1, **options), sf.TreesClassifier(trees=20, **options)


def regressors(**options):
    return sf.LinearRegressor(l2=1, **options), sf.TreesRegressor(trees=20, **options)


class QuietTest(unittest.TestCase):
    def setUp(self):
        self.enterContext(warnings.catch_warnings(action="ignore", category=sf.SparseflowWarning))


class Protocol(QuietTest):
    def test_the_package_does_not_import_it(self):
        code = "import sys, sparseflow as sf; sf.LinearRegressor(l2=1).fit([[1], [2]], [1, 2]).predict([[3]])"
        subprocess.run([sys.executable, "-Wignore", "-c", f"{code}; assert 'sklearn' not in sys.modules"], check=True)

    def test_its_check_of_column_names_passes_with_strict_columns(self):
        for estimator in (*classifiers(strict_columns=True), *regressors(strict_columns=True)):
            check_dataframe_column_names_consistency(type(estimator).__name__, estimator)

    def test_predict_proba_can_be_sent_to_another_process(self):
        model = sf.LinearClassifier(l2=1).fit(X, Y)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(model.predict_proba))(X), model.predict_proba(X))

    def test_labels_that_cannot_be_scored_are_refused(self):
        classifier, regressor = sf.LinearClassifier(l2=1).fit(X, Y), sf.LinearRegressor(l2=1).fit(X, AMOUNT)
        self.assertRaisesRegex(ValueError, "another type", classifier.score, X, Y.astype(str))
        for model, y in ((classifier, Y), (regressor, AMOUNT)):
            for gaps in (np.r_[np.nan, y[1:]], [None, *y[1:]]):
                self.assertRaisesRegex(ValueError, "no label in 1 of", model.score, X, gaps)
            expected = model.score(X[1:], y[1:], WEIGHTS[1:])
            self.assertAlmostEqual(model.set_params(skip_unlabelled=True).score(X, gaps, WEIGHTS), expected)

    def test_embeddings_can_be_searched(self):
        words = sf.Embeddings(min_count=1, threads=1)
        search = GridSearchCV(words, {"dim": [4, 8]}, scoring=lambda model, *_: model.vectors_.shape[1], cv=2)
        self.assertEqual(search.fit([["a", "b", "c"] * 5] * 6).best_params_, {"dim": 8})

    def test_columns_otherwise_match_by_name(self):
        model = sf.LinearRegressor(l2=1).fit(FRAME, AMOUNT)
        np.testing.assert_array_equal(model.predict(FRAME.iloc[:, ::-1].assign(e=1)), model.predict(FRAME))
        self.assertRaisesRegex(ValueError, "yet now missing:\n- b\n", model.predict, FRAME.drop(columns="b"))

    def test_a_subclass_with_its_own_parameters_is_searched(self):
        class Ridge(sf.LinearRegressor):
            def __init__(self, l2=1, remark=""):
                super().__init__(l2=l2, no_intercept=True)
                self.remark = remark

        best = GridSearchCV(Ridge(remark="mine"), {"l2": [1e9, 1]}, cv=2).fit(X, AMOUNT).best_estimator_
        self.assertEqual((best.get_params(), best.intercept_), ({"l2": 1, "remark": "mine"}, 0))

    def test_weights_are_routed_as_requested(self):
        self.assertRaisesRegex(RuntimeError, "routing", sf.TreesRegressor().set_fit_request, sample_weight=True)
        self.enterContext(sklearn.config_context(enable_metadata_routing=True))
        for estimator in regressors():
            self.assertGreater(make_pipeline(StandardScaler(), estimator).fit(X, AMOUNT).score(X, AMOUNT), 0.6)
            with self.assertRaises(UnsetMetadataPassedError):
                GridSearchCV(estimator, {"l1": [0]}, cv=2).fit(X, AMOUNT, sample_weight=WEIGHTS)
            expected = clone(estimator).fit(X, AMOUNT, WEIGHTS).predict(X)
            estimator.set_fit_request(sample_weight="exposure").set_score_request(sample_weight=False)
            search = GridSearchCV(pickle.loads(pickle.dumps(estimator)), {"l1": [0]}, cv=2)
            np.testing.assert_array_equal(search.fit(X, AMOUNT, exposure=WEIGHTS).predict(X), expected)

    def test_nan_in_a_linear_models_array_counts_as_the_mean(self):
        model = pickle.loads(pickle.dumps(sf.LinearRegressor(l2=1).fit(X + 5, AMOUNT, WEIGHTS)))
        gaps, means = X + 5, X + 5
        gaps[::3, 1] = np.nan
        means[::3, 1] = np.average(X[:, 1] + 5, weights=WEIGHTS)
        for rows in (gaps, scipy.sparse.csr_array(gaps)):
            with self.assertWarnsRegex(sf.SparseflowWarning, "NaN in 67"):
                np.testing.assert_allclose(model.predict(rows), model.predict(means), atol=1e-5)
        self.assertTrue(np.isnan(gaps[0, 1]))


class MetaEstimators(QuietTest):
    def test_selectors_find_the_columns_that_matter(self):
        gaps = np.where(DRAW.random(X.shape) < 0.03, np.nan, X)
        for estimator in (*classifiers(), *regressors()):
            for rows, getter in ((X, "auto"), (FRAME, "feature_importances_"), (gaps, "feature_importances_")):
                for selector in (
                    SelectFromModel(estimator, importance_getter=getter),
                    RFE(estimator, n_features_to_select=2, importance_getter=getter),
                ):
                    self.assertEqual(list(selector.fit(rows, Y).get_support(indices=True)), [1, 3], selector)

    def test_ensembles_and_calibration_keep_the_classes_apart(self):
        linear, trees = classifiers()
        pair = [("linear", linear), ("trees", trees)]
        for model in (
            CalibratedClassifierCV(trees, cv=2),
            CalibratedClassifierCV(sf.LinearClassifier(l2=1, loss="hinge"), cv=2, ensemble=False),
            VotingClassifier(pair, voting="soft"),
            StackingClassifier(pair, cv=2),
            BaggingClassifier(linear, n_estimators=3, random_state=0),
            AdaBoostClassifier(trees, n_estimators=2, random_state=0),
            OneVsRestClassifier(linear),
            GridSearchCV(trees, {"max_leaves": np.array([2, 4])}, scoring="roc_auc", cv=2),
        ):
            self.assertGreater(model.fit(FRAME, WORDS).score(FRAME, WORDS), 0.8, model)
        probabilities = cross_val_predict(linear, FRAME, WORDS, cv=2, method="predict_proba")
        self.assertGreater(np.mean((probabilities[:, 0] > 0.5) == (WORDS == "Yes")), 0.8)


class Weights(QuietTest):
    def test_class_weights_give_its_coefficients(self):
        for labels, class_weight in (
            (Y, {0: 1, 1: 3, 2: 9}),
            (Y == 1, {1: 3}),
            (Y.astype(float), {False: 2, True: 1}),
            (np.array(["a,b", "A:1"])[Y], {"A:1": 4}),
            (AMOUNT > 2, "balanced"),
        ):
            theirs = LogisticRegression(class_weight=class_weight, tol=1e-9).fit(X, labels, WEIGHTS)
            ours = sf.LinearClassifier(class_weight=class_weight, l2=1, tolerance=1e-9).fit(X, labels, WEIGHTS)
            np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=5e-3, err_msg=str(class_weight))

    def test_a_misspelled_class_is_refused(self):
        with self.assertRaisesRegex(ValueError, 'class_weight names "Ye"'):
            sf.LinearClassifier(class_weight={"no": 1, "Ye": 2}).fit(X, WORDS)

    def test_booleans_and_one_number_are_weights(self):
        for model in regressors():
            for given, meant in ((X[:, 0] > 0, 1.0 * (X[:, 0] > 0)), (2, np.full(200, 2.0))):
                expected = model.fit(X, Y, meant).predict(X)
                np.testing.assert_array_equal(model.fit(X, Y == 1, given).predict(X), expected)

    def test_validation_rows_in_each_form(self):
        table = FRAME.assign(y=WORDS)
        train, held_out = table[:150], table[150:]
        expected = sf.LinearClassifier(validate=(FRAME[150:], WORDS[150:])).fit(FRAME[:150], WORDS[:150]).validation_
        for validate in ((FRAME[150:], WORDS[150:]), [X[150:], WORDS[150:]], (held_out, "y"), held_out):
            self.assertEqual(sf.LinearClassifier(validate=validate).fit(train, "y").validation_, expected)
        with self.assertRaisesRegex(ValueError, "validate has 3 features"):
            sf.LinearClassifier(validate=(X[:, :3], Y)).fit(X, Y)
