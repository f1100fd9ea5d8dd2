"""The checks of a kernel in Triton's interpreter, as the program reports them."""

import ast
import os
import re
import subprocess
import unittest
from pathlib import Path

from test_support import ROOT, ProgramTest, ctc_conform, kinds, skip_without

KERNELS = Path(__file__).with_name("triton_kernels_test.py")
# For each mark that names one line.
SITES = {
    "out of bounds": "an access out of bounds at",
    "race within": "a race within a block at",
    "barrier after": "a missing barrier after",
    "barrier before": "a missing barrier before",
}
# It needs both of the work-rounds, and each test fills in line 8.
COPY = """import torch, triton, triton.language as tl
@triton.autotune([triton.Config({"BLOCK": 4}), triton.Config({"BLOCK": 8})], key=[])
@triton.jit
def copy(source, target, count, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    mask = (i < count) & (count > 0)
    value = tl.load(source + i, mask=mask)
    %s
def copied(tensor):
    copy[(1,)](tensor, target := torch.empty_like(tensor), tensor.numel())
    return target
class Copy(torch.autograd.Function):
    forward = staticmethod(lambda ctx, loss: loss.clone())
    backward = staticmethod(lambda ctx, upstream: copied(upstream))
def ctc_loss(log_probs, *rest, **options):
    return Copy.apply(torch.nn.functional.ctc_loss(log_probs, *rest, **options))
"""
PORT = """
def kernel(log_probs, *rest):
    copied(torch.ones(2))
    return torch._ctc_loss(log_probs, *rest[:4])[0]
library = torch.library.Library("aten", "IMPL")
library.impl("ctc_loss.Tensor", kernel, "AutogradCPU")
"""


def triton_python():
    """Installs Triton, if this machine has not got it yet."""
    example = subprocess.check_output([ROOT / "scripts" / "install-example", "triton"], text=True)
    return example.strip().rpartition("@")[2]


def expected_verdicts():
    """For each kernel, in their order: its marks, each with the places that have it."""
    source = KERNELS.read_text()
    kernels = [
        node
        for node in ast.parse(source).body
        if any(isinstance(item, ast.Call) for item in getattr(node, "decorator_list", ()))
    ]
    verdicts = {kernel.name: {} for kernel in kernels}
    for number, line in enumerate(source.splitlines(), 1):
        if mark := re.search(r"# expect ([^,]+)(?:, for (\w+))?", line):
            name = mark[2] or next(node.name for node in kernels if number <= node.end_lineno)
            verdicts[name].setdefault(mark[1], []).append(f"{KERNELS.name}:{number}")
    return verdicts


class Kernels(ProgramTest):
    def test_each_kernel_gets_its_verdict(self):
        verdicts = expected_verdicts()
        for frames, name in enumerate(verdicts, 2):
            self.write_case(name, logits={"shape": [frames, 1, 3], "fill": "normal"})
        backend = f"python:{KERNELS}:ctc_loss@{triton_python()}"
        results = ctc_conform("run", self.folder, "-b", backend, "--json", "-").results
        self.assertCountEqual([result["case"] for result in results], verdicts)
        for result in results:
            with self.subTest(result["case"]):
                self.expect(verdicts[result["case"]], result)

    def expect(self, marks, result):
        if "skipped" in marks:
            self.assertEqual(result["status"], "skipped", result)
            self.assertRegex(result["reason"], f"^Triton's interpreter .* {marks['skipped'][0]}\\b")
        elif "rejects-valid" in marks:
            self.assertEqual(kinds(result), {"rejects-valid"}, result)
        else:
            sites = [f"{SITES[mark]} {at}" for mark in SITES for at in marks.get(mark, ())]
            if "race" in marks:
                sites.append(f"a race between programs at {' and '.join(marks['race'])}")
            findings = result["findings"]
            self.assertCountEqual([item.get("site") for item in findings], sites, findings)
            self.assertEqual(kinds(result), {"memory-error"} if sites else set())
            self.assertEqual(result["status"], "diverged" if sites else "pass", result)


class Reports(ProgramTest):
    def backend(self, line):
        return f"python:{self.write('mine.py', COPY % line)}:ctc_loss@{triton_python()}"

    def report_on(self, line):
        words = "--out", self.folder / "bug", "--compare", "cpu", "--time", 2
        command = "report", self.write_case(), "-b", self.backend(line), *words
        self.check(1, *command, TRITON_INTERPRET="1")
        (page,) = (self.folder / "bug").rglob("report.md")
        return page

    def test_a_script_shows_a_wrong_value_in_a_shell_without_the_variable(self):
        script = self.report_on("tl.store(target + i, 2 * value, mask=mask)").with_name("repro.py")
        plain = {name: text for name, text in os.environ.items() if name != "TRITON_INTERPRET"}
        done = subprocess.run([triton_python(), script], env=plain, capture_output=True, text=True)
        self.assertEqual(done.stderr.splitlines()[-1], "The fault is there.")

    def test_no_script_claims_to_show_what_only_the_checks_can_see(self):
        page = self.report_on("tl.store(target + i, value)")
        self.assertFalse(page.with_name("repro.py").exists())
        self.assertIn("There is no repro.py", page.read_text())
        self.assertNotIn("CUDA", page.read_text())
        self.assertIn(
            "an access out of bounds at mine.py:8, in copy: in program 0, element 1 of the block "
            "stores to index 1 of the 1 in target",
            page.read_text(),
        )

    def test_values_are_still_judged_after_a_stray_load(self):
        backend = self.backend("tl.store(target + i, value + tl.load(source + 1), mask=mask)")
        run = "run", self.write_case(), "-b", backend
        (result,) = self.check(1, *run, TRITON_INTERPRET="1").results
        self.assertCountEqual(
            [(finding["kind"], finding["phase"]) for finding in result["findings"]],
            [("memory-error", "backward"), ("non-finite", "backward")],
        )

    def test_an_error_of_the_interpreter_in_some_calls_leaves_the_run_incomplete(self):
        backend = self.backend("for t in range(1): t.to(tl.int64)")
        cases = self.write_case("a"), self.write_case("b", call={"requires_grad": False})
        finished = self.check(3, "run", *cases, "-b", backend, TRITON_INTERPRET="1")
        self.assertEqual([result["status"] for result in finished.results], ["skipped", "pass"])
        self.assertIn("Triton's interpreter stopped at mine.py:8", finished.err)

    def test_with_no_gpu_and_no_interpreter_it_says_what_to_set(self):
        run = "run", self.write_case(), "-b", self.backend("pass")
        finished = self.check(3, *run, TRITON_INTERPRET="0", CUDA_VISIBLE_DEVICES="")
        self.assertIn("needs one at mine.py:10 unless TRITON_INTERPRET=1 is set", finished.err)

    def test_many_launches_in_one_call_pass(self):
        right = COPY % "tl.store(target + i, value, mask=mask)"
        loop = right.replace("copied(upstream)", "[copied(upstream) for _ in range(40)][-1]")
        backend = f"python:{self.write('mine.py', loop)}:ctc_loss@{triton_python()}"
        self.check(0, "run", self.write_case(), "-b", backend, TRITON_INTERPRET="1")

    def test_a_kernel_that_a_set_up_file_registers_is_checked(self):
        setup = self.write("port.py", COPY % "tl.store(target + i, value)" + PORT)
        run = "run", self.write_case(), "-b", f"torch@{triton_python()}", "--setup", setup
        (result,) = self.check(1, *run, TRITON_INTERPRET="1").results
        sites = [finding.get("site") for finding in result["findings"]]
        self.assertEqual(sites, ["an access out of bounds at port.py:8"])


skip_without("torch")
unittest.main()
