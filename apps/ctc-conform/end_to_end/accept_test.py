from pathlib import Path

import pytest
from test_program import (
    IGNORES_UPSTREAM,
    SKIPS_OVER_REPEAT,
    at_end_of_call,
    build_plugin,
    campaign,
    conform,
    read_json,
)


def find(backend, *more):
    conform(*campaign(backend, 300, "--json", "out.json", *more), status=1)
    return read_json("out.json")["results"]


def accept(source, *more, status=0):
    flags = ["--known", "known.json", "--reason", "It is understood."]
    return conform("accept", source, *flags, *more, status=status)


@pytest.mark.parametrize(
    "fault", ["skip-over-repeat", "rejects-int64-lengths", "nan-when-masked", "blank-as-label"]
)
def test_accepted_finding_no_longer_fails_with_any_seed(fault):
    backend = f"selftest:{fault}"
    conform(*campaign(backend, 2000, "--profile", "tiny", "--json", "out.json"), status=1)
    for result in read_json("out.json")["results"]:
        accept(Path(result["file"]).parent)
    flags = ["--seed", 2, "--profile", "tiny", "--known", "known.json", "--json", "out.json"]
    conform(*campaign(backend, 2000, *flags), status=0)
    assert read_json("out.json")["summary"]["known"] > 0


def test_entry_hides_no_other_fault():
    accept(find(build_plugin(SKIPS_OVER_REPEAT))[0]["file"])
    results = find(build_plugin(SKIPS_OVER_REPEAT, IGNORES_UPSTREAM), "--known", "known.json")
    new = [result["trigger"] for result in results if result["status"] == "diverged"]
    assert [list(trigger) for trigger in new] == [["upstream"]]


def test_file_keeps_its_layout_and_a_second_entry_of_one_name_is_refused():
    before = '{\n// Ours [reviewed].\n"findings": []}\n'
    Path("known.json").write_text(before)
    find("selftest:skip-over-repeat")
    accept("out.json", "--id", "repeats", "--link", "https://example.org/7")
    after = Path("known.json").read_text()
    assert after.startswith(before.removesuffix("]}\n"))
    assert '"link": "https://example.org/7"' in after
    assert "repeats" in accept("out.json", "--id", "repeats", status=2).stderr
    assert Path("known.json").read_text() == after


def test_one_of_several_findings_must_be_chosen():
    names = [result["case"] for result in find(build_plugin(SKIPS_OVER_REPEAT, IGNORES_UPSTREAM))]
    refusal = accept("out.json", status=2).stderr
    assert all(name in refusal for name in names)
    accept("out.json", "--finding", names[1])
    assert [entry["id"] for entry in read_json("known.json")["findings"]] == [names[1]]


def test_reason_and_trigger_are_needed():
    find(build_plugin(at_end_of_call("for (int n = 0; n < batch; ++n) loss[n] = NAN;")))
    for reason in ([], ["--reason", " "]):
        finished = conform("accept", "out.json", "--known", "known.json", *reason, status=2)
        assert "--reason" in finished.stderr
    assert "would hide every fault" in accept("out.json", status=2).stderr
    assert not Path("known.json").exists()
    accept("out.json", "--force")
