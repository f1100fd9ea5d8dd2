"""A plugin that takes log-probs, and so has no softmax of its own."""

from pathlib import Path

import pytest
from test_program import (
    REPEATED_LABEL,
    SOURCE,
    campaign,
    conform,
    execute,
    outcomes,
    read_json,
    write_json,
)

# The example normalises its input. This takes that out of its loss and its gradient again.
PLUGIN = """
#define ctc_conform_loss_f32 from_logits
#define ctc_conform_describe describe_example
#include <example.c>
#undef ctc_conform_loss_f32
#undef ctc_conform_describe
int ctc_conform_loss_f32(int T, int N, int C, int W, int blank, const float* x, const int* labels,
                         const int* frames, const int* lengths, const float* up, float* loss,
                         float* gradient) {
  const int status = from_logits(T, N, C, W, blank, x, labels, frames, lengths, up, loss, gradient);
  for (int n = 0; n < N && status == 0; ++n) {
    for (int t = 0; t < frames[n]; ++t) {
      const size_t row = (size_t)(t * N + n) * C;
      double sum = 0;
      for (int c = 0; c < C; ++c) sum += exp(x[row + c]);
      loss[n] -= log(sum);
      for (int c = 0; c < C; ++c) gradient[row + c] -= TERM * up[n] * exp(x[row + c]) / sum;
    }
  }
  FAULT;
  return status;
}
void ctc_conform_describe(struct ctc_conform_conventions* c) { c->input = INPUT; }
"""


def build(term=1, fault="", declared="CTC_CONFORM_LOG_PROBS"):
    flags = f"-DTERM={term}", f"-DFAULT={fault}", f"-DINPUT={declared}", "-shared", "-fPIC", "-O1"
    source = "-I", SOURCE / "lib/backends/plugin", "-x", "c", "-", "-lm"
    execute("cc", *flags, *source, "-o", "mine.so", status=0, input=PLUGIN)
    return "plugin:mine.so"


def findings(backend):
    case = write_json("case.json", {**REPEATED_LABEL, "input_lengths": [8, 9]})
    conform("run", case, "-b", backend, "--json", "out.json", status=1)
    return read_json("out.json")["results"][0]["findings"]


@pytest.mark.parametrize("term", [1, 0], ids=["the true derivative", "PyTorch's"])
def test_either_gradient_passes(term):
    conform(*campaign(build(term), 1500, "--profile", "tiny"), status=0)


def test_it_fails_without_the_declaration():
    assert findings(build(declared="CTC_CONFORM_LOGITS"))[0]["kind"] == "wrong-loss"


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("gradient[1] += 0.01", "wrong-gradient"),
        ("gradient[(T - 1) * N * C] = 1", "wrong-gradient"),
        ("((float*)x)[0] = 1", "memory-error"),
    ],
    ids=["a real frame", "a padded frame", "its input"],
)
def test_the_softmax_hides_no_fault_in(fault, kind):
    assert findings(build(fault=fault))[0]["kind"] == kind


def test_its_scripts_show_a_fault_and_then_its_fix():
    backend = build(fault="if (T * N > 0) gradient[0] += 0.5")
    case = write_json("case.json", REPEATED_LABEL)
    conform("report", case, "-b", backend, "--out", "bug", "--json", "out.json", status=1)
    assert outcomes("out.json") == {"repro.py": "reproduced", "repro.cpp": "reproduced"}
    build()
    execute("python3", "repro.py", cwd="bug", status=0)
    command = Path("bug/repro.cpp").read_text().splitlines()[0].removeprefix("//")
    execute("bash", "-c", command, cwd="bug", status=0)


def test_an_unknown_input_is_refused():
    assert "CTC_CONFORM_LOG_PROBS" in conform("run", "-b", build(declared=7), status=3).stderr
