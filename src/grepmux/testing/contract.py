"""The contract suite: what the gateway relies on in every backend, checked on a running one. It needs no framework."""

import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import anyio

from grepmux.api import Backend, BackendContext, BackendKind, GrepmuxError, did_you_mean
from grepmux.host.plugins import load_plugins
from grepmux.testing.checks import CHECKS, Subject, failure_is_no_empty_answer
from grepmux.testing.client import connect
from grepmux.testing.sample import SAMPLE, SAMPLE_NAME

_CHECK_SECONDS = 120


async def check_contract(
    kind: str | BackendKind,
    settings: Mapping[str, Any] | None = None,
    *,
    down: Mapping[str, Any] | None = None,
    project: str = SAMPLE_NAME,
) -> list[str]:
    """Run every check that applies to a backend of this kind, and return their names.

    `kind` is a kind, or the name of an installed one, and `settings` are its YAML keys. A local backend gets `SAMPLE`
    as its root. A remote one must serve `SAMPLE` as `project`. `down` are settings under which the
    engine cannot be reached. Raises an `AssertionError` that lists every breach.
    """
    offered = kind if isinstance(kind, BackendKind) else _installed(kind)
    passed, breaches = [], []
    runs = [(settings or {}, CHECKS), *([] if down is None else [(down, (failure_is_no_empty_answer,))])]
    for keys, checks in runs:
        async with _subject(offered, keys, project) as subject:
            for check in checks:
                try:
                    with anyio.fail_after(_CHECK_SECONDS):
                        passed += [check.__name__] if await check(subject) else []
                except (AssertionError, GrepmuxError, TimeoutError) as error:
                    breaches.append(f"{check.__name__}: {error or 'it did not end'}")
    if breaches:
        raise AssertionError("\n- ".join([f"The kind '{offered.name}' breaks the contract:", *breaches]))
    return passed


def _installed(name: str) -> BackendKind:
    plugins = load_plugins()
    if name not in plugins.kinds:
        causes = "".join(f" Also, {cause}." for cause in plugins.broken.values())
        raise AssertionError(f"No installed plugin offers '{name}'. {did_you_mean(name, plugins.kinds)}{causes}")
    return plugins.kinds[name]


@asynccontextmanager
async def _subject(kind: BackendKind, settings: Mapping[str, Any], project: str) -> AsyncIterator[Subject]:
    made: list[tuple[Backend, BackendContext[Any]]] = []

    def create(context: BackendContext[Any]) -> Backend:
        made.append((kind.create(context), context))
        return made[-1][0]

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        root = Path(folder, "local")
        _write(root, SAMPLE.items())
        async with connect(
            root,
            backends={kind.name: dict(settings)},
            config={"native": "all", "deadline": _CHECK_SECONDS / 4},
            plugins=[replace(kind, create=create)],
            env={"GREPMUX_CACHE_DIR": str(Path(folder, "cache"))},
        ) as gateway:
            status = await gateway.call("status")
            if not made:
                raise AssertionError(f"No backend of the kind '{kind.name}' could be made:\n{status.text}")
            yield Subject(kind, *made[0], gateway, project)


def _write(root: Path, files: Iterable[tuple[str, str]]) -> None:
    for path, text in files:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())
