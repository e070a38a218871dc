"""Recommender gives the command's lists, from any container."""

import copy
import io
import pickle
import warnings

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
import sparseflow as sf
from program import ProgramTest, purchases
from sklearn.base import clone

COLUMNS = {"user": "customer", "item": "product", "order": "day", "validate": 0}


class Recommender(ProgramTest):
    def setUp(self):
        super().setUp()
        self.path = self.folder / self.write("log.csv", purchases(30))
        self.frame = pd.read_csv(self.path)
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("ignore", sf.SparseflowWarning)

    def test_every_container_gives_the_commands_lists(self):
        self.run_program("train recommender log.csv --user customer --item product --order day --validate 0 -o m")
        expected = pd.read_csv(io.StringIO(self.run_program("recommend m --top 3")), dtype={"score": "float32"})
        dated = self.frame.assign(day=pd.to_datetime(self.frame.day), product=self.frame["product"].astype("category"))
        containers = (self.path, self.frame, dated, pl.read_csv(self.path), self.frame.to_dict("list"))
        containers += (duckdb.read_csv(str(self.path)),)
        models = [sf.Recommender(**COLUMNS).fit(events) for events in containers]
        models += [sf.load(self.folder / "m"), pickle.loads(pickle.dumps(models[1])), copy.deepcopy(models[1])]
        for model in (*models, clone(models[len(containers)]).fit(self.frame)):
            pd.testing.assert_frame_equal(model.recommend(top=3), expected)

    def test_ids_come_back_as_they_were_given(self):
        numbers = self.frame["product"].str[1:].astype(int)
        for items in (numbers, numbers + 2**62, numbers.astype("uint64") + 2**63, numbers.astype(str)):
            model = sf.Recommender(**COLUMNS).fit(self.frame.assign(product=items))
            for one in (model, pickle.loads(pickle.dumps(model))):
                lists = one.recommend(explain=True, top=2)
                self.assertEqual(lists["item"].dtype, items.dtype)
                self.assertLessEqual({*lists["item"], *lists.because_1.dropna()}, set(items))
                self.assertIn(one.similar(items[0])[0][0], set(items))

    def test_new_users(self):
        model = sf.Recommender(**COLUMNS).fit(self.frame)
        own = self.frame[self.frame.customer == "c002"].sort_values("day")
        expected = model.recommend("c002", bar="p00", top=4)["item"].tolist()
        for events in (own.assign(customer="new"), {"new": own["product"].tolist()}):
            self.assertEqual(model.recommend(events=events, bar=["p00"], top=4)["item"].tolist(), expected)
        with self.assertWarnsRegex(sf.SparseflowWarning, '"nobody"'):
            self.assertEqual(model.recommend(events={"nobody": []}, top=2)["item"].tolist(), model.items_[:2].tolist())

    def test_a_table_of_items_is_not_taken_by_its_names(self):
        model = sf.Recommender(**COLUMNS).fit(self.frame)
        first, second = model.recommend("c002", top=2)["item"]
        columns = {"stock": [0], "product": [first]}
        for barred in (columns, pd.DataFrame(columns), pl.DataFrame(columns), pl.DataFrame(columns).to_arrow()):
            for given in (barred, barred["product"]):
                self.assertEqual(model.recommend("c002", bar=given, top=1)["item"].tolist(), [second])
        with self.assertRaisesRegex(ValueError, 'without the column "product"'):
            model.recommend(allow=pd.DataFrame({"id": [first]}))
        with self.assertRaisesRegex(ValueError, "To give weights"):
            model.recommend(events={"new": {first: 5, second: 0}})

    def test_a_sparse_matrix_is_a_log_with_weights(self):
        events = self.frame.assign(
            user=self.frame.customer.str[1:].astype(int), item=self.frame["product"].str[1:].astype(int)
        )
        matrix = scipy.sparse.coo_array((events.quantity, (events.user, events.item)))
        model = sf.Recommender(method="ease", validate=0).fit(matrix)
        expected = sf.Recommender(method="ease", validate=0, weight="quantity").fit(events).recommend(range(30), top=2)
        pd.testing.assert_frame_equal(model.recommend(top=2), expected)
        # These rows are not training's users 0 and 1.
        lists = model.recommend(events=matrix.tocsr()[[7, 9]], top=2)
        self.assertEqual(lists.user.tolist(), [0, 0, 1, 1])
        self.assertEqual(lists["item"].tolist(), expected[expected.user.isin([7, 9])]["item"].tolist())
        with self.assertRaisesRegex(ValueError, r"-1.0 at \(1, 0\)"):
            sf.Recommender().fit(scipy.sparse.csr_matrix(np.array([[1.0, 0], [-1, 2]])))

    def test_scores(self):
        is_later = self.frame.groupby("customer").day.transform("max") == self.frame.day
        model = sf.Recommender(**COLUMNS | {"validate": 0.2, "method": "neighbours"}).fit(self.frame[~is_later])
        for scores in (model.validation_, model.evaluate(self.frame[is_later])):
            self.assertGreater(scores["ndcg"], 1.5 * scores["popular_ndcg"])
        self.assertEqual(model.score(self.frame[is_later]), scores["ndcg"])
        self.assertIn(f"{scores['ndcg']:.4g}", model.report(self.frame[is_later]))

    def test_messages_name_keywords(self):
        with self.assertRaisesRegex(ValueError, "user="):
            sf.Recommender().fit(self.frame)
        with self.assertRaisesRegex(ValueError, "sparse matrix"):
            sf.Recommender().fit(np.ones((3, 3)))
        model = sf.Recommender(**COLUMNS).fit(self.frame)
        with self.assertRaisesRegex(ValueError, "events="):
            model.recommend(self.frame)
        with self.assertRaises(KeyError):
            model.similar("zebra")
