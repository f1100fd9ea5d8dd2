"""No way to a verdict may pass what was barely tested, and all ways must agree."""

import copy
import os
import random
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from test_conditions import plugin_with
from test_page import Page
from test_program import (
    PROGRAM,
    REPEATED_LABEL,
    SOURCE,
    at_end_of_call,
    build_plugin,
    campaign,
    conform,
    execute,
    read_json,
    write_json,
)

BEST_FIRST = ["passed", "nothing-new", "failed", "incomplete"]
SMALL = ["--profile", "tiny"]


def last_line(finished):
    return finished.stdout.splitlines()[-1]


def test_a_backend_that_declines_most_calls_does_not_pass():
    backend = plugin_with(DECLINE_IF="calls>3")
    finished = conform(*campaign(backend, 300, "--strict", "--json", "r.json"), status=3)
    report = read_json("r.json")
    values = report["summary"]["values"][backend]
    share = f"Of {values['compared'] + values['declined']} valid calls to {backend}, "
    assert last_line(finished).startswith("Incomplete: ")
    assert f"{share}{values['declined']} were declined" in last_line(finished)
    assert report["verdict"] == "incomplete"


def test_a_small_share_passes_and_is_told_and_reaches_no_size():
    backend = plugin_with(DECLINE_IF="N>8")
    said = last_line(conform(*campaign(backend, 300, "--json", "r.json"), status=0))
    report = read_json("r.json")
    assert said.startswith("Passed") and f"{report['summary']['declined']} were declined" in said
    assert report["campaign"]["reached"]["batch"] == 8


@pytest.mark.parametrize(
    ("crash", "status", "fate"),
    [("longest", 3, "left out"), ("N>8", 0, "left out"), ("T!=3", 3, "")],
)
def test_an_accepted_crash_may_leave_out_only_half(crash, status, fate):
    backend = plugin_with(CRASH_IF=crash)
    assert last_line(conform(*campaign(backend, 100), status=1)).startswith("Failed")
    for number, finding in enumerate(Path("ctc-conform-findings").iterdir()):
        flags = ["--known", "known.json", "--reason", "Planted.", "--force", "--id", number]
        conform("accept", finding, *flags, status=0)
    said = last_line(conform(*campaign(backend, 100, "--known", "known.json"), status=status))
    assert re.search(rf"Of \d+ valid calls to {backend}, \d+ were {fate}", said)


def shard(backend, number, *more):
    return campaign(backend, 3000, *SMALL, "--shard", f"{number}/3", "--json", number, *more)


def test_a_shard_that_declined_everything_fails_the_merge():
    for number in (1, 3):
        conform(*shard(plugin_with(), number), status=0)
    conform(*shard(plugin_with(DECLINE_IF="1"), 2), status=3)
    finished = conform("merge", 1, 2, 3, "--json", "all", status=3)
    assert "shard 2 of 3: plugin:mine.so: no value was compared" in finished.stderr
    assert last_line(conform("merge", "all", status=3)).startswith("Incomplete")


def test_a_shard_that_a_signal_stopped_fails_the_merge():
    for number in (1, 3):
        conform(*shard(plugin_with(), number), status=0)
    stalls = 'static int calls; if (++calls > 40) { fclose(fopen("stalled", "w")); pause(); }'
    headers = ("#include <math.h>", "#include <math.h>\n#include <stdio.h>\n#include <unistd.h>")
    backend = build_plugin(headers, at_end_of_call(stalls))
    command = [PROGRAM, *shard(backend, 2, "--timeout", 9999, "-q")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not Path("stalled").exists():
            time.sleep(0.01)
        process.terminate()
        assert process.stdout.read().startswith("Incomplete: ")
    assert process.returncode == -signal.SIGTERM
    finished = conform("merge", 1, 2, 3, status=3)
    assert re.fullmatch(r"error: shard 2 of 3: a signal .* after \d+ cases\n", finished.stderr)


def test_a_document_that_cannot_be_written_changes_the_verdict_in_the_others():
    flags = ["--json", "r.json", "--markdown", "/dev/full"]
    conform("run", write_json("a.json", REPEATED_LABEL), "-b", "cpu", *flags, status=2)
    assert read_json("r.json")["verdict"] == "incomplete"


def test_a_backend_is_not_its_own_baseline_under_any_spelling():
    run = ["run", write_json("a.json", REPEATED_LABEL), "-b"]
    backend = plugin_with(LOSS_IF="1")
    Path("link.so").symlink_to("mine.so")
    for file in ("./mine.so", Path("mine.so").absolute(), "link.so"):
        refused = conform(*run, backend, "--baseline", f"plugin:{file}", status=2)
        assert "shares every finding with itself" in refused.stderr
    conform(*run, backend, "--baseline", plugin_with("other.so", LOSS_IF="1"), status=0)

    function = f"python:{SOURCE}/examples/numpy_ctc.py:ctc_loss@{sys.executable}"
    respelt = f"python:{SOURCE}/lib/../examples/numpy_ctc.py:ctc_loss@{sys.prefix}/bin/./python3"
    assert "with itself" in conform(*run, function, "--baseline", respelt, status=2).stderr


def test_the_default_jobs_leave_half_of_the_memory():
    def jobs_with(memory):
        environment = {**os.environ, "CTC_CONFORM_MAX_MEMORY": memory}
        said = conform("fuzz", "-b", "cpu", "--cases", 1, *SMALL, status=0, env=environment).stdout
        return int(re.search(r" in (\d+) job", said)[1])

    assert jobs_with("700M") == 1
    assert jobs_with("800M") == min(2, len(os.sched_getaffinity(0)))


def test_ci_signals_only_the_jobs_that_still_run():
    script = f"""
        kill() {{ echo "$*" >>signalled; builtin kill "$@"; }}
        source "{SOURCE}/.ci/jobs.sh"
        ends() {{ echo ended; }}
        fails() {{ return 7; }}
        lasts() {{ sleep 60; }}
        alongside 0 ends; alongside 0 fails; alongside 0 lasts
        echo "-- -${{background_jobs[lasts]}}" >expected
        wait "${{background_jobs[ends]}}"
        wait "${{background_jobs[fails]}}"
    """
    assert execute("bash", "-euc", script, status=7).stdout == "ended\n"
    assert Path("signalled").read_text() == Path("expected").read_text()


def real_parts(command):
    """A report with no finding, and the results of one that has a new, a known and a crash."""
    words = campaign("plugin:mine.so", 40, *SMALL)
    if command == "run":
        words = ["run", write_json("a.json", REPEATED_LABEL), "-b", "plugin:mine.so"]
    entry = {
        "id": "a",
        "backend": "plugin:mine.so",
        "versions": "*",
        "trigger": {},
        "reason": "So.",
    }
    known = write_json("known.json", {"findings": [{**entry, "kind": "wrong-loss"}]})
    reports = []
    for conditions, more, status in [
        ({}, [], 0),
        ({"LOSS_IF": "L[n]>1"}, [], 1),
        ({"LOSS_IF": "L[n]>1"}, ["--known", known], 0),
        ({"CRASH_IF": "N>1"}, [], 1),
    ]:
        plugin_with(**conditions)
        conform(*words, *more, "--json", "r.json", status=status)
        reports.append(read_json("r.json"))
    reports[0]["coverage"] = []
    return reports[0], [report["results"][0] for report in reports[1:]]


def drawn_report(draw, blank, results, number):
    def seldom():
        return draw.random() < 0.05

    report = copy.deepcopy(blank)
    report["results"] = [
        {**item, "file": f"{number}-{place}"}
        for place, item in enumerate(results)
        if draw.random() < 0.25
    ]
    statuses = Counter(item["status"] for item in report["results"])
    counts = {"compared": draw.choice([0, 1, 9, 90, 90, 900])}
    counts |= {name: draw.choice([0, 0, 0, 1, 9, 99]) for name in ("declined", "avoided", "failed")}
    report["summary"]["values"]["plugin:mine.so"] |= {**counts, "asked": sum(counts.values())}
    report["summary"] |= {"pass": counts["compared"], "known": statuses["known"]}
    report["summary"]["diverged"] = statuses["diverged"] + seldom()
    report["environment"]["backends_named"] = draw.random() < 0.8
    for key in ("errors", "obstacles"):
        report[key] = [{"message": "no room", "help": ""}] * seldom()
    report["unmet_requirements"] = ["device=cuda"] * seldom()
    if seldom():
        report["environment"]["backends"] = [{"name": "plugin:mine.so", "available": False}]
    if "campaign" in report:
        report["campaign"] |= {"shard": number, "interrupted": seldom()}
    return report


def agreed_verdict(*files):
    """That of their merge, which every output must give."""
    flags = [
        "--json",
        "out.json",
        "--junit",
        "out.xml",
        "--html",
        "out.html",
        "--markdown",
        "out.md",
    ]
    finished = subprocess.run([PROGRAM, "merge", *files, *flags], capture_output=True, text=True)
    verdict = read_json("out.json")["verdict"]
    Path("out.json").rename("merged.json")
    word = verdict.replace("-", " ").capitalize()
    assert finished.returncode in {"failed": [1], "incomplete": [2, 3]}.get(verdict, [0])
    assert last_line(finished).startswith(word + ": ")
    assert Page(Path("out.html").read_text()).all("h1")[0].text.startswith(f"ctc-conform {word}")
    assert re.match(f"## \\w+: {word}", Path("out.md").read_text())
    junit = ElementTree.parse("out.xml").getroot().attrib
    assert (junit["errors"] != "0") == (verdict == "incomplete")
    assert (junit["failures"] != "0") == (verdict == "failed") or verdict == "incomplete"
    status = 3 if verdict == "incomplete" else 0
    conform("diff", "merged.json", "merged.json", status=status)
    return verdict


@pytest.mark.parametrize("command", ["run", "fuzz"])
def test_every_output_agrees_on_a_drawn_report_and_a_merge_is_no_better(command):
    blank, results = real_parts(command)
    draw = random.Random(25)
    seen = Counter()
    for _ in range(40):
        parts = [drawn_report(draw, blank, results, number) for number in (1, 2)]
        verdicts = []
        for number, part in enumerate(parts):
            # On its own it is a whole campaign, and beside the other a shard.
            part.get("campaign", {}).update(shard=1, shards=1)
            verdicts.append(agreed_verdict(write_json("alone.json", part)))
            part.get("campaign", {}).update(shard=number + 1, shards=2)
            write_json(f"{number}.json", part)
        merged = agreed_verdict("0.json", "1.json")
        assert BEST_FIRST.index(merged) >= max(map(BEST_FIRST.index, verdicts))
        seen.update(verdicts)
    assert min(seen[verdict] for verdict in BEST_FIRST) >= 3
