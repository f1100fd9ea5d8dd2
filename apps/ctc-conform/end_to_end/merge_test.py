from pathlib import Path

import pytest
from test_program import REPEATED_LABEL, campaign, conform, read_json, write_json

FAULTY = "selftest:skip-over-repeat"


def shard(number, *more, backend=FAULTY, cases=60, status=1, name=None):
    name = name or f"{number}.json"
    flags = ["--shard", f"{number}/3", "--json", name, "--profile", "tiny", *more]
    conform(*campaign(backend, cases, *flags), status=status)
    return name


def findings_of(report):
    return [
        (result["findings"][0]["signature"], result["count"], result["first_case"])
        for result in report["results"]
    ]


def test_three_shards_give_the_counts_and_findings_of_one_run():
    others = ["selftest:nan-when-masked", "selftest:rejects-int64-lengths", "selftest:none"]
    flags = campaign(FAULTY, 700, *(word for name in others for word in ("-b", name)))
    conform(*flags, "--json", "whole.json", status=1)
    for number in (1, 2, 3):
        conform(*flags, "--shard", f"{number}/3", "--json", f"{number}.json", status=1)
    conform("merge", "3.json", "1.json", "2.json", "--json", "merged.json", status=1)

    whole, merged = read_json("whole.json"), read_json("merged.json")
    assert len(whole["results"]) >= 3
    assert findings_of(merged) == findings_of(whole)
    assert {**merged["summary"], "seconds": 0} == {**whole["summary"], "seconds": 0}
    assert merged["coverage"] == whole["coverage"]
    assert merged["campaign"]["reached"] == whole["campaign"]["reached"]


def test_missing_shard_is_named_and_can_be_added_later():
    finished = conform("merge", shard(1), shard(3), "--json", "part.json", status=2)
    assert "shard 2 of 3 is missing" in finished.stderr
    conform("merge", "part.json", shard(2), "--json", "all.json", status=1)
    assert read_json("all.json")["summary"]["cases"] == 60


def test_repeated_shard_is_named():
    finished = conform("merge", shard(1), shard(2), shard(2, name="again.json"), status=2)
    assert "shard 2 of 3 is repeated, in 2.json and again.json" in finished.stderr


@pytest.mark.parametrize(
    ("flags", "difference"),
    [
        (["--seed", 2], "--seed"),
        (["--set", "dtype=float32"], "--set"),
        (["--strict"], "--strict"),
        (["-b", "selftest:none"], "the list of backends"),
    ],
)
def test_shard_of_another_campaign_is_refused(flags, difference):
    finished = conform("merge", shard(1), shard(2, *flags), "--json", "out.json", status=2)
    assert f"different campaign than 1.json: {difference} is" in finished.stderr
    assert not Path("out.json").exists()


def test_shard_whose_suite_differs_only_in_a_length_is_refused():
    whole = write_json("whole.json", REPEATED_LABEL)
    cut = write_json("cut.json", {**REPEATED_LABEL, "input_lengths": [8, 9]})
    shards = shard(1, "--suite", whole), shard(2, "--suite", cut)
    assert "--suite is" in conform("merge", *shards, status=2).stderr


def test_more_shards_than_could_be_merged_are_refused_at_once():
    assert "limit" in conform("fuzz", "--shard", "1/2000000", status=2).stderr


def test_replay_of_a_known_finding_keeps_the_suite():
    entry = {"id": "a", "backend": FAULTY, "versions": "*", "trigger": {}, "reason": "Planted."}
    kinds = ["wrong-loss", "wrong-gradient"]
    known = write_json("known.json", {"findings": [{**entry, "kind": kinds}]})
    suite = write_json("mine.json", REPEATED_LABEL)
    shards = [shard(number, "--known", known, "--suite", suite, status=0) for number in (1, 2, 3)]
    assert "--suite mine.json" in conform("merge", *shards, "--html", "-", status=0).stdout


def test_negative_bound_in_a_report_is_refused():
    conform("run", write_json("a.json", REPEATED_LABEL), "-b", FAULTY, "--json", "r.json", status=1)
    report = read_json("r.json")
    report["results"][0]["error_maps"][0]["bound"] = -1
    refused = conform("merge", write_json("r.json", report), "--html", "-", status=2)
    assert "/error_maps/0/bound" in refused.stderr


def test_runs_of_different_calls_merge_but_not_with_a_campaign():
    case = write_json("a.json", REPEATED_LABEL)
    conform("run", case, "-b", "cpu", "--json", "good.json", status=0)
    conform("run", case, "-b", FAULTY, "--json", "bad.json", status=1)
    conform("merge", "good.json", "bad.json", "--json", "both.json", status=1)
    parts = read_json("good.json")["results"] + read_json("bad.json")["results"]
    assert read_json("both.json")["results"] == parts
    assert "is repeated" in conform("merge", "good.json", "both.json", status=2).stderr
    assert "only one is of a campaign" in conform("merge", "good.json", shard(1), status=2).stderr


def test_file_that_is_no_report_is_named():
    text = Path(shard(1)).read_text()
    Path("cut.json").write_text(text[: len(text) // 2])
    for file in ("cut.json", write_json("case.json", REPEATED_LABEL), "missing.json"):
        assert file in conform("merge", "1.json", file, status=2).stderr
    assert "would be lost" in conform("merge", "1.json", "--json", "1.json", status=2).stderr
    assert Path("1.json").read_text() == text
