"""The rankers, beside scikit-learn's metrics and its logistic regression on the pairs."""

import pickle

import numpy as np
import pandas as pd
import scipy.sparse
import sklearn
import sparseflow as sf
from program import ProgramTest, searches
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, ndcg_score
from sklearn.model_selection import GroupKFold, cross_val_score

HEADER, *ROWS = searches()
FRAME = pd.DataFrame(ROWS, columns=HEADER).drop(columns="product")
X = np.column_stack([FRAME.match, FRAME.price / 100, FRAME.brand == "C", np.cos(np.arange(len(FRAME)))])
Y = FRAME.relevance.to_numpy()
QID, NAMES = pd.factorize(FRAME.search)
SIZES = np.bincount(QID)
QUERIES = [np.flatnonzero(query == QID) for query in range(len(NAMES))]
SCORED = [rows for rows in QUERIES if Y[rows].any()]


def quick_rankers(**options):
    return sf.LinearRanker(l2=0.1, **options), sf.TreesRanker(trees=8, max_leaves=5, **options)


class Rankers(ProgramTest):
    def test_a_linear_ranker_is_logistic_regression_on_the_pairs(self):
        differences, weights = [], []
        for rows in QUERIES:
            gaps = np.subtract.outer(2.0 ** Y[rows], 2.0 ** Y[rows])
            better, worse = np.nonzero(gaps > 0)
            differences.append(X[rows[better]] - X[rows[worse]])
            weights.append(gaps[better, worse] / gaps[better, worse].sum())
        pairs, weight = np.vstack(differences), np.concatenate(weights) / 2
        both_ways = np.vstack([pairs, -pairs]), np.repeat([1, 0], len(pairs))
        peer = LogisticRegression(C=2, fit_intercept=False, tol=1e-10, max_iter=1000)
        peer.fit(*both_ways, sample_weight=np.tile(weight, 2))
        ours = sf.LinearRanker(l2=0.5, tolerance=1e-8).fit(X, Y, qid=QID)
        np.testing.assert_allclose(ours.coef_, peer.coef_[0], atol=1e-3)
        self.assertEqual(ours.intercept_, 0)

        # With L1, the gradient of each weight that is not 0 balances the penalty, and that of the others is within it.
        sparse = sf.LinearRanker(l2=0.01, l1=1, tolerance=1e-7).fit(X, Y, qid=QID).coef_
        gradient = -(2 * weight / (1 + np.exp(pairs @ sparse))) @ pairs + 0.01 * sparse
        np.testing.assert_allclose(gradient[:3], -np.sign(sparse[:3]), atol=1e-2)
        self.assertEqual(sparse[3], 0)
        self.assertLess(abs(gradient[3]), 1)

    def test_metrics_are_scikit_learns(self):
        linear, trees = (model.fit(X, Y, qid=QID) for model in quick_rankers())
        weights = 1 + QID % 3
        for model in (linear, trees):
            scores = model.predict(X)
            metrics = model.evaluate(X, Y, weights, qid=QID)
            for name, k in (("ndcg_at_1", 1), ("ndcg_at_5", 5), ("ndcg_at_10", 10), ("ndcg", None)):
                own = [ndcg_score([2.0 ** Y[rows] - 1], [scores[rows]], k=k) for rows in SCORED]
                self.assertAlmostEqual(metrics[name], np.average(own, weights=[weights[rows[0]] for rows in SCORED]))
        self.assertLess(len(set(trees.predict(X))), len(X) / 2)  # so there were ties
        scores = linear.predict(X)
        metrics = linear.evaluate(X, Y, group=SIZES)
        self.assertAlmostEqual(metrics["map"], np.mean([average_precision_score(Y[q] > 0, scores[q]) for q in SCORED]))
        firsts = [np.argmax(Y[rows][np.argsort(-scores[rows])] > 0) for rows in SCORED]
        self.assertAlmostEqual(metrics["mrr"], np.mean(1 / (np.array(firsts) + 1)))
        self.assertEqual(linear.score(X, Y, qid=QID), metrics["ndcg_at_10"])

    def test_all_ways_to_give_queries_agree(self):
        order = np.random.default_rng(0).permutation(len(X))
        for model in quick_rankers():
            expected = model.fit(X, Y, group=SIZES).predict(X)
            for qid in (QID, QID + 2**62, FRAME.search, list(QID / 2), FRAME.search.astype("category")):
                np.testing.assert_array_equal(model.fit(X, Y, qid=qid).predict(X), expected)
            np.testing.assert_array_equal(model.fit(X[order], Y[order], qid=QID[order]).predict(X), expected)
            model.fit(scipy.sparse.csr_matrix(X), Y, qid=QID)
            np.testing.assert_array_equal(model.predict(X), expected)

            bare = FRAME.drop(columns=["search", "relevance"])
            expected = model.fit(bare, Y, qid=QID).predict(bare)
            score = model.score(FRAME, "relevance", qid="search")
            np.testing.assert_array_equal(model.fit(FRAME, "relevance", qid="search").predict(bare), expected)
            model.set_params(query="search").fit(FRAME, "relevance")
            np.testing.assert_array_equal(model.predict(FRAME), expected)
            self.assertEqual(model.score(FRAME), score)
            FRAME.to_csv(self.folder / "a.csv", index=False)
            np.testing.assert_array_equal(model.fit(self.folder / "a.csv", "relevance").predict(bare), expected)
            self.assertAlmostEqual(model.score(self.folder / "a.csv"), score)

            with_ids = np.column_stack([QID, X])
            model.set_params(query=0).fit(with_ids, Y)
            np.testing.assert_array_equal(model.predict(X), model.predict(with_ids))

    def test_validation_rows(self):
        later = QID >= 30
        for queries in (QID[later], SIZES[30:]):
            model = sf.TreesRanker(trees=8, validate=(X[later], Y[later], queries))
            model.fit(X[~later], Y[~later], qid=QID[~later])
            self.assertAlmostEqual(
                model.validation_["ndcg"], model.evaluate(X[later], Y[later], qid=QID[later])["ndcg"]
            )
        with self.assertRaisesRegex(ValueError, r"validate=\(X, y, qid\)"):
            sf.TreesRanker(validate=(X, Y)).fit(X, Y, qid=QID)

    def test_files_pickles_explanations_and_reports(self):
        for model in quick_rankers(query="search", ndcg_at=5):
            scores = model.fit(FRAME, "relevance").predict(FRAME)
            model.save(self.folder / "m")
            for copy in (sf.load(self.folder / "m"), pickle.loads(pickle.dumps(model))):
                self.assertEqual(repr(copy), repr(model))
                np.testing.assert_array_equal(copy.predict(FRAME), scores)
            np.testing.assert_allclose(model.explain(FRAME).values.sum(axis=1), scores, atol=1e-5)
            self.assertIn("ndcg_at_5", model.report(FRAME))
            later = type(model)(start_from=model).fit(FRAME, "relevance")
            self.assertEqual(next(iter(later.evaluate(FRAME))), "ndcg_at_5")

    def test_parquet_gives_its_queries_to_validation_and_to_a_later_fit(self):
        path = self.folder / "a.parquet"
        FRAME.assign(search=QID + 2**62).to_parquet(path)
        model = sf.LinearRanker(l2=1, tolerance=0.01, query="search", validate=self.folder / "b.parquet")
        later = pd.DataFrame(searches(20, seed=1)[1:], columns=HEADER)
        later.to_parquet(model.validate)
        self.assertAlmostEqual(model.fit(path, "relevance").validation_["ndcg"], model.evaluate(later)["ndcg"])
        self.assertGreater(sf.LinearRanker(start_from=model).fit(path).score(later), 0.9)

    def test_cross_validation(self):
        model = sf.LinearRanker(l2=0.1, query="search")
        scores = cross_val_score(model, FRAME.drop(columns="relevance"), Y, groups=QID, cv=GroupKFold(3))
        self.assertGreater(scores.min(), 0.9)
        with sklearn.config_context(enable_metadata_routing=True):
            model = sf.LinearRanker(l2=0.1).set_fit_request(qid=True).set_score_request(qid=True)
            scores = cross_val_score(model, X, Y, cv=GroupKFold(3), params={"qid": QID, "groups": QID})
        self.assertGreater(scores.min(), 0.9)

    def test_mistakes(self):
        model = sf.LinearRanker(l2=1)
        for arguments, phrase in [
            ({}, "needs each row's query"),
            ({"qid": QID, "group": SIZES}, "Pass one of them"),
            ({"qid": SIZES}, "pass group="),
            ({"group": QID}, "pass qid="),
            ({"group": SIZES[1:]}, "add up to"),
            ({"group": SIZES / 2}, "whole number"),
            ({"qid": np.where(QID == 3, np.nan, QID)}, "is missing"),
            ({"qid": [None, *FRAME.search[1:]]}, "is missing"),
        ]:
            with self.assertRaisesRegex(ValueError, phrase):
                model.fit(X, Y, **arguments)
        with self.assertRaisesRegex(ValueError, "needs each row's query"):
            model.fit(X, Y, qid=QID).score(X, Y)
        with self.assertRaisesRegex(ValueError, "join them into one"):
            sf.TreesRanker(query=["search", "brand"]).fit(FRAME, "relevance")
        with self.assertWarnsRegex(sf.SparseflowWarning, "sorted by size"):
            model.fit(X, Y, group=FRAME.search.value_counts())
        with self.assertRaisesRegex(ValueError, "use TreesRanker"):
            sf.TreesRegressor(loss="ranking").fit(X, Y)
        with self.assertRaisesRegex(ValueError, "is ranking"):
            sf.TreesRanker(loss="squared").fit(X, Y, qid=QID)
