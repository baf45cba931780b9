import anyio

from grepmux.testing import connect


def test_it_decides_makefiles_and_leaves_other_files_to_the_scan(tmp_path):
    (tmp_path / "Makefile").write_text("# build first\nbuild:\n\tcc a.c\nall: build\n")
    (tmp_path / "ci.txt").write_text("make build\n")

    async def ask():
        async with connect(tmp_path, backends={"ripgrep": {}, "make": {}}) as gateway:
            return (await gateway.call("symbol", name="build", format="json")).json()

    lines = {(hit["path"], span["start"], span["role"]) for hit in anyio.run(ask)["hits"] for span in hit["spans"]}
    assert lines == {("Makefile", 2, "definition"), ("Makefile", 4, "reference"), ("ci.txt", 1, "reference")}
