"""Findings, notes and known entries survive later commands, and a public report leaks no path."""

import os
import subprocess
import sys
from pathlib import Path

from test_conditions import plugin_with
from test_program import (
    PROGRAM,
    REPEATED_LABEL,
    SOURCE,
    campaign,
    conform,
    execute,
    read_json,
    write_json,
)

FOUND = Path("ctc-conform-findings")


def fuzz_with(**conditions):
    backend = plugin_with(**conditions)
    conform(*campaign(backend, 400, "--stop-at-first", "--json", "r.json"), status=1)
    (bug,) = read_json("r.json")["bugs"]
    folder = Path(bug["file"]).parent
    assert bug["case"] == folder.name == read_json(bug["file"])["name"]
    return folder


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if not file.is_symlink()}


def test_another_finding_gets_another_folder_and_the_same_one_does_not():
    faults = [{"LOSS_IF": f"L[n]>={length}"} for length in (20, 100, 2, 3)]
    faults.append({"LOSS_IF": "L[n]>=3", "LOSS": "loss[n]*2"})
    saved = {}
    for fault in faults:
        folder = fuzz_with(**fault)
        saved[folder] = contents(folder)
    assert len(saved) == len(faults)
    assert {folder: contents(folder) for folder in FOUND.iterdir()} == saved
    assert [fuzz_with(**fault) for fault in faults[2:]] == list(saved)[2:]


def test_notes_outlast_the_same_finding():
    notes = fuzz_with(LOSS_IF="L[n]>=3") / "report.md"
    notes.write_text("My notes.")
    assert fuzz_with(LOSS_IF="L[n]>=3") != notes.parent
    assert notes.read_text() == "My notes."


def test_report_moves_another_finding_aside():
    command = ["report", write_json("a.json", REPEATED_LABEL), "--out", "bug", "--confirm-time", 0]
    for _ in range(2):
        conform(*command, "-b", plugin_with(LOSS_IF="L[n]>=2"), status=1)
    earlier = Path("bug/report.md").read_text()
    said = conform(*command, "-b", plugin_with(LOSS_IF="L[n]>=3"), status=1).stdout
    assert "the earlier bug report is now in bug/earlier-1" in said
    assert Path("bug/earlier-1/report.md").read_text() == earlier
    assert Path("bug/earlier-1/mine.so").samefile("mine.so")
    assert "L ≥ 3" in Path("bug/report.md").read_text()


def test_the_nightly_replay_has_each_distinct_finding_once():
    suite = write_json("plain.json", {"logits": [[[0, 0]]], "labels": [[1]]})
    flags = ["--replay", suite, "--cases", 60, "--jobs", 1, "--confirm-time", 0]
    environment = {**os.environ, "CTC_CONFORM": str(PROGRAM)}
    for seed, length in enumerate([2, 3, 3, 9999]):
        night = [SOURCE / "scripts/nightly", "-b", plugin_with(LOSS_IF=f"L[n]>={length}")]
        execute(*night, *flags, "--seed", seed, status=int(length < 9999), env=environment)
    files = [
        item["file"] for item in read_json("ctc-conform-nightly/3/shard-1/replay.json")["results"]
    ]
    assert sorted(len(read_json(file)["labels"][0]) for file in files) == [1, 2, 3]


def test_accepts_at_once_all_survive():
    finding = fuzz_with(LOSS_IF="L[n]>=3")
    Path("kept").mkdir()
    Path("link").symlink_to("kept")
    ids = [f"entry-{number}" for number in range(8)]
    accept = [PROGRAM, "accept", finding, "--reason", "Planted.", "--known"]
    processes = [
        subprocess.Popen([*accept, f"{folder}/known.json", "--id", name])
        for name, folder in zip(ids, ["kept", "link"] * 4, strict=True)
    ]
    assert [process.wait() for process in processes] == [0] * 8
    assert sorted(entry["id"] for entry in read_json("kept/known.json")["findings"]) == ids
    assert os.listdir("kept") == ["known.json"]


def test_no_folder_of_an_error_or_a_traceback_reaches_the_report():
    Path("acme").mkdir()
    Path("acme/mine.py").write_text(
        "def ctc_loss(logits, labels, input_lengths, label_lengths, blank):\n"
        "    open('/srv/Acme Corp/weights.bin')\n"
    )
    backend = f"python:acme/mine.py:ctc_loss@{sys.executable}"
    conform("report", write_json("a.json", REPEATED_LABEL), "-b", backend, "-o", "bug", status=1)
    text = Path("bug/report.md").read_text()
    assert ".../weights.bin" in text and "reproduced the fault" in text
    assert "acme" not in text.lower() and Path.cwd().name not in text
