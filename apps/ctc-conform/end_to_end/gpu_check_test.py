"""scripts/gpu-check with no GPU: the rehearsal, and the rules that decide what comes back."""

import json
import os
import random
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest
from test_program import CASES, PROGRAM, SOURCE, execute, read_json, write_json

sys.path.insert(0, str(SOURCE / "scripts/gpu"))
import commands  # noqa: E402
import conformance  # noqa: E402
import machine  # noqa: E402
import results  # noqa: E402
import timing  # noqa: E402

GPU_CHECK = [sys.executable, "-B", SOURCE / "scripts/gpu/check.py", "--programs", PROGRAM.parent]
REHEARSE = [*GPU_CHECK, "--rehearse", "--out", "out/r.json"]


@pytest.fixture(autouse=True)
def out_folder(in_empty_folder):
    Path("out").mkdir()


def archived():
    with tarfile.open("out/r-findings.tar.gz") as archive:
        return {entry.name: archive.extractfile(entry).read() for entry in archive}


def start(*words):
    return subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL)


def wait_for_a_finding(process):
    while not (Path("out/r.json").exists() and "findings/" in Path("out/r.json").read_text()):
        assert process.poll() is None
        time.sleep(0.1)


def test_rehearsal_runs_every_step_and_brings_back_every_finding():
    began = time.monotonic()
    flags = ["--time", 150, "--fuzz-time", 10, "--cases", CASES / "recursion"]
    finished = subprocess.run(list(map(str, REHEARSE + flags)), capture_output=True, text=True)
    assert time.monotonic() - began < 150
    assert sorted(os.listdir("out")) == ["r-findings.tar.gz", "r.json"]
    report, files = read_json("out/r.json"), archived()
    steps = report["steps"]

    assert all(line.startswith("rehearsal: ") for line in finished.stdout.splitlines())
    assert report["rehearsal"] and report["emulated"] and "rehearsal" in report["device"]

    # How many calls a fuzz gets through depends on the machine, and so does its status.
    fuzzes = {name: steps.pop(f"fuzz-{name}") for name in ("ours", "cudnn", "pytorch")}
    assert {name: step["status"] for name, step in steps.items()} == {
        "device": "measured",
        "cases-ours": "pass",
        "cases-cudnn": "pass",
        "cases-pytorch": "diverged",
        "sanitizer-memcheck": "pass",
        "sanitizer-initcheck": "pass",
        "sanitizer-synccheck": "pass",
        "sanitizer-racecheck": "diverged",
        "cudnn-questions": "measured",
        "pytorch-repeats": "measured",
        "timing": "measured",
    }, finished.stdout
    assert finished.returncode == (1 if min(s["compared"] for s in fuzzes.values()) >= 100 else 3)
    assert "crashed" in steps["cudnn-questions"]["answers"][-1]
    assert steps["timing"]["speedups"][0]["over_cudnn"] > 0

    assert "fuzz-ours/stalled" in files and fuzzes["ours"]["compared"] > 0
    kinds = {
        name: {result["findings"][0]["kind"] for result in step["report"]["results"]}
        for name, step in fuzzes.items()
    }
    assert kinds["cudnn"] == {"memory-error"}
    assert len(kinds["pytorch"]) >= 2
    for step in fuzzes.values():
        for result in step["report"]["results"]:
            folder = os.path.dirname(result["file"])
            assert folder in step["findings"] and folder in finished.stdout
            assert json.loads(files[result["file"]]) == result["saved_case"]
            assert {f"{folder}/report.md", f"{folder}/finding.json"} <= set(files)


def test_step_that_ignores_the_interrupt_is_killed_in_time_and_its_findings_come_back():
    began = time.monotonic()
    process = start(*REHEARSE, "--only", "fuzz-pytorch", "--time", 20)
    wait_for_a_finding(process)
    campaign = int(execute("pgrep", "--parent", process.pid, status=0).stdout)
    os.kill(campaign, signal.SIGSTOP)
    assert process.wait() == 3
    assert time.monotonic() - began < 20
    assert not Path(f"/proc/{campaign}").exists()
    step = read_json("out/r.json")["steps"]["fuzz-pytorch"]
    assert step["status"] == "incomplete" and "killed" in step["why"]
    assert f"{step['findings'][0]}/case.json" in archived()


def test_signal_ends_the_run_with_the_campaigns_report():
    process = start(*REHEARSE, "--only", "fuzz-pytorch", "--only", "timing")
    wait_for_a_finding(process)
    process.terminate()
    assert process.wait(30) == 3
    steps = read_json("out/r.json")["steps"]
    assert steps["fuzz-pytorch"]["report"]["campaign"]["interrupted"]
    assert steps["fuzz-pytorch"]["findings"]
    assert steps["timing"]["status"] == "incomplete"


def test_real_backends_with_no_gpu_take_our_flags_and_do_not_pass(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    case = write_json("a.json", {"logits": [[[0, 0]]], "labels": [[1]]})
    execute(*GPU_CHECK, "--only", "cases", "--only", "fuzz-cudnn", "--cases", case, status=3)
    report = read_json("gpu-check.json")
    assert not report["rehearsal"]
    for name in ("cases-ours", "cases-cudnn", "cases-pytorch", "fuzz-cudnn"):
        step = report["steps"][name]
        assert (step["status"], step["compared"]) == ("incomplete", 0)


def test_mistyped_step_is_an_error():
    assert "fuzz-cudnn" in execute(*REHEARSE, "--only", "fuzz-cudn", status=2).stderr


@pytest.mark.parametrize(
    ("compared", "exit_status", "status"),
    [(100, 0, "pass"), (99, 0, "incomplete"), (100, 3, "incomplete"), (100, -11, "incomplete")],
)
def test_pass_needs_enough_compared_calls_and_a_clean_exit(compared, exit_status, status):
    report = {"summary": {"compared": compared, "declined": 5000, "diverged": 0}}
    finished = commands.Finished(exit_status, "", "")
    assert conformance.verdict(finished, report, 100)["status"] == status


def test_speed_is_quoted_against_the_fastest_direct_call_of_cudnn():
    def bench(rival, seconds):
        return {"shapes": [{**sizes, "seconds": {"cuda": 2, rival: seconds}}]}

    sizes = {"frames": 8, "label_length": 3, "classes": 5, "batch": 2}
    benches = {
        "cudnn-direct": bench("cudnn", 6),
        "cudnn-direct-legacy": bench("cudnn", 4),
        "native": bench("libtorch", 10),
        "cudnn-v8": bench("libtorch", 1),
    }
    assert timing.speedups(benches, "cuda") == [
        {**sizes, "over_cudnn": 2, "over_pytorch_native": 5}
    ]


def test_files_stay_within_their_limit_and_findings_go_first(monkeypatch):
    monkeypatch.setattr(results, "MOST_BYTES", 1_000_000)
    for name, size in {"fuzz/findings/a/case.json": 700_000, "fuzz/long.log": 600_000}.items():
        Path("work", name).parent.mkdir(parents=True, exist_ok=True)
        Path("work", name).write_bytes(random.Random(1).randbytes(size))
    saved = results.Results(Path("out/r.json"), Path("work"), ["fuzz"], rehearsal=False)
    saved.steps["fuzz"] = {"status": "diverged", "report": "x" * 1_000_000}
    saved.save()
    assert list(archived()) == ["fuzz/findings/a/case.json"]
    report = read_json("out/r.json")
    assert report["left_out"] == ["fuzz/long.log"]
    assert report["steps"]["fuzz"] == {
        "status": "diverged",
        "findings": ["fuzz/findings/a"],
        "report_left_out": True,
    }


def test_sanitizer_is_found_through_a_link_to_nvcc(monkeypatch):
    for name in ("kit/bin/nvcc", "kit/compute-sanitizer/compute-sanitizer"):
        Path(name).parent.mkdir(parents=True)
        Path(name).touch(mode=0o755)
    Path("out/nvcc").symlink_to("../kit/bin/nvcc")
    monkeypatch.setenv("PATH", os.path.abspath("out"))
    assert machine.find_sanitizer() == Path("kit/compute-sanitizer/compute-sanitizer").resolve()


def test_a_later_run_keeps_the_findings_of_each_earlier_one():
    for number in (1, 2):
        write_json("out/r.json", {"archive": "r-findings.tar.gz", "run": number})
        Path("out/r-findings.tar.gz").write_text(f"findings {number}")
        words = list(map(str, [*REHEARSE, "--only", "pytorch-repeats"]))
        assert f"r-{number}.json" in subprocess.run(words, capture_output=True, text=True).stdout
    for number in (1, 2):
        earlier = read_json(f"out/r-{number}.json")
        assert earlier["run"] == number
        assert Path("out", earlier["archive"]).read_text() == f"findings {number}"
    assert "pytorch-repeats" in read_json("out/r.json")["steps"]
