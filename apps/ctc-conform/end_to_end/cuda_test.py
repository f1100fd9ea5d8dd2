"""A user's CUDA file on the emulator, with each kind of fault planted in the example."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from test_program import (
    BUILD,
    REPEATED_LABEL,
    SOURCE,
    campaign,
    conform,
    execute,
    read_json,
    write_json,
)

EXAMPLE = (SOURCE / "examples/cuda_ctc.cu").read_text()
BACKEND = "cu-emulated:ctc.cu"
STORE = "table[batch.cell(n, t, s)] = arriving;"
ADD = "atomicAdd(&gradient[element], -upstream[n] * posterior);"
FRAME_BARRIER = "__syncthreads();  // The frame is done."

# What is replaced, and by what; the kind of fault; and words of the line at which it lies.
FAULTS = {
    "global-bounds": ("s / 2] :", "s / 2 + 1] :", "an access out of bounds", "s / 2 + 1"),
    "shared-bounds": (
        "<true><<<size, walkers, states",
        "<true><<<size, walkers, (states - 1)",
        "an access out of bounds",
        "ids[s] = s % 2",
    ),
    "unwritten": ("gradient[start + c] = 0", "gradient[start + c] *= 0", "unwritten", "*= 0"),
    "race-in-warp": (ADD, "gradient[element] -= upstream[n] * posterior;", "a race", "-= upstream"),
    "race-in-block": (FRAME_BARRIER, "__syncwarp();", "a race", STORE),
    "race-in-grid": (
        "if (place > length ||",
        "if (place == 0) ((float*)alpha)[0] = 0;\n  if (place > length ||",
        "a race",
        "((float*)alpha)[0] = 0",
    ),
    "divergent-barrier": (
        FRAME_BARRIER,
        "if (threadIdx.x < 64 || step % 2) __syncthreads();\n else __syncthreads();",
        "a divergent barrier",
        "threadIdx.x < 64",
    ),
    "block-limit": (
        "walkers = min(states, kMostThreads)",
        "walkers = states",
        "a launch over the limits",
        "walk<false>",
    ),
    "host-reads-device": (
        "const int states = 2 * width + 1;",
        "const int states = 2 * max(width, label_lengths[0]) + 1;",
        "a host access",
        "label_lengths[0]",
    ),
    "device-reads-host": (
        "  const int samples =",
        "  int on_host = blank;\n  Batch other = batch;\n  other.input_lengths = &on_host;\n"
        "  write_losses<<<1, 1>>>(other, log_probs, beta, loss);\n  const int samples =",
        "outside device memory",
        "if (batch.input_lengths[n] > 0)",
    ),
    # The spare threads of the last block read past the lengths.
    "pytorch-140777": (
        "  if (n >= batch.size) return;\n  const int length = batch.label_lengths[n];",
        "  const int length = batch.label_lengths[n];  // Early.\n  if (n >= batch.size) return;",
        "an access out of bounds",
        "// Early.",
    ),
    # Cells of beta that no path reaches are never written.
    "pytorch-21244": (
        STORE,
        "if (!kBackward || step > 0 || behind < 2) " + STORE,
        "unwritten",
        "return table[",
    ),
}
# These break no rule of CUDA. What is replaced, by what, and what the wrong gradient needs.
WRONG_GRADIENTS = {
    # The index of a label takes the wrong axis of the grid.
    "pytorch-27442": ("place = blockIdx.y *", "place = blockIdx.z *", "L ≥ 1024"),
    # The gradient of a short sample is cleared from its batch's last frame, and not from its own.
    "pytorch-14401": (
        "t < batch.input_lengths[n]; ++t) {",
        "t < 2 * batch.input_lengths[n] - batch.frames; ++t) {",
        "a padded frame",
    ),
}


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("CTC_CONFORM_CACHE", str(tmp_path_factory.mktemp("cache")))


def plant(old="", new=""):
    assert old in EXAMPLE
    source = EXAMPLE.replace(old, new, 1)
    Path("ctc.cu").write_text(source)
    return source


def first_bug():
    conform(
        *campaign(BACKEND, 300, "--stop-at-first", "--shrink-time", 3, "--json", "out.json"),
        status=1,
    )
    return read_json("out.json")["bugs"][0]


def run(backend=BACKEND, *flags, status):
    return conform(
        "run", write_json("case.json", REPEATED_LABEL), "-b", backend, *flags, status=status
    )


def test_the_example_passes_and_is_labelled_emulated():
    plant()
    needs = "--require", "graph_capture=true", "--require", "path=emulated", "--json", "out.json"
    conform(*campaign(BACKEND, 300, *needs), status=0)
    report = read_json("out.json")
    assert report["campaign"]["reached"]["label_length"] > 1024
    assert report["summary"]["compared"] > 260
    run(BACKEND, "--require", "device=cuda", status=3)


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_found_at_its_line(name):
    old, new, kind, words = FAULTS[name]
    lines = plant(old, new).splitlines()
    bug = first_bug()
    assert kind in bug["site"]
    assert any(words in lines[int(line) - 1] for line in re.findall(r"ctc\.cu:(\d+)", bug["site"]))


@pytest.mark.parametrize("name", WRONG_GRADIENTS)
def test_a_planted_wrong_gradient_is_found_with_its_trigger(name):
    old, new, needs = WRONG_GRADIENTS[name]
    plant(old, new)
    bug = first_bug()
    assert bug["kind"] == "wrong-gradient"
    assert needs in bug["trigger_text"] or bug["cut_short"] and bug["facts"]["label_length"] >= 1024


def test_an_accepted_race_leaves_the_values_judged_and_hides_no_other_line():
    race = FAULTS["race-in-warp"][:2]
    source = plant(*race)
    conform("accept", first_bug()["file"], "--known", "known.json", "--reason", "Ours.", status=0)
    known = "--profile", "tiny", "--known", "known.json", "--json", "out.json"
    conform(*campaign(BACKEND, 100, *known), status=0)
    assert read_json("out.json")["summary"]["compared"] > 80
    Path("ctc.cu").write_text(source.replace(FRAME_BARRIER, ""))
    conform(*campaign(BACKEND, 100, *known), status=1)


@pytest.mark.skipif(
    os.geteuid() != 0 or bool(os.environ.get("CTC_SANITIZERS")),
    reason="it becomes a user who has no other process, and the sanitizers need threads",
)
def test_too_few_processes_accuse_neither_the_file_nor_a_known_fault(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("CTC_CONFORM_CACHE", f"{folder}/cache")
        for part in ("include", "share/ctc-conform/cuda-emulator"):
            shutil.copytree(BUILD / part, part)
        Path("bin").mkdir()
        for name in ("ctc-conform", "ctc-conform-worker-cu-emulated"):
            shutil.copy(BUILD / "bin" / name, "bin")
        plant(*FAULTS["race-in-warp"][:2])

        def fuzz_with(processes, status):
            stranger = "setpriv", "--reuid=60010", "--regid=60000", "--clear-groups"
            words = campaign(BACKEND, 20, "--profile", "tiny", "--shrink-time", 1)
            limit = "prlimit", f"--nproc={processes}"
            return execute(*limit, *stranger, "bin/ctc-conform", *words, status=status)

        assert "too little room to compile" in fuzz_with(2, status=3).stderr
        assert "a race at ctc.cu" in fuzz_with(500, status=1).stdout
        short = fuzz_with(2, status=3)
        assert "too few processes" in short.stderr
        assert "new bug in" not in short.stdout


def test_a_compiler_that_runs_out_of_room_does_not_accuse_the_file(monkeypatch):
    plant()
    Path("bad.cu").write_text('static_assert(false, "a block would run out of memory");\n')
    assert "it does not compile" in run("cu-emulated:bad.cu", status=3).stderr
    Path("cxx").write_text("#!/bin/sh\necho 'cc1plus: error: No space left on device'; exit 1\n")
    Path("cxx").chmod(0o755)
    monkeypatch.setenv("CXX", "./cxx")
    assert "too little room to compile: cc1plus" in run(status=3).stderr


def test_further_files_and_flags_and_a_build_that_is_redone_only_after_a_change():
    plant("loss[n] = -total;", "loss[n] = -total + kOffset;")
    Path("ctc.cu").write_text('#include "offset.h"\nint more();\n' + Path("ctc.cu").read_text())
    Path("my headers").mkdir()
    header = Path("my headers/offset.h")
    header.write_text("constexpr float kOffset = OFFSET;\n")
    Path("more.cpp").write_text(
        "#include <vector>\nint more() { return std::vector<int>(1)[0]; }\n"
    )
    backend = f"{BACKEND},more.cpp,-Imy headers,-DOFFSET=0"
    run(backend, status=0)
    (library,) = Path(os.environ["CTC_CONFORM_CACHE"]).glob("builds/*/library.so")
    built = library.stat().st_mtime_ns
    run(backend, status=0)
    assert library.stat().st_mtime_ns == built
    header.write_text("constexpr float kOffset = OFFSET + 1;\n")
    run(backend, status=1)


def test_what_does_not_compile_or_is_lacking_is_named_with_the_users_line():
    def line_of(source, words):
        return f"ctc.cu:{source[: source.index(words)].count(chr(10)) + 1}"

    source = plant("loss[n] = -total;", "loss[n] = -totl;")
    assert line_of(source, "totl") in run(status=3).stderr
    plant("#include <cmath>", "#include <cub/cub.cuh>")
    assert re.search("cub/cub.cuh.*no CUB", run(status=3).stderr, re.DOTALL)
    source = plant("loss[n] = -total;", 'asm("neg.f32 %0, %1;" : "=f"(loss[n]) : "f"(total));')
    finished = run(status=3)
    assert (
        f"lacks inline PTX, as at {line_of(source, 'neg.f32')}" in finished.stdout + finished.stderr
    )


@pytest.mark.skipif(not shutil.which("nvcc"), reason="it needs nvcc")
def test_nvcc_builds_the_example():
    plant()
    Path("bad.cu").write_text("\nint broken = ;\n")
    assert "bad.cu(2)" in run("cu:bad.cu", status=3).stderr
    conform(
        "backends",
        "-b",
        "cu:ctc.cu",
        "--json",
        "out.json",
        status=0 if Path("/dev/nvidia0").exists() else 3,
    )
    assert len(list(Path(os.environ["CTC_CONFORM_CACHE"]).glob("builds/*/library.so"))) == 1


def test_a_plugin_on_a_fake_device_has_guard_zones_and_events(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "tests/fake-driver"))
    monkeypatch.setenv("FAKE_INIT_STATUS", "0")
    source = """
#define ctc_conform_loss_f32 on_host
#include <example.c>
int ctc_conform_loss_device_f32(int T, int N, int C, int W, int blank, const float* x, const int* y,
    const int* frames, const int* lengths, const float* up, float* loss, float* gradient,
    void* stream) {
  loss[N - 1 + PAST] = 0;
  return stream ? on_host(T, N, C, W, blank, x, y, frames, lengths, up, loss, gradient) : 1;
}"""
    flags = ["-shared", "-fPIC", "-I", SOURCE / "lib/backends/plugin", "-x", "c", "-", "-lm"]
    for past in (0, 1):
        execute("cc", *flags, f"-DPAST={past}", "-o", f"{past}.so", status=0, input=source)
    run("plugin:0.so", "--require", "device=cuda", status=0)
    assert "wrote past the end of the loss buffer" in run("plugin:1.so", status=1).stdout
    conform("bench", "-b", "plugin:0.so", "--shape", "4,1,3,1", "--time", 0.01, status=0)
