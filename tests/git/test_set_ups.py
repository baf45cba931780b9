"""History, revisions and checkouts under the ways in which people set git up."""

import os
import shutil
import subprocess

import pytest

from tests.git.traps import set_traps, state_of
from tests.plugins.checkout.hosting import GitHost, colour_of, source
from tests.support.trees import git, git_repo, write_tree


def configure(monkeypatch, **settings):
    monkeypatch.setenv("GIT_CONFIG_COUNT", str(len(settings)))
    for number, (key, value) in enumerate(settings.items()):
        monkeypatch.setenv(f"GIT_CONFIG_KEY_{number}", key.replace("_", "."))
        monkeypatch.setenv(f"GIT_CONFIG_VALUE_{number}", value)


async def check_everything(connect, host, root):
    """`root` has had its traps set, and has an uncommitted change."""
    before = state_of(root)
    async with connect(root, backends=host.backends(ttl_days=0)) as gateway:
        assert await colour_of(gateway, "shop@main") == "grey"
        assert "colour (modified" in (await gateway.call("history")).text
        assert "Start" in (await gateway.call("history", target="a.py#colour", diff=True)).text
        assert await colour_of(gateway, "acme/lib") == "blue"
        host.commit({"src/lib.py": source("red")})
        assert await colour_of(gateway, "acme/lib") == "red"
        assert "Change" in (await gateway.call("history", target="acme/lib:src/lib.py", blame=True)).text
    assert state_of(root) == before and not (root.parent / "sprung").exists()


def trapped_root(folder):
    root = git_repo(folder / "shop", {"a.py": source("grey"), "b.txt": "one\n"})
    set_traps(write_tree(root, {"a.py": source("pink"), "b.txt": "two\n"}))
    return root


async def test_bare_repositories_must_be_explicit(connect, tmp_path, monkeypatch):
    host, root = GitHost(tmp_path, monkeypatch), trapped_root(tmp_path)
    host.git_config.write_text("[safe]\nbareRepository = explicit\n")
    await check_everything(connect, host, root)


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give a folder away")
async def test_a_ci_job_declares_another_users_folder_safe(connect, tmp_path, monkeypatch):
    host, root = GitHost(tmp_path, monkeypatch), trapped_root(tmp_path)
    for folder in (root, root / ".git"):
        os.chown(folder, 12345, -1)
    async with connect(root, backends=host.backends()) as gateway:
        refused = await gateway.call("history", target=".")
    assert refused.is_error and "safe.directory" in refused.text
    configure(monkeypatch, safe_directory=str(root))
    await check_everything(connect, host, root)


async def test_the_users_variables_cannot_hide_a_filter(connect, tmp_path, monkeypatch):
    host, root = GitHost(tmp_path, monkeypatch), trapped_root(tmp_path)
    configure(monkeypatch, color_ui="always", diff_noprefix="true")
    monkeypatch.setenv("GIT_CONFIG", os.devnull)
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", str(tmp_path / "trap.sh"))
    await check_everything(connect, host, root)


async def test_reftable(connect, tmp_path, monkeypatch):
    if newer := os.environ.get("GREPMUX_TEST_GIT"):
        monkeypatch.setenv("PATH", f"{write_tree(tmp_path / 'bin', {})}{os.pathsep}{os.environ['PATH']}")
        (tmp_path / "bin/git").symlink_to(newer)
    trial = [shutil.which("git"), "init", "-q", "--ref-format=reftable", tmp_path / "trial"]
    if subprocess.run(trial, capture_output=True, check=False).returncode:
        pytest.skip("reftable needs git 2.45; GREPMUX_TEST_GIT can name one")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    host, root = GitHost(tmp_path, monkeypatch), trapped_root(tmp_path)
    await check_everything(connect, host, root)
    (clone,) = host.store.glob("*/git")
    assert git(clone, "rev-parse", "--show-ref-format") == "reftable" and (root / ".git/reftable").is_dir()
    (clone / "reftable/tables.list.lock").touch()
    host.commit({"src/lib.py": source("teal")})
    async with connect(root, backends=host.backends(ttl_days=0)) as gateway:
        assert await colour_of(gateway, "acme/lib") == "teal"
