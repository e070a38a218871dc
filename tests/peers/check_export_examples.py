"""Runs the manual's examples of exports that need ONNX Runtime or TensorFlow, which it marks as `py`."""

import os
import re
import subprocess
import sys

from program import PROGRAM, SOURCE, ProgramTest, houses, libsvm, reviews


class Examples(ProgramTest):
    def test_the_page_on_exporting(self):
        self.write("houses.csv", houses())
        self.write("reviews.csv", reviews())
        self.write("news.svm", libsvm([0, 1]))
        self.write("corpus.txt", "".join(row[2] + "\n" for row in reviews()))
        page = (SOURCE / "docs/exporting.md").read_text()
        environment = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
        for language, command in (("sh", ["bash", "-ec"]), ("py", [sys.executable, "-c"])):
            blocks = re.findall(rf"^```{language}\n(.*?)^```", page, flags=re.M | re.S)
            self.assertTrue(blocks)
            for block in blocks:
                subprocess.run([*command, block], cwd=self.folder, env=environment, check=True, stdout=subprocess.PIPE)
