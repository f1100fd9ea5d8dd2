"""What a person reads first: the answer of `run`, the page's cards, and `diff`."""

from pathlib import Path

import pytest
from test_page import Page
from test_program import (
    CASES,
    IGNORES_UPSTREAM,
    REPEATED_LABEL,
    SKIPS_OVER_REPEAT,
    build_plugin,
    campaign,
    conform,
    installed_python,
    read_json,
    write_json,
)

FAULTY = "selftest:skip-over-repeat"
MASKED = {"logits": [[[0, 0, "-inf"]]] * 2, "labels": [[1]]}


def torch(environment="torch"):
    return f"torch@{installed_python(environment)}"


def test_the_suites_answer_fits_a_screen_and_has_each_bug_once():
    said = conform("run", CASES, "-b", "cpu", "-b", torch(), "--json", "a.json", status=0).stdout
    lines = said.splitlines()
    assert len(lines) <= 50
    assert lines[0].startswith("cpu ") and "cases pass" in lines[1]
    bugs = read_json("a.json")["bugs"]
    assert lines[-1].startswith(f"Nothing new: {len(bugs)} known bugs in torch")
    for bug in bugs:
        assert said.count(bug["title"]) == 1
        assert bug["known"]["workaround"] in " ".join(said.split())


def test_quiet_gives_the_last_line_and_verbose_a_row_for_each_call():
    case = write_json("a.json", {**REPEATED_LABEL, "call": {"dtype": ["float32", "float64"]}})
    command = ["run", case, "-b", FAULTY, "-b", "cpu"]
    verdict = f"Failed: 1 new bug in {FAULTY}.\n"
    assert conform(*command, "-q", status=1).stdout == verdict
    plain, rows = (conform(*command, *flag, status=1).stdout for flag in ([], ["-v"]))
    assert plain.endswith(verdict) and rows.endswith(verdict)
    assert "STATUS" not in plain
    assert [line.split()[:2] for line in rows.splitlines()].count(["pass", "cpu"]) == 2
    assert conform("run", case, "-b", "cpu", "-q", status=0).stdout.startswith("Passed: ")
    missing = conform("run", case, "-b", "plugin:none.so", "-q", status=3).stdout
    assert missing.startswith("Incomplete: ")


def test_a_frameworks_fault_is_named_anywhere_and_fails_until_it_is_accepted():
    command = ["run", write_json("a.json", MASKED), "-b", torch()]
    said = conform(*command, status=1).stdout
    assert "A logit of -inf gives a NaN gradient" in said and "Workaround: Mask" in said
    assert "--known built-in" in said.splitlines()[-1]
    conform(*command, "--known", "built-in", status=0)


def test_raw_logits_are_not_blamed_on_the_library_alone():
    case = write_json("a.json", {"log_probs": [[[2, 1, 3]]] * 2, "labels": [[1]]})
    said = conform("run", case, "-b", torch(), status=1).stdout
    assert "warning: a: the log_probs are not normalised" in said and "log_softmax" in said


def test_a_folders_case_is_skipped_where_it_would_take_tensorflow_gigabytes():
    logits = {"shape": [600, 1, 3], "fill": "normal"}
    call = {"label_form": ["padded", "sparse"]}
    write_json("cases/a.json", {"logits": logits, "labels": [[1, 2] * 280], "call": call})
    backend = f"tensorflow@{installed_python('tensorflow')}"
    conform("run", "cases", "-b", backend, "--json", "a.json", status=0)
    assert [result["status"] for result in read_json("a.json")["results"]] == ["skipped", "pass"]


def test_a_wrong_loss_and_its_gradient_have_one_card_with_the_input():
    write_json("cases/a.json", REPEATED_LABEL)
    write_json("cases/b.json", {"logits": [[[0.375, 0]]] * 3, "labels": [[1, 1]]})
    conform("run", "cases", "-b", FAULTY, "-b", "cpu", "--html", "a.html", status=1)
    page = Page(Path("a.html").read_text())
    (card,) = page.all("article")
    assert "0.375" in card.text
    assert "1 new bug" in page.all("h1")[0].text
    assert "0 of 2 cases pass" in page.all("li")[0].text


def changes(old, new, status):
    conform("diff", old, new, "--json", "diff.json", status=status)
    diff = read_json("diff.json")
    return [[bug["kind"] for bug in diff[key]] for key in ("new", "fixed", "unchanged", "untested")]


@pytest.mark.parametrize("command", ["run", "fuzz"])
def test_diff_tells_new_fixed_and_unchanged(command):
    write_json("cases/repeat.json", REPEATED_LABEL)
    write_json("cases/upstream.json", {"logits": [[[0, 0]]], "labels": [[1]], "grad_output": 2})
    for name, edit in {"old": SKIPS_OVER_REPEAT, "new": IGNORES_UPSTREAM}.items():
        plugin = build_plugin(edit)
        words = ["run", "cases", "-b", plugin] if command == "run" else campaign(plugin, 300)
        conform(*words, "--json", f"{name}.json", status=1)
    assert changes("old.json", "new.json", 1) == [["wrong-gradient"], ["wrong-loss"], [], []]
    assert changes("old.json", "old.json", 0) == [[], [], ["wrong-loss"], []]
    last = conform("diff", "old.json", "new.json", "-q", status=1).stdout
    assert last == "Failed: 1 new bug, 1 fixed and 0 unchanged.\n"


def test_diff_calls_nothing_fixed_that_was_not_tried():
    conform("run", write_json("a.json", REPEATED_LABEL), "-b", FAULTY, "--json", "1", status=1)
    conform("run", write_json("b.json", MASKED), "-b", FAULTY, "--json", "2", status=0)
    conform("run", "a.json", "-b", "plugin:none.so", "--json", "3", status=3)
    assert changes("1", "2", 0) == changes("1", "3", 3) == [[], [], [], ["wrong-loss"]]


def test_diff_follows_pytorch_across_versions():
    case = write_json("a.json", MASKED)
    for environment in ("torch-1.13.1", "torch"):
        conform("run", case, "-b", torch(environment), "--json", environment, status=1)
    assert changes("torch-1.13.1", "torch", 0) == [[], [], ["non-finite"], []]
