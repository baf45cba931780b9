"""A better backend decides for the files that it covers, with no help from the core."""

import pytest

from grepmux.api import Backend, BackendKind, Coverage, Hit, Mode, Page, Precision, Role, Span, Unavailable
from tests.support.programs import require
from tests.support.results import lines_of, states_of
from tests.support.trees import write_tree

FILES = {
    "net.py": "class A:\n    def send(self): ...\n",
    "use.py": "def f(a, b):\n    a.send()\n    b.send()\n",
    "other.py": "def g(c):\n    c.send()\n",
}


def answering(mode, precision, page):
    class Fixed(Backend):
        async def search(self, request, token):
            if isinstance(page, Exception):
                raise page
            return page

    Fixed.modes, Fixed.precision = frozenset({mode}), precision
    return BackendKind("better", lambda context: Fixed())


@pytest.fixture
def shop(tmp_path):
    return write_tree(tmp_path / "shop", FILES)


@pytest.mark.parametrize("others", [("ripgrep", "symbols"), ("ripgrep",)])
async def test_a_compiler_removes_a_false_reference(connect, shop, others):
    use = Hit("shop", "use.py", (Span(2, 2, "    a.send()", Role.REFERENCE),))
    kind = answering(Mode.SYMBOL, Precision.COMPILER, Page([use], covered={"shop": Coverage(only={"use.py"})}))
    async with connect(shop, backends={name: {} for name in (*others, "better")}, plugins=[kind]) as gateway:
        (page,) = await gateway.pages("symbol", name="A.send", show="references")
    found = [(hit["path"], span["start"], span["certainty"]) for hit in page["hits"] for span in hit["spans"]]
    assert found == [("use.py", 2, "sure"), ("other.py", 2, "possible")]


@pytest.mark.parametrize(("left", "lines"), [((), []), (("other.py",), [("other.py", 2)])])
async def test_an_index_stands_in_for_the_scan(connect, shop, tmp_path, left, lines):
    log, rg = tmp_path / "log", tmp_path / "rg"
    rg.write_text(f'#!/bin/sh\necho "$@" >> {log}\nexec {require("rg")} "$@"\n')
    rg.chmod(0o755)
    hit = Hit("shop", "use.py", (Span(2, 2, "    a.send()"),))
    kind = answering(Mode.LITERAL, Precision.INDEX, Page([hit], covered={"shop": Coverage(left=left)}))
    async with connect(shop, backends={"ripgrep": {"binary": rg}, "better": {}}, plugins=[kind]) as gateway:
        (page,) = await gateway.pages("search", query="send")
    assert (page["complete"], lines_of([page])) == (True, [*lines, ("use.py", 2)])
    assert (states_of(page)["ripgrep"], log.exists()) == (("ok", True) if left else ("skipped", False))


async def test_the_scan_answers_when_the_better_backend_fails(connect, shop):
    kind = answering(Mode.LITERAL, Precision.INDEX, Unavailable("down"))
    async with connect(shop, backends={"ripgrep": {}, "better": {}}, plugins=[kind]) as gateway:
        (page,) = await gateway.pages("search", query="send")
    assert (page["complete"], len(lines_of([page]))) == (False, 4)
