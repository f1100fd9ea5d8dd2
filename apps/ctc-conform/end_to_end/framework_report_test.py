"""Bug reports on real faults of the real frameworks."""

import ast
import sys
from pathlib import Path

import pytest
from test_program import BUILD, CASES, conform, execute, installed_python, outcomes

# Each stands for a release that has fixed the fault.
FIXES = {
    "torch": """
import torch.nn.functional as F
faulty = F.ctc_loss
F.ctc_loss = lambda x, *rest, **options: faulty(x.clamp(min=-1e4), *rest, **options)
""",
    "tensorflow": """
import tensorflow as tf
faulty = tf.nn.ctc_loss
def fixed(labels, x, *rest, **options):
    return faulty(labels, tf.where(tf.math.is_finite(x), x, 0), *rest, **options)
tf.nn.ctc_loss = fixed
""",
    "optax": """
import jax.numpy as jnp, optax
faulty = optax.ctc_loss
optax.ctc_loss = lambda x, *rest, **options: faulty(jnp.nan_to_num(x), *rest, **options)
""",
}


def report(case, backend, status=1):
    flags = ["--out", "bug", "--json", "out.json", "--compare", "cpu", "--confirm-time", 3600]
    conform("report", CASES / f"{case}.json", "-b", backend, *flags, status=status)
    return Path("bug/report.md").read_text()


def packages_imported_by(script):
    names = set()
    for node in ast.walk(ast.parse(script)):
        if isinstance(node, ast.Import):
            names |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names.add(node.module)
    return names - sys.stdlib_module_names


@pytest.mark.parametrize(
    ("framework", "case", "packages", "heading"),
    [
        ("torch", "numerics/masked-class", {"torch"}, "PyTorch version: "),
        ("tensorflow", "lengths/nan-in-padded-frame", {"tensorflow"}, "## Standalone code"),
        ("optax", "lengths/nan-in-padded-frame", {"optax", "jax"}, "jaxlib: "),
    ],
)
def test_script_stands_alone_shows_the_fault_and_passes_once_it_is_fixed(
    framework, case, packages, heading
):
    python = installed_python(framework)
    text = report(case, f"{framework}@{python}")
    assert outcomes("out.json") == {"repro.py": "reproduced"}
    assert heading in text
    assert "got:   [nan" in text
    script = Path("bug/repro.py").read_text()
    assert len(script.splitlines()) < 40
    assert packages_imported_by(script) == packages
    execute(python, "-c", FIXES[framework] + script, status=0)


def test_libtorch_gets_the_call_in_python_and_in_cpp():
    installed_python("torch")
    if not (BUILD / "bin/ctc-conform-worker-libtorch").exists():
        pytest.skip("this build has no LibTorch")
    text = report("numerics/unnormalised-scores", "libtorch")
    assert outcomes("out.json") == {"repro.py": "reproduced", "repro.cpp": "reproduced"}
    assert "<https://github.com/pytorch/pytorch/issues/52241>" in text
