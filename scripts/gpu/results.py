"""The two files that come back: the report, and an archive of the findings' folders and the logs.

Each is replaced whole as the run goes on, so a run that is killed leaves both.
"""

import contextlib
import io
import itertools
import json
import os
import tarfile
from pathlib import Path

from commands import Json

# A borrowed machine may return no file above 16 MiB. The rest is for what gzip holds back.
MOST_BYTES = 15 << 20


def replace(file: Path, content: bytes) -> None:
    partial = file.with_name(file.name + ".partial")
    partial.write_bytes(content)
    partial.replace(file)


def files_under(folder: Path) -> dict[Path, tuple[int, int]]:
    """Each one's size and time. Steps are still writing, so a file may vanish at any moment."""
    files = {}
    for parent, _, names in os.walk(folder):
        for file in (Path(parent, name) for name in names):
            with contextlib.suppress(FileNotFoundError):
                status = file.stat()
                files[file.relative_to(folder)] = (status.st_size, status.st_mtime_ns)
    return files


def is_of_a_finding(file: Path) -> bool:
    """As in fuzz-cudnn/findings/NAME/case.json."""
    return len(file.parts) > 3 and file.parts[1] == "findings"


def pack(folder: Path, sizes: dict[Path, int]) -> tuple[bytes, list[str]]:
    """The archive, and the files that did not fit. Findings go first, and small files first."""
    left_out = []
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=3, dereference=True) as archive:
        for file in sorted(sizes, key=lambda file: (not is_of_a_finding(file), sizes[file])):
            if packed.tell() + sizes[file] > MOST_BYTES:
                left_out.append(str(file))
                continue
            with contextlib.suppress(FileNotFoundError):
                entry = archive.gettarinfo(folder / file, str(file))
                content = (folder / file).read_bytes()
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue(), left_out


def encode(report: Json) -> bytes:
    """If that is too large, the steps' own reports go, the largest first. The archive has them."""
    steps = report["steps"].values()
    while True:
        content = json.dumps(report, indent=1).encode() + b"\n"
        with_reports = [step for step in steps if "report" in step]
        if len(content) <= MOST_BYTES or not with_reports:
            return content
        largest = max(with_reports, key=lambda step: len(json.dumps(step["report"])))
        largest["report_left_out"] = True
        del largest["report"]


def archive_of(report: Path) -> Path:
    return report.with_name(f"{report.stem}-findings.tar.gz")


def set_aside(report: Path) -> Path | None:
    """Gives an earlier run's two files the first number that is free. Returns the report's name."""
    if not report.is_file() and not archive_of(report).is_file():
        return None
    names = (report.with_stem(f"{report.stem}-{number}") for number in itertools.count(1))
    earlier = next(name for name in names if not name.exists() and not archive_of(name).exists())
    with contextlib.suppress(FileNotFoundError):
        archive_of(report).rename(archive_of(earlier))
    with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
        report.rename(earlier)
        stated = json.loads(earlier.read_bytes())
        if "archive" in stated:
            stated["archive"] = archive_of(earlier).name
            replace(earlier, json.dumps(stated, indent=1).encode() + b"\n")
    return earlier


class Results:
    def __init__(self, out: Path, work: Path, step_names: list[str], rehearsal: bool) -> None:
        self.out = out
        self.archive = archive_of(out)
        self.work = work
        self.steps: dict[str, Json] = {
            name: {"status": "incomplete", "why": "it was not reached, or did not end"}
            for name in step_names
        }
        self.report: Json = {
            "format": "ctc-conform/gpu-check",
            "version": 1,
            "device": "unknown",
            "emulated": rehearsal,
            "rehearsal": rehearsal,
            "archive": self.archive.name,
            "left_out": [],
            "steps": self.steps,
        }
        self._saved_findings: dict[Path, tuple[int, int]] = {}

    def save(self, only_for_findings: bool = False) -> None:
        files = files_under(self.work)
        findings = {file: state for file, state in files.items() if is_of_a_finding(file)}
        if only_for_findings and findings == self._saved_findings:
            return
        self._saved_findings = findings
        # From the disk, since a step that was killed has no report to name them.
        folders = sorted({Path(*file.parts[:3]) for file in findings})
        for name, step in self.steps.items():
            if own := [str(folder) for folder in folders if folder.parts[0] == name]:
                step["findings"] = own
        sizes = {file: size for file, (size, _) in files.items()}
        archive, self.report["left_out"] = pack(self.work, sizes)
        replace(self.archive, archive)
        replace(self.out, encode(self.report))

    def exit_status(self) -> int:
        statuses = {step["status"] for step in self.steps.values()}
        return 3 if "incomplete" in statuses else int("diverged" in statuses)
