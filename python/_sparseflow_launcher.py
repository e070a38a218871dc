"""The `sparseflow` command that pip installs. It lies outside the package, whose import would load NumPy."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "sparseflow.scripts", "sparseflow"), sys.argv)
