"""`fit(comm=...)` on three ranks, beside a fit of the joined rows on one."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from program import mpi_launcher


class Ranks(unittest.TestCase):
    def test_the_cases_on_three_ranks(self):
        cases = Path(__file__).with_name("cases_on_ranks.py")
        with tempfile.TemporaryDirectory() as folder:
            command = [*mpi_launcher(3), sys.executable, "-B", "-m", "mpi4py", cases]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(done.stderr.count("\nOK"), 3, done.stderr)
