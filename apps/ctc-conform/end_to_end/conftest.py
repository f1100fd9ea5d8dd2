from pathlib import Path

import pytest

pytest.register_assert_rewrite("test_program")

CTEST_SKIPPED = 77


@pytest.fixture(autouse=True)  # type: ignore[misc, unused-ignore]
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    for name in ("GITHUB_STEP_SUMMARY", "CI_NODE_INDEX", "CI_NODE_TOTAL", "SLURM_ARRAY_TASK_ID"):
        monkeypatch.delenv(name, raising=False)


def pytest_sessionfinish(session: pytest.Session) -> None:
    """A file in which anything was skipped is no pass."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.exitstatus == 0 and reporter is not None and reporter.stats.get("skipped"):
        session.exitstatus = CTEST_SKIPPED
