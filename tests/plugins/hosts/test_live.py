"""Against the real hosts, for those who opt in. Set GREPMUX_TEST_<KIND>_TOKEN and GREPMUX_TEST_<KIND>_PROJECT.

The project needs some Python, Go, Ruby or TypeScript. GREPMUX_TEST_<KIND>_URL names a server of your own.
"""

import os
import re

import pytest

from tests.support.results import lines_of, paths_of


async def test_a_word_of_a_listed_file_is_found_on_its_lines(connect, kind):
    token, project, url = (os.environ.get(f"GREPMUX_TEST_{kind.upper()}_{key}") for key in ("TOKEN", "PROJECT", "URL"))
    if not token or not project:
        pytest.skip(f"set GREPMUX_TEST_{kind.upper()}_TOKEN and _PROJECT to test the real host")
    settings = {"token": token, "default_projects": project, "deadline": 60, **({"url": url} if url else {})}
    async with connect(backends={kind: settings}) as gateway:
        listed = await gateway.call("list", repo=project, path="*.{py,go,rb,ts}", format="json")
        for path in paths_of(listed.json()):
            text = (await gateway.call("read", repo=project, target=path, format="json")).json()["files"][0]["text"]
            if words := re.findall(r"\b[A-Za-z]\w{9,40}\b", text):
                break
        word = max(words, key=len)
        pages = await gateway.pages("search", query=word, mode="literal", case="sensitive", path=path)
        native = await gateway.call(f"{kind}_search", query=word, **({"project": project} if kind == "gitlab" else {}))
    assert {(path, n) for n, line in enumerate(text.split("\n"), 1) if word in line} <= set(lines_of(pages))
    assert not native.is_error, native.text
