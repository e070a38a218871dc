"""Columns of tags, such as a|b|c."""

import json
import math
import random

from program import ProgramTest

TAGS = [f"tag {number}" for number in range(20)]
SPELLINGS = ("|".join, "; ".join, ",".join, json.dumps, str)
# JSON with escapes, an SQL array, a tuple and a NumPy array.
SPELLINGS += (
    lambda tags: json.dumps(tags).replace("t", "\\u0074"),
    lambda tags: "{" + ",".join(tags) + "}",
    lambda tags: str(tuple(tags)),
    lambda tags: str(tags).replace(",", ""),
)


def worth(tags):
    return sum(math.sin(TAGS.index(tag)) for tag in tags)


def tagged(spell, count=600, seed=0):
    draw = random.Random(seed)
    sets = [draw.sample(TAGS, draw.randint(0, 4)) for _ in range(count)]
    return [["tags", "y"], *([spell(tags), worth(tags)] for tags in sets)]


class Tags(ProgramTest):
    def kind_of(self, cells, options=""):
        self.write("a.csv", [["cell", "n", "y"], *([cell, row % 7, row / 9] for row, cell in enumerate(cells))])
        return self.json_of("train linear a.csv -o m --l2 1", options)["columns"][0]["kind"]

    def test_each_tag_is_a_feature_however_they_are_written(self):
        cells = ["tag 1", '["tag 2", "new"]', '["tag 3", "tag 3", "tag 4"]', ""]
        self.write("new.csv", [["tags", "n"], *([cell, 0] for cell in cells)])
        for spell in SPELLINGS:
            summary = self.json_of("train linear -o m --l2 0.01", self.write("a.csv", tagged(spell)))
            self.assertEqual(summary["columns"], [{"name": "tags", "kind": "tags", "values": len(TAGS)}])
            wanted = [worth(["tag 1"]), worth(["tag 2"]), worth(["tag 3", "tag 4"]), 0]
            for row, value in zip(self.predictions("m new.csv --explain"), wanted, strict=True):
                self.assertAlmostEqual(float(row["prediction"]), value, delta=0.02)
                self.assertAlmostEqual(float(row["contribution_tags"]), value, delta=0.02)
        self.assertIn('tags has "tag 11"', self.run_program("inspect m"))
        self.run_program("export m --format saved-model -o exported")
        for row, value in zip(self.predictions("exported new.csv"), wanted, strict=True):
            self.assertAlmostEqual(float(row["prediction"]), value, delta=0.02)

    def test_trees_learn_them(self):
        self.run_program("train trees -o m --trees 60 --learning-rate 0.4", self.write("a.csv", tagged("|".join, 2000)))
        self.assertGreater(
            self.json_of("evaluate m", self.write("b.csv", tagged("|".join, seed=1)))["metrics"]["r2"], 0.9
        )

    def test_other_values_with_separators_are_no_tags(self):
        rows = range(400)
        self.assertEqual(self.kind_of(f"Town {row % 40}, Land {row % 5}" for row in rows), "category")
        for route in ("Town {},Town {}", "({}, {})", "{}x|{}x"):
            self.assertEqual(self.kind_of(route.format(row % 5, row % 6) for row in rows), "category")
        self.assertEqual(self.kind_of(["a", "b", "a|b"][row % 3] for row in rows), "category")
        self.assertEqual(
            self.kind_of(f"it was {row} days late, and the box was {row % 9} times wet" for row in rows), "text"
        )

    def test_a_kind_that_is_given_holds(self):
        cells = [row[0] for row in tagged("|".join)[1:]]
        self.assertEqual(self.kind_of(cell.replace(" ", "") for cell in cells), "tags")
        self.assertEqual(self.kind_of(cells, "--categorical cell"), "category")
        self.assertEqual(self.kind_of(cells, "--text cell"), "text")
