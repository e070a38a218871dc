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
    # A model of version 1 turns a time with a zone into UTC.
    "zoned": "predict zoned.v1 zoned.csv",
    "linear_v2": "predict linear.v2 rows.csv --explain",
    "trees_v2": "predict trees.v2 rows.csv --explain",
    # It has ramps, levels, a cross and tags.
    "terms_v2": "predict terms.v2 terms.csv --explain",
    "ranker": "predict ranker.v2 searches.csv --explain",
    # It encodes a date's day, and the day's pair with a shop.
    "trees_days": "predict trees_days.v2 days.csv --explain",
    # It blends links and vectors.
    "recommender": "recommend recommender.v2 --user c001,c002,nobody --top 4 --explain",
    # Several labels a row, in label trees.
    "label_trees": "predict label_trees.v2 rows.svm --top 2",
}
TREES = "train trees rows.svm --trees 40 --max-leaves 3"
LINEAR = "train linear rows.svm --l2 1 --solver sdca --tolerance 1e-6 --threads 1"
# For each checkpoint, the command that resumes it. Its model's predictions are kept beside it.
RESUMED = {
    "trees_checkpoint": f"{TREES} --checkpoint trees_checkpoint.v1",
    "linear_checkpoint": f"{LINEAR} --checkpoint linear_checkpoint.v1",
    "trees_checkpoint_v2": f"{TREES} --checkpoint trees_checkpoint.v2",
}
WIDE_TREES = "train trees wide.csv --label y --trees 40 --max-leaves 3 --min-leaf-rows 2"


def wide_table():
    """Over 40 columns, of which the first is mostly 1. Release 0.1.0 gave such a column another place."""
    rows = [[*(f"x{column}" for column in range(42)), "y"]]
    for row in range(60):
        values = [2 if row % 8 == 0 else 1, *(1 + row * (column + 2) % 61 for column in range(41))]
        rows.append([*values, 100 * values[0] + values[1]])
    return rows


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

    def test_a_ranker_knows_its_queries(self):
        self.assertEqual(self.json_of("evaluate ranker.v2 searches.csv")["queries"], 4)

    def test_embeddings(self):
        for file, name in (("embeddings.v1", "embeddings"), ("embeddings.v2", "embeddings_v2")):
            self.run_program(f"export {file} --format word2vec -o vectors")
            self.assertEqual((self.folder / "vectors").read_text(), (HERE / f"{name}.expected").read_text())

    def test_a_checkpoint_whose_features_have_moved_is_done_again(self):
        self.write("wide.csv", wide_table())
        self.run_program(WIDE_TREES, "-o whole")
        self.assertEqual(self.json_of(WIDE_TREES, "--checkpoint wide_checkpoint.v1 -o m")["resumed_from"], 0)
        self.assertEqual(self.predictions("m", "wide.csv"), self.predictions("whole", "wide.csv"))

    def test_checkpoints(self):
        for name, command in RESUMED.items():
            self.assertGreater(self.json_of(command, "-o m")["resumed_from"], 0)
            self.assert_prints("predict m rows.svm", name, delta=2e-3)
