"""The backend: one tool, and a health check."""

import json
import shutil
import sysconfig
from collections.abc import Sequence
from typing import Any

from grepmux.api import (
    Backend,
    BackendContext,
    BadInput,
    Health,
    PathFilter,
    Repo,
    Tool,
    ToolResult,
    Unavailable,
    clip,
    in_language,
    language_named,
    object_schema,
    parameter,
    printable,
)
from grepmux_astgrep import Settings

FILES_A_RUN = 200  # keeps a command line within every system's limit
SCHEMA = object_schema(
    {
        "pattern": parameter("string", "Code in which $X stands for one node and $$$ for any number"),
        "language": parameter("string", "Such as python or typescript"),
        "repo": parameter("string", "Default: every root"),
        "path": parameter("string", "Folders or globs"),
        "limit": parameter("integer", "Matches to show", default=50, minimum=1),
    },
    "pattern",
    "language",
)


class AstGrep(Backend):
    def __init__(self, context: BackendContext[Settings]) -> None:
        self._settings, self._services = context.settings, context.services

    async def tools(self) -> Sequence[Tool]:
        description = "Find code by its shape, whatever its layout. For plain text use search. Returns numbered lines."
        return [Tool("search", description, SCHEMA, self._search)]

    async def health(self) -> Health:
        done = await self._services.children.run([self._program(), "--version"])
        return Health(done.stdout.decode().strip())

    async def _search(self, arguments: dict[str, Any]) -> ToolResult:
        pattern, language = arguments["pattern"], language_named(arguments["language"])
        keeps = PathFilter.parse(arguments.get("path", "")).matches
        roots = self._services.roots
        repos = [await self._services.resolve(arguments["repo"])] if arguments.get("repo") else roots
        found, searched = [], 0
        for repo in repos:
            # The scanner decides which files a repository has, so that every backend sees the same ones.
            files = [path for path in await self._services.scanner().files(repo) if keeps(path)]
            files = [path for path in files if in_language(path, language)]
            searched += len(files)
            found += [(repo, *match) for match in sorted(await self._matches(repo, files, pattern, language))]

        shown = found[: arguments["limit"]]
        lines = [f"{pattern}: {len(shown)} of {len(found)} matches | searched {searched} {language} files"]
        for repo, path, number, text in shown:
            outline = (await self._services.index(repo).outlines([path])).get(path)
            around = outline.enclosing(number) if outline else None
            place = printable(path if list(roots) == [repo] else f"{repo.name}:{path}")
            lines.append(f"{place}:{number}: {clip(text)}" + (f"  <{around.qualified}>" if around else ""))
        return ToolResult("\n".join(lines), empty=not found)

    async def _matches(self, repo: Repo, files: list[str], pattern: str, language: str) -> list[tuple[str, int, str]]:
        """The path, first line and text of each match."""
        # `=` and `--` keep a leading dash from being read as a flag. A searched folder's own settings may name
        # native libraries to load, which must not run.
        argv = [self._program(), "run", f"--pattern={pattern}", f"--lang={language}", "--json=stream"]
        argv += ["--custom-languages=ignore", "--"]
        matches = []
        for start in range(0, len(files), FILES_A_RUN):
            done = await self._services.children.run([*argv, *files[start : start + FILES_A_RUN]], cwd=repo.root)
            if done.truncated:
                raise BadInput("The pattern matches too much. Narrow it, or pass path.")
            if done.stderr.strip() and not done.stdout:
                raise BadInput(f"ast-grep: {done.stderr.strip().splitlines()[0]}")
            if done.returncode not in (0, 1):
                raise Unavailable(f"ast-grep ended with status {done.returncode}. Check the setting `program`.")
            for match in map(json.loads, done.stdout.splitlines()):
                matches.append((match["file"], match["range"]["start"]["line"] + 1, " ".join(match["text"].split())))
        return matches

    def _program(self) -> str:
        beside = shutil.which("ast-grep", path=sysconfig.get_path("scripts"))
        return self._settings.program or beside or "ast-grep"
