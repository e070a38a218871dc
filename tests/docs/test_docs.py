"""Runs the manual's examples, and holds the op definitions to TensorFlow's signatures."""

import json
import os
import re
import shutil
import subprocess
import sys

from program import BUILD, SOURCE, ProgramTest, articles, houses, libsvm, purchases, reviews, searches
from serving import Server

sys.path.append(str(SOURCE / "scripts"))
from op_generator import definitions

PAGES = [SOURCE / "README.md", SOURCE / "CHANGELOG.md", *sorted((SOURCE / "docs").glob("*.md"))]
MPI_ANYWHERE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}
CMAKE_START = "cmake_minimum_required(VERSION 3.25)\nproject(user CXX)\n"
CPP_START = "#include <sparseflow/sparseflow.h>\n#include <cassert>\nnamespace sf = sparseflow;\n"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), flags=re.M | re.S)


class Docs(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("houses.csv", houses())
        self.write("new.csv", houses(50, seed=1))
        self.write("reviews.csv", reviews())
        self.write("searches.csv", searches())
        self.write("new_searches.csv", searches(20, seed=1))
        self.write("articles.csv", articles())
        self.write("new_articles.csv", articles(50, seed=1))
        self.write("news.svm", libsvm([0, 1]))
        self.write("corpus.txt", "".join(row[2] + "\n" for row in reviews(2000)))
        self.write("orders.csv", purchases())
        self.write("ratings.csv", [["user", "movie", "time"], *([i // 20, i * i % 31, i] for i in range(2000))])
        shutil.copytree(SOURCE / "tests/models/boosted_trees_classifier/model", self.folder / "old_model")
        shutil.copytree(SOURCE / "tests/models/module_embedding_top_k/model", self.folder / "recommender")
        shutil.copy(SOURCE / "tests/models/boosted_trees_classifier/rows.csv", self.folder)

    def shell(self, script):
        environment = {**os.environ, **MPI_ANYWHERE, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
        done = subprocess.run(["bash", "-ec", script], cwd=self.folder, env=environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, script + done.stdout + done.stderr)

    def test_shell_examples(self):
        (self.folder / "build").mkdir()
        (self.folder / "build/release").symlink_to(BUILD)
        usage = subprocess.check_output([SOURCE / "dev", "help"], text=True)
        for page in PAGES:
            for block in blocks(page, "sh"):
                # `./dev` would build and test again, so only its commands' names are checked.
                for command in re.findall(r"^\./dev (\w+)", block, flags=re.M):
                    self.assertIn(f"\n  {command} ", usage)
                self.shell(re.sub(r"^\./dev .*", "", block, flags=re.M))

    def test_the_first_request_to_a_server(self):
        page = SOURCE / "docs/serving.md"
        start, _, request, shown = blocks(page, "console")[0].splitlines()
        self.shell(blocks(page, "sh")[0])
        with Server(*start.removeprefix("$ sparseflow serve ").split(), folder=self.folder) as server:
            self.shell(f"no_proxy=* {request[2:].replace(':8501/', f':{server.port}/')} -o answer")
        [found], [expected] = (
            json.loads(text)["predictions"] for text in ((self.folder / "answer").read_text(), shown)
        )
        self.assertAlmostEqual(found, expected, delta=expected / 20)

    def test_python_examples(self):
        for page in PAGES:
            self.write("example.py", "".join(blocks(page, "python")))
            self.shell(f"{sys.executable} example.py")

    def test_c_examples(self):
        include, library = SOURCE / "src/runtime/c_api/include", BUILD / "lib"
        for block in (block for page in PAGES for block in blocks(page, "c")):
            self.write("example.c", block)
            self.shell(f"cc -Wall -Werror example.c -I{include} -L{library} -Wl,-rpath,{library} -ltensorflow; ./a.out")

    def test_links_lead_to_files(self):
        for page in PAGES:
            prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
            for target in re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", prose):
                self.assertTrue((page.parent / target).exists(), f"{page.name}: {target}")

    def test_every_option_is_in_the_manual(self):
        manual = "".join(page.read_text() for page in PAGES)
        for command in [
            "train linear",
            "train trees",
            "train embeddings",
            "train recommender",
            "predict",
            "recommend",
            "evaluate",
            "inspect",
            "export",
            "similar",
            "serve",
        ]:
            usage = subprocess.check_output([BUILD / "bin/sparseflow", *command.split(), "--help"], text=True)
            for option in re.findall(r"^  (--[\w-]+)", usage, flags=re.M):
                self.assertIn(option, manual)

    def test_cpp_examples_build_against_an_installed_copy(self):
        examples = [block for page in PAGES for block in blocks(page, "cpp")]
        functions = "".join(f"void example_{i}() {{\n{block}}}\n" for i, block in enumerate(examples))
        calls = "".join(f"example_{i}();" for i in range(len(examples)))
        self.write("main.cc", f"{CPP_START}{functions}int main() {{ {calls} }}")
        self.write("CMakeLists.txt", CMAKE_START + blocks(SOURCE / "docs/cpp.md", "cmake")[0])
        self.shell(f"cmake --install {BUILD} --prefix prefix")
        self.shell("cmake -S . -B out -DCMAKE_PREFIX_PATH=$PWD/prefix -GNinja; cmake --build out; out/app")
        self.assertEqual(list(self.folder.glob("prefix/**/*tensorflow*")), [])

    def test_the_op_reference_is_current(self):
        self.assertTrue(
            (SOURCE / "docs/ops.md").read_text() == (BUILD / "generated/ops.md").read_text(), "run ./dev format"
        )

    def test_the_chart_is_current(self):
        chart = subprocess.check_output([sys.executable, SOURCE / "benchmarks/chart.py"], text=True)
        self.assertTrue(chart == (SOURCE / "docs/speed.svg").read_text(), "run ./dev format")

    def test_op_definitions_are_tensorflows(self):
        signatures = json.loads((SOURCE / "tests/conformance/signatures.json").read_text())

        def argument_of(given):
            kind = given.get("type") or given.get("type_attr") or given["type_list_attr"]
            return definitions.Argument(given["name"], given.get("is_ref", False), given.get("number_attr"), kind)

        for path in SOURCE.glob("src/runtime/ops/*/ops.def"):
            for op in definitions.read_family(path).ops:
                theirs = signatures[op.name]
                self.assertTrue(op.doc, op.name)
                self.assertEqual(
                    (op.inputs, op.outputs), tuple(list(map(argument_of, theirs[key])) for key in ("inputs", "outputs"))
                )
                self.assertEqual(op.stateful, theirs["stateful"], op.name)
                for ours, given in zip(op.attrs.values(), theirs["attrs"], strict=True):
                    groups = definitions.DTYPE_SETS if ours.item == "type" else {}
                    allowed = {name for group in ours.allowed for name in groups.get(group, group).split()}
                    self.assertEqual(
                        (ours.name, ours.kind, allowed), (given["name"], given["type"], set(given.get("allowed", [])))
                    )
                    self.assertEqual(ours.minimum and int(ours.minimum), given.get("minimum"))
                    self.assertAlmostEqual(json.loads(ours.default or '"none"'), given.get("default", "none"))
