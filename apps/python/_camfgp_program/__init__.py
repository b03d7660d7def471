"""The command line. It is separate from the camfgp package, so that it starts without importing NumPy."""

import os
import signal
import sys
from pathlib import Path

PROGRAM = Path(__file__).with_name("camfgp")


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which the program would inherit
    os.execv(PROGRAM, ["camfgp", *sys.argv[1:]])
