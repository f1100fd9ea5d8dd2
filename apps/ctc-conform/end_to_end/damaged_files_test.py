"""A stored file with any one field spoilt gets an ordinary exit status, and never a crash."""

import copy
import subprocess

import pytest
from test_program import PROGRAM, REPEATED_LABEL, campaign, conform, read_json, write_json

FAULTY = "selftest:skip-over-repeat"
SPOILT = {"no": "field is this"}


def one_path_of_each_kind(value, path=(), seen=None):
    seen = set() if seen is None else seen
    kind = tuple(step for step in path if isinstance(step, str)), len(path)
    if path and kind not in seen:
        seen.add(kind)
        yield path
    if isinstance(value, (dict, list)):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from one_path_of_each_kind(item, (*path, step), seen)


def spoilt_at(document, path):
    document = parent = copy.deepcopy(document)
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = SPOILT
    return document


def run_report():
    case = write_json("case.json", REPEATED_LABEL)
    conform("run", case, "-b", FAULTY, "--json", "report.json", status=1)
    return read_json("report.json"), ["merge", "spoilt.json"]


def fuzz_report():
    conform(*campaign(FAULTY, 60, "--profile", "tiny", "--json", "report.json"), status=1)
    return read_json("report.json"), ["merge", "spoilt.json"]


def known_findings():
    case = fuzz_report()[0]["results"][0]["file"]
    conform("accept", case, "--known", "known.json", "--reason", "It is planted.", status=0)
    return read_json("known.json"), ["run", case, "-b", FAULTY, "--known", "spoilt.json"]


@pytest.mark.parametrize("prepare", [run_report, fuzz_report, known_findings])
def test_each_field_may_be_spoilt(prepare):
    document, command = prepare()
    statuses = {}
    for path in one_path_of_each_kind(document):
        write_json("spoilt.json", spoilt_at(document, path))
        finished = subprocess.run([PROGRAM, *command], capture_output=True, text=True)
        assert finished.returncode in (0, 1, 2), (path, finished.stderr)
        assert "Sanitizer" not in finished.stderr, (path, finished.stderr)
        statuses[path] = finished.returncode
    assert statuses[("version",)] == 2
    assert list(statuses.values()).count(2) > len(statuses) / 3
