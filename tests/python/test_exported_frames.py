"""An export describes the training data as the caller held it. tests/peers runs such exports in the real programs."""

import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import sparseflow as sf
from program import ProgramTest

CODES = np.arange(90) % 3
JOBS = [" Private", "cafe\u0301", "State "]


class ExportedFrames(ProgramTest):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("ignore", sf.SparseflowWarning)

    def exported(self, model, format_name):
        model.save(self.folder / "model")
        sf.load(self.folder / "model").export(self.folder / "out", format_name)
        return self.folder / "out"

    def xgboost_learner(self, X, **options):
        model = sf.TreesRegressor(trees=2, **options).fit(X, CODES)
        return json.loads(self.exported(model, "xgboost").read_text())["learner"]

    def test_a_saved_model_knows_padded_and_decomposed_strings(self):
        jobs = [JOBS[code] for code in CODES]
        for frame in (pd.DataFrame({"job": jobs}), pl.DataFrame({"job": jobs}), pl.DataFrame({"job": jobs}).to_arrow()):
            model = sf.LinearRegressor(l2=0.1).fit(frame, CODES)
            outputs = sf.saved_model.load(self.exported(model, "saved-model")).signatures["serving_default"](job=jobs)
            np.testing.assert_allclose(outputs["prediction"], model.predict(frame), atol=1e-5)

    def test_a_saved_model_takes_lists_as_json_and_times_as_their_clock_shows_them(self):
        times = pd.Series(pd.date_range("1969-12-01", periods=90, freq="17h", tz="America/New_York"))
        tags = [[JOBS[code], "a|b"][: 1 + row % 2] for row, code in enumerate(CODES)]
        frame = pd.DataFrame({"time": times, "tags": tags})
        model = sf.LinearRegressor(l2=0.1).fit(frame, CODES + times.dt.hour)
        with self.assertWarnsRegex(sf.SparseflowWarning, "do not convert to UTC"):
            signature = sf.saved_model.load(self.exported(model, "saved-model")).signatures["serving_default"]
        seconds = (times.dt.tz_localize(None) - pd.Timestamp(0)).dt.total_seconds()
        outputs = signature(time=seconds.to_numpy(), tags=list(map(json.dumps, tags)))
        np.testing.assert_allclose(outputs["prediction"], model.predict(frame), atol=1e-5)

    def test_a_saved_model_fills_the_gaps_of_a_matrix(self):
        matrix = np.c_[CODES, np.arange(90) / 90]
        model = sf.LinearRegressor(l2=0.1).fit(matrix, matrix[:, 1])
        matrix[::7, 1] = np.nan
        signature = sf.saved_model.load(self.exported(model, "saved-model")).signatures["serving_default"]
        indices = np.argwhere(matrix)
        outputs = signature(indices=indices, values=matrix[matrix != 0].astype("float32"), dense_shape=matrix.shape)
        np.testing.assert_allclose(outputs["prediction"], model.predict(matrix), atol=1e-5)

    def test_xgboost_gets_unused_columns_and_levels(self):
        levels = np.array([7, 1, 3, 9], "int32")
        frame = pd.DataFrame({"id": range(90), "floor": pd.Categorical.from_codes(CODES, levels)})
        learner = self.xgboost_learner(frame, ignore=["id"])
        self.assertEqual(learner["feature_names"], ["id", "floor"])
        self.assertEqual(learner["gradient_booster"]["model"]["cats"]["enc"][1], {"type": 13, "values": [7, 1, 3, 9]})

    def test_xgboost_gets_the_width_of_a_matrix(self):
        learner = self.xgboost_learner(np.c_[CODES, 0 * CODES])
        self.assertEqual((learner["learner_model_param"]["num_feature"], learner["feature_names"]), ("2", []))

    def test_liblinear_counts_columns_from_one(self):
        model = sf.LinearClassifier(l2=1.0).fit(np.c_[CODES, np.arange(90) % 2], CODES > 0)
        header, weights = self.exported(model, "liblinear").read_text().split("w\n")
        self.assertIn("label 0 1\nnr_feature 2\n", header)
        np.testing.assert_allclose(np.array(weights.split(), float)[:2], -model.coef_.ravel(), rtol=1e-5)
