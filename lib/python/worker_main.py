"""Starts the Python worker. Only ctc-conform runs this, with the interpreter under test."""

import sys

from ctc_conform_worker.serve import main

if __name__ == "__main__":
    # Nothing beside this file may shadow a module of the user's.
    del sys.path[0]
    sys.exit(main(sys.argv[1:]))
