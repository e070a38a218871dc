"""Runs exports from Python, and the manual's examples that need ONNX Runtime or TensorFlow, which it marks as `py`."""

import os
import re
import subprocess
import sys
import warnings

import numpy as np
import sparseflow as sf
from export_runtimes import OnnxRuntime
from program import PROGRAM, SOURCE, ProgramTest, houses, libsvm, reviews


class FromPython(ProgramTest):
    def test_the_page_on_exporting(self):
        self.write("houses.csv", houses())
        self.write("reviews.csv", reviews())
        self.write("news.svm", libsvm([0, 1]))
        self.write("corpus.txt", "".join(row[2] + "\n" for row in reviews()))
        page = (SOURCE / "docs/exporting.md").read_text()
        environment = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
        for language, command in (("sh", ["bash", "-ec"]), ("py", [sys.executable, "-c"])):
            blocks = re.findall(rf"^```{language}\n(.*?)^```", page, flags=re.M | re.S)
            self.assertTrue(blocks)
            for block in blocks:
                subprocess.run([*command, block], cwd=self.folder, env=environment, check=True, stdout=subprocess.PIPE)

    def test_dense_arrays_with_and_without_gaps(self):
        self.enterContext(warnings.catch_warnings(action="ignore", category=sf.SparseflowWarning))
        whole = np.random.default_rng(0).normal(size=(200, 4)).round(1)
        gappy = np.where(np.arange(800).reshape(200, 4) % 7 == 0, np.nan, whole)
        labels = whole[:, 0] + whole[:, 3] > 0
        for matrix in (whole, gappy):
            for estimator in (sf.LinearClassifier(l2=1.0), sf.TreesClassifier(trees=5)):
                estimator.fit(matrix, labels).export(self.folder / "model.onnx", "onnx")
                runtime = OnnxRuntime(self.folder / "model.onnx")
                outputs = runtime.run({str(position): column for position, column in enumerate(gappy.T)})
                np.testing.assert_allclose(outputs["probabilities"], estimator.predict_proba(gappy), atol=1e-6)
