"""Names, descriptions and backends' errors stay text, wherever they are written."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from test_page import Page
from test_program import (
    PROGRAM,
    REPEATED_LABEL,
    SKIPS_OVER_REPEAT,
    at_end_of_call,
    build_plugin,
    conform,
    execute,
    outcomes,
    read_json,
    write_json,
)

MARKUP = "\"'</script><img src=x onerror=alert(1)>]]>--> ``` ` [a](b) {{x}} $(touch pwned)"
CONTROLS = "\x1b[2J\x07\x01\r\n# heading\n```\n\u202e\ufffe"
TEXT = f"../../{MARKUP}{CONTROLS}"
FILE = "-\"'<img src=x>`touch pwned`$(touch pwned) ,\\\x1b[2J\nimport pwned"
DOCUMENTS = ["--json", "a.json", "--junit", "a.xml", "--html", "a.html", "--markdown", "a.md"]


def c_string(text):
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode() + b"\xff") + '"'


def plugin_that_dies_saying(text):
    code = f"long write(); write(2, {c_string(text)}, {len(text.encode()) + 1}); abort();"
    version = ('"1.0"', c_string(text))
    return build_plugin(at_end_of_call(code), version)


def assert_printable(text):
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\ufffe]", text)


def assert_markdown_has_no_markup_of_theirs(file):
    text = Path(file).read_bytes().decode()
    assert_printable(text)
    page = Page(MarkdownIt("commonmark", {"html": True}).enable("table").render(text))
    assert not {"img", "script", "a"} & {element.tag for element in page.elements}
    assert "heading" not in [element.text for element in page.all("h1")]
    assert any(MARKUP in element.text for element in page.elements)


@pytest.fixture
def known():
    entry = {"id": TEXT, "reason": TEXT, "link": "javascript:alert(1)", "versions": "*"}
    entry |= {"backend": "selftest:skip-over-repeat", "kind": "wrong-loss", "trigger": {}}
    return write_json("known.json", {"findings": [entry]})


def test_documents_and_the_terminal(known):
    texts = {"name": TEXT, "description": TEXT, "source": "javascript:alert(1)"}
    write_json(f"cases/{FILE}.json", {**REPEATED_LABEL, **texts})
    backends = ["-b", plugin_that_dies_saying(TEXT), "-b", "selftest:skip-over-repeat"]
    finished = conform("run", "cases", *backends, "--known", known, *DOCUMENTS, status=1)
    assert_printable(finished.stdout + finished.stderr)
    assert "\n# heading" not in finished.stdout
    assert read_json("a.json")["results"][0]["case"] == TEXT

    test = ElementTree.parse("a.xml").find("testsuite/testcase")
    assert MARKUP in test.get("name")
    assert MARKUP in test.find("failure").text

    assert_markdown_has_no_markup_of_theirs("a.md")

    page = Page(Path("a.html").read_text())
    assert len(page.all("script")) == 1
    assert not page.all("img")
    assert all(link.attributes.get("href", "#")[0] == "#" for link in page.all("a"))
    assert not [name for item in page.elements for name in item.attributes if name[:2] == "on"]
    for tag in ("summary", "h3", "dd"):
        assert any(MARKUP in element.text for element in page.all(tag))

    command = page.all("code")[0].text
    replay = execute("bash", "-c", f'PATH="$0:$PATH"; {command}', PROGRAM.parent, status=1)
    assert "crash" in replay.stdout
    assert not Path("pwned").exists()


def test_bug_report_and_its_file_names():
    case = write_json("case.json", {**REPEATED_LABEL, "name": TEXT, "description": TEXT})
    backend = plugin_that_dies_saying(TEXT)
    flags = ["--out", "a/b/bug", "--compare", "cpu", "--json", "out.json"]
    assert_printable(conform("report", case, "-b", backend, *flags, status=1).stdout)
    assert set(outcomes("out.json").values()) == {"reproduced"}
    assert_markdown_has_no_markup_of_theirs("a/b/bug/report.md")
    names = {"case.json", "finding.json", "report.md", "repro.cpp", "repro.py", "mine.so"}
    assert set(os.listdir("a/b/bug")) == names | {".written"}
    assert (os.listdir("a"), os.listdir("a/b")) == (["b"], ["bug"])

    flags = ["--known", "known.json", "--reason", TEXT, "--force"]
    assert_printable(conform("accept", "a/b/bug", *flags, status=0).stdout)
    assert read_json("known.json")["findings"][0]["reason"] == TEXT


def test_path_of_a_plugin_in_generated_code():
    Path(FILE).mkdir()
    backend = build_plugin(SKIPS_OVER_REPEAT, file=f"./{FILE}/{FILE}.so")
    flags = ["--out", "bug", "--compare", "cpu", "--json", "out.json"]
    conform("report", write_json("a.json", REPEATED_LABEL), "-b", backend, *flags, status=1)
    assert outcomes("out.json") == {"repro.py": "reproduced", "repro.cpp": "reproduced"}
    for name in ("repro.py", "repro.cpp", "report.md"):
        assert_printable(Path("bug", name).read_bytes().decode())
