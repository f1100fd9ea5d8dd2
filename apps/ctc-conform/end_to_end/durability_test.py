"""What is left when a campaign is killed, or cannot write."""

import re
import signal
import subprocess
from pathlib import Path

import pytest
from test_program import PROGRAM, REPEATED_LABEL, campaign, conform, read_json, write_json

FAULTY = "selftest:skip-over-repeat"


@pytest.mark.parametrize("printed", [1, 3])
def test_killed_campaign_keeps_every_finding_that_it_printed(printed):
    others = ["-b", "selftest:nan-when-masked", "-b", "selftest:ignores-upstream"]
    command = [PROGRAM, *campaign(FAULTY, 10**9, *others, "--out", "found")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        text = ""
        for line in process.stdout:
            text += line
            if text.count("saved as") >= printed:
                process.kill()
    assert process.returncode == -signal.SIGKILL
    saved = re.findall(r"saved as (.*)", text)
    assert len(saved) >= printed
    for file in map(Path, saved):
        backend = read_json(file.with_name("finding.json"))["results"][0]["backend"]
        conform("run", file, "-b", backend, status=1)
        assert "## Versions" in file.with_name("report.md").read_text()


@pytest.mark.parametrize("name", ["case.json", "report.md"])
def test_full_disk_stops_a_campaign_before_it_claims_to_have_saved(name):
    conform(*campaign(FAULTY, 50), status=1)
    (file,) = Path("ctc-conform-findings").glob(f"*/{name}")
    file.unlink()
    file.symlink_to("/dev/full")
    finished = conform(*campaign(FAULTY, 10**9), status=2)
    assert finished.stderr == f"error: {file}: cannot write: No space left on device\n"
    assert "saved as" not in finished.stdout


def test_document_that_cannot_be_written_does_not_cost_the_others():
    finished = conform(*campaign(FAULTY, 50, "--json", "/dev/full", "--html", "a.html"), status=2)
    assert "/dev/full: cannot write: No space left on device" in finished.stderr
    assert "1 new bug" in Path("a.html").read_text()


@pytest.mark.parametrize(
    "flags",
    [
        ["shrink", "-o", "small.json", "--json", "./small.json"],
        ["shrink", "-o", "known.json", "--known", "known.json"],
        ["report", "--out", ".", "--json", "case.json"],
        ["run", "-b", "torch", "--setup", "known.json", "--json", "known.json"],
    ],
)
def test_no_output_replaces_another_file_of_the_same_command(flags):
    known = {"format": "ctc-conform/known", "version": 1, "findings": []}
    write_json("known.json", known)
    case = write_json("in/a.json", REPEATED_LABEL)
    refused = conform(flags[0], case, "-b", "selftest:skip-over-repeat", *flags[1:], status=2)
    assert "would be lost" in refused.stderr
    assert read_json("known.json") == known
