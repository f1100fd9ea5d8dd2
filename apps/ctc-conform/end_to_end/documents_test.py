"""JUnit and JSON, read by libraries that CI systems use."""

import re
from collections import Counter

import jsonschema
import pytest
from junitparser import JUnitXml
from test_program import CASES, REPEATED_LABEL, SOURCE, campaign, conform, read_json, write_json

FAULTY = "selftest:skip-over-repeat"


def schema(name):
    return read_json(SOURCE / f"docs/schemas/{name}.schema.json")


def validate(document, name):
    jsonschema.validate(document, schema(name))


def closed(node):
    """The report's schema allows later fields, but should describe all of today's."""
    if not isinstance(node, dict):
        return node
    node = {key: closed(value) for key, value in node.items()}
    return (
        {"additionalProperties": False, **node}
        if node.get("type") == "object" and "properties" in node
        else node
    )


def outcomes_in(file):
    """By suite and test. The counts that the file states must be those of its tests."""
    outcomes = {}
    document = JUnitXml.fromfile(file)
    for suite in document:
        own = {test.name: test.result[0]._tag if test.result else "pass" for test in suite}
        counts = Counter(own.values())
        assert (suite.tests, suite.failures) == (len(own), counts["failure"])
        assert (suite.errors, suite.skipped) == (counts["error"], counts["skipped"])
        outcomes[suite.name] = own
    assert document.tests == sum(map(len, outcomes.values()))
    return outcomes


def test_junit_has_a_test_for_each_call_and_never_passes_what_did_not_run():
    write_json("cases/repeat.json", REPEATED_LABEL)
    write_json("cases/plain.json", {"logits": [[[0, 0]]], "labels": [[1]]})
    write_json("cases/bad.json", {"labels": []})
    backends = ["-b", FAULTY, "-b", "cpu", "-b", "plugin:missing.so"]
    conform("run", "cases", *backends, "--junit", "a.xml", status=2)
    outcomes = outcomes_in("a.xml")
    assert outcomes[FAULTY] == {"plain": "pass", "repeat": "failure"}
    assert outcomes["cpu"] == {"plain": "pass", "repeat": "pass"}
    assert outcomes["plugin:missing.so"] == {"plain": "skipped", "repeat": "skipped"}
    assert list(outcomes["ctc-conform"].values()) == ["error", "error"]


def test_junit_of_a_campaign_has_its_findings_or_one_pass():
    conform(*campaign(FAULTY, 50, "-b", "cpu", "--junit", "a.xml"), status=1)
    outcomes = outcomes_in("a.xml")
    assert list(outcomes[FAULTY].values()) == ["failure"]
    assert outcomes["cpu"] == {"fuzz": "pass"}


def test_suite_and_its_known_findings_fit_their_schemas():
    cases = [file for file in CASES.rglob("*.json") if file.name != "known.json"]
    assert len(cases) > 20
    validator = jsonschema.Draft202012Validator(schema("case"))
    for file in cases:
        validator.validate(read_json(file))
    validate(read_json(CASES / "known.json"), "known")


def test_all_that_the_program_writes_fits_the_schemas():
    case = write_json("a.json", {**REPEATED_LABEL, "description": "Two samples."})
    more = ["-b", "selftest:sticky-flag", "-b", "selftest:nan-when-masked"]
    conform(*campaign(FAULTY, 600, *more, "--shard", "1/2", "--json", "fuzz.json"), status=1)
    conform("merge", "fuzz.json", "--json", "merge.json", status=2)
    conform("shrink", case, "-b", FAULTY, "--json", "shrink.json", status=1)
    conform("report", case, "-b", FAULTY, "--out", "bug", "--json", "report.json", status=1)
    conform("accept", "bug", "--known", "known.json", "--reason", "Planted.", status=0)
    flags = ["-b", FAULTY, "-b", "plugin:missing.so", "--known", "known.json"]
    conform("run", case, CASES / "invalid", "none.json", *flags, "--json", "run.json", status=2)

    validate(read_json("known.json"), "known")
    for result in read_json("fuzz.json")["results"]:
        validate(read_json(result["file"]), "case")
    for name in ("fuzz", "merge", "shrink", "report", "run", "bug/finding"):
        jsonschema.validate(read_json(f"{name}.json"), closed(schema("report")))


def names_in(message):
    return set(re.split(r", | or ", message.rpartition(" use ")[2].strip()))


def test_schemas_have_every_call_field_and_fact_that_the_program_knows():
    unknown = {"zzzzzzzzzz": 1}
    case = write_json("a.json", {**REPEATED_LABEL, "call": unknown})
    fields = names_in(conform("eval", case, status=2).stderr)
    assert fields == set(schema("case")["properties"]["call"]["properties"])

    entry = {**read_json(CASES / "known.json")["findings"][0], "trigger": unknown}
    known = write_json("known.json", {"findings": [entry]})
    facts = names_in(conform("run", case, "--known", known, status=2).stderr)
    assert facts == set(schema("known")["$defs"]["trigger"]["properties"])


@pytest.mark.parametrize(
    "change",
    [{"lables": []}, {"probs": [[[1]]]}, {"reduction": "max"}, {"call": {"dtype": "int8"}}],
)
def test_case_schema_refuses_what_the_program_does(change):
    case = {**REPEATED_LABEL, **change}
    conform("eval", write_json("a.json", case), status=2)
    with pytest.raises(jsonschema.ValidationError):
        validate(case, "case")
