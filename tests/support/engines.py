"""The two search programs."""

import pytest

from tests.support.programs import require


@pytest.fixture(params=["rg", "git"])
def program(request, tmp_path, monkeypatch):
    """Runs the test with ripgrep, and on a machine that has only git."""
    if request.param == "rg":
        require("rg")
    else:
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/git").symlink_to(require("git"))
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return request.param
