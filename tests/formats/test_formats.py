"""Files of each released format, with what the release that wrote them printed. They never change."""

import csv
import shutil
from pathlib import Path

from program import ProgramTest

HERE = Path(__file__).parent
# For each file, the command whose output is kept beside it.
COMMANDS = {
    "linear": "predict linear.v1 rows.csv --explain",
    "trees": "predict trees.v1 rows.csv --explain",
    "sparse_linear": "predict sparse_linear.v1 rows.svm",
    "sparse_trees": "predict sparse_trees.v1 rows.svm",
}
RESUMED = {
    "trees_checkpoint": "train trees rows.svm --trees 40 --max-leaves 3",
    "linear_checkpoint": "train linear rows.svm --l2 1 --solver sdca --tolerance 1e-6 --threads 1",
}


class Formats(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(HERE, self.folder, dirs_exist_ok=True)

    def assert_prints(self, command, name, delta=1e-5):
        lines = self.run_program(command).splitlines(), (HERE / f"{name}.expected").read_text().splitlines()
        for actual, expected in zip(*map(csv.reader, lines), strict=True):
            for have, want in zip(actual, expected, strict=True):
                if have != want:
                    self.assertAlmostEqual(float(have), float(want), delta=delta * max(1, abs(float(want))))

    def test_models(self):
        for name, command in COMMANDS.items():
            self.assert_prints(command, name)

    def test_embeddings(self):
        self.run_program("export embeddings.v1 --format word2vec -o vectors")
        self.assertEqual((self.folder / "vectors").read_text(), (HERE / "embeddings.expected").read_text())

    def test_checkpoints(self):
        for name, command in RESUMED.items():
            self.assertGreater(self.json_of(command, f"-o m --checkpoint {name}.v1")["resumed_from"], 0)
            self.assert_prints("predict m rows.svm", name, delta=2e-3)
