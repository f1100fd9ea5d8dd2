"""Takes four of PyTorch's fixes out of copies of its LossCTC.cu, and sees that fuzzing finds each.

The file is the one that scripts/install-backend torch-emulated fetches.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERSION = "2.6.0"
KERNEL = "aten/src/ATen/native/cuda/LossCTC.cu"
SECONDS = 60


@dataclass
class Fault:
    # Each is a pattern that occurs once, and its replacement. They keep every line's number.
    edits: list[tuple[str, str]]
    # What a new bug's message must hold to be this fault.
    symptom: str


FAULTS = {
    # The index of a label steps by the wrong side of the block.
    "27442": Fault([(r"(int64_t s = .*blockDim\.)x(; // note)", r"\1y\2")], "the gradient is"),
    # The spare threads of the beta kernel read the lengths before they return.
    "140777": Fault(
        [
            (
                r"(  if \(b >= batch_size\)\n.*\n\n)((?:  int64_t .*\n){5}\n)(?=  if \(input_l)",
                r"\2\1",
            )
        ],
        "out of bounds.*log_beta_gpu_kernel",
    ),
    # Beta is not filled first, and its kernel leaves one state and the last frame unwritten.
    "21244": Fault(
        [(r"log_beta\.fill_\(neginf\);", ""), (r"\(s >= (2 \* target_length \+ 1\))", r"(s > \1")],
        "unwritten|the gradient is nan",
    ),
    # The beta kernel overwrites the last frame of a sample that is shorter than the batch.
    "14401": Fault([(r"(\(s < 2 \* max_target_length \+ 1\)) &&", r"\1 ||")], "gradient|log_beta"),
}


def plant(fault: Fault, tree: Path) -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache = Path(os.environ.get("CTC_CONFORM_CACHE") or caches / "ctc-conform")
    shutil.copytree(cache / "backends" / f"torch-emulated-{VERSION}", tree)
    source = (tree / KERNEL).read_text(encoding="utf-8")
    for pattern, replacement in fault.edits:
        source, count = re.subn(pattern, replacement, source)
        if count != 1:
            sys.exit(f"error: {pattern} occurs {count} times in {KERNEL}")
    (tree / KERNEL).write_text(source, encoding="utf-8")
    return tree / KERNEL


def is_found(number: str, options: argparse.Namespace, folder: Path) -> bool:
    fault = FAULTS[number]
    backend = f"torch-emulated:{plant(fault, folder / number)}"
    # The build comes first, so that the seconds that are printed leave it out.
    subprocess.run([options.program, "backends", "-b", backend], check=True, capture_output=True)
    command = [options.program, "fuzz", "-b", backend, "--known", "built-in", "--json", "-"]
    command += ["--time", SECONDS, "--seed", options.seed, "--stop-at-first", "--shrink-time", 10]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=folder)
    report = json.loads(done.stdout)
    new = [bug for bug in report["bugs"] if bug["status"] == "diverged"]
    for bug in new:
        if re.search(fault.symptom, bug["message"]):
            took = f"{report['summary']['seconds']:.0f} s, with the start and the shrinking"
            print(f"pytorch#{number}: found at case {bug['first_case']} in {took}")
            print(f"  {bug['message']}; it {bug['trigger_text']}")
            return True
    print(f"pytorch#{number}: NOT FOUND in {SECONDS} s; new: {[bug['message'] for bug in new]}")
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", help=f"of {', '.join(FAULTS)}; all by default")
    parser.add_argument("--program", type=Path, default=ROOT / "scripts" / "ctc-conform")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    options.program = options.program.absolute()
    for number in set(options.numbers) - set(FAULTS):
        parser.error(f"there is no fault {number}")
    subprocess.run([ROOT / "scripts/install-backend", f"torch-emulated@{VERSION}"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        found = [is_found(number, options, Path(folder)) for number in options.numbers or FAULTS]
    return 0 if all(found) else 1


if __name__ == "__main__":
    sys.exit(main())
