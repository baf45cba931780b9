"""What the index answers, cold and warm."""

import os

import anyio
import pytest

from grepmux.api import Call
from grepmux.index import repo_index
from grepmux.index.symbols.entries import MAX_FILE_BYTES
from grepmux.index.symbols.names import PackedNames
from tests.index.rig import build, modules, places, repo_at
from tests.support.trees import git_repo, write_tree

CLIENT = 'class Client:\n    """Talks."""\n\n    @retry\n    def send(self):  # the one\n        return post()\n'


async def test_a_stored_parse_equals_a_fresh_one(tmp_path, open_service):
    files = {"a.py": CLIENT, "broken.py": "def f(:\n", "notes.md": "# Title\n\nText é\n", "empty.py": ""}
    root = write_tree(tmp_path / "r", files)
    async with open_service() as service:
        await build(service, root)
    async with open_service() as service:
        index = service.index(repo_at(root))
        sources, outlines = await index.sources(list(files)), await index.outlines(list(files))
        for path, text in files.items():
            fresh, stored = await service.parse(path, text), sources[path].parsed
            for field in ("definitions", "references", "chunks", "defects"):
                assert list(getattr(stored, field)) == list(getattr(fresh, field))
            assert (stored.language, sources[path].text) == (fresh.language, text)
            assert list(outlines[path].definitions) == list(fresh.definitions)
        assert sources["broken.py"].parsed.defects and sources["notes.md"].parsed.chunks
        light = (await index.sources(["a.py"], references=False))["a.py"]
        assert light.parsed.chunks and not light.parsed.references
        assert await index.texts(["a.py", "gone.py"]) == {"a.py": (light.digest, CLIENT)}
        assert (await build(service, root)).endswith("; 0 files parsed now")


async def test_definitions_come_with_their_lines(tmp_path, open_service):
    root = write_tree(tmp_path / "r", {"tests/t.py": "def Send(): pass\r\n", "z.py": CLIENT})
    async with open_service() as service:
        index = service.index(repo_at(root))
        assert (await index.definitions("send")).lines == ["    def send(self):  # the one"]
        assert (await index.definitions("Send")).lines == ["def Send(): pass"]
        assert await places(index, "SEND", ignore_case=True) == ["z.py:5", "tests/t.py:1"]
        assert await places(index, "send", ignore_case=True, keeps=lambda path: path != "z.py") == ["tests/t.py:1"]
        assert await places(index, "sen") == []
        assert (await index.names_containing("EN")).by_path == {"z.py": ["client", "send"], "tests/t.py": ["send"]}


async def test_the_first_look_up_is_right_with_nothing_built(tmp_path, open_service):
    root = write_tree(tmp_path / "r", {**modules(700), "bin/run": "#!/usr/bin/env python3\ndef work_699(): pass\n"})
    with Call("cli").active():
        async with open_service() as service:
            index = service.index(repo_at(root))
            found = await index.definitions("work_699")
            assert ([path for path, _ in found.definitions], found.pending) == (["bin/run", "pkg6/m699.py"], 0)
            assert index.describe().startswith("2 files indexed, 699 pending")


async def test_a_search_starts_no_sweep_and_keeps_what_it_parses(tmp_path, open_service):
    root = write_tree(tmp_path / "r", modules(3))
    async with open_service() as service:
        index = service.index(repo_at(root))
        assert await places(index, "work_1", among=["pkg1/m1.py"]) == ["pkg1/m1.py:1"]
        await index.outlines(["pkg2/m2.py"])
        assert index.describe().startswith("not loaded yet")
    async with open_service() as service:
        assert (await build(service, root)).endswith("; 1 files parsed now")


async def test_bounded_parsing_takes_likely_files_first_and_counts_the_rest(tmp_path, open_service, monkeypatch):
    monkeypatch.setattr(repo_index, "_BESIDE_SEARCH", repo_index._BESIDE_SEARCH._replace(other_bytes=0))
    files = {f"a{number}.py": f"target({number})\n" for number in range(20)} | {"z.py": "def target(): pass\n"}
    root = write_tree(tmp_path / "r", files)
    async with open_service() as service:
        found = await service.index(repo_at(root)).definitions("target", among=list(files))
    assert ([path for path, _ in found.definitions], found.pending) == (["z.py"], 20)


async def test_a_search_bounds_its_definitions_and_a_look_up_does_not(tmp_path, open_service):
    files = {f"m{number:03}.py": f"def run(): return {number}\n" for number in range(450)}
    root = write_tree(tmp_path / "r", files)
    async with open_service() as service:
        await build(service, root)
        index = service.index(repo_at(root))
        found = await index.definitions("run", among=list(files))
        assert (len(found.definitions), found.pending) == (100, 350)
        assert len(await places(index, "run")) == 450


async def test_a_large_file_is_parsed_and_a_huge_one_is_counted(tmp_path, open_service):
    comment = "# " + "x" * 97 + "\n"
    files = {
        "large.py": comment * 21_000 + "def in_large(): pass\n",
        "huge.py": comment * (MAX_FILE_BYTES // 100 + 1) + "def in_huge(): pass\n",
        "logo.png": b"\x89PNG\0in_huge",
    }
    root = write_tree(tmp_path / "r", files)
    async with open_service() as service:
        index = service.index(repo_at(root))
        assert (await index.definitions("in_huge")).too_large == 1
        assert (await index.definitions("in_huge", among=list(files))).too_large == 1
        found = await index.definitions("in_large")
        assert (found.definitions[0].definition.line, found.too_large) == (21_001, 0)
        assert (await index.ready()).left_out == {"huge.py": "too large", "logo.png": "binary"}
        assert list(await index.outlines(list(files))) == ["large.py"]


async def test_a_minified_line_is_cut_around_the_name(tmp_path, open_service):
    root = write_tree(tmp_path / "r", {"a.js": "f('é');" * 3000 + "function needle(){}" + "g();" * 3000})
    async with open_service() as service:
        (line,) = (await service.index(repo_at(root)).definitions("needle")).lines
    assert "function needle(){}" in line and len(line) < 300


@pytest.mark.parametrize("name", [".grepmuxignore", ".lgrepignore"])
async def test_exclusions_hold_for_look_ups_but_not_for_a_named_file(tmp_path, open_service, name):
    files = dict.fromkeys(["gen/a.py", "gen/keep.py", "src/a.py", "src/a_pb.py", "src/ok_pb.py"], "def f(): pass\n")
    rules = "\ufeffgen/\r\n!gen/keep.py\r\n*_pb.py\r\n!ok_pb.py\r\n!\r\nbad\\\r\n[z-a]\r\n"
    root = write_tree(tmp_path / "r", {**files, name: rules})
    async with open_service() as service:
        index = service.index(repo_at(root))
        assert await places(index, "f", among=list(files)) == ["src/a.py:1", "src/ok_pb.py:1"]
        assert (await index.outlines(["gen/a.py"]))["gen/a.py"].definitions
        assert await places(index, "f") == ["src/a.py:1", "src/ok_pb.py:1"]
        assert (await index.ready()).left_out == dict.fromkeys(["gen/a.py", "gen/keep.py", "src/a_pb.py"], "excluded")


async def test_nothing_is_read_through_a_link_that_leaves_the_root(tmp_path, open_service):
    outside = write_tree(tmp_path / "outside", {"secret.py": "def hidden(): pass\n"})
    root = git_repo(tmp_path / "r", {"a.py": "def shown(): pass\n"})
    links = {"shared": outside, "out.py": outside / "secret.py", "loop": ".", "dangling.py": "nowhere", "in.py": "a.py"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.py")
    async with open_service() as service:
        index = service.index(repo_at(root))
        asked = ["shared/secret.py", "out.py", "../outside/secret.py", "dangling.py", "pipe.py", "nul\0.py", "in.py"]
        assert list(await index.outlines(asked)) == list(await index.sources(asked)) == ["in.py"]
        assert list((await index.ready()).digests) == ["a.py"]


async def test_odd_file_names_survive_workers_and_the_store(tmp_path, open_service):
    names = ["a b.py", "c:d.py", "line\nbreak.py", "-dash.py", os.fsdecode(b"caf\xe9.py")]
    root = write_tree(tmp_path / "r", {**modules(150), **dict.fromkeys(names, "def odd(): pass\n")})
    for _ in range(2):
        async with open_service() as service:
            await build(service, root)
            assert await places(service.index(repo_at(root)), "odd") == [f"{name}:1" for name in sorted(names)]


@pytest.mark.parametrize("typed", ["raise_for_statsu", "riase_for_status", "raiseForStatus", "RAISE_FOR_STATUS"])
async def test_near_names_work_on_the_first_call(tmp_path, open_service, typed):
    root = write_tree(tmp_path / "r", {**modules(5), "m.py": "def raise_for_status(): pass\n"})
    async with open_service() as service:
        index = service.index(repo_at(root))
        assert [(path, found.name) for path, found in await index.near_names(typed)] == [("m.py", "raise_for_status")]
        assert await index.near_names("quite_another") == []
        assert await index.near_names("raise_for_status") == []


async def test_a_command_parses_on_where_a_server_would_answer_in_part(tmp_path, open_service, monkeypatch):
    monkeypatch.setattr(repo_index, "_FOR_LOOK_UP", repo_index._FOR_LOOK_UP._replace(files_read=2))
    root = write_tree(tmp_path / "r", {f"m{number}.py": f"def run(): return {number}\n" for number in range(7)})
    with Call("cli").active():
        async with open_service() as service:
            found = await service.index(repo_at(root)).definitions("run")
    assert (len(found.definitions), found.pending) == (7, 0)


async def test_a_near_name_is_shown_where_it_is_defined_by_now(tmp_path, open_service):
    source = "def raise_for_status(): pass\n"
    root = write_tree(tmp_path / "r", {"a.py": source, "tests/test_a.py": f"\n{source}"})
    async with open_service() as service:
        index = service.index(repo_at(root))
        assert [path for path, _ in await index.near_names("raise_for_statsu")] == ["a.py"]
        (root / "a.py").rename(root / "b.py")
        assert [path for path, _ in await index.near_names("raise_for_statsu")] == ["b.py"]


async def test_the_names_of_a_generated_table_are_found(tmp_path, open_service):
    table = "".join(f"#define REGISTER_OF_THE_DISPLAY_ENGINE_{number}_MASK {number}\n" for number in range(1000))
    root = write_tree(tmp_path / "r", {"registers.h": table})
    await anyio.sleep(0.05)
    for _ in ("parsed", "from the cache"):
        async with open_service() as service:
            index = service.index(repo_at(root))
            assert await places(index, "REGISTER_OF_THE_DISPLAY_ENGINE_77_MASK") == ["registers.h:78"]
            assert await places(index, "REGISTER_OF_THE_DISPLAY_ENGINE_77") == []
            found = await index.names_containing("ENGINE_999")
            assert found.by_path == {"registers.h": ["register_of_the_display_engine_999_mask"]}
            assert isinstance(index.inventory.entries["registers.h"].names, PackedNames)
