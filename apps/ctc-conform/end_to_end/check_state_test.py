"""`check` tests the function as it is at that moment, or refuses."""

import re
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest
from test_program import PROGRAM, SOURCE, execute

START = """
import ctypes, functools, threading, types
import numpy as np
from numpy_ctc import ctc_loss as right
"""
FUNCTION = """
def ctc_loss(logits, labels, input_lengths, label_lengths, blank):
    loss, gradient = right(logits, labels, input_lengths, label_lengths, blank)
    return loss + error(), gradient
"""
# The suite is the same whatever the state, and takes most of a check's time.
CHECK = """
import ctc_conform, mine, sys
ctc_conform._check._run_suite = lambda *_: []
def check(function=mine.ctc_loss, **options):
    ctc_conform.check(function, cases=8, out="out", **options)
"""
NATIVE = """
#include <Python.h>
static PyObject* zero(PyObject* self, PyObject* none) { return PyLong_FromLong(0); }
static PyObject* one(PyObject* self, PyObject* none) { return PyLong_FromLong(1); }
static PyMethodDef methods[] = {{"zero", zero, METH_NOARGS}, {"one", one, METH_NOARGS}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "native", 0, -1, methods};
PyMODINIT_FUNC PyInit_native(void) { return PyModule_Create(&module); }
"""
# As torch.utils.cpp_extension.load does, from a folder that is not on the path.
LOAD = """
import importlib.util
def load():
    spec = importlib.util.spec_from_file_location("native", "built/native.so")
    return importlib.util.module_from_spec(spec)
"""
FLAG = "FAST = False\ndef error(): return FAST\n"


@pytest.fixture(autouse=True)
def with_the_module(monkeypatch):
    monkeypatch.setenv("CTC_CONFORM_PROGRAM", str(PROGRAM))
    monkeypatch.setenv("PYTHONPATH", f"{SOURCE}/lib/python:{SOURCE}/examples")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


def run(module, test, status):
    """What the test prints. `module` defines error(), which the function adds to its loss."""
    if "native.so" in module:
        Path("built").mkdir(exist_ok=True)
        flags = ["-shared", "-fPIC", "-I", sysconfig.get_path("include"), "-x", "c", "-"]
        execute("cc", *flags, "-o", "built/native.so", status=0, input=NATIVE)
    Path("settings.py").write_text("FAST = False\n")
    Path("mine.py").write_text(START + textwrap.dedent(module) + FUNCTION)
    Path("test.py").write_text(CHECK + test)
    return execute(sys.executable, "test.py", status=status).stderr


CHANGES = {
    "global": (FLAG, "mine.FAST = True"),
    "other module": (
        "import settings\ndef error(): return settings.FAST",
        "mine.settings.FAST = True",
    ),
    "late import": (
        "def error():\n  from settings import FAST\n  return FAST",
        "import settings; settings.FAST = True",
    ),
    "dict": ("ON = {}\ndef error(): return ON.get('fast', 0)", "mine.ON['fast'] = 1"),
    "class": ("class K: fast = 0\ndef error(): return K().fast", "mine.K.fast = 1"),
    "default": ("def error(by=0): return by", "mine.error.__defaults__ = (1,)"),
    "helper": ("def error(): return 0", "mine.error = lambda: 1"),
    "wrapped helper": (
        "def error(): return 0",
        "old = mine.error; mine.error = mine.functools.wraps(old)(lambda: old() + 1)",
    ),
    "decorated": (
        "FAST = False\n@functools.lru_cache\ndef error(): return FAST",
        "mine.FAST = True",
    ),
    "library": ("def error(): return np.cbrt(0)", "mine.np.cbrt = lambda x: 1"),
    "beside a lock": (
        """
        class Kernel:
            def __init__(self): self.lock, self.fast = threading.Lock(), False
        KERNEL = Kernel()
        def error():
            with KERNEL.lock: return KERNEL.fast
        """,
        "mine.KERNEL.fast = True",
    ),
    "removed beside a lock": (
        "ON = {'lock': threading.Lock(), 'exact': 1}\ndef error(): return 'exact' not in ON",
        "del mine.ON['exact']",
    ),
    "beside an extension": (
        LOAD + "native = load()\nFAST = False\ndef error(): return FAST and native.one()",
        "mine.FAST = True",
    ),
    "native function": (
        LOAD + "native = load()\nerror = native.zero",
        "mine.error = mine.native.one",
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_checked_and_no_change_passes(name):
    module, change = CHANGES[name]
    said = run(module, f"check()\nprint('passed', file=sys.stderr)\n{change}\ncheck()", 1)
    assert said.startswith("passed\n") and "AssertionError: The loss is wrong" in said


@pytest.mark.parametrize(
    "function", ["lambda *a: mine.ctc_loss(*a)", "mine.functools.partial(mine.ctc_loss)"]
)
def test_a_change_is_seen_through_a_function_that_is_sent_by_value(function):
    assert "The loss is wrong" in run(FLAG, f"mine.FAST = True\ncheck({function})", 1)


@pytest.mark.parametrize(
    "module",
    [
        LOAD + "native = None\ndef error():\n  global native\n  native = native or load()\n"
        "  return native.zero()",
        LOAD + "cache = {}\ndef error():\n  if 1 not in cache: cache[1] = load().zero\n"
        "  return cache[1]()",
        "libc, ready = None, False\ndef error():\n  global libc, ready\n"
        "  if not ready: libc, ready = ctypes.CDLL('libc.so.6'), True\n  return libc.abs(0)",
    ],
)
def test_native_code_that_the_function_loaded_itself_is_no_change(module):
    run(module, "mine.error()\ncheck()", 0)


def test_a_closure_may_hold_an_extension_of_its_module():
    test = "native = mine.native\ncheck(lambda *a: native.zero() or mine.ctc_loss(*a))"
    run(LOAD + "native = load()\nerror = native.zero", test, 0)


@pytest.mark.parametrize(
    ("module", "change"),
    [
        ("fast = None\ndef error(): return fast is not None", "mine.threading.Lock()"),
        (
            "fast = ctypes.CDLL('libc.so.6')\ndef error(): return not fast",
            "mine.ctypes.CDLL('libm.so.6')",
        ),
    ],
)
def test_a_change_that_cannot_be_sent_is_refused(module, change):
    said = run(module, f"mine.fast = {change}\ncheck()", 1)
    assert re.search("RuntimeError: .*mine.fast is not what loading its file gives", said)


def test_the_replay_keeps_the_change_and_sees_a_fix():
    module = "FAST, SLIP = False, 1\ndef error(): return FAST * SLIP\n"
    replay = re.search("Replay: (.*)", run(module, "mine.FAST = True\ncheck()", 1))[1]
    execute("sh", "-c", replay, status=1)
    Path("mine.py").write_text(START + module.replace("False, 1", "False, 0") + FUNCTION)
    execute("sh", "-c", replay, status=0)


def test_a_script_is_checked_as_it_is_at_the_call():
    ending = "import ctc_conform\nFAST = True\nctc_conform.check(ctc_loss, out='out')\nFAST = False"
    Path("script.py").write_text(START + FLAG + FUNCTION + ending)
    assert "The loss is wrong" in execute(sys.executable, "script.py", status=1).stderr


def test_a_function_that_takes_only_one_frame_does_not_pass():
    test = """
def one_frame(logits, *rest):
    if len(logits) > 1: raise NotImplementedError("only T = 1")
    return mine.ctc_loss(logits, *rest)
ctc_conform.check(lambda *a: one_frame(*a), cases=200)
"""
    assert re.search("RuntimeError: .*were declined.*only T = 1", run(FLAG, test, 1))


def test_a_function_is_not_its_own_baseline():
    said = run(FLAG, "mine.FAST = False\ncheck(baseline='python:./mine.py:ctc_loss')", 1)
    assert "ValueError: the baseline" in said
