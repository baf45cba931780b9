"""What `init` tells the agent: a marked block in its instructions, the same as a skill, and a starter ignore file."""

import re
from pathlib import Path

from grepmux.setup.plan import LeftAlone, Plan

START, END = "<!-- grepmux:start -->", "<!-- grepmux:end -->"
IGNORE_FILE = ".grepmuxignore"
SKILL_FILE = "grepmux/SKILL.md"
_BLOCK = re.compile(f"^{START}.*^{END}", re.MULTILINE | re.DOTALL)

_WHEN = """\
Use the `grepmux` MCP tools before grep, glob or reading whole files. They need no index step.

- Text, a regex, or a question in words: `search`. Paste an error, a stack trace or a bug report into it as it is.
- Code of a shape, such as `retry($F, attempts=$N)`: `search` with `mode=structural`.
- Where is this defined, and who calls it: `symbol`. It leaves out other things of the same name.
- What breaks if I change this, and which tests to run: `symbol` with `show=impact`.
- What does this branch break: `history` with `commit="main..."` and `impact=true`.
- When did this text appear or go: `history` with `code`. Why is it so: `history` of the file, range or definition.
- The code itself: `read` with `file:10-40`, `file:25` (the definition around that line) or `file#Class.method`.
- Folders, files by glob, and outlines: `list`.
- Another branch, or an installed dependency: any of these with `repo=name@ref` or `repo=dep:<package>`.

Trust "no hits" only in a reply that says `complete`. Any other reply says what was not searched.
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
{program} search 'retry($F, attempts=$N)' --mode structural
{program} symbol Client.send
{program} symbol Client.send --show impact
{program} read 'src/client.py#Client.send'
{program} list src --outline
{program} history 'src/client.py#Client.send'
{program} history --commit main... --impact
{program} history --code 'MAX_RETRIES'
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


def without_block(text: str) -> str:
    return _BLOCK.sub("", text)


def _find_block(text: str, path: Path) -> re.Match[str] | None:
    marks = re.findall(f"^({START}|{END})", text, re.MULTILINE)
    if marks not in ([], [START, END]):
        raise LeftAlone(path, f"it does not have one {START} followed by one {END}")
    return _BLOCK.search(text)
