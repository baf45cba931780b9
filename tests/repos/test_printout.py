"""Pages that take their lines from what the scan printed."""

import anyio
import pytest

from tests.support.programs import require
from tests.support.results import lines_of, rg_lines
from tests.support.trees import write_tree


@pytest.fixture
async def root(tmp_path):
    """More matching lines than a scan turns into spans at once, in files that count as old."""
    folder = write_tree(tmp_path / "r", {f"f{n:02}.txt": "hay\nneedle\r\n" * (n + 1) for n in range(40)})
    await anyio.sleep(0.2)
    return folder


async def test_no_page_runs_rg_again_for_its_lines(connect, root, tmp_path):
    counting, runs = tmp_path / "rg", tmp_path / "runs"
    counting.write_text(f'#!/bin/sh\necho "$@" >> {runs}\nexec {require("rg")} "$@"\n')
    counting.chmod(0o755)
    async with connect(root, backends={"ripgrep": {"binary": str(counting)}}) as gateway:
        pages = await gateway.pages("search", query="needle", limit=7)
    assert lines_of(pages) == rg_lines(root, "needle")
    assert 1 <= runs.read_text().count("needle") <= len(pages)
    assert "--max-count" not in runs.read_text()


async def test_a_file_that_changed_after_the_scan_is_read_again(connect, root):
    async with connect(root, backends={"ripgrep": {}}) as gateway:
        first = (await gateway.call("search", query="needle", limit=20, format="json")).json()
        (root / "f39.txt").write_text("a new needle\n")
        second = await gateway.call("search", query="needle", limit=20, format="json", cursor=first["cursor"])
    (hit,) = (hit for hit in second.json()["hits"] if hit["path"] == "f39.txt")
    assert [(span["start"], span["text"]) for span in hit["spans"]] == [(1, "a new needle")]
