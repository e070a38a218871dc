"""A frame's lists are tags."""

import unittest

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import sparseflow as sf

WORTH = {"red": 1, 'say "a, b"': 2, "back\\slash": 4, "blå": 8}
ROWS = [[tag for bit, tag in enumerate(WORTH) if row >> bit & 1] for row in range(160)]
LABELS = np.arange(160) % 16 + 0.5


def frames_of(rows):
    arrow = pa.array([[], *rows], pa.list_(pa.string()))[1:]
    return [
        pd.DataFrame({"tags": rows}),
        pd.DataFrame({"tags": [None if row is None else np.array(row, object) for row in rows]}),
        pd.DataFrame({"tags": pd.arrays.ArrowExtensionArray(arrow)}),
        pa.table({"tags": arrow}),
        pl.DataFrame({"tags": rows}),
        pl.DataFrame({"tags": pl.Series(rows, dtype=pl.List(pl.Categorical))}),
        [{"tags": row} for row in rows],
    ]


class Lists(unittest.TestCase):
    def test_every_container_means_the_same(self):
        for frame in frames_of(ROWS):
            model = sf.LinearRegressor(l2=1e-3, tolerance=1e-7).fit(frame, LABELS)
            for new in frames_of([["blå", None, "red", "new"], None, ['say "a, b"', "back\\slash"]]):
                np.testing.assert_allclose(model.predict(new), [9.5, 0.5, 6.5], atol=0.01)
            np.testing.assert_allclose(model.predict(pd.DataFrame({"tags": ["red|blå"]})), [9.5], atol=0.01)

    def test_tuples_are_tags_and_a_categorical_is_not(self):
        model = sf.LinearRegressor(l2=1e-3, tolerance=1e-7).fit(pd.DataFrame({"tags": ROWS}), LABELS)
        np.testing.assert_allclose(model.predict(pd.DataFrame({"tags": list(map(tuple, ROWS))})), LABELS, atol=0.01)
        texts = pd.DataFrame({"tags": ["|".join(tag[:2] for tag in row) for row in ROWS]})
        model = sf.LinearRegressor(l2=1e-3, tolerance=1e-7).fit(texts, LABELS)
        np.testing.assert_allclose(model.predict(pd.DataFrame({"tags": ["bl|re"]})), [9.5], atol=0.01)
        joined = texts.astype("category")
        model = sf.LinearRegressor(l2=1e-3, tolerance=1e-7).fit(joined, LABELS % 3)
        np.testing.assert_allclose(model.predict(joined), LABELS % 3, atol=0.01)

    def test_lists_of_integers_and_trees(self):
        rows = [[row % 4, 10 + row // 4 % 4] for row in range(160)]
        model = sf.TreesRegressor(trees=40, learning_rate=0.5).fit(pd.DataFrame({"ids": rows}), LABELS)
        for kind in (pa.large_list(pa.int8()), pa.list_(pa.int64(), 2)):
            predictions = model.predict(pa.table({"ids": pa.array(rows, kind)[3:]}))
            np.testing.assert_allclose(predictions, LABELS[3:], atol=0.2)

    def test_lists_are_refused_where_one_value_is_needed(self):
        frame = pd.DataFrame({"tags": ROWS, "size": LABELS})
        self.assertRaisesRegex(sf.Error, '"tags" holds lists', sf.LinearRegressor(numeric="tags").fit, frame, LABELS)
        self.assertRaisesRegex(sf.Error, "several labels", sf.TreesClassifier().fit, frame, "tags")
