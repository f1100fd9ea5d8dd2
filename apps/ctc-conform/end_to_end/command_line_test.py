import os
import pty
import re
import shlex
import shutil
import subprocess

import pytest
from test_program import PROGRAM, SOURCE, conform, execute, write_json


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
    assert "\x1b" not in conform("run", case, "-b", "cpu", "-v", status=0).stdout
    screen, terminal = pty.openpty()
    command = [PROGRAM, "run", case, "-b", "cpu", "-v"]
    subprocess.run(command, stdout=terminal, env={"TERM": "xterm", **variables}, check=True)
    os.close(terminal)
    text = b""
    while b"skipped" not in text:
        text += os.read(screen, 4096)
    os.close(screen)
    assert (b"\x1b[" in text) == coloured


def test_help_comes_however_it_is_asked_for():
    assert conform(status=2).stdout == conform("--help", status=0).stdout
    assert conform("help", status=0).stdout == conform("--help", status=0).stdout
    assert conform("help", "run", status=0).stdout == conform("run", "--help", status=0).stdout


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("fuz", "fuzz"),
        ("help evl", "eval"),
        ("fuzz --tiem 5", "--time"),
        ("eval --strct", "--strict"),
    ],
)
def test_a_mistyped_word_gets_a_suggestion(words, meant):
    assert f'did you mean "{meant}"' in conform(*words.split(), status=2).stderr


@pytest.mark.parametrize(
    ("time", "status"), [("5m", 0), ("1h30m", 0), ("2.5s", 0), ("5x", 2), ("m", 2), ("1m-3s", 2)]
)
def test_a_time_may_have_units(time, status):
    conform("fuzz", "-b", "cpu", "--cases", 1, "--time", time, status=status)


COMPLETE = {
    "bash": 'eval "$(ctc-conform completion bash)"; COMP_WORDS=($0); '
    "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
    '$(complete -p ctc-conform | sed "s/.*-F //; s/ .*//"); echo "${COMPREPLY[@]}"',
    "fish": "ctc-conform completion fish | source; complete -C $argv",
    # zsh completes only on a terminal.
    "zsh": "zmodload zsh/zpty; zpty z zsh -f; zpty -w z 'autoload compinit; compinit -Du; "
    "source <(ctc-conform completion zsh); echo RE$?ADY'; zpty -r z said '*RE0ADY*'; "
    "zpty -w z \"$0\"$'\\t\\C-aecho ${:-GOT} '; zpty -r z said '*GOT ctc-conform*\n'; echo $said",
}


@pytest.mark.parametrize("shell", COMPLETE)
@pytest.mark.parametrize(
    ("typed", "word"),
    [("shr", "shrink"), ("fuzz --stop", "--stop-at-first"), ("run -b libt", "libtorch")],
)
def test_each_shell_completes(shell, typed, word, monkeypatch):
    if shutil.which(shell) is None:
        pytest.skip(f"it needs {shell}, which scripts/test installs")
    monkeypatch.setenv("PATH", f"{PROGRAM.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", os.getcwd())
    line = f"ctc-conform {typed}"
    assert word in execute(shell, "-c", COMPLETE[shell], line, status=0, timeout=60).stdout
