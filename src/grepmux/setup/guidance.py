"""What `init` tells the agent: a marked block in its instructions, the same as a skill, and a starter ignore file."""

import re
from pathlib import Path

from grepmux.setup.plan import LeftAlone, Plan

START, END = "<!-- grepmux:start -->", "<!-- grepmux:end -->"
IGNORE_FILE = ".grepmuxignore"
SKILL_FILE = "grepmux/SKILL.md"

_WHEN = """\
Use the `grepmux` MCP tools before grep, glob or reading whole files. They need no index step.

- `search`: text, a regex, an error message, or a question in words. Definitions come first.
- `symbol`: a name's definition, callers and tests.
- `read`: `file:10-40`, `file:25` (the definition around that line) or `file#Class.method`.
- `list`: folders, files by glob, or outlines. `history`: the commits behind a file, range or symbol.
- `repo` reaches other code: `name@ref` for another branch, `dep:<package>` for an installed dependency.

A reply that says `complete` covered everything, so trust its "no hits". After `PARTIAL`, call `status`.
"""

_SKILL = """\
---
name: grepmux
description: Search and read code with grepmux. Use it to find text, definitions, callers, tests or history, or to \
answer a question about how the code works, in this project, another branch or a dependency.
---

{start}
{when}
## Without the MCP tools

Run the same tools in a shell. They print the same replies, and exit with 0 for hits, 1 for none and 2 for an error.

```sh
{program} search 'where are failed payments retried'
{program} search 'def \\w+_timeout' --mode regex --path 'src/**'
{program} symbol Client.send --show references
{program} read 'src/client.py#Client.send'
{program} list src --outline
{program} history 'src/client.py#Client.send'
```

To get the next page, repeat the command with the `--cursor` that the reply names.
{end}
"""

STARTER_IGNORE = """\
# Files that grepmux neither parses nor embeds, in gitignore syntax. Text search still finds them.
# What .gitignore hides needs no entry here.
*.min.js
*.min.css
*.map
*.lock
package-lock.json
pnpm-lock.yaml
__snapshots__/
# vendor/
# third_party/
"""


def skill(program: str) -> str:
    return _SKILL.format(start=START, when=_WHEN, end=END, program=program)


def add_block(plan: Plan, path: Path) -> None:
    """Append the block, or bring the one that is there up to date."""
    text = plan.text(path) or ""
    block = f"{START}\n## Code search\n\n{_WHEN}{END}"
    if found := _find_block(text, path):
        plan.write(path, text[: found.start()] + block + text[found.end() :])
    else:
        plan.write(path, f"{text.removesuffix(chr(10))}\n\n{block}\n" if text else block + "\n")


def remove_block(plan: Plan, path: Path) -> None:
    text = plan.text(path) or ""
    if found := _find_block(text, path):
        head, tail = text[: found.start()], text[found.end() :].removeprefix("\n")
        plan.write(path, (head[:-1] if head.endswith("\n\n") else head) + tail)


def _find_block(text: str, path: Path) -> re.Match[str] | None:
    marks = re.findall(f"^({START}|{END})", text, re.MULTILINE)
    if marks not in ([], [START, END]):
        raise LeftAlone(path, f"it does not have one {START} followed by one {END}")
    return re.search(f"^{START}.*^{END}", text, re.MULTILINE | re.DOTALL)
