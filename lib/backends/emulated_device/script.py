"""Runs a bug report's script, which is written for a real GPU, on the emulated device."""

from __future__ import annotations

import runpy
import shlex
import sys
import tempfile
from pathlib import Path

from .device import Device


def run_script(device: Device, site: str, words: list[str]) -> None:
    """If the emulator finds a fault at `site`, this ends as a script does that shows its fault."""
    with tempfile.TemporaryDirectory() as folder:
        # A script whose call may crash makes it in a second Python, which needs the device too.
        launcher = Path(folder, "python")
        own_command = [sys.executable, *sys.argv[: sys.argv.index("--script") + 1]]
        launcher.write_text(f'#!/bin/sh\nshift  # The -u.\nexec {shlex.join(own_command)} "$@"\n')
        launcher.chmod(0o700)
        sys.executable, sys.argv = str(launcher), words
        try:
            runpy.run_path(words[0], run_name="__main__")
        finally:
            findings = device.take_findings()
            for fault in (*findings.faults, *findings.undefined_values):
                if fault.site == site:
                    sys.exit(f"emulator: the code {fault.message}\nThe fault is there.")
