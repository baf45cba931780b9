"""A server on a platform where a grammar or ast-grep has no wheel."""

import pytest

from grepmux.testing import connect
from tests.support.results import lines_of
from tests.support.trees import write_tree

pytestmark = pytest.mark.anyio

FILES = {
    "heap.zig": "pub fn grow() void {}\n",
    "job.py": "def retry(f):\n    pass\n\n\nretry(\n    run,\n)\n",
    "README.md": "Call retry.\n",
}
# `None` in `sys.modules` makes a package absent, for the server and for its workers.
ABSENT = "import sys\n\nsys.modules.update(tree_sitter_zig=None, ast_grep_py=None)\n"


async def test_its_files_are_searched_as_text_and_replies_say_so(tmp_path):
    root, site = write_tree(tmp_path / "shop", FILES), write_tree(tmp_path / "site", {"sitecustomize.py": ABSENT})
    backends = {"ripgrep": {}, "symbols": {}, "structural": {}}
    async with connect(root, backends=backends, stdio=True, env={"PYTHONPATH": str(site)}) as gateway:
        (page,) = await gateway.pages("search", query="fn grow")
        assert page["complete"] and lines_of([page]) == [("heap.zig", 1)]
        symbol = (await gateway.call("symbol", name="grow")).text
        assert "pub fn grow" in symbol and "zig files, which are not parsed" in symbol, symbol
        assert "1 definition" in (await gateway.call("symbol", name="retry")).text

        pages = await gateway.pages("search", query="retry($F)", mode="structural")
        assert lines_of(pages) == [("job.py", 1), ("job.py", 5)] and not pages[0]["complete"]
        for pattern in ("retry($F)", "absent($F)", "$A($B)"):
            header = (await gateway.call("search", query=pattern, mode="structural")).text.partition("\n")[0]
            assert "PARTIAL" in header and "ast-grep-py is not installed" in header, header

        status = (await gateway.call("status")).text
        assert "tree_sitter_zig is not installed" in status and "[full]" in status, status
