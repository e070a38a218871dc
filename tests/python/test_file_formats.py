"""Parquet, Feather, JSON Lines, Zstandard and folders of parts, as pandas, Polars and DuckDB write them."""

import datetime
import decimal
import gzip
import json
import random
import shutil
import subprocess
import uuid
import warnings
import zoneinfo
from unittest import mock

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import sparseflow as sf
from program import PROGRAM, ProgramTest

LINEAR = "train linear --label y --l2 1 --bins 0 --threads 1 -o"
OSLO = zoneinfo.ZoneInfo("Europe/Oslo")


def sales(count=240, seed=0):
    draw = random.Random(seed)

    def with_gaps(make):
        return [None if draw.random() < 0.1 else make() for _ in range(count)]

    start = datetime.datetime(2023, 1, 1)
    columns = {
        "id": pa.array(range(1000, 1000 + count)),
        "city": pa.array(with_gaps(lambda: draw.choice(["Oslo", "Tromsø", "Bergen, vest", 'a "long" name of a city']))),
        "rooms": pa.array(with_gaps(lambda: draw.randint(1, 6))),
        "size": pa.array(with_gaps(lambda: draw.randint(100, 999) / 10), pa.float32()),
        "is_new": pa.array(with_gaps(lambda: draw.random() < 0.5)),
        "zip": pa.array([draw.choice(["0150", "0420", "5003"]) for _ in range(count)]),
        "day": pa.array(with_gaps(lambda: start.date() + datetime.timedelta(draw.randrange(-30000, 700)))),
        "seen": pa.array(with_gaps(lambda: start + datetime.timedelta(seconds=draw.randrange(10**7)))),
        "nothing": pa.nulls(count, pa.float64()),
    }
    columns["y"] = pa.array([round(draw.gauss(50, 10), 2) for _ in range(count)])
    return pa.table(columns)


def zstandard(content):
    return pa.compress(content, "zstd", asbytes=True)


def pandas_json(frame, path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the dates in milliseconds, which are its default
        frame.to_json(path, orient="records", lines=True, **options)


def with_duckdb(options):
    def write(table, path):
        with duckdb.connect() as database:
            database.register("rows", table)
            database.execute(f"COPY rows TO '{path}' ({options})")

    return write


def without_null_keys(table, path):
    rows = ({key: value for key, value in row.items() if value is not None} for row in table.to_pylist())
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))


def shuffled_index(table):
    return table.to_pandas().set_axis(np.arange(len(table))[::-1] ** 2)


WRITERS = {
    "pandas.csv": lambda table, path: shuffled_index(table).to_csv(path),
    "pandas.csv.zst": lambda table, path: path.write_bytes(zstandard(table.to_pandas().to_csv().encode())),
    "pandas.parquet": lambda table, path: shuffled_index(table).to_parquet(path, row_group_size=70),
    "pandas_categories.parquet": lambda table, path: table.to_pandas().astype({"city": "category"}).to_parquet(path),
    "pandas.feather": lambda table, path: shuffled_index(table).to_feather(path, chunksize=70),
    "pandas.jsonl": lambda table, path: pandas_json(table.to_pandas(), path),
    "pandas_iso.jsonl": lambda table, path: pandas_json(table.to_pandas(), path, date_format="iso"),
    "polars.csv": lambda table, path: pl.from_arrow(table).write_csv(path),
    "polars.parquet": lambda table, path: pl.from_arrow(table).write_parquet(path),
    "polars.feather": lambda table, path: pl.from_arrow(table).cast({"zip": pl.Categorical}).write_ipc(path),
    "polars.arrows": lambda table, path: pl.from_arrow(table).write_ipc_stream(path, compression="zstd"),
    "polars.jsonl": lambda table, path: pl.from_arrow(table).write_ndjson(path),
    "duckdb.csv.zst": with_duckdb("FORMAT csv, COMPRESSION zstd"),
    "duckdb.parquet": with_duckdb("FORMAT parquet"),
    "duckdb_2.parquet": with_duckdb("FORMAT parquet, PARQUET_VERSION v2, COMPRESSION zstd"),
    "duckdb.jsonl.gz": with_duckdb("FORMAT json, COMPRESSION gzip"),
    "spark.parquet": lambda table, path: pq.write_table(
        table, path, use_deprecated_int96_timestamps=True, store_schema=False, use_dictionary=False
    ),
    "sparse.jsonl": without_null_keys,
}


class FormatsTest(ProgramTest):
    def parquet(self, name, table, **options):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(table), self.folder / name, **options)
        return name

    def values(self, *words):
        return [float(row["prediction"]) for row in self.predictions(*words)]

    def assert_close(self, got, expected):
        np.testing.assert_allclose(got, expected, rtol=1e-6)

    def kinds(self, *words):
        self.run_program(LINEAR, "kinds.model", *words)
        return {column["name"]: column["kind"] for column in self.json_of("inspect kinds.model")["columns"]}


class SameTable(FormatsTest):
    def test_every_format_of_every_writer_trains_and_predicts_alike(self):
        for name, write in WRITERS.items():
            write(sales(), self.folder / name)
        trainers = (LINEAR, "train trees --label y --trees 3 --threads 1 -o")
        for train in trainers:
            self.run_program(train, "first polars.csv --ignore id")
            expected = self.values("first polars.csv")
            self.assertGreater(len(set(expected)), 20)
            for name in WRITERS:
                with self.subTest(name, train=train):
                    self.assert_close(self.values("first", name), expected)
                    self.run_program(train, "own --ignore id", name)
                    self.assert_close(self.values("own polars.csv"), expected)
                    self.assert_close(self.values("own pandas.jsonl"), expected)

    def test_files_of_several_formats_are_one_data_set(self):
        table = sales()
        WRITERS["duckdb.parquet"](table, self.folder / "all")
        self.run_program(LINEAR, "whole all")
        expected = self.values("whole all")
        for names in (
            ["duckdb.parquet", "pandas.jsonl", "pandas.csv"],
            ["pandas.csv", "polars.feather", "duckdb.parquet"],
        ):
            for number, name in enumerate(names):
                WRITERS[name](table.slice(80 * number, 80), self.folder / name)
            self.run_program(LINEAR, "m", *names)
            self.assert_close(self.values("m", *names), expected)

    def test_pipes_and_outer_compression(self):
        content = (self.folder / self.parquet("a.parquet", sales())).read_bytes()
        self.run_program(LINEAR, "m a.parquet")
        expected = self.run_program("predict m a.parquet")
        frames = zstandard(content[:999]) + zstandard(content[999:])
        for given in (content, gzip.compress(content), frames):
            self.run_program(LINEAR, "piped -", input=given)
            self.assertEqual(self.run_program("predict piped -", input=given), expected)

    def test_the_other_commands_and_python_take_them(self):
        self.parquet("a.parquet", sales().append_column("extra", pa.array([{"a": 1}] * 240)))
        WRITERS["polars.csv"](sales(), self.folder / "a.csv")
        self.run_program(LINEAR, "m a.csv --validate a.parquet")
        self.assertEqual(self.run_program("evaluate m a.parquet"), self.run_program("evaluate m a.csv"))
        self.assert_close(sf.load(self.folder / "m").predict(self.folder / "a.parquet"), self.values("m a.csv"))
        events = "train embeddings --item city --group zip --order id --min-count 1 --dim 4 --epochs 1 --threads 1 -o"
        self.parquet("events.parquet", sales().drop_columns("nothing").drop_null())
        self.run_program(events, "e events.parquet")
        self.assert_fails("train embeddings events.parquet -o e", "--item")


class Types(FormatsTest):
    def test_zones_decimals_long_ids_and_lists_match_their_text(self):
        draw = random.Random(1)
        start = datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)
        rows = [
            {
                "at": (start + datetime.timedelta(minutes=draw.randrange(500_000))).astimezone(OSLO),
                "cost": decimal.Decimal(draw.randrange(-9999, 9999)) / 100,
                "shop": 2**60 + draw.randrange(4),
                "opens": datetime.time(draw.randrange(24), draw.randrange(60)),
                "tags": draw.sample("abcdefg", draw.randrange(4)),
                "y": draw.gauss(50, 5),
            }
            for _ in range(300)
        ]
        self.parquet("a.parquet", pa.Table.from_pylist(rows), row_group_size=99)
        self.write("a.jsonl", "".join(json.dumps(row, default=str) + "\n" for row in rows))
        self.write("a.csv", [list(rows[0]), *((row | {"tags": "|".join(row["tags"])}).values() for row in rows)])
        self.run_program(LINEAR, "text a.csv")
        expected = self.values("text a.csv")
        for name in ("a.parquet", "a.jsonl"):
            self.run_program(LINEAR, "m", name)
            for model, data in (("m", name), ("m", "a.csv"), ("text", name), ("m", f"{name} --keep at,cost,shop,tags")):
                self.assert_close(self.values(model, data), expected)

    def test_a_categorical_is_categories_and_an_index_is_no_feature(self):
        frame = sales().select(["id", "rooms", "size", "y"]).to_pandas().fillna(1).astype({"rooms": int})
        frame["id"] **= 2
        frame.astype({"rooms": "category"}).set_index("id").to_parquet(self.folder / "a.parquet")
        self.assertEqual(self.kinds("a.parquet"), {"rooms": "category", "size": "number"})
        self.assertEqual(self.kinds("a.parquet --numeric rooms,id"), dict.fromkeys(["rooms", "size", "id"], "number"))
        self.assertEqual(self.predictions("kinds.model a.parquet --keep id")[1]["id"], str(1001**2))

    def test_durations_are_seconds(self):
        table = pa.table({"wait": [datetime.timedelta(i, 7.5) for i in range(9)], "y": np.arange(9) / 2})
        self.run_program(LINEAR, "m", self.parquet("a.parquet", table))
        WRITERS["duckdb.parquet"](table, self.folder / "b.parquet")
        self.assertEqual(self.values("m b.parquet"), self.values("m a.parquet"))
        self.assertEqual(self.predictions("m b.parquet --keep wait")[1]["wait"], "86407.5")
        table.to_pandas().to_csv(self.folder / "pandas.csv", index=False)
        for writer in ("pandas_iso.jsonl", "polars.jsonl"):
            WRITERS[writer](table, self.folder / writer)
        for name in ("pandas.csv", "pandas_iso.jsonl", "polars.jsonl"):
            self.assertEqual(self.values("m", name), self.values("m a.parquet"))
            self.assertEqual(self.kinds(name), {"wait": "number"})
        self.write("signs", "wait,n\n-1 days +23:00:00,1\n-PT3600S,1\nP-1DT23H0M0S,1\n-3600,1\n")
        self.assertEqual(len(set(self.values("m signs"))), 1)

    def test_an_infinite_date_is_an_error(self):
        self.run_program(LINEAR, "m", self.parquet("a.parquet", sales().select(["seen", "y"])))
        for kind in ("DATE", "TIMESTAMP"):
            seen = f"IF(i = 2, 'infinity'::DATE, '2024-01-01'::DATE + i::INT)::{kind} AS seen"
            duckdb.execute(f"COPY (SELECT {seen}, i / 2 AS y FROM range(30) t(i)) TO '{self.folder}/b.parquet'")
            self.assert_fails("predict m b.parquet", "b.parquet:3", "infinite")
            self.assert_fails(f"{LINEAR} other b.parquet", "b.parquet:3", "infinite")

    def test_keeping_a_feature_does_not_change_its_value(self):
        self.run_program(LINEAR, "m", self.parquet("a.parquet", sales()))
        self.assertEqual(self.values("m a.parquet --keep size,seen,rooms"), self.values("m a.parquet"))

    def test_missing_numbers_are_matched_as_stored(self):
        for name, gap in (("gaps", None), ("marks", -99.9)):
            self.parquet(name, {"x": pa.array([1, 2, gap, 4] * 9, pa.float32()), "y": [1.5, 2, 9, 4] * 9})
            self.run_program(LINEAR, f"{name}.model", name, "--missing=-99.9")
        self.assert_close(self.values("marks.model marks"), self.values("gaps.model gaps"))

    def test_a_column_that_cannot_be_read_is_an_error_only_if_it_is_used(self):
        table = pa.table({"x": range(40), "point": [{"a": 1}] * 40, "vector": [[0.5]] * 40, "y": np.arange(40) / 3})
        WRITERS["polars.jsonl"](table, self.folder / "a.jsonl")
        for name in (self.parquet("a.parquet", table), "a.jsonl"):
            self.assert_fails(f"{LINEAR} m {name}", name, '"point"', "--ignore point")
            self.assert_fails(f"{LINEAR} m {name} --ignore point", name, '"vector"', "lists")
            self.run_program(LINEAR, "m", name, "--ignore point,vector")
            self.assertEqual(self.predictions("m", name, "--keep vector")[0]["vector"], "[0.5]")

    def test_a_saved_model_takes_them(self):
        WRITERS["polars.csv"](sales(), self.folder / "a.csv")
        self.run_program(LINEAR, "m a.csv --ignore id,day,seen,is_new,nothing")
        self.run_program("export m --format saved-model -o saved")
        expected = self.run_program("predict saved a.csv")
        for name in ("pandas.parquet", "polars.feather", "duckdb.jsonl.gz"):
            WRITERS[name](sales(), self.folder / name)
            self.assertEqual(self.run_program("predict saved", name), expected)
        self.run_program("predict saved pandas.parquet --keep id -o out.parquet")
        written = pq.read_table(self.folder / "out.parquet")
        self.assertEqual(written["id"], sales()["id"])
        self.assert_close(written.column(1).to_pylist(), [float(row.split(",")[0]) for row in expected.split()[1:]])


class JsonLines(FormatsTest):
    def test_a_key_may_first_appear_far_into_a_file_or_in_a_later_part(self):
        early = json.dumps({"y": 1.5, "padding": " " * 99_999}) + "\n"
        late = "".join(json.dumps({"y": 10.5 * x, "x": x}) + "\n" for x in range(20))
        self.write("a.jsonl", early * 50 + late)
        self.write("early.jsonl", early * 50)
        self.write("late.jsonl", late)
        for files in ("a.jsonl", "early.jsonl late.jsonl"):
            self.assertEqual(self.kinds(files, "--ignore padding"), {"x": "number"})
            self.assertEqual(len(set(self.values("kinds.model", files))), 21)
        self.assert_fails("predict kinds.model early.jsonl", "early.jsonl", 'key "x"')

    def test_long_numbers_are_dates_only_on_evidence(self):
        row = {"barcode": 4006381333931, "created_at": 1700000000123, "when": 1700000000000, "seconds": 1700000000}
        rows = [{key: value + 1000 * i for key, value in row.items()} | {"y": i / 2} for i in range(30)]
        self.write("a", "".join(json.dumps(one) + "\n" for one in rows))
        self.assertEqual(
            self.kinds("a"), {"barcode": "number", "created_at": "date", "when": "date", "seconds": "number"}
        )
        self.write("b", json.dumps(row | {"when": 1700000000}))
        self.assert_fails("predict kinds.model b", "b:1", '"when" holds dates')
        self.assertEqual(self.kinds("a --numeric when")["when"], "number")
        self.write("gap", json.dumps(rows[0] | {"when": None}))
        self.assertEqual(self.kinds("gap a")["when"], "date")

    def test_bad_lines_are_named(self):
        good = '{"x": 1, "y": 2}\n\n'
        for line, cause in (
            ('{"x": 1, "y', "cut short"),
            ('{"x": 1} {"x": 2}', "one JSON object"),
            ("[1, 2]", "another kind"),
            ('{"x": 1, "y": 2, "x": 3}', "twice"),
            ('{"x": ' + "[" * 99_999, "too deeply"),
        ):
            self.assert_fails(f"{LINEAR} m {self.write('a', good + line)}", "a:3", cause)
        self.write("a.jsonl", "// rows\n" + good)
        self.assert_fails(f"{LINEAR} m a.jsonl", "a.jsonl:1", "JSON")
        self.assert_fails(f"{LINEAR} m {self.write('a', json.dumps([{'y': 1}], indent=1))}", "lines=True")
        self.assert_fails(
            f"{LINEAR} m {self.write('a', sales().select(['id', 'y']).to_pandas().to_json())}", "lines=True"
        )


class Folders(FormatsTest):
    def test_hive_folders_of_every_writer_give_their_keys_as_columns(self):
        table = sales().sort_by([("zip", "ascending"), ("city", "ascending")])
        self.parquet("whole.parquet", table)
        self.run_program(LINEAR, "whole whole.parquet --ignore id")
        expected = {row["id"]: float(row["prediction"]) for row in self.predictions("whole whole.parquet --keep id")}
        pq.write_to_dataset(table, self.folder / "arrow", ["zip", "city"])
        pl.from_arrow(table).write_parquet(self.folder / "polars", partition_by=["zip", "city"])
        with_duckdb("FORMAT parquet, PARTITION_BY (zip, city)")(table, self.folder / "duckdb")
        with_duckdb("FORMAT csv, PARTITION_BY (zip)")(table, self.folder / "text")
        for name in ("arrow", "polars", "duckdb", "text"):
            with self.subTest(name):
                for litter in ("_SUCCESS", "._SUCCESS.crc", "zip=0150/.part-0.parquet.crc"):
                    self.write(f"{name}/{litter}", b"crc\0")
                self.run_program(LINEAR, "m --ignore id", name)
                got = {row["id"]: float(row["prediction"]) for row in self.predictions("whole --keep id", name)}
                self.assertEqual(len(got), len(expected))
                self.assert_close([got[key] for key in expected], list(expected.values()))
                np.testing.assert_allclose(self.values("m whole.parquet"), list(expected.values()), rtol=1e-3)
        self.assertEqual(len(self.predictions("whole arrow/zip=0150")), table["zip"].to_pylist().count("0150"))

    def test_parts_come_in_the_order_of_their_numbers(self):
        for number in range(12):
            self.parquet(f"parts/part-{number}.parquet", {"x": [number], "y": [number / 2]})
        self.run_program(LINEAR, "m parts")
        self.assertEqual([row["x"] for row in self.predictions("m parts --keep x")], list(map(str, range(12))))
        self.assert_fails("predict m parts -o parts/part-3.parquet", "also an input", status=2)
        self.assert_fails("predict m parts -o parts/new.parquet", "also an input", status=2)
        self.run_program("predict m parts -o parts/_new.parquet")

    def test_parts_that_disagree_are_named(self):
        good = {"x": [1, 2, 3], "y": [0.5, 1.5, 2.0]}
        self.parquet("parts/1.parquet", good | {"x": pa.nulls(3, pa.string())})
        self.parquet("parts/2.parquet", good)
        for other, phrases in (
            ({"y": good["y"]}, ['"x"']),
            (good | {"z": good["x"]}, ['"z"', "lacks"]),
            (good | {"x": list("abc")}, ["strings", "2.parquet", "numbers"]),
            (good | {"x": [datetime.date.today()] * 3}, ["dates"]),
        ):
            self.assert_fails(f"{LINEAR} m parts", self.parquet("parts/3.parquet", other), *phrases)
        self.parquet("parts/3.parquet", {"y": [4, 5], "x": [0.5, None]})
        self.assertEqual(self.kinds("parts"), {"x": "number"})
        (self.folder / "parts/_delta_log").mkdir()
        self.assert_fails(f"{LINEAR} m parts", "Delta Lake")
        self.assert_fails(f"{LINEAR} m parts/_delta_log", "without files")

    def test_other_zones_and_absent_keys_are_reported_once(self):
        moments = pa.array([10**9 + 9999 * i for i in range(20)])
        for number, zone in enumerate(["Asia/Tokyo", "UTC", "UTC"]):
            self.parquet(f"zones/{number}", {"at": moments.cast(pa.timestamp("s", zone)), "y": np.arange(20) / 2})
        self.assertIn("9 hours apart", str(self.json_of(LINEAR, "m zones")["warnings"]))
        self.run_program(LINEAR, "m zones/0")
        self.assertEqual(str(self.json_of("predict m zones -o out")["warnings"]).count("time zone"), 1)
        for name in ("x", "z"):
            self.write(name, "".join(json.dumps({name: i, "y": i / 2}) + "\n" for i in range(9)))
        self.assertEqual(str(self.json_of(LINEAR, "m x z z")["notes"]).count("no line has the key"), 2)

    def test_processes_share_one_row_group_or_many_parts(self):
        if not PROGRAM.with_name("sparseflow-mpi").exists():
            self.skipTest("this build has no MPI")
        train = "train trees --label y --trees 3 --ignore id -o"
        self.parquet("a.parquet", sales())
        self.parquet("parts/1.parquet", sales()[:100].set_column(6, "day", pa.nulls(100)))
        self.parquet("parts/2.parquet", sales()[100:], row_group_size=33)
        WRITERS["sparse.jsonl"](sales(), self.folder / "a.jsonl")
        for data, ranks in (("a.parquet", 3), ("parts", 2), ("a.jsonl", 2)):
            self.run_program(train, "alone", data)
            self.run_program(train, "shared", data, ranks=ranks)
            self.assert_close(self.values("shared a.parquet"), self.values("alone a.parquet"))


class Damage(FormatsTest):
    def test_a_cut_file_is_named(self):
        self.run_program(LINEAR, "m", self.parquet("good", sales()))
        for name in ("pandas.parquet", "pandas.feather", "polars.arrows", "pandas.csv.zst", "polars.jsonl"):
            WRITERS[name](sales(), self.folder / name)
            content = (self.folder / name).read_bytes()
            for size in (len(content) // 2, len(content) - 8):
                self.write(name, content[:size])
                self.assert_fails(f"{LINEAR} other {name}", name, "cut short")
                self.assert_fails(f"predict m {name} -o out.parquet", name, "cut short")
                self.assertFalse((self.folder / "out.parquet").exists())

    def test_joined_streams_are_refused(self):
        WRITERS["polars.arrows"](sales(), self.folder / "a")
        self.assert_fails(f"{LINEAR} m {self.write('a', (self.folder / 'a').read_bytes() * 2)}", "bytes follow")

    def test_changed_bytes_never_crash_and_a_checksum_finds_them(self):
        self.run_program(LINEAR, "m", self.parquet("a.parquet", sales(), write_page_checksum=True))
        pyarrow.feather.write_feather(sales(), self.folder / "a.feather", compression="uncompressed")
        model = sf.load(self.folder / "m")
        draw = random.Random(2)
        for name in ("a.parquet", "a.feather"):
            content = (self.folder / name).read_bytes()
            refusals = 0
            for _ in range(60):
                damaged = bytearray(content)
                at = draw.randrange(8, len(content))
                damaged[at : at + 4] = draw.randbytes(4)
                try:
                    with warnings.catch_warnings(action="ignore"):
                        model.predict(self.folder / self.write("damaged", bytes(damaged)))
                except sf.Error as error:
                    self.assertIn("damaged", str(error))
                    refusals += 1
            self.assertGreater(refusals, 30 if name == "a.parquet" else 3)


class Outputs(FormatsTest):
    def test_each_format_has_the_predictions_and_the_kept_types(self):
        table = sales().set_column(9, "y", pa.array([2, 7] * 120))
        moments = pa.array(
            [1_711_846_799_123_456_789 + 10**9 * i for i in range(240)], pa.timestamp("ns", "Europe/Oslo")
        )
        table = table.append_column("at", moments)
        table = table.append_column("cost", pa.array([decimal.Decimal("-1.50"), None] * 120))
        table = table.append_column("key", pa.array([2**63 + i for i in range(240)], pa.uint64()))
        self.run_program(LINEAR, "m --ignore key,at,cost", self.parquet("a.parquet", table))
        kept = ["id", "city", "rooms", "size", "is_new", "day", "seen", "at", "cost", "key"]
        predict = f"m a.parquet --keep {','.join(kept)}"
        expected = self.predictions(predict)
        for name, read in (("o.parquet", pq.read_table), ("o.feather", pyarrow.feather.read_table)):
            self.run_program("predict", predict, "-o", name)
            written = read(self.folder / name)
            self.assertEqual(written.select(kept), table.select(kept))
            self.assertEqual(written["prediction"].to_pylist(), [int(row["prediction"]) for row in expected])
            self.assertEqual(written["probability_7"].to_pylist(), [float(row["probability_7"]) for row in expected])
        self.run_program("predict", predict, "-o o.jsonl.gz")
        rows = [json.loads(line) for line in gzip.decompress((self.folder / "o.jsonl.gz").read_bytes()).splitlines()]
        for name in ("id", "city", "rooms", "is_new", "key"):
            self.assertEqual([row[name] for row in rows], table[name].to_pylist())
        self.assertEqual([row["probability_7"] for row in rows], [float(row["probability_7"]) for row in expected])
        self.assertEqual(rows[1]["at"], "2024-03-31 03:00:00.123456789+02:00")
        self.run_program("predict", predict, "-o o.csv.zst")
        self.assertEqual(
            pa.input_stream(self.folder / "o.csv.zst").read().decode(), self.run_program("predict", predict)
        )

    def test_kept_values_are_exact_in_parts_of_different_types(self):
        first = {"key": ["A1  ", " A1"], "list": [None, [1.5, None]], "y": [0.5, 2.0]}
        narrow = {"n": pa.array([1, 2], pa.int32()), "x": pa.array([1, 2], pa.float32())}
        self.parquet("parts/1", first | narrow | {"at": pa.array([1, 2], pa.timestamp("ms"))})
        wide = {"n": [2**40, 3], "x": [20000299.0, 4.0], "at": pa.array([1, 2], pa.timestamp("us"))}
        self.parquet("parts/2", first | wide)
        self.run_program(LINEAR, "m parts --ignore list")
        self.run_program("predict m parts --keep key,list,n,x,at -o o.parquet")
        written = pq.read_table(self.folder / "o.parquet").to_pydict()
        self.assertEqual(written["key"], first["key"] * 2)
        self.assertEqual(written["list"], [None, "[1.5,null]"] * 2)
        self.assertEqual((written["n"][2], written["x"][2], written["at"][2].microsecond), (2**40, 20000299, 1))
        self.write("a.jsonl", json.dumps({"key": " A1", "n": 1, "x": 2, "at": 1700000000000}))
        self.assertEqual(self.predictions("m a.jsonl --keep key,at")[0]["key"], " A1")

    def test_no_rows_give_a_file_with_its_columns(self):
        self.run_program(LINEAR, "m", self.parquet("a.parquet", sales()))
        self.run_program("predict m --keep id -o o.parquet", self.parquet("none.parquet", sales()[:0]))
        self.assertEqual(
            pq.read_schema(self.folder / "o.parquet"), pa.schema({"id": pa.int64(), "prediction": pa.float64()})
        )

    def test_uuids_are_spelt(self):
        with duckdb.connect() as database:
            rows = f"SELECT '{uuid.UUID(int=7)}'::UUID AS key, i AS x, i / 2 AS y FROM range(9) t(i)"
            database.execute(f"COPY ({rows}) TO '{self.folder}/a.parquet'")
        self.run_program(LINEAR, "m a.parquet")
        self.assertEqual(self.predictions("m a.parquet --keep key")[0]["key"], str(uuid.UUID(int=7)))

    def test_without_the_module_the_error_says_what_to_install(self):
        (self.folder / "bin").mkdir()
        alone = self.folder / "bin/sparseflow"
        shutil.copy(PROGRAM, alone)
        command = [alone, *LINEAR.split(), "m", self.parquet("a.parquet", sales())]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertIn("sparseflow[parquet]", done.stderr)


class Streams(FormatsTest):
    def setUp(self):
        self.enterContext(warnings.catch_warnings(action="ignore", category=sf.SparseflowWarning))

    def test_a_query_trains_and_predicts_as_its_table_does(self):
        table = sales()
        options = {"l2": 1, "bins": 0, "ignore": ["id"]}
        expected = sf.LinearRegressor(**options).fit(table, "y").predict(table)
        with duckdb.connect() as database:
            database.register("rows", table)
            model = sf.LinearRegressor(**options).fit(database.sql("FROM rows"), "y")
            with mock.patch.object(sf._frames.Batches, "ROWS", 80):
                self.assert_close(model.predict(database.sql("FROM rows")), expected)
            labels = sf.LinearClassifier(l2=1).fit(database.sql("SELECT size, (y > 50)::INT AS y FROM rows"), "y")
        self.assertEqual(labels.classes_.tolist(), [0, 1])

    def test_batches_are_let_go_and_their_rows_are_counted_from_the_start(self):
        model = sf.LinearRegressor(l2=1, bins=0).fit(pd.DataFrame({"x": [1.0, 2, 3, 4]}), [1, 2, 3, 5])
        held = []

        def batches(last):
            for cell in ["1"] * 9 + [last]:
                held.append(pa.total_allocated_bytes())
                yield pa.record_batch({"x": [cell] * 1000})

        schema = pa.schema({"x": pa.string()})
        self.assertEqual(len(model.predict(pa.RecordBatchReader.from_batches(schema, batches("2")))), 10_000)
        self.assertEqual(held[-1], held[2])
        with mock.patch.object(sf._frames.Batches, "ROWS", 700), self.assertRaisesRegex(sf.Error, "row 9000"):
            model.predict(pa.RecordBatchReader.from_batches(schema, batches("many")))
