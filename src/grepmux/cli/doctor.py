"""`grepmux doctor`: `status`, then a real query through each backend, then the clients' entries."""

import argparse
import json
import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anyio

from grepmux.api import (
    Answerer,
    GrepmuxError,
    Mode,
    Precision,
    Query,
    Repo,
    SearchRequest,
    State,
    category_of,
    decode,
    is_binary,
    language_of,
    looks_secret,
)
from grepmux.config.locations import user_config_file
from grepmux.gateway import Gateway
from grepmux.host.running import RunningBackend
from grepmux.render.text import counted
from grepmux.setup.inspection import inspect_clients

_FILES_TO_TRY = 40
_LARGEST_FILE = 1 << 20
_COMMON_WORD = "return"
_LANGUAGE_SERVERS = (
    "pyright-langserver",
    "basedpyright-langserver",
    "typescript-language-server",
    "gopls",
    "rust-analyzer",
    "clangd",
)


@dataclass(frozen=True)
class _Probe:
    """A word that is known to be in a root, so that finding nothing is a fault."""

    root: Repo
    word: str
    is_defined: bool

    def must_be_found_by(self, mode: Mode) -> bool:
        """As a shape, a word matches only where a grammar takes it for a plain name."""
        return self.is_defined if mode is Mode.SYMBOL else mode is not Mode.STRUCTURAL


@dataclass
class _Finding:
    name: str
    summary: str
    lines: list[str] = field(default_factory=list)
    failed: bool = False
    warned: bool = False

    def add(self, line: str, *, failed: bool = False, warned: bool = False) -> None:
        self.lines.append(line)
        self.failed, self.warned = self.failed or failed, self.warned or warned

    def __str__(self) -> str:
        verdict = "FAIL" if self.failed else "warn" if self.warned else "ok"
        head = f"{verdict:5} {self.name}" + (f": {self.summary}" if self.summary else "")
        return "\n".join([head, *(f"        {line}" for line in self.lines)])


async def run(gateway: Gateway, args: argparse.Namespace) -> int:
    """0 if nothing failed, else 2."""
    findings: list[_Finding] = []

    def show(finding: _Finding) -> None:
        findings.append(finding)
        print(gateway.config.secrets.mask(str(finding)), flush=True)

    result = await gateway.call_tool("status", {"format": "json"})
    if result.is_error:
        raise GrepmuxError(result.text.removeprefix("Error: "))
    status = json.loads(result.text)
    print(f"grepmux {status['version']} | configuration: {status['config'] or 'none, so the defaults'}\n")
    for problem in status["problems"]:
        show(
            _Finding(
                "gateway", problem, warned=True, failed=not gateway.roots and not gateway.repositories.projects.backends
            )
        )
    if not gateway.host.backends:
        show(_Finding("gateway", "No backend runs. List some under `backends` in backends.yaml.", failed=True))
    probe = None
    for root in gateway.roots:
        finding, found = await _examine_root(gateway, root)
        probe = probe or found
        show(finding)
    # One at a time, so that each time is that backend's own.
    for running, health in zip(gateway.host.backends, status["backends"], strict=True):
        show(await _examine_backend(running, health, probe))
    if servers := _language_servers(gateway):
        show(servers)
    project = gateway.roots[0].root if gateway.roots else Path.cwd()
    for name, summary, fixes in await anyio.to_thread.run_sync(inspect_clients, project):
        show(_Finding(name, summary, fixes, warned=bool(fixes)))

    failed, warned = sum(f.failed for f in findings), sum(f.warned and not f.failed for f in findings)
    print(f"\n{counted(failed, 'failure')}, {counted(warned, 'warning')}." if failed or warned else "\nAll is well.")
    return 2 if failed else 0


def _language_servers(gateway: Gateway) -> _Finding | None:
    """They are only looked up: a language server may run a project's build scripts."""
    found = list(filter(shutil.which, _LANGUAGE_SERVERS))
    if not found:
        return None
    finding = _Finding("language servers on PATH", ", ".join(found))
    if not any(backend.kind and backend.kind.name == "lsp" for backend in gateway.config.backends):
        file = gateway.config.file or user_config_file()
        others = ", ".join(backend.name for backend in gateway.config.backends)
        finding.add(f"For references as the compiler sees them, list `lsp: {{}}` beside {others} under `backends`")
        finding.add(f"in {file}. It is off by default, since a language server may run a project's code.")
    return finding


async def _examine_root(gateway: Gateway, root: Repo) -> tuple[_Finding, _Probe | None]:
    finding = _Finding(f"root {root.name}", str(root.root))
    try:
        files = await gateway.scanner().files(root)
        finding.summary += f", {counted(len(files), 'file')}"
        probe = await _choose_probe(gateway, root, files)
    except GrepmuxError as error:
        finding.add(str(error), failed=True)
        return finding, None
    if probe is None:
        finding.add("It has no text to search. Check the folder and its ignore files.", warned=True)
    return finding, probe


async def _choose_probe(gateway: Gateway, root: Repo, files: list[str]) -> _Probe | None:
    # The word may be sent to a remote embedder, and is printed.
    harmless = (path for path in files if not looks_secret(path))
    likely = sorted(harmless, key=lambda path: (language_of(path) is None, category_of(path), path[0] == ".", path))
    texts = await anyio.to_thread.run_sync(_harmless_texts, root.root, likely[:_FILES_TO_TRY])
    outlines = await gateway.index(root).outlines(list(texts))
    for path in sorted(outlines, key=likely.index):
        for definition in outlines[path].definitions:
            if re.fullmatch(r"[A-Za-z]\w{3,}", definition.name):
                return _Probe(root, definition.name, True)
    words = (re.search(r"\b[A-Za-z]{4,20}\b", text) for text in texts.values())
    return next((_Probe(root, word[0], False) for word in words if word), None)


def _harmless_texts(root: Path, paths: list[str]) -> dict[str, str]:
    texts = {}
    for path in paths:
        with suppress(OSError):
            data = (root / path).read_bytes() if (root / path).stat().st_size <= _LARGEST_FILE else b""
            if data and not is_binary(data) and not looks_secret(path, text := decode(data)):
                texts[path] = text
    return texts


async def _examine_backend(running: RunningBackend, health: dict[str, Any], probe: _Probe | None) -> _Finding:
    backend, is_up = running.backend, health["state"] in (State.OK, State.INDEXING)
    finding = _Finding(running.name, health["detail"], failed=not is_up, warned=health["state"] == State.INDEXING)
    for problem in health["problems"]:
        finding.add(problem, warned=True)
    if not is_up:
        return finding
    if backend.modes == {Mode.STRUCTURAL} and not backend.remote and probe and not probe.is_defined:
        finding.add("not queried: no definition was found to ask for.")
    elif backend.modes and (backend.remote or probe):
        await _query(running, None if backend.remote else probe, finding)
    elif isinstance(backend, Answerer):
        finding.add("not queried: a question would run a model. Try `grepmux ask`.")
    elif not backend.modes:
        started = time.perf_counter()
        outcome = await running.attempt(backend.tools)
        listed = f"{counted(len(outcome.value or ()), 'tool')}, {_since(started)}"
        finding.add(f"tools: {outcome.report.detail or listed}", failed=outcome.error is not None)
    return finding


async def _query(running: RunningBackend, probe: _Probe | None, finding: _Finding) -> None:
    """Ask in the backend's simplest mode. With no probe, ask a remote one for a word that nearly all code has."""
    mode = next(mode for mode in Mode if mode in running.backend.modes)
    word = probe.word if probe else _COMMON_WORD
    ranked = mode in (Mode.KEYWORDS, Mode.SEMANTIC)
    query = Query(word, mode, case_sensitive=not ranked, keywords=(word.lower(),) if ranked else ())
    request = SearchRequest(query, (probe.root,) if probe else ())
    started = time.perf_counter()
    outcome = await running.attempt(lambda: running.backend.search(request, None), probe=True)
    asked, page = f'{mode} "{word}"', outcome.value
    state, detail = (page.state, page.detail) if page else (outcome.report.state, outcome.report.detail)
    if page:
        files = {(hit.repo, hit.path) for hit in page.hits} | {(r, p) for r in page.counted for p in page.counted[r]}
        more = "" if page.next_token is None else " on the first page"
        finding.add(f"{asked}: {counted(len(files), 'file')}{more}, {_since(started)}")
        if not files and state is State.OK and probe is None:
            finding.add("Check that it has indexed your projects, and that you may see them.", warned=True)
        elif not files and state is State.OK and probe and probe.must_be_found_by(mode):
            finding.add(f"It misses a word that is in {probe.root.name}. Check its settings.", failed=True)
    if state is State.TIMED_OUT and running.backend.precision is Precision.COMPILER:
        finding.add(f"{asked}: {detail}. A language server can be slow to start. Raise its `deadline`.", warned=True)
    elif state is State.INDEXING or (state is State.TIMED_OUT and probe and mode not in (Mode.LITERAL, Mode.REGEX)):
        finding.add(f"{asked}: {detail}. `grepmux index` builds the indexes now.", warned=True)
    elif state is State.TIMED_OUT:
        finding.add(f"{asked}: {detail}. Check its load, or raise its `deadline`.", failed=True)
    elif state is not State.OK:
        finding.add(f"{asked}: {detail}", warned=True, failed=state is not State.PARTIAL)


def _since(started: float) -> str:
    return f"{(time.perf_counter() - started) * 1000:.0f} ms"
