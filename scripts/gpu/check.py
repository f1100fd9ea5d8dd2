"""Runs every check that needs a GPU, and writes one JSON file. scripts/gpu-check starts it."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
# T, L, C and N.
SHAPES = [
    "50,10,20,4",
    "150,40,28,32",
    "150,20,5000,8",
    "500,100,500,16",
    "1500,250,32,8",
    "4000,1100,32,4",
]
EMULATED_SHAPES = ["8,3,5,2"]
SANITIZER_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")


class Incomplete(Exception):
    """A step could not run, or did not finish. That is never a pass."""


class Crashed(Incomplete):
    """For a question to cuDNN, that is an answer."""


class Checks:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.deadline = time.monotonic() + options.time
        self.machine = self.probe("describe")
        # The tests run all of this on the emulator, which the report must say.
        self.emulated = self.machine["device"] == "emulated"
        self.torch_device = "cpu" if self.emulated else "cuda"

    def execute(self, *words: object, limit: float = 120) -> subprocess.CompletedProcess[str]:
        limit = min(limit, self.deadline - time.monotonic())
        if limit <= 0:
            raise Incomplete("the time ran out")
        try:
            command = [str(word) for word in words]
            return subprocess.run(
                command,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=limit,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Incomplete(str(error)) from error

    def json_of(self, *words: object, limit: float = 120, statuses: tuple[int, ...] = (0,)) -> Json:
        finished = self.execute(*words, limit=limit)
        if finished.returncode < 0:
            raise Crashed(f"killed by signal {-finished.returncode}")
        if finished.returncode not in statuses or not finished.stdout:
            raise Incomplete(
                finished.stderr[-2000:].strip() or f"exit status {finished.returncode}"
            )
        try:
            parsed: Json = json.loads(finished.stdout)
        except json.JSONDecodeError as error:
            raise Incomplete(f"its output is not JSON: {finished.stdout[:2000]}") from error
        return parsed

    def probe(self, *words: object, limit: float = 120) -> Json:
        return self.json_of(self.options.programs / "gpu-probe", *words, limit=limit)

    def conform(self, *words: object, limit: float = 120) -> Json:
        program = self.options.programs / "ctc-conform"
        return self.json_of(program, *words, "--json", "-", limit=limit, statuses=(0, 1, 2))

    def backend_flags(self, subject: str) -> list[str]:
        if subject == "ours":
            return ["-b", "cuda-emulated" if self.emulated else "cuda"]
        if subject == "cudnn":
            return ["-b", "cudnn"]
        for backend in self.conform("backends")["backends"]:
            if backend["name"] == "libtorch" and self.torch_device in backend.get("devices", []):
                return ["-b", "libtorch", "--set", f"device={self.torch_device}"]
        return ["-b", f"torch@{self.options.python}", "--set", f"device={self.torch_device}"]

    def run_cases(self, subject: str) -> Json:
        report = self.conform("run", self.options.cases, *self.backend_flags(subject))
        return verdict_on(report)

    def fuzz(self, subject: str) -> Json:
        seconds = self.options.fuzz_time
        known = ROOT / "cases/known.json"
        flags = [
            "--seed",
            1,
            "--time",
            seconds,
            "--jobs",
            2,
            "--known",
            known,
            "--out",
            self.scratch / subject,
        ]
        report = self.conform("fuzz", *self.backend_flags(subject), *flags, limit=seconds + 60)
        for result in report["results"]:
            saved = Path(result.get("file", ""))
            if saved.is_file():
                result["saved_case"] = json.loads(saved.read_text())
        step = verdict_on(report)
        dispatch = {row["name"] for row in report["coverage"] if row["group"] == "dispatch"}
        if dispatch - {"as predicted"}:
            step["status"] = "diverged"
        return step

    def sanitize(self, tool: str) -> Json:
        program = self.options.programs / "gpu-probe"
        if self.emulated:
            raise Incomplete("compute-sanitizer needs a real GPU")
        sanitizer = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
        finished = self.execute(
            sanitizer, "--tool", tool, "--error-exitcode", 1, program, "exercise", limit=40
        )
        output = (finished.stdout + finished.stderr)[-8000:]
        if "Device not supported" in output or "SUMMARY" not in output:
            raise Incomplete(output)
        return {"status": "pass" if finished.returncode == 0 else "diverged", "output": output}

    def time_shapes(self) -> Json:
        shapes = EMULATED_SHAPES if self.emulated else SHAPES
        flags = ["--time", "0.5", *(word for shape in shapes for word in ("--shape", shape))]
        pytorch = self.backend_flags("pytorch")
        ours = self.backend_flags("ours")
        # The fields that are set send PyTorch down each of its paths. They are cuDNN's usual ones.
        for_cudnn = ["label_dtype=int32", "length_dtype=int32", "label_form=concatenated"]
        races = {
            "native": [*ours, *pytorch],
            "cudnn-v8": [*ours, *pytorch, *(f"--set={field}" for field in for_cudnn)],
            "cudnn-direct": [*ours, "-b", "cudnn"],
            "cudnn-direct-legacy": [*ours, "-b", "cudnn", "--set=cudnn_entry=legacy"],
        }
        benches = {name: self.conform("bench", *words, *flags) for name, words in races.items()}
        diverged = any(
            entry["status"] == "diverged"
            for bench in benches.values()
            for shape in bench["shapes"]
            for entry in shape["backends"].values()
        )
        return {"status": "diverged" if diverged else "measured", "benches": benches}

    def ask_pytorch(self) -> Json:
        script = Path(__file__).with_name("torch_repeats.py")
        calls = self.json_of(self.options.python, script, self.torch_device)
        return {"status": "measured", "calls": calls}

    def ask_cudnn(self) -> Json:
        # Each in a process of its own, since some may well crash it or spoil its context.
        def ask(asked: tuple[str, str, str]) -> Json:
            row = dict(zip(("question", "entry", "algorithm"), asked))
            try:
                return row | self.probe("ask", *asked, limit=20)
            except Crashed as how:
                return row | {"crashed": str(how)}
            except Incomplete as why:
                return row | {"no_answer": str(why)}

        variants = product(
            self.machine["questions"], ("v8", "legacy"), ("deterministic", "non-deterministic")
        )
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(ask, variants))
        complete = all("no_answer" not in answer for answer in answers)
        return {"status": "measured" if complete else "incomplete", "answers": answers}


def verdict_on(report: Json) -> Json:
    summary = report["summary"]
    status = "diverged" if summary["diverged"] else "pass"
    if report.get("errors") or not summary["pass"] + summary["known"] + summary["diverged"]:
        status = "incomplete"
    return {"status": status, "report": report}


def steps_of(checks: Checks) -> dict[str, Callable[[], Json]]:
    subjects = ("ours", "cudnn", "pytorch")
    # What matters most goes first, in case the time runs out.
    return {
        **{f"cases-{subject}": partial(checks.run_cases, subject) for subject in subjects},
        **{f"sanitizer-{tool}": partial(checks.sanitize, tool) for tool in SANITIZER_TOOLS},
        "timing": checks.time_shapes,
        "cudnn-questions": checks.ask_cudnn,
        "pytorch-repeats": checks.ask_pytorch,
        **{f"fuzz-{subject}": partial(checks.fuzz, subject) for subject in subjects},
    }


def save(report: Json, file: Path) -> None:
    partial_file = file.with_name(file.name + ".partial")
    partial_file.write_text(json.dumps(report, indent=1) + "\n")
    partial_file.replace(file)


def run_all(checks: Checks, out: Path) -> int:
    steps = steps_of(checks)
    results: dict[str, Json] = {
        name: {"status": "incomplete", "why": "not reached"} for name in steps
    }
    report = {
        "format": "ctc-conform/gpu-check",
        "version": 1,
        "device": checks.machine["device"],
        "emulated": checks.emulated,
        "steps": results,
    }
    save(report, out)
    for name, step in steps.items():
        start = time.monotonic()
        try:
            results[name] = step()
        except Incomplete as why:
            results[name] = {"status": "incomplete", "why": str(why)}
        results[name]["seconds"] = round(time.monotonic() - start, 1)
        print(f"{results[name]['status']:<11}{name}", flush=True)
        save(report, out)
    print(f"the report is {out}")
    statuses = {result["status"] for result in results.values()}
    return 3 if "incomplete" in statuses else int("diverged" in statuses)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the build's bin folder")
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has PyTorch")
    parser.add_argument("--cases", type=Path, default=ROOT / "cases", help="the cases to run")
    parser.add_argument("--time", type=float, default=450, help="the seconds that all checks get")
    parser.add_argument("--fuzz-time", type=float, default=30, help="the seconds for each fuzz")
    parser.add_argument("--out", type=Path, default=Path("gpu-check.json"), help="the report")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            return run_all(Checks(options, Path(scratch)), options.out)
        except Incomplete as why:
            print(why, file=sys.stderr)
            return 3
        except OSError as error:
            print(f"error: {error}", file=sys.stderr)
            return 2


if __name__ == "__main__":
    sys.exit(main())
