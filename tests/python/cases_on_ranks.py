"""Each of three ranks runs these cases. test_ranks.py starts them."""

import contextlib
import pickle
import signal
import unittest
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
import sparseflow
from mpi4py import MPI

COMM = MPI.COMM_WORLD
RANK = COMM.Get_rank()
ROWS = 600
CUTS = (0, 100, 350, ROWS)
TREES = {"trees": 8, "threads": 1}
LINEAR = {"l2": 1, "bins": 0, "tolerance": 1e-7, "threads": 1}


def own(rows, cuts=CUTS):
    return rows[cuts[RANK] : cuts[RANK + 1]]


def table():
    """Sorted by class, so that no rank has all of them."""
    draw = np.random.default_rng(0)
    frame = pd.DataFrame({"size": draw.normal(size=ROWS), "city": draw.choice(["Oslo", "Rome", "Lima"], ROWS)})
    value = frame["size"] + (frame["city"] == "Oslo") + draw.normal(size=ROWS) / 2
    order = np.argsort(value.to_numpy())
    frame, value = frame.iloc[order].reset_index(drop=True), value.to_numpy()[order]
    frame.loc[ROWS - 60 :, "city"] = "Pune"
    return frame, value, np.array(["low", "Middle", "high"])[np.digitize(value, [0, 1.2])]


class OnRanks(unittest.TestCase):
    def setUp(self):
        warnings.simplefilter("ignore")
        self.frame, self.values, self.classes = table()

    def assert_same(self, together, alone, X):
        method = "predict_proba" if hasattr(alone, "classes_") else "predict"
        np.testing.assert_allclose(getattr(together, method)(X), getattr(alone, method)(X), atol=5e-3)
        if hasattr(alone, "classes_"):
            np.testing.assert_array_equal(together.classes_, alone.classes_, strict=True)

    def assert_parts_join(self, make, X, y, part=None, cuts=CUTS):
        together = make().fit(own(X, cuts) if part is None else part, own(y, cuts), comm=COMM)
        self.assert_same(together, make().fit(X, y), X)
        self.assertEqual(len({one.tobytes() for one in COMM.allgather(together.predict(X).astype(str))}), 1)
        return together

    def test_frames_and_matrices_with_classes_that_a_rank_lacks(self):
        dense = pd.get_dummies(self.frame).to_numpy(float)
        for X in (self.frame, dense, scipy.sparse.csr_matrix(dense)):
            self.assert_parts_join(lambda: sparseflow.TreesClassifier(**TREES), X, self.classes)
            self.assert_parts_join(lambda: sparseflow.LinearClassifier(**LINEAR), X, self.classes)
            self.assert_parts_join(lambda: sparseflow.LinearRegressor(**LINEAR), X, self.values)

    def test_labels_of_other_types(self):
        for y in (self.values > 1, np.digitize(self.values, [0, 1]), self.classes.astype(object)):
            self.assert_parts_join(lambda: sparseflow.TreesClassifier(**TREES), self.frame, y)

    def test_a_rank_without_rows(self):
        dense = self.frame[["size"]].to_numpy()
        for cuts in ((0, 0, 300, ROWS), (0, ROWS, ROWS, ROWS)):
            for X, y in ((self.frame, self.classes.astype(object)), (dense, self.values > 0)):
                self.assert_parts_join(lambda: sparseflow.TreesClassifier(**TREES), X, y, cuts=cuts)
                self.assert_parts_join(lambda: sparseflow.LinearClassifier(**LINEAR), X, y, cuts=cuts)

    def test_columns_whose_order_and_types_differ(self):
        frame = self.frame.assign(floor=[str(row % 4) for row in range(ROWS)], day=pd.Timestamp("2024-01-01"))
        frame["day"] += pd.to_timedelta(np.arange(ROWS) % 9, "D")
        frame.loc[ROWS - 40 :, "floor"] = "top"
        frame.loc[: CUTS[1] - 1, ["city", "day"]] = None
        part = own(frame)
        if RANK == 0:  # as pandas reads such a part of a file
            part = part.assign(city=np.nan, day=np.nan, floor=part["floor"].astype(int))
        if RANK == 1:
            part = part.astype({"city": "category"})[part.columns[::-1]]
        model = self.assert_parts_join(lambda: sparseflow.LinearRegressor(**LINEAR), frame, self.values, part)
        self.assertEqual(list(model.feature_names_in_), list(frame.columns))

    def test_a_categorical_on_one_rank(self):
        frame = self.frame.assign(shop=np.arange(ROWS) % 5)
        declared = frame.astype({"shop": "category"})
        y = self.values + frame["shop"].to_numpy() % 2
        part = own(declared if RANK == 1 else frame)
        self.assert_parts_join(lambda: sparseflow.LinearRegressor(**LINEAR), declared, y, part)

    def test_ranks_in_different_time_zones(self):
        times = pd.date_range("2024-01-01", periods=ROWS, freq="h", tz="UTC" if RANK else "Asia/Tokyo")
        with self.assertWarnsRegex(sparseflow.SparseflowWarning, "different time zones"):
            sparseflow.TreesRegressor(**TREES).fit(own(self.frame.assign(at=times)), own(self.values), comm=COMM)

    def test_a_gap_on_one_rank_and_the_means_of_all(self):
        X = self.frame[["size"]].to_numpy().copy()
        model = self.assert_parts_join(lambda: sparseflow.LinearRegressor(**LINEAR), X, self.values)
        np.testing.assert_allclose(model.predict([[np.nan]]), model.predict([[X.mean()]]), atol=1e-5)
        X[-20:] = np.nan
        self.assert_parts_join(lambda: sparseflow.LinearRegressor(**LINEAR), X, self.values)

    def test_weights_of_rows_and_classes(self):
        weights = np.linspace(0.5, 2, ROWS)
        options = {**LINEAR, "class_weight": {"low": 2, "Middle": 1, "high": 3}}
        together = sparseflow.LinearClassifier(**options)
        together.fit(own(self.frame), own(self.classes), own(weights), comm=COMM)
        alone = sparseflow.LinearClassifier(**options).fit(self.frame, self.classes, weights)
        self.assert_same(pickle.loads(pickle.dumps(together)), alone, self.frame)

    def test_no_options(self):
        for make in (sparseflow.TreesRegressor, sparseflow.LinearRegressor):
            part = slice(RANK, None, 3)
            together = make(threads=1).fit(self.frame[part], self.values[part], comm=COMM)
            alone = make(threads=1).fit(self.frame, self.values)
            self.assertAlmostEqual(together.score(self.frame, self.values), alone.score(self.frame, self.values), 1)

    def test_a_file_each_or_one_for_all(self):
        whole = self.frame.assign(y=self.values)
        own(whole).to_csv(f"part{RANK}.csv", index=False)
        if RANK == 0:
            whole.to_csv("whole.csv", index=False)
        COMM.Barrier()
        alone = sparseflow.TreesRegressor(**TREES).fit("whole.csv", "y")
        in_own_order = [f"part{(RANK + step) % 3}.csv" for step in range(3)]
        in_own_spelling = ("whole.csv", "./whole.csv", Path("whole.csv").resolve())[RANK]
        for path in (Path(f"part{RANK}.csv"), "whole.csv", in_own_order, in_own_spelling):
            self.assert_same(sparseflow.TreesRegressor(**TREES).fit(path, "y", comm=COMM), alone, self.frame)

    def test_one_path_that_holds_other_data_on_each_rank(self):
        Path(f"disk{RANK}").mkdir()
        with contextlib.chdir(f"disk{RANK}"):
            own(self.frame.assign(y=self.values)).to_csv("part.csv", index=False)
            with self.assertRaisesRegex(ValueError, "part.csv is not the same on ranks 0 and 1"):
                sparseflow.TreesRegressor(**TREES).fit("part.csv", "y", comm=COMM)
            sparseflow.TreesRegressor(**TREES).fit(own(self.frame), own(self.values)).save("start.model")
            for start in ("start.model", sparseflow.load("start.model")):
                with self.assertRaisesRegex(ValueError, "start.*the same on"):
                    sparseflow.TreesRegressor(**TREES, start_from=start).fit(self.frame, self.values, comm=COMM)

    def test_all_go_on_from_the_model_of_all(self):
        start = sparseflow.TreesRegressor(**TREES).fit(own(self.frame), own(self.values), comm=COMM)
        self.assert_parts_join(lambda: sparseflow.TreesRegressor(**TREES, start_from=start), self.frame, self.values)

    def test_a_set_of_names_and_labels_that_are_numbers_on_one_rank(self):
        frame = self.frame.assign(**dict.fromkeys("abcdefgh", 1))
        labels = np.where(np.arange(ROWS) < ROWS - 50, np.arange(ROWS) % 2, "other").astype(object)
        part = own(labels).astype(int) if RANK == 0 else own(labels)
        together = sparseflow.LinearClassifier(**LINEAR, ignore=set("abcdefgh")).fit(own(frame), part, comm=COMM)
        self.assert_same(together, sparseflow.LinearClassifier(**LINEAR).fit(self.frame, labels), frame)

    def test_ctrl_c_on_a_rank_that_waits_for_the_others(self):
        rounds = []

        class Interrupted(MPI.Intracomm):
            def Allgather(self, *buffers):
                super().Allgather(*buffers)
                if RANK == 1 and rounds == [1]:
                    rounds.append(0)
                    signal.raise_signal(signal.SIGINT)

        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        for checkpoint, phrase in ((None, "on rank 1: KeyboardInterrupt"), ("stopped", "will resume")):
            rounds.clear()
            model = sparseflow.TreesRegressor(trees=5000, threads=1, checkpoint=checkpoint)
            with self.assertRaises(KeyboardInterrupt) if RANK == 1 else self.assertRaisesRegex(Exception, phrase):
                model.fit(
                    self.frame, self.values, callback=lambda one: rounds.append(one.number), comm=Interrupted(COMM)
                )
            self.assertIs(signal.getsignal(signal.SIGINT), signal.default_int_handler)

    def test_a_callback_on_one_rank_stops_all(self):
        callback = (lambda round_: round_.number == 3) if RANK == 1 else None
        model = sparseflow.TreesRegressor(**TREES)
        with warnings.catch_warnings(record=True) as heard:
            warnings.simplefilter("always")
            model.fit(own(self.frame), own(self.values), callback=callback, comm=COMM)
        self.assertNotIn("time_limit", str([str(warning.message) for warning in heard]))
        self.assertEqual(model.outcome_["trees"], 3)

    def test_an_error_on_one_rank_is_raised_on_all(self):
        def refused(pattern, X=None, y=None, error=ValueError, callback=None, **options):
            X = X if RANK == 2 and X is not None else own(self.frame)
            y = y if RANK == 2 and y is not None else own(self.values)
            with self.assertRaisesRegex(error, pattern):
                sparseflow.TreesRegressor(**TREES, **options).fit(X, y, callback=callback, comm=COMM)

        refused("y has the shape", y=self.values[:7])
        refused("inf", y=own(self.values) * np.inf)
        refused('rank 2 has no column "city"', X=own(self.frame)[["size"]])
        refused("the shape of a row of X must be the same", X=own(self.frame)[["size"]].to_numpy())
        refused("paths on all ranks", X="whole.csv")
        refused("seed must be the same on all ranks", seed=RANK + 1)
        with self.assertRaisesRegex(ValueError, "whether X is sparse"):
            rows = np.eye(4) if RANK else scipy.sparse.csr_matrix(np.eye(4))
            sparseflow.LinearRegressor(**LINEAR).fit(rows, np.arange(4), comm=COMM)
        refused("division by zero", error=Exception, callback=lambda _: 1 / (RANK - 1) > 5)
        self.assert_parts_join(lambda: sparseflow.TreesRegressor(**TREES), self.frame, self.values)

    def test_a_communicator_of_one_rank_and_none(self):
        model = sparseflow.TreesRegressor(**TREES).fit(self.frame, self.values, comm=MPI.COMM_SELF)
        self.assert_same(model, sparseflow.TreesRegressor(**TREES).fit(self.frame, self.values), self.frame)
        with self.assertRaisesRegex(ValueError, "must be a communicator"):
            model.fit(self.frame, self.values, comm=MPI.COMM_NULL)


if __name__ == "__main__":
    # After a failure on one rank, the ranks would be in different cases.
    unittest.main(failfast=True)
