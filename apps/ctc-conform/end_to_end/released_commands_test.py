"""The commands, flags, exit statuses and JSON fields of release 0.1, which must all stay."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from test_program import RELEASE, build_plugin, conform, read_json, write_json

FAULTY = "-b selftest:skip-over-repeat"
FINDING = "findings/wrong-loss-83d0922f"
SMALL = "--seed 1 --cases 60 --jobs 1"
JUDGING = "--known empty.json --set dtype=float64 --timeout 60 --strict"
DOCUMENTS = "--junit out.xml --html out.html --markdown out.md"

# The exit status and the command line, for each name in json-fields.json.
USES = {
    "run": (1, f"run {FINDING} -b cpu {FAULTY} {JUDGING} {DOCUMENTS} -v --require dtype=float64"),
    "run, gradient": (1, "run a.json --backend plugin:mine.so --verbose"),
    "run, known": (0, f"run {FINDING} {FAULTY} --known known.json"),
    "run, stale": (0, f"run {FINDING} -b cpu --known stale.json"),
    "run, inherited": (0, "run a.json -b plugin:mine.so --baseline plugin:twin.so"),
    "run, setup": (3, "run a.json -b torch@./no-python --setup setup.py"),
    "run, raised": (1, "run a.json -b selftest:rejects-int64-lengths --set length_dtype=int64"),
    "run, unavailable": (3, f"run {FINDING} {FAULTY} -b plugin:empty.json"),
    "run, unmet": (3, "run a.json -b cpu --require device=cuda"),
    "run, nothing ran": (3, "run a.json -b cpu --set device=cuda"),
    "run, bad file": (2, f"run empty.json {FINDING} {FAULTY} -b plugin:empty.json"),
    "eval": (0, "eval captured/rank0-step2.json --gradient"),
    "eval, gpu": (0, "eval gpu.json"),
    "eval, invalid": (2, "eval invalid.json"),
    "fuzz": (1, f"fuzz {FAULTY} {SMALL} {JUDGING} {DOCUMENTS} --out saved --confirm-time 0"),
    "fuzz, shard": (0, f"fuzz -b cpu {SMALL} --time 60 --profile tiny --shard 2/2 --suite a.json"),
    "fuzz, first": (
        1,
        f"fuzz {FAULTY} {SMALL} --stop-at-first --compare cpu --require path=planted",
    ),
    "shrink": (1, f"shrink {FINDING}/case.json {FAULTY} {JUDGING} --time 60 -o small.json"),
    "shrink, no finding": (0, "shrink a.json -b cpu --out small.json"),
    "report": (1, "report a.json -b plugin:mine.so --out bug --compare cpu --confirm-time 0"),
    "merge": (1, f"merge shard-1.json shard-2.json {DOCUMENTS}"),
    "merge, missing shard": (2, "merge shard-2.json"),
    "accept": (
        0,
        "accept shard-1.json --finding wrong-loss-83d0922f --known new.json --reason r"
        " --link https://example.org --id mine --versions >=1 --force",
    ),
    "backends": (0, "backends -b cpu -b plugin:mine.so"),
    "backends, unavailable": (3, "backends -b plugin:empty.json"),
    "selftest": (0, "selftest skip-over-repeat --seed 1 --cases 300 --jobs 1 --out saved"),
    "selftest, missed": (1, "selftest nan-when-masked --seed 1 --cases 1 --time 60"),
    "bench": (0, "bench -b cpu --shape 4,1,3,2 --threads 1 --time 0.01 --set dtype=float64"),
    "bench, wrong": (1, "bench -b cpu -b plugin:mine.so --shape 4,1,3,2 --time 0.01"),
}


def write_inputs():
    shutil.copytree(RELEASE / "files", ".", dirs_exist_ok=True)
    case = {"logits": {"shape": [3, 1, 3], "fill": "normal"}, "labels": [[1]]}
    write_json("a.json", case)
    write_json("invalid.json", {**case, "blank": 3})
    write_json("gpu.json", {**case, "call": {"device": "cuda"}})
    write_json("empty.json", {"findings": []})
    stale = {"backend": "cpu", "versions": "*", "trigger": {"repeats": {"min": 1}}}
    write_json("stale.json", {"findings": [read_json("known.json")["findings"][0] | stale]})
    Path("setup.py").touch()


def fields_in(value, place=""):
    """Each place with the type of its value, as "/results/*/case: str"."""
    if place in ("/format", "/version"):
        return {f"{place} = {value}"}
    if isinstance(value, dict):
        return set().union(*(fields_in(item, f"{place}/{key}") for key, item in value.items()))
    if isinstance(value, list):
        return {f"{place}: list"}.union(*(fields_in(item, f"{place}/*") for item in value))
    return {f"{place}: {'number' if type(value) in (int, float) else type(value).__name__}"}


def flags_of(*command):
    """Each flag, followed by " VALUE" if it takes one."""
    text = conform(*command, "--help", status=0).stdout
    rows = re.findall(r"^ +(-[a-z-]+(?:, *-[a-z-]+)*)( [A-Z])?", text, re.MULTILINE)
    return {
        flag.strip() + (" VALUE" if value else "")
        for flags, value in rows
        for flag in flags.split(",")
    }


@pytest.mark.parametrize(("command", "flags"), read_json(RELEASE / "flags.json").items())
def test_flags(command, flags):
    assert set(flags) <= flags_of(*command.split()[1:])


@pytest.mark.parametrize(("use", "fields"), read_json(RELEASE / "json-fields.json").items())
def test_exit_status_and_json_fields(use, fields):
    status, line = USES[use]
    write_inputs()
    if "mine.so" in line:
        build_plugin(("*= upstream", "*= 2 * upstream"))
        shutil.copy("mine.so", "twin.so")
    conform(*shlex.split(line), "--json", "out.json", status=status)
    present = fields_in(read_json("out.json"))
    # A number is written as text only if it is not finite, which depends on the case.
    for number in ("/results/*/findings/*/expected", "/results/*/reference_loss/*"):
        present |= {f"{number}: str"} if f"{number}: number" in present else set()
    assert set(fields) <= present


@pytest.mark.parametrize("line", ["", "walk", "run --fast", "eval", "fuzz --jobs 0", "eval lost"])
def test_bad_usage_gives_2(line):
    conform(*line.split(), status=2)
