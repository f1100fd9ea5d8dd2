"""The program that a report on cuDNN holds. With no GPU, a planted fault stands in for cuDNN's."""

import shlex
import shutil
from pathlib import Path

import pytest
from test_program import BUILD, PROGRAM, REPEATED_LABEL, SOURCE, execute, read_json, write_json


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


def test_program_links_the_cudnn_that_was_tested(monkeypatch):
    worker = BUILD / "tests/emulated-cudnn-worker"
    if not (shutil.which("nvcc") and worker.exists()):
        pytest.skip("it needs nvcc on the PATH, and a build with cuDNN")
    # As pip has it: in a folder of its own, with no libcudnn.so.
    folder = Path("nvidia/cudnn/lib").absolute()
    folder.mkdir(parents=True)
    (fake,) = BUILD.glob("**/libfake_cudnn.so")
    shutil.copy(fake, folder / "libcudnn.so.9")
    monkeypatch.setenv("CTC_CONFORM_CUDNN", str(folder / "libcudnn.so.9"))
    program = shutil.copy(PROGRAM, Path.cwd())
    Path("ctc-conform-worker-cudnn").symlink_to(worker)
    execute(program, "backends", "-b", "cudnn", "--json", "out.json", status=0)
    assert str(folder) in Path("out.json").read_text()

    Path("repro.cpp").write_text("#include <cudnn.h>\nint main() { return !cudnnGetVersion(); }\n")
    build = (SOURCE / "lib/backends/cudnn/build.sh.mustache").read_text()
    execute("env", f"CUDNN={folder}", "bash", "-c", build, status=0)
    assert f"Library rpath: [{folder}]" in execute("readelf", "-d", "repro", status=0).stdout
