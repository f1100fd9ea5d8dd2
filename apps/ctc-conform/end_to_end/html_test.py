"""The page, as headless Chromium shows it once its script has run."""

import shutil
from pathlib import Path

import pytest
from test_page import Page
from test_program import PROGRAM, REPEATED_LABEL, campaign, conform, execute, read_json, write_json

FAULTY = "selftest:skip-over-repeat"


def browse(filters=""):
    if shutil.which("chromium") is None:
        pytest.skip("it needs chromium, which scripts/test installs on Debian")
    flags = [
        "--headless",
        "--no-sandbox",  # CI may run as root.
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--user-data-dir=profile",
    ]
    address = f"{Path('a.html').resolve().as_uri()}#{filters}"
    return Page(execute("chromium", *flags, "--dump-dom", address, status=0).stdout)


def shown(page, tag):
    elements = [element for element in page.all(tag) if "hidden" not in element.attributes]
    return [item.attributes["data-case"] for item in elements if "data-case" in item.attributes]


@pytest.mark.parametrize(
    ("filters", "rows", "findings"),
    [
        ("", ["plain", "repeat"], ["repeat"]),
        ("status=diverged", ["repeat"], ["repeat"]),
        ("backend=1", ["plain", "repeat"], []),
        ("text=PLA", ["plain"], []),
        ("kind=wrong-loss", ["repeat"], ["repeat"]),
    ],
)
def test_filters_choose_rows_and_findings(filters, rows, findings):
    write_json("cases/repeat.json", REPEATED_LABEL)
    write_json("cases/plain.json", {"logits": [[[0, 0]]], "labels": [[1]]})
    conform("run", "cases", "-b", FAULTY, "-b", "cpu", "--html", "a.html", status=1)
    page = browse(filters)
    assert shown(page, "tr") == rows
    assert sorted(set(shown(page, "article"))) == findings


def test_finding_has_its_trigger_a_map_and_a_command_that_shows_it():
    conform(*campaign("selftest:ignores-upstream", 100, "--html", "a.html"), status=1)
    page = browse()
    (finding,) = page.all("article")
    assert "upstream gradient" in finding.text
    assert {"off-0", "grid"} <= {path.attributes["class"] for path in page.all("path")}
    command = page.all("code")[-1].text
    replay = execute("bash", "-c", f'PATH="$0:$PATH"; {command}', PROGRAM.parent, status=1)
    assert "wrong-gradient" in replay.stdout
    assert "Coverage" in [heading.text for heading in page.all("h2")]
    assert not [item for item in page.elements if {"src", "srcset"} & set(item.attributes)]
    assert not page.all("link")


def test_ten_thousand_results_are_all_there_and_can_be_filtered():
    case = write_json("a.json", REPEATED_LABEL)
    conform("run", case, "-b", FAULTY, "-b", "cpu", "--json", "one.json", status=1)
    report = read_json("one.json")
    bad, good = report["results"]
    report["results"] = [
        {**(bad if number % 100 == 0 else good), "case": f"case-{number}", "file": f"{number}.json"}
        for number in range(10_000)
    ]
    conform("merge", write_json("many.json", report), "--html", "a.html", status=1)
    page = browse("status=diverged")
    assert shown(page, "tr") == [f"case-{number}" for number in range(0, 10_000, 100)]
    assert page.all("output")[0].text.startswith("100 of 10000 cases")
