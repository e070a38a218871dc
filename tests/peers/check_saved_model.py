"""The library that SPARSEFLOW_TENSORFLOW names gives our predictions on drawn training data as the user holds it."""

import os

import numpy as np
import pandas as pd
import scipy.sparse
import sparseflow as sf
from c_library import Library, LoadedModel
from drawn_exports import FRAMES, MATRICES, DrawnExportTest, Fitted, label_for
from drawn_tables import EXPORTABLE_KINDS, NUMBER_KINDS, Column, Table, draw_table

LIBRARY = Library(os.environ["SPARSEFLOW_TENSORFLOW"])


def tensor(dtype, values):
    array = np.asarray(values)
    return {"dtype": dtype, "shape": array.shape, "values": array.ravel().tolist()}


def column_tensor(dtype, values):
    """The C library's wrapper takes bytes as Latin-1."""
    if dtype == "string":
        return tensor(dtype, ["" if value is None else str(value).encode().decode("latin-1") for value in values])
    return tensor(dtype, np.array(values, float))


def inputs_for(fitted, signature):
    if "dense_shape" in signature["inputs"]:
        rows = scipy.sparse.coo_matrix(fitted.held)
        return {
            "indices": tensor("int64", np.c_[rows.row, rows.col]),
            "values": tensor("float32", rows.data),
            "dense_shape": tensor("int64", rows.shape),
        }
    is_array = isinstance(fitted.held, np.ndarray)
    columns = {str(place) if is_array else one.name: one.values for place, one in enumerate(fitted.table.columns)}
    return {name: column_tensor(info["dtype"], columns[name]) for name, info in signature["inputs"].items()}


class SavedModels(DrawnExportTest):
    def assert_agrees(self, fitted):
        folder = self.export(fitted.model, "saved-model")
        signature = self.json_of("inspect", folder)["signatures"]["serving_default"]
        feeds = {signature["inputs"][name]["tensor"]: value for name, value in inputs_for(fitted, signature).items()}
        fetched = LoadedModel(LIBRARY, folder).run(feeds, [info["tensor"] for info in signature["outputs"].values()])
        outputs = {
            name: np.reshape(output["values"], output["shape"])
            for name, output in zip(signature["outputs"], fetched, strict=True)
        }
        self.assert_close(outputs["probabilities" if fitted.classes else "prediction"], fitted.expected())
        if fitted.classes:
            self.assert_same_classes([name.encode("latin-1").decode() for name in outputs["classes"][-1]], fitted)

    def test_frames_and_files(self):
        for seed in range(10):
            for container in FRAMES:
                table = draw_table(seed, EXPORTABLE_KINDS, label_for(seed), columns=6)
                for trainer in ("Linear", "Trees"):
                    with self.subTest(seed=seed, container=container, trainer=trainer):
                        self.assert_agrees(self.fit(trainer, table, container))

    def test_matrices(self):
        for seed in range(6):
            for container in MATRICES:
                table = draw_table(seed, NUMBER_KINDS, label_for(seed), gaps=container == "array")
                for trainer in ("Linear", "Trees"):
                    with self.subTest(seed=seed, container=container, trainer=trainer):
                        self.assert_agrees(self.fit(trainer, table, container))

    def test_each_link_with_an_offset(self):
        table = draw_table(0, ("tenths", "integer", "category"), "positive", gaps=False)
        for loss in ("squared", "poisson", "tweedie", "gamma", "huber", "absolute"):
            for trainer in ("Linear", "Trees"):
                with self.subTest(loss=loss, trainer=trainer):
                    self.assert_agrees(self.fit(trainer, table, "pandas", loss=loss, offset=table.names("tenths")[0]))

    def test_padded_strings_and_crossed_numbers(self):
        for seed in range(4):
            table = draw_table(seed, ("padded", "integer", "tenths"), "real", awkward_names=False)
            (padded,) = table.names("padded")
            frame = table.to_pandas().astype({padded: object})
            crosses = [f"{padded}:{name}" for name in table.names("integer", "tenths")]
            model = sf.LinearRegressor(l2=1.0, cross=crosses).fit(frame, table.y)
            self.assert_agrees(Fitted(table, model, frame, frame))

    def test_a_fill_value_among_numbers(self):
        table = draw_table(0, ("float", "category"), "real", gaps=False)
        numbers = next(column for column in table.columns if column.kind == "float")
        numbers.values[::8] = [-9999.0] * len(numbers.values[::8])
        for trainer in ("Linear", "Trees"):
            self.assert_agrees(self.fit(trainer, table, "pandas"))

    def test_numbers_that_floats_merge(self):
        seconds = np.arange(300) % 100
        for estimator in (sf.LinearRegressor(l2=1.0), sf.TreesRegressor(trees=5)):
            with self.subTest(type(estimator).__name__):
                frame = pd.DataFrame({"time": 1.7e9 + seconds})
                table = Table([Column("time", "float", list(frame["time"]))], "real", list(seconds))
                self.assert_agrees(Fitted(table, estimator.fit(frame, seconds), frame, frame))
