"""`diff` must hide no regression, and call nothing fixed that was not tested."""

import subprocess

import pytest
from test_conditions import plugin_with
from test_program import PROGRAM, campaign, conform, read_json, write_json

OLD_BUG = {"LOSS_IF": "L[n]>=5"}


def report(name, command, conditions, seed=1):
    backend = plugin_with(**conditions)
    for length in (0, 2, 5, 6):
        case = {"logits": {"shape": [12, 1, 8], "fill": "normal"}}
        write_json(f"cases/{length}.json", {**case, "labels": [list(range(1, length + 1))]})
    words = ["run", "cases", "-b", backend]
    if command == "fuzz":
        words = campaign(backend, 300, "--seed", seed, "--cap", "elements=20000")
    subprocess.run([PROGRAM, *words, "-q", "--json", name], check=False)
    return name


def changes(old, new, status):
    conform("diff", old, new, "--json", "diff.json", status=status)
    diff = read_json("diff.json")
    lists = {key: diff[key] for key in ("new", "fixed", "unchanged", "untested")}
    return {key: [bug["kind"] for bug in bugs] for key, bugs in lists.items() if bugs}


@pytest.mark.parametrize("command", ["run", "fuzz"])
@pytest.mark.parametrize(
    ("later", "kind"),
    [
        ({"CRASH_IF": "longest"}, "crash"),
        ({"LOSS_IF": "L[n]", "LOSS": "NAN"}, "non-finite"),
        ({"LOSS_IF": "L[n]>=5&&loss[n]<INFINITY", "LOSS": "NAN"}, "non-finite"),
        ({**OLD_BUG, "LOSS": "loss[n]*2"}, "wrong-loss"),
        ({**OLD_BUG, "LOSS": "loss[n]+9"}, "wrong-loss"),
        ({"LOSS_IF": "L[n]>=2"}, "wrong-loss"),
    ],
)
def test_another_kind_or_form_or_a_wider_trigger_is_new(command, later, kind):
    found = changes(report("old", command, OLD_BUG), report("new", command, later), status=1)
    assert kind in found["new"]
    assert "fixed" not in found


@pytest.mark.parametrize("command", ["run", "fuzz"])
def test_a_bug_whose_calls_are_declined_is_untested(command):
    later = {**OLD_BUG, "DECLINE_IF": "longest>=5"}
    old, new = report("old", command, OLD_BUG), report("new", command, later)
    status = 3 if read_json(new).get("verdict") == "incomplete" else 0
    assert changes(old, new, status) == {"untested": ["wrong-loss"]}


def test_a_rare_bug_whose_few_calls_are_declined_is_untested():
    bug = {"LOSS_IF": "N>=9"}
    old, new = report("old", "fuzz", bug), report("new", "fuzz", {**bug, "DECLINE_IF": "N>=9"})
    assert changes(old, new, 0) == {"untested": ["wrong-loss"]}


@pytest.mark.parametrize(("command", "seed"), [("run", 1), ("fuzz", 1), ("fuzz", 2)])
def test_the_same_or_a_narrower_bug_is_unchanged_and_a_fix_is_seen(command, seed):
    old = report("old", command, OLD_BUG)
    for later in (OLD_BUG, {"LOSS_IF": "L[n]>=6"}):
        assert changes(old, report("new", command, later, seed), 0) == {"unchanged": ["wrong-loss"]}
    assert changes(old, report("new", command, {}, seed), 0) == {"fixed": ["wrong-loss"]}


def test_a_fix_is_seen_beside_calls_that_were_always_declined():
    always = {"DECLINE_IF": "blank==1"}
    old = report("old", "fuzz", {**always, "LOSS_IF": "N>=9"})
    assert changes(old, report("new", "fuzz", always), 0) == {"fixed": ["wrong-loss"]}


def test_a_bug_that_was_accepted_meanwhile_is_unchanged():
    old = report("old", "fuzz", OLD_BUG)
    conform("accept", old, "--known", "known.json", "--reason", "Planted.", status=0)
    flags = ["--cap", "elements=20000", "--known", "known.json", "--json", "new"]
    conform(*campaign("plugin:mine.so", 300, *flags), status=0)
    assert changes(old, "new", 0) == {"unchanged": ["wrong-loss"]}
