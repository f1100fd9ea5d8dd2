"""How a user's CUDA files are built: their flags, their errors, and the cache."""

import os
from pathlib import Path

import pytest
from test_program import REPEATED_LABEL, SOURCE, conform, write_json

EXAMPLE = (SOURCE / "examples/cuda_ctc.cu").read_text()
RIGHT, WRONG = "#define OFFSET 0\n", "#define OFFSET 1\n"


@pytest.fixture(autouse=True)
def kernel(in_empty_folder, monkeypatch):
    """Its loss is off by OFFSET, which offset.h defines."""
    monkeypatch.setenv("CTC_CONFORM_CACHE", str(Path("cache").absolute()))
    assert "loss[n] = -total;" in EXAMPLE
    source = EXAMPLE.replace("loss[n] = -total;", "loss[n] = -total + OFFSET;")
    write("ctc.cu", "#include <offset.h>\n" + source)


def write(file, text):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(text)


def run(more, status):
    case = write_json("case.json", REPEATED_LABEL)
    return conform("run", case, "-b", f"cu-emulated:ctc.cu{more}", status=status)


def objects():
    return {file: file.stat().st_mtime_ns for file in Path("cache").glob("builds/*/object.o")}


def test_a_file_is_compiled_again_only_after_a_change():
    write("a #1/offset.h", RIGHT)
    write("more.cpp", "int more() { return 1; }\n")
    run(",more.cpp,-Ia #1", status=0)
    built = objects()
    assert len(built) == 2
    run(",more.cpp,-Ia #1", status=0)
    assert objects() == built
    # With the same size and the same time, as a fast editor or a copy may leave it.
    stamp = Path("a #1/offset.h").stat()
    write("a #1/offset.h", WRONG)
    os.utime("a #1/offset.h", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    run(",more.cpp,-Ia #1", status=1)
    assert len(objects()) == 3


def test_a_change_of_cpath_or_a_header_that_shadows_another_is_seen(monkeypatch):
    write("right/offset.h", RIGHT)
    write("wrong/offset.h", WRONG)
    monkeypatch.setenv("CPATH", "right")
    run(",-Ifirst", status=0)
    monkeypatch.setenv("CPATH", "wrong")
    run(",-Ifirst", status=1)
    write("first/offset.h", RIGHT)
    run(",-Ifirst", status=0)


def test_a_file_that_is_saved_during_the_build_is_seen_by_the_next_run(monkeypatch):
    write("offset.h", RIGHT)
    write("saved.h", WRONG)
    write("cxx", '#!/bin/sh\ncase " $* " in *" -c "*) cp saved.h offset.h; esac\nexec c++ "$@"\n')
    Path("cxx").chmod(0o755)
    monkeypatch.setenv("CXX", "./cxx")
    run(",-I.", status=0)
    run(",-I.", status=1)


def test_nvccs_flags_and_a_flag_with_a_comma_are_taken():
    write("offset.h", "")
    flags = ",-I.,-arch=sm_80,--use_fast_math,-O3,-gencode=arch=compute_80,code=sm_80,-Xptxas,-v"
    run(flags + r",-DOFFSET=fmin(0.0\,1.0)", status=0)
    run(flags + r",-DOFFSET=fmax(0.0\,1.0)", status=1)
    assert "does not know that flag" in run(",-I.,--made-up", status=3).stderr


def test_a_link_error_names_its_symbol():
    write("offset.h", RIGHT + "int twice(int x) { return 2 * x; }\n")
    write("more.cpp", "#include <offset.h>\n")
    said = run(",more.cpp,-I.", status=3).stderr
    assert "it does not link" in said and "multiple definition of `twice(int)'" in said
    assert "CUB" not in said


@pytest.mark.parametrize(
    ("header", "advice"),
    [("mine.h", "-Iinclude"), ("cub/cub.cuh", "no CUB"), ("torch/extension.h", "--emulate-cuda")],
)
def test_a_missing_header_gets_the_advice_that_fits(header, advice):
    write("offset.h", f"#include <{header}>\n")
    said = run(",-I.", status=3).stderr
    assert header in said and advice in said
    assert ("CUB" in said) == ("CUB" in advice)


def test_a_baseline_shares_a_fault_in_the_source_only_at_the_same_line():
    write("offset.h", "#define OFFSET (loss[n] == 1)\n")  # It reads an unwritten output.
    source = Path("ctc.cu").read_text()
    write("same/ctc.cu", source)
    write("moved/ctc.cu", "\n" + source)
    case = write_json("case.json", REPEATED_LABEL)
    for folder, status in (("same", 0), ("moved", 1)):
        baseline = "--baseline", f"cu-emulated:{folder}/ctc.cu,-I."
        conform("run", case, "-b", "cu-emulated:ctc.cu,-I.", *baseline, status=status)
