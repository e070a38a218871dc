"""An installed copy trains, predicts and serves in a folder of its own. SPARSEFLOW_BUILD names its prefix."""

import os
import subprocess

from program import BUILD as PREFIX
from program import houses
from serving import ServerTest

HOUSE = {"city": "Oslo", "size": 80, "rooms": 3}
PRICE = 7 * 80 + 9 * 3


class Installed(ServerTest):
    def setUp(self):
        super().setUp()
        self.write("houses.csv", [row[1:] for row in houses()])
        self.write("one.csv", [HOUSE, HOUSE.values()])


class Program(Installed):
    def test_it_trains_predicts_and_serves(self):
        for trainer in ("linear", "trees"):
            self.run_program(f"train {trainer} houses.csv --label price -o {trainer}.model")
            [row] = self.predictions(f"{trainer}.model one.csv")
            self.assertAlmostEqual(float(row["prediction"]), PRICE, delta=PRICE / 10)
            [served] = self.serve(f"{trainer}.model").answer(f"{trainer}:predict", {"instances": [HOUSE]})[
                "predictions"
            ]
            self.assertAlmostEqual(served, float(row["prediction"]), places=3)

    def test_it_writes_and_reads_parquet(self):
        self.run_program("train linear houses.csv --label price -o model")
        self.run_program("predict model houses.csv --keep city,size,rooms -o houses.parquet")
        self.assertEqual(self.predictions("model houses.parquet"), self.predictions("model houses.csv"))
        # The error crosses from the module into the program, which may each have a C++ library of their own.
        self.write("cut.parquet", (self.folder / "houses.parquet").read_bytes()[:-20])
        self.assert_fails("predict model cut.parquet", "cut.parquet")


class PythonPackage(Installed):
    def run_python(self, script):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.run([PREFIX / "bin/python", "-c", script], cwd=self.folder, env=environment, check=True)

    def test_it_trains_and_predicts(self):
        self.run_program("train linear houses.csv --label price -o model")
        self.run_program("predict model one.csv --keep city,size,rooms -o one.parquet")
        self.run_python(f"""
import sparseflow as sf
assert sf.__file__.startswith({str(PREFIX)!r}), sf.__file__
assert sf.load("model").predict("one.parquet")[0] == sf.load("model").predict("one.csv")[0]
assert sf.TreesClassifier().fit([[i] for i in range(60)], [i > 30 for i in range(60)]).predict([[50]])[0]
assert list(sf.raw_ops.StaticRegexReplace(input=["a1", "é22"], pattern="[0-9]+", rewrite="#")) == [b"a#", "é#".encode()]

trees = sf.TreesRegressor().fit("houses.csv", "price")
trees.export("exported", "saved-model")
signature = sf.saved_model.load("exported").signatures["serving_default"]
[price] = signature(city=["Oslo"], size=[80], rooms=[3])["prediction"]
assert abs(price - trees.predict("one.csv")[0]) < 0.01 and abs(price - {PRICE}) < {PRICE / 10}
""")


class Grpc(Installed):
    def test_its_module_loads(self):
        self.run_program("train linear houses.csv --label price -o model")
        self.assertGreater(self.serve("model", "--grpc-port", 0).grpc_port, 0)
