"""Kills training at moments that a checkpoint must survive."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

from program import ProgramTest

KILLS = int(os.environ.get("SPARSEFLOW_KILLS", "0"))  # for a longer trial


class KillingTest(ProgramTest):
    def start_until_saved(self, command, saves, ranks=0):
        """The process, once it has saved so many times or has ended."""
        process = subprocess.Popen(
            self.command(command, ranks=ranks), cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        seen = set()
        while len(seen) < saves and process.poll() is None:
            if (self.folder / "saved").exists():
                seen.add((self.folder / "saved").stat().st_mtime_ns)
            time.sleep(0.002)
        return process

    def assert_survives_kills(self, command, kills, ranks=0):
        self.run_program(command, "-o whole", ranks=ranks)
        command, draw = f"{command} -o m --checkpoint saved", random.Random(0)
        for _ in range(KILLS or kills):
            process = self.start_until_saved(command, draw.choice([1, 2]), ranks)
            time.sleep(draw.random() * 0.1)
            if process.poll() is None:
                victims = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
                os.kill(int(draw.choice(victims or [process.pid])), signal.SIGKILL)
            if process.wait() == 0:
                self.assertEqual((self.folder / "m").read_bytes(), (self.folder / "whole").read_bytes())
        self.run_program(command, ranks=ranks)
        self.assertEqual((self.folder / "m").read_bytes(), (self.folder / "whole").read_bytes())
        self.assertEqual(list(self.folder.glob("saved*")), [])
