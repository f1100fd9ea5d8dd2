"""The program that a report on cuDNN holds. With no GPU, a planted fault stands in for cuDNN's."""

import shlex
import shutil
from pathlib import Path

import pytest
from test_program import PROGRAM, REPEATED_LABEL, execute, read_json, write_json


@pytest.mark.parametrize(
    ("entry", "function"), [("v8", "cudnnCTCLoss_v8("), ("legacy", "cudnnCTCLoss(")]
)
def test_program_builds_and_starts(entry, function):
    if not (shutil.which("nvcc") and PROGRAM.with_name("ctc-conform-worker-cudnn").exists()):
        pytest.skip("it needs nvcc on the PATH, and a build with cuDNN")
    program = shutil.copy(PROGRAM, Path.cwd())
    planted = shlex.quote(str(PROGRAM.with_name("ctc-conform-worker-selftest")))
    worker = Path("ctc-conform-worker-cudnn")
    worker.write_text(f"#!/bin/sh\nexec {planted} skip-over-repeat\n")
    worker.chmod(0o755)

    flags = ["--set", f"cudnn_entry={entry}", "--out", "bug", "--json", "out.json"]
    execute(
        program, "report", write_json("a.json", REPEATED_LABEL), "-b", "cudnn", *flags, status=1
    )
    assert function in Path("bug/repro.cpp").read_text()
    (script,) = read_json("out.json")["scripts"]
    # Only a program that was built and started can say this. With a GPU, it runs the real cuDNN.
    no_gpu = script["outcome"] == "not-run" and "cuDNN finds no GPU" in script["note"]
    assert no_gpu or script["outcome"] == "not-reproduced", script
