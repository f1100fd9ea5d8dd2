"""Files that release 0.1 wrote or read must always open, with nothing lost."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from test_program import RELEASE, conform, read_json

FAULTY = "selftest:skip-over-repeat"
FINDING = "findings/wrong-loss-83d0922f"


# The reports changed while the version was 0.1.0. These are its first and its last.
@pytest.fixture(autouse=True, params=["files", "later-files"])
def beside_the_released_files(in_empty_folder, request):
    for folder in ("files", request.param):
        shutil.copytree(RELEASE / folder, ".", dirs_exist_ok=True)


def output_of(*arguments, status):
    conform(*arguments, "--json", "out.json", status=status)
    return read_json("out.json")


def assert_holds(new, old, place=""):
    """Objects may have gained fields."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{place}/{key} is lost"
            assert_holds(new[key], value, f"{place}/{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), place
        for index, (new_item, old_item) in enumerate(zip(new, old, strict=True)):
            assert_holds(new_item, old_item, f"{place}/{index}")
    else:
        assert new == old, place


def test_utf_16_case():
    # The label 1 is spelt by the paths (1, 1), (1, 0) and (0, 1).
    first = np.exp([0, 1]) / (1 + math.e)
    second = np.exp([1, 0]) / np.exp([1, 0, 2]).sum()
    loss = -math.log(first[1] * second.sum() + first[0] * second[1])
    (result,) = output_of("run", "utf-16.json", "-b", "cpu", status=0)["results"]
    assert_holds(result, {"case": "Größe", "call": {"dtype": "float32"}, "status": "pass"})
    assert output_of("eval", "utf-16.json", status=0)["loss"] == pytest.approx([loss], rel=1e-12)


def test_captured_case_with_its_array():
    file = "captured/rank0-step2.json"
    samples = output_of("eval", file, status=0)["samples"]
    assert [sample["id"] for sample in samples] == read_json(file)["sample_ids"]
    losses = [float(sample["loss"]) for sample in samples]
    assert losses == pytest.approx([22.7807058685, 19.4562106576, math.inf, 18.7891139122])
    (result,) = output_of("run", "captured", "-b", "cpu", status=0)["results"]
    assert_holds(result, {"call": read_json(file)["call"], "status": "pass"})


def test_saved_finding_replays_and_its_known_entry_covers_it():
    (saved,) = read_json(f"{FINDING}/finding.json")["results"]
    (result,) = output_of("run", "findings", "-b", FAULTY, status=1)["results"]
    assert_holds(
        result["findings"][0], {"kind": "wrong-loss", "expected": saved["findings"][0]["expected"]}
    )
    report = output_of("run", "findings", "-b", FAULTY, "--known", "known.json", status=0)
    (entry,) = read_json("known.json")["findings"]
    assert_holds(report["known_seen"], [{key: entry[key] for key in ("id", "reason", "trigger")}])


@pytest.mark.parametrize("source", [FINDING, f"{FINDING}/finding.json", "shard-1.json"])
def test_finding_can_be_accepted(source):
    old = read_json("known.json")["findings"][0]
    conform("accept", source, "--known", "known.json", "--id", "new", "--reason", "r", status=0)
    kept, added = read_json("known.json")["findings"]
    assert kept == old
    assert_holds(added, {"id": "new", "backend": FAULTY, "trigger": {"repeats": {"min": 1}}})
    assert "wrong-loss" in added["kind"]
    conform("accept", source, "--known", "alone.json", "--reason", "r", status=0)
    conform("run", FINDING, "-b", FAULTY, "--known", "alone.json", status=0)


@pytest.mark.parametrize("file", ["run.json", f"{FINDING}/finding.json"])
def test_report_is_read_whole(file):
    documents = ["--html", "out.html", "--junit", "out.xml", "--markdown", "out.md"]
    assert_holds(output_of("merge", file, *documents, status=1), read_json(file))
    for document in documents[1::2]:
        assert read_json(file)["results"][0]["case"] in Path(document).read_text()


def test_shard_is_read_whole():
    assert_holds(output_of("merge", "shard-1.json", status=2), read_json("shard-1.json"))


def test_shards_merge():
    shards = [read_json("shard-1.json"), read_json("shard-2.json")]
    merged = output_of("merge", "shard-1.json", "shard-2.json", status=1)
    for count in ("cases", "calls", "pass", "diverged", "warnings"):
        assert merged["summary"][count] == sum(shard["summary"][count] for shard in shards)
    (result,) = merged["results"]
    assert result["count"] == sum(shard["results"][0]["count"] for shard in shards)
    assert result["trigger"] == shards[0]["results"][0]["trigger"]
    rows = [row for shard in shards for row in shard["coverage"]]
    assert sum(row["cases"] for row in merged["coverage"]) == sum(row["cases"] for row in rows)


def test_race_of_the_emulator_keeps_its_site():
    race = RELEASE / "later-files/race.json"
    assert_holds(output_of("merge", race, status=1), read_json(race))
    entry = output_of(
        "accept", race, "--known", "new.json", "--reason", "A planted race.", status=0
    )
    (old,) = read_json(RELEASE / "later-files/known-race.json")["findings"]
    assert entry == {key: value for key, value in old.items() if key != "case"}
    conform(
        "run", "utf-16.json", "-b", "cpu", "--known", race.with_name("known-race.json"), status=0
    )


def test_counts_that_a_report_lacks_are_estimated_and_said_to_be():
    first, last = (RELEASE / folder / "shard-1.json" for folder in ("files", "later-files"))
    assert "estimate" in output_of("merge", first, status=2)["warnings"][0]
    report = read_json(last)
    counted = report["summary"].pop("values")[FAULTY]["compared"]
    Path("uncounted.json").write_text(json.dumps(report))
    estimated = output_of("merge", "uncounted.json", status=2)["summary"]["compared"]
    assert estimated == pytest.approx(counted, rel=0.02)


def test_diff_sees_one_bug_in_every_release():
    diff = output_of("diff", RELEASE / "files/shard-1.json", "shard-1.json", status=0)
    assert len(diff["unchanged"]) == 1
