"""Builds C++ and CUDA against this interpreter's PyTorch, with ctc-conform-emulator-build."""

from __future__ import annotations

import subprocess
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import torch
from ctc_conform_worker.contract import UnavailableError
from ctc_conform_worker.extra_time import waiting_for_build
from torch.utils import cpp_extension

_HERE = Path(__file__).parent
_SECONDS_BEFORE_SLOW = 10  # A build that is in the cache is found sooner, as a rule.


@dataclass
class Builder:
    prefix: Path  # The folder that has our bin and lib.
    # Our own libraries, which every later one is linked to.
    libraries: list[str] = field(default_factory=list)
    # It is kept, since code that catches it would go on to test a fallback in place of its kernel.
    failure: UnavailableError | None = None

    def fail(self, problem: str, remedy: str = "") -> NoReturn:
        self.failure = self.failure or UnavailableError(problem, remedy)
        raise self.failure

    def build(
        self,
        files: Sequence[str],
        cuda_flags: Sequence[str] = (),
        host_flags: Sequence[str] = (),
        link_flags: Sequence[str] = (),
        is_checked: bool = True,
    ) -> str:
        """The path of the library. Flags are written as for nvcc."""
        if self.failure:
            raise self.failure
        command = [str(self.prefix / "bin" / "ctc-conform-emulator-build")]
        command += [] if is_checked else ["--unchecked"]
        command += ["--files", *files]
        command += ["--cuda-flags", *_compile_flags(), *cuda_flags]
        command += ["--host-flags", *_compile_flags(), *host_flags]
        command += ["--link-flags", *self.libraries, *_link_flags(), *link_flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, errors="replace") as process:
            try:
                printed, _ = process.communicate(timeout=_SECONDS_BEFORE_SLOW)
            except subprocess.TimeoutExpired:
                waiting_for_build()
                printed, _ = process.communicate()
        if process.returncode != 0:
            problem, _, remedy = printed.partition("\n")
            self.fail(problem or f"the build ended with {process.returncode}", remedy)
        return printed


def _compile_flags() -> list[str]:
    # Our stand-ins come first, so that they hide PyTorch's headers of the same names.
    folders = [_HERE / "include", *cpp_extension.include_paths(), sysconfig.get_path("include")]
    # Before 2.9, pybind11 shares its types only with a module that names PyTorch's compiler.
    pybind11: list[str] = getattr(cpp_extension, "_get_pybind11_abi_build_flags", list)()
    return [
        "-std=c++20",
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE",
        *(flag.replace("\\", "") for flag in pybind11),
        *(f"-isystem{folder}" for folder in folders),
    ]


def _link_flags() -> list[str]:
    folders = [f"-L{folder}" for folder in cpp_extension.library_paths()]
    return [*folders, "-lc10", "-ltorch_cpu", "-ltorch_python"]
