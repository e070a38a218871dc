import numpy as np
import pandas as pd
import xgboost
from program import ProgramTest, houses, libsvm
from sklearn.datasets import load_svmlight_file


class Xgboost(ProgramTest):
    def assert_agrees(self, file, options, matrix):
        self.run_program("train trees", file, "-o m --trees 30", options)
        self.run_program("export m --format xgboost -o m.json")
        booster = xgboost.Booster(model_file=self.folder / "m.json")
        ours = pd.DataFrame(self.predictions("m", file, "--explain")).astype(float)
        probabilities = ours.filter(like="probability_").to_numpy()
        expected = {0: ours["prediction"], 2: probabilities[:, -1:].ravel()}.get(probabilities.shape[1], probabilities)
        np.testing.assert_allclose(booster.predict(matrix), expected, rtol=0, atol=1e-5 * np.abs(expected).max())
        theirs = booster.predict(matrix, pred_contribs=True)
        if theirs.ndim == 3:
            theirs = theirs[np.arange(len(ours)), probabilities.argmax(axis=1)]
        names = [*(matrix.feature_names or map(str, range(matrix.num_col()))), "base"]
        shares = ours.reindex(columns=[f"contribution_{name}" for name in names], fill_value=0).to_numpy()
        np.testing.assert_allclose(theirs, shares, rtol=0, atol=1e-5 * np.abs(shares).max())

    def test_tables(self):
        table = pd.read_csv(self.folder / self.write("h.csv", houses(2000))).drop(columns="id")
        table["floor"] = np.arange(2000) % 12
        price = table.pop("price") + 40 * (table["floor"] % 5)
        matrix = xgboost.DMatrix(table.astype({"city": "category", "floor": "category"}), enable_categorical=True)
        for label, options in (
            (price, ""),
            (price // 9, "--loss poisson"),
            (price > 600, ""),
            (price // 300, ""),
            (price, "--loss quantile"),
            (price, "--loss tweedie --tweedie-power 1.2"),
            (price, "--loss gamma"),
            (price, "--loss huber"),
            (price, "--loss absolute"),
        ):
            table.assign(y=label.astype(float)).to_csv(self.folder / "t.csv", index=False)
            self.assert_agrees("t.csv", f"--categorical floor {options}", matrix)

    def test_sparse_rows(self):
        rows, _ = load_svmlight_file(self.folder / self.write("a.svm", libsvm([1, 2, 3], 2000)), zero_based=True)
        self.assert_agrees("a.svm", "", xgboost.DMatrix(rows))
        lines = (self.folder / "a.svm").read_text().splitlines(keepends=True)
        self.write("b.svm", "".join(line.replace(" ", f" qid:{row // 10} ", 1) for row, line in enumerate(lines)))
        self.assert_agrees("b.svm", "--loss ranking", xgboost.DMatrix(rows))
