"""A plugin that is wrong, crashes or declines under the conditions that a test chooses."""

from test_program import SOURCE, execute

ADDS_A_QUARTER = "loss[n]+0.25f"


def plugin_with(file: str = "mine.so", **conditions: str) -> str:
    """The backend's name. lib/testing/conditions.c explains the conditions."""
    if "LOSS_IF" in conditions:
        conditions.setdefault("LOSS", ADDS_A_QUARTER)
    flags = ["-shared", "-fPIC", "-O1", "-I", SOURCE / "lib/backends/plugin"]
    flags += [f"-D{name}={value}" for name, value in conditions.items()]
    execute("cc", *flags, SOURCE / "lib/testing/conditions.c", "-lm", "-o", file, status=0)
    return f"plugin:{file}"
