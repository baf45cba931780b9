"""A working tree, Zoekt and a second gateway that all know one repository."""

from tests.plugins.zoekt.corpus import PROJECTS, WIDE
from tests.plugins.zoekt.searching import every_page, ripgrep_lines
from tests.server.http.service import running_service
from tests.support.trees import write_tree


async def test_one_search_over_all_three_gives_each_line_once(connect, tmp_path, url):
    files = PROJECTS[WIDE]
    moved = next(path for path, text in files.items() if "wide_word" in text)
    local = write_tree(tmp_path / "laptop/wide", {**files, moved: "\n\n" + files[moved], "new.txt": "wide_word\n"})
    shared = write_tree(tmp_path / "team/wide", files)
    billing = write_tree(tmp_path / "team/billing", {"a.txt": "wide_word\n"})
    async with running_service(shared.parent, backends={"ripgrep": {}}, roots=[shared, billing], deadline=60) as team:
        backends = {
            "ripgrep": {},
            "zoekt": {"url": url, "projects": [WIDE], "repos": {WIDE: "wide"}},
            "team": {"kind": "mcp", "url": team.url, "repos": {"wide": "wide"}},
        }
        async with connect(local, backends=backends, config={"deadline": 60}) as gateway:
            pages = await every_page(gateway, query="wide_word")
    hits = [hit for page in pages for hit in page["hits"]]
    found = sorted((hit["repo"], hit["path"], span["start"]) for hit in hits for span in hit["spans"])
    assert found == [("billing", "a.txt", 1), *ripgrep_lines(local, "wide", "wide_word", "literal", "sensitive")]
    assert all(page["complete"] for page in pages)
    assert ["ripgrep", "zoekt", "team"] in [hit["backends"] for hit in hits]
