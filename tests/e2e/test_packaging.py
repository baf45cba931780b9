"""The package, installed outside the checkout from a wheel and from a git URL."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.trees import git_repo, write_tree

TOP = Path(__file__).parents[2]


def _run(*argv, **options):
    done = subprocess.run([*map(str, argv)], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_searches(tmp_path, source):
    project = tmp_path / "project"
    for folder in ("src", "plugins"):
        shutil.copytree(TOP / folder, project / folder, ignore=shutil.ignore_patterns("__pycache__"))
    git_repo(project, {name: (TOP / name).read_bytes() for name in ("pyproject.toml", "README.md", ".gitignore")})
    requirement = f"git+{project.as_uri()}"
    if source == "wheel":
        _run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", project)
        (requirement,) = (tmp_path / "dist").glob("*.whl")

    # The new environment borrows only the dependencies: an editable grepmux's .pth file is not read through it.
    venv.create(tmp_path / "env")
    paths = {name: Path(sysconfig.get_path(name, vars={"base": tmp_path / "env"})) for name in ("purelib", "scripts")}
    write_tree(paths["purelib"], {"dependencies.pth": sysconfig.get_path("purelib")})
    python = paths["scripts"] / "python"
    _run(python, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--ignore-installed", requirement)
    assert _run(python, "-c", "import grepmux_ripgrep; print(grepmux_ripgrep.__file__)").startswith(
        str(tmp_path / "env")
    )

    config = write_tree(tmp_path, {"c.yaml": "backends: {ripgrep: , symbols: , semantic: {embedder: none}}"}) / "c.yaml"
    options = {"cwd": project, "env": os.environ | {"GREPMUX_CONFIG": str(config)}}
    grepmux = paths["scripts"] / "grepmux"
    assert "class Breaker:  <definition" in _run(grepmux, "search", "Breaker", **options)
    ranked = json.loads(_run(grepmux, "search", "pause a backend that keeps failing", "--json", **options))
    assert ranked["complete"]
    assert "src/grepmux/host/breaker.py" in [hit["path"] for hit in ranked["hits"]]
