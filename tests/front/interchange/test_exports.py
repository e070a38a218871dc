"""SPARSEFLOW_TENSORFLOW names the library that loads the exports: ours, unless a peer check sets it."""

import json
import os

from c_library import MODELS, Library, LoadedModel, assert_gives_recorded_runs, recording
from program import BUILD, ProgramTest, houses, libsvm, reviews

LIBRARY = Library(os.environ.get("SPARSEFLOW_TENSORFLOW", BUILD / "lib/libtensorflow.so"))


def vector(dtype, values):
    return {"dtype": dtype, "shape": [len(values)], "values": values}


def table_inputs(rows):
    inputs = {}
    for name, *cells in zip(*rows, strict=False):
        is_text = name in ("city", "street")
        values = [cell.encode().decode("latin-1") if is_text else "nan" if cell == "" else cell for cell in cells]
        inputs[name] = vector("string" if is_text else "float32", values)
    return inputs


def labelled_houses(label, count, seed):
    rows = [["city", "street", "size", "rooms", "base", "y"]]
    for number, (_, city, size, rooms, price) in enumerate(houses(count, seed)[1:]):
        street = number * 7 % (80 + 5 * seed)
        rows.append([city, f"street {street}", size, rooms, number % 3 / 4, label(price + 30 * (street % 4))])
    return rows


class Exports(ProgramTest):
    def assert_agrees(self, training, file, inputs):
        self.run_program("train", training, "-o m")
        self.run_program("export m --format saved-model -o exported")
        signature = self.json_of("inspect exported")["signatures"]["serving_default"]
        feeds = {info["tensor"]: inputs[key] for key, info in signature["inputs"].items()}
        fetches = [info["tensor"] for info in signature["outputs"].values()]
        fetched = LoadedModel(LIBRARY, self.folder / "exported").run(feeds, fetches)
        outputs = dict(zip(signature["outputs"], fetched, strict=True))
        prediction = outputs["prediction"]
        rows = self.predictions("m", file)
        if "probabilities" in outputs:
            actual = outputs["probabilities"]["values"]
            expected = [value for row in rows for value in list(row.values())[1:]]
            classes = [name.removeprefix("probability_") for name in list(rows[0])[1:]]
            self.assertEqual(outputs["classes"]["values"], classes * len(rows))
            self.assertEqual(prediction["values"], [row["prediction"] for row in rows])
        else:
            actual, expected = prediction["values"], [row["prediction"] for row in rows]
        scale = max(abs(float(value)) for value in expected)
        self.assertLess(max(abs(a - float(b)) for a, b in zip(actual, expected, strict=True)), 1e-5 * scale)

    def test_rescued_trees_give_the_recorded_runs(self):
        for model in (model for model in MODELS if model.name.startswith("boosted_trees")):
            with self.subTest(model.name):
                self.run_program("export", model / "model", "--format saved-model -o", model.name)
                self.assertNotIn("BoostedTrees", " ".join(self.json_of("inspect", model.name)["ops"]))
                assert_gives_recorded_runs(self, LIBRARY, self.folder / model.name, recording(model))

    def test_tables_with_categories_and_missing_values(self):
        tasks = [
            (float, ""),
            (lambda price: price // 40, "--loss poisson --offset base"),
            (lambda price: "dear" if price > 600 else "cheap", ""),
            (lambda price: f"band {price // 400}", ""),
        ]
        for label, options in tasks:
            self.write("train.csv", labelled_houses(label, 1500, 0))
            self.write("new.csv", new := labelled_houses(label, 200, 1))
            for learner in ("linear --cross city:size", "trees --trees 20"):
                with self.subTest(learner=learner, options=options):
                    self.assert_agrees(
                        f"{learner} train.csv {options}", "new.csv", table_inputs([row[:-1] for row in new])
                    )

    def test_sparse_rows(self):
        lines = libsvm([1, 2, 3])
        entries = [(row, *pair.split(":")) for row, line in enumerate(lines.splitlines()) for pair in line.split()[1:]]
        indices = [int(number) for entry in entries for number in entry[:2]]
        inputs = {
            "indices": {"dtype": "int64", "shape": [len(entries), 2], "values": indices},
            "values": vector("float32", [entry[2] for entry in entries]),
            "dense_shape": vector("int64", [300, 30]),
        }
        for learner in ("linear", "trees --trees 20"):
            self.assert_agrees(f"{learner} {self.write('a.svm', lines)}", "a.svm", inputs)

    def test_a_number_that_means_missing_is_refused(self):
        self.run_program("train trees", self.write("h.csv", houses()), "--label price --missing 6 --trees 3 -o m")
        for name in ("saved-model", "onnx", "xgboost"):
            self.assert_fails(f"export m --format {name} -o exported", "the number 6 as a missing value")

    def test_xgboost_gets_the_classes_and_a_dropped_column(self):
        rows = [["same", "floor", "y"], *([1, floor % 3 * 2, ("no", "Yes")[floor % 3 == 0]] for floor in range(90))]
        self.run_program("train trees", self.write("t.csv", rows), "--categorical floor --trees 3 -o m")
        self.run_program("export m --format xgboost -o m.json")
        learner = json.loads((self.folder / "m.json").read_text())["learner"]
        self.assertEqual(json.loads(learner["attributes"]["classes"]), ["no", "Yes"])
        self.assertEqual(learner["feature_names"], ["same", "floor"])
        self.assertEqual(learner["gradient_booster"]["model"]["cats"]["enc"][1]["values"], [0, 1, 2, 3, 4])

    def assert_export_predicts_a_file(self, training, file):
        self.run_program("train", training, "-o m")
        self.run_program("export m --format saved-model -o exported")
        for ours, exported in zip(self.predictions("m", file), self.predictions("exported", file), strict=True):
            self.assertAlmostEqual(float(ours["prediction"]), float(exported["prediction"]), places=4)

    def test_a_saved_model_predicts_a_file_of_text_and_dates(self):
        self.write("r.csv", reviews())
        self.write("new.csv", [*reviews(20, seed=1), [1, "", "GREAT, unheard!"], [1, "1969-12-31", ""]])
        for learner in ("linear --l2 1", "trees --trees 5"):
            self.assert_export_predicts_a_file(f"{learner} r.csv --label stars --loss squared", "new.csv")

    def test_categories_match_with_spaces_and_with_accents_apart(self):
        spellings = ["WD ", "  Köln", "Ko\u0308ln ", "a b"]
        self.write("t.csv", [["kind", "y"], *([spellings[row % 4], row % 4 / 2] for row in range(90))])
        self.assert_export_predicts_a_file("linear t.csv --label y --l2 1", "t.csv")

    def test_whole_numbers_and_booleans_match_in_their_usual_spellings(self):
        flags = ["1", "1.0", "TRUE", "t", "yes", "0", "false", "No"]
        rows = [[f"{row}{'.0' * (row % 2)}", flags[row % 8], 0] for row in range(40)]
        self.write("new.csv", [["shop", "flag", "y"], *rows])
        for spelling in ("{}", "{}.0", "{:05}"):
            rows = [
                [spelling.format(row % 1100), row % 7 < 3, row % 1100 % 3 / 2 + (row % 7 < 3)] for row in range(2200)
            ]
            self.write("t.csv", [["shop", "flag", "y"], *rows])
            self.assert_export_predicts_a_file("linear t.csv --label y --categorical shop --l2 1", "new.csv")

    def test_numbers_that_floats_merge_are_fed_as_doubles(self):
        self.write("t.csv", [["time", "y"], *([1_700_000_000 + row % 100, row % 100 / 50] for row in range(300))])
        for learner in ("linear --l2 1", "trees --trees 5"):
            self.assert_export_predicts_a_file(f"{learner} t.csv --label y", "t.csv")
            (note,) = self.json_of("export m --format saved-model -o exported")["notes"]
            self.assertIn('"time" is float64', note)

    def test_notes_say_how_to_feed_an_export(self):
        rows = [[row % 7, f"2024-03-{1 + row % 28:02}T{row % 24:02}:00+02:00", row % 7] for row in range(90)]
        self.run_program("train linear", self.write("t.csv", [["prediction", "at", "y"], *rows]), "--l2 1 -o m")
        renamed, zone = self.json_of("export m --format onnx -o m.onnx")["notes"]
        self.assertIn('"prediction_column"', renamed)
        self.assertIn("do not convert to UTC", zone)
        self.assertEqual(self.json_of("export m --format saved-model -o exported")["notes"], [zone])
