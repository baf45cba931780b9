"""A process that parses files into the store, so that a build uses every core and never holds the gateway's GIL.

It reads one JSON line of set-up and answers it, then answers each batch of paths with their entries, until its input
ends.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from grepmux.api import Language, lower_priority
from grepmux.index.parses import Parses
from grepmux.index.parsing.parser import Parser

_WRITE_PATIENCE = 10.0


def main() -> None:
    # A grammar that prints must not break the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, sys.stdout.fileno())
    os.dup2(silence, sys.stderr.fileno())

    setup = json.loads(sys.stdin.buffer.readline())
    sys.path[:] = setup["sys_path"]
    if setup["background"]:
        lower_priority()
    languages = [_language(**fields) for fields in setup["languages"]]
    parses = Parses(Parser(languages), Path(setup["store"]))
    print("{}", file=replies, flush=True)

    for line in sys.stdin.buffer:
        folder, made = parses.folder(setup["root"]), parses.made
        entries = {path: parses.examine(folder, path) for path in json.loads(line)}
        parses.store.save(_WRITE_PATIENCE)
        problems = [parses.store.database.problem, *parses.parser.problems]
        reply = {"entries": entries, "made": parses.made - made, "problems": [text for text in problems if text]}
        print(json.dumps(reply), file=replies, flush=True)


def _language(queries: list[str], **fields: Any) -> Language:
    fields |= {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
    return Language(queries=tuple(map(Path, queries)), **fields)


if __name__ == "__main__":
    main()
