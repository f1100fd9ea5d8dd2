import os
import pty
import re
import shlex
import subprocess

import pytest
from test_program import PROGRAM, SOURCE, conform, write_json


def test_version_is_the_projects():
    version = re.search(r"project\(.* VERSION (\S+)", (SOURCE / "CMakeLists.txt").read_text())[1]
    assert conform("--version", status=0).stdout == f"ctc-conform {version}\n"


def test_every_command_has_an_example_with_flags_that_it_takes():
    listing = conform("--help", status=0).stdout.lower().partition("subcommands:")[2]
    commands = re.findall(r"^  ([a-z]+) ", listing, re.MULTILINE)
    assert {"run", "fuzz", "report", "merge", "accept"} <= set(commands)
    for command in commands:
        options, _, example = conform(command, "--help", status=0).stdout.partition("Example:")
        words = shlex.split(example)
        assert words[:2] == ["ctc-conform", command]
        flags = set(re.findall(r"(?<![\w-])--?[a-z-]+", options))
        assert {word for word in words if word.startswith("-")} <= flags


@pytest.mark.parametrize(
    ("variables", "coloured"),
    [({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
def test_colour_on_a_terminal(variables, coloured):
    case = write_json("a.json", {"logits": [[[0, 0]]], "labels": [[1]]})
    assert "\x1b" not in conform("run", case, "-b", "cpu", status=0).stdout
    screen, terminal = pty.openpty()
    command = [PROGRAM, "run", case, "-b", "cpu"]
    subprocess.run(command, stdout=terminal, env={"TERM": "xterm", **variables}, check=True)
    os.close(terminal)
    text = b""
    while b"skipped" not in text:
        text += os.read(screen, 4096)
    os.close(screen)
    assert (b"\x1b[" in text) == coloured
