"""No worker leaves OpenMP's marker in /dev/shm, where enough of them stop LibTorch starting."""

import contextlib
import os
import re
import subprocess
import time
import unittest
from pathlib import Path
from unittest import mock

from test_support import PROGRAM, ProgramTest, pinned, skip_without

WORKER = PROGRAM.with_name("ctc-conform-worker-libtorch")


def llvm_openmp():
    """The file that the LibTorch worker loads. GNU's OpenMP makes no marker."""
    listing = subprocess.run(["ldd", WORKER], capture_output=True, text=True).stdout
    files = [Path(name) for name in re.findall(r"=> (.*/lib\w?omp[^/]*) \(", listing)]
    return next((file for file in files if b"__KMP_REGISTERED_LIB" in file.read_bytes()), None)


def children_of(process):
    children = set()
    with contextlib.suppress(OSError):
        for file in Path(f"/proc/{process}/task").glob("*/children"):
            children.update(file.read_text().split())
    return children


def markers_of(processes):
    patterns = [f"__KMP_REGISTERED_LIB_{process}_*" for process in processes]
    return [file for pattern in patterns for file in Path("/dev/shm").glob(pattern)]


OPENMP = llvm_openmp()


@unittest.skipUnless(OPENMP, "this build has no LibTorch that uses LLVM's OpenMP")
class Markers(ProgramTest):
    def expect_no_marker(self, *arguments):
        """Each invalid call gets a forked worker. All workers end by SIGKILL."""
        invalid = {"blank": 7, "expect": {"invalid": True}, "call": {"pad_value": list(range(6))}}
        command = [PROGRAM, "run", self.write_case(), self.write_case("bad", **invalid), *arguments]
        processes = set()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as program:
            while program.poll() is None:
                processes |= children_of(program.pid)
                time.sleep(0.005)
        self.assertEqual(program.returncode, 0)
        self.assertGreater(len(processes), 2)
        self.assertEqual(markers_of(processes), [])

    def test_libtorch(self):
        self.expect_no_marker("-b", "libtorch")

    def test_torch(self):
        # PyPI's PyTorch has GNU's OpenMP, so this stands in for conda's.
        source = f"import ctypes, torch\nctypes.CDLL({str(OPENMP)!r}).omp_get_max_threads()"
        self.expect_no_marker("-b", pinned("torch"), "--setup", self.write("setup.py", source))

    def test_a_worker_that_dies_while_starting(self):
        log = self.write("workers", "")
        source = f"""import ctypes, os
ctypes.CDLL({str(OPENMP)!r}).omp_get_max_threads()
print(os.getpid(), file=open({str(log)!r}, "a"))
os._exit(1)"""
        flags = ["-b", pinned("torch"), "--setup", self.write("setup.py", source)]
        subprocess.run([PROGRAM, "run", self.write_case(), *flags], capture_output=True)
        workers = Path(log).read_text().split()
        self.assertTrue(workers)
        self.assertEqual(markers_of(workers), [])

    def test_each_fork_on_the_way_to_a_worker(self):
        # OpenMP makes a marker in each forked child, even in one that only forks again.
        log = self.write("forks", "")
        source = f"""import ctypes, os
ctypes.CDLL({str(OPENMP)!r}).omp_get_max_threads()
os.register_at_fork(after_in_child=lambda: print(os.getpid(), file=open({str(log)!r}, "a")))"""
        folder = Path(self.write("sitecustomize.py", source)).parent
        with mock.patch.dict(os.environ, PYTHONPATH=str(folder)):
            self.expect_no_marker("-b", pinned("torch"))
        forks = Path(log).read_text().split()
        self.assertGreater(len(forks), 6)
        self.assertEqual(markers_of(forks), [])


skip_without("torch")
unittest.main()
