"""Labels for `tests.bench.references`, from a language server alone.

    python -m tests.bench.label_references CORPORA/NAME-VERSION LANGUAGE COMMAND [--root src] >> LABELS.jsonl

The names are a seeded sample of the functions, methods and types outside tests that have two or more references. Half
of them share their last name with another. Pygments tells code from comments, so grepmux's parser has no say.
"""

import argparse
import json
import random
import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

import anyio
from pygments.lexers import get_lexer_for_filename
from pygments.token import Name

from grepmux.api import Category, category_of
from grepmux_lsp.connection import Refused, connected
from grepmux_lsp.programs import programs_for
from grepmux_lsp.settings import LspSettings, ServerSettings
from grepmux_lsp.workspace import CAPABILITIES, Place, Workspace, column_of

CLASS, METHOD, INTERFACE, FUNCTION, STRUCT = 5, 6, 11, 12, 23
NOT_A_HOLDER = (METHOD, FUNCTION, 9, 13, 14)
"""What a function, a constructor, a variable or a constant holds is local."""


@cache
def names_in(file):
    """The line, column and text of each name in code."""
    text = file.read_text(errors="replace")
    lines, found, row, start = text.split("\n"), [], 0, 0
    for offset, kind, word in get_lexer_for_filename(file.name).get_tokens_unprocessed(text):
        while offset > start + len(lines[row]):
            row, start = row + 1, start + len(lines[row]) + 1
        for part in re.finditer(r"[\w$]+", word) if kind in Name else ():
            found.append((row + 1, column_of(lines[row], offset - start + part.start()), part[0]))
    return found


def definitions_in(symbols, path, owner=""):
    for symbol in symbols:
        start = symbol["selectionRange"]["start"]
        # gopls writes `(*T).m`, and rust-analyzer `impl<A> Trait for T<A>`.
        name = re.sub(r"[(*)]|<.*?>+|\[.*?\]", "", symbol["name"]).rpartition(" ")[2]
        if symbol["kind"] in (CLASS, METHOD, INTERFACE, FUNCTION, STRUCT) and re.fullmatch(r"(?!__)[\w.]+", name):
            yield f"{owner}.{name}".lstrip("."), Place(path, start["line"] + 1), start["character"]
        if symbol["kind"] not in NOT_A_HOLDER:
            yield from definitions_in(symbol.get("children") or (), path, name)


async def label(workspace, folder, paths, name, place, column):
    word = name.rpartition(".")[2]
    if word not in (await workspace.lines(place.path))[place.line - 1][column:]:
        # The server made up a name for a function that has none.
        return None
    true, indirect = set(), set()
    for use, at in await workspace.references(place, column):
        is_code = any(line == use.line and own == at for line, own, _ in names_in(folder / use.path))
        (true if is_code and place in await workspace.definitions(use, at) else indirect).add(use)
    true.discard(place)
    if len(true) < 2:
        return None
    for path in paths:
        for line, at, text in names_in(folder / path):
            if text == word and (use := Place(path, line)) not in true | indirect:
                targets = await workspace.definitions(use, at)
                indirect.update([use] if not targets or place in targets else ())
    return {"name": name, **place._asdict(), "references": sorted(true), "indirect": sorted(indirect - true)}


async def label_all(options, connection, program, folder):
    everything = subprocess.check_output(["rg", "--files"], cwd=folder, text=True).splitlines()
    paths = sorted(filter(program.serves, everything))
    workspace = Workspace(connection, program, folder)
    CAPABILITIES["textDocument"]["documentSymbol"] = {"hierarchicalDocumentSymbolSupport": True}
    await workspace.initialize(everything)
    definitions = []
    for path in paths:
        await workspace.lines(path)
        document = {"textDocument": {"uri": (folder / path).as_uri()}}
        definitions += definitions_in(await connection.request("textDocument/documentSymbol", document) or (), path)
    sharing = Counter(name.rpartition(".")[2] for name, _ in {(name, place.path) for name, place, _ in definitions})
    repeats = Counter((name, place.path) for name, place, _ in definitions)
    random.Random(options.seed).shuffle(definitions)
    package, _, version = options.project.name.rpartition("-")
    wanted = {True: options.names // 2, False: options.names // 2}
    for name, place, column in definitions:
        ambiguous = sharing[name.rpartition(".")[2]] > 1
        if wanted[ambiguous] and category_of(place.path) is not Category.TEST and repeats[name, place.path] == 1:
            try:
                row = await label(workspace, folder, paths, name, place, column)
            except Refused as error:
                print(f"{name}: {error}", file=sys.stderr)
                continue
            if row:
                wanted[ambiguous] -= 1
                origin = {"package": package, "version": version, "root": options.root, "ambiguous": ambiguous}
                print(json.dumps(origin | row), flush=True)


async def main(options):
    (program,) = programs_for(LspSettings(servers={options.language: ServerSettings(command=options.command)}))
    folder = (options.project / options.root).resolve()
    async with await anyio.open_process(program.argv, cwd=folder) as process, connected(process) as connection:
        try:
            await label_all(options, connection, program, folder)
        finally:
            with suppress(ProcessLookupError):
                process.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("language")
    parser.add_argument("command")
    parser.add_argument("--root", default="", help="the folder to search")
    parser.add_argument("--names", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    anyio.run(main, parser.parse_args())
