"""Starts the ctc-conform program, which a wheel puts in this package's folder."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin" / "ctc-conform"
    # This environment's packages are the ones to check, even if it is not the active one.
    os.environ.setdefault("CTC_CONFORM_PYTHON", sys.executable)
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, [str(program), *sys.argv[1:]])
