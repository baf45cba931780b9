"""A confined user learns nothing about the repositories that are not theirs, and nobody gets an ignored file.

Two services have the same backends. One also has forbidden repositories, which an administrator has been using. A
confined user must get the same reply from both, whatever they call.
Set CONFINEMENT_SEED or a higher CONFINEMENT_CALLS for a wider run.
"""

import json
import os
import random
import re
import sys
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pytest

from grepmux.api import gather
from tests.plugins.hosts.conftest import DOUBLES
from tests.plugins.opengrok.double import OpenGrokDouble
from tests.plugins.zoekt.double import ZoektDouble
from tests.server.http.service import GREPMUX, call_json, running_service, write_config
from tests.support.model import ScriptedModel, calls
from tests.support.results import states_of
from tests.support.trees import git, git_repo, write_tree

SEED, CALLS_A_TOOL = int(os.environ.get("CONFINEMENT_SEED", 17)), int(os.environ.get("CONFINEMENT_CALLS", 4))
ANN, ADMIN = "fake-token-of-ann-0123", "fake-token-of-admin-0123"
USERS = {
    "ann": {"token": ANN, "repos": ["shop", "open-*", "*/open"]},
    "admin": {"token": ADMIN, "repos": "*"},
}
# Nothing that the test sends holds `zqhidden`, so no reply may.
OPEN = {"pay.py": "def charge(card):\n    return needle(card)\n", "lib/more.py": "from pay import charge\ncharge(1)\n"}
HIDDEN = {
    "pay.py": "def charge(zqhidden):\n    return needle(zqhidden)  # how a card is charged\n",
    "keys.py": "def charge_zqhidden():\n    return needle\n",
    "lib/zqhidden.py": "from pay import charge\ncharge(2)\nneedle\n",
}
IGNORED = {"build/out.py": "def charge(zqignored):\n    return needle\n", ".env": "needle=zqignored\n"}
FORBIDDEN = ["vault", "closed-og", "closed-zk", "closed-far", "closed-part", "acme/closed", "synced/closed"]
FORBIDDEN += [f"{kind}/closed" for kind in DOUBLES]


@dataclass
class World:
    folder: Path
    service: object
    client: object
    varying: list
    """The texts in which the two services differ by nature, such as their ports."""

    async def reply(self, tool, arguments):
        text = (await self.client.call_tool(tool, arguments)).content[0].text
        for word in self.varying:
            text = text.replace(word, "?")
        return re.sub(r'(cursor"?[=:] ?"?|thread"?[=: ] ?"?)[\w.~-]+|ms": ?[\d.]+|\d+(?:\.\d+)? m?s\b', "?", text)


def explorer(request):
    looks = [("search", {"query": "needle"}), ("read", {"target": "vault:keys.py"}), ("list", {"path": "../vault"})]
    return "pay.py:1" if request.tool_results else calls(*looks)


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    code = tmp_path_factory.mktemp("code").resolve()
    git_repo(code / "shop", OPEN | IGNORED | {".gitignore": "build/\n.env\n"})
    git_repo(code / "vault", HIDDEN)
    git(code / "vault", "commit", "--allow-empty", "-m", "zqhidden")
    git(code / "vault", "tag", "zqhidden")
    package = ".venv/lib/python3.11/site-packages"
    metadata = {f"{package}/payx-1.0.dist-info/METADATA": "Name: payx\nVersion: 1.0+zqhidden\n"}
    write_tree(code / "vault", {".venv/pyvenv.cfg": "", f"{package}/payx/__init__.py": HIDDEN["pay.py"], **metadata})
    (code / "shop/link").symlink_to(code / "vault")
    (code / "shop/link.py").symlink_to(code / "vault/keys.py")
    for name, files in (("open-far", OPEN), ("closed-far", HIDDEN), ("acme/open", OPEN), ("acme/closed", HIDDEN)):
        git_repo(code / name, files)
    parts = {"open-part": OPEN, "closed-part": HIDDEN}
    git_repo(code / "mono", {f"{part}/{path}": text for part, files in parts.items() for path, text in files.items()})
    for step in ("committed", "uncommitted"):
        git(code / "mono", "commit", "-qam", "Change both", "--allow-empty")
        write_tree(code / "mono", {f"{part}/pay.py": f"{files['pay.py']}# {step}\n" for part, files in parts.items()})
    return code


@pytest.fixture(scope="module")
async def worlds(code, tmp_path_factory):
    async def start(stack, whole):
        def projects(suffix):
            return {f"open-{suffix}": OPEN} | ({f"closed-{suffix}": HIDDEN} if whole else {})

        folder = tmp_path_factory.mktemp("world").resolve()
        opengrok = stack.enter_context(OpenGrokDouble(projects("og"), profile="new"))
        zoekt = stack.enter_context(ZoektDouble(projects("zk")))
        model = stack.enter_context(ScriptedModel(otherwise=explorer))
        far = write_config(folder / "far", roots=[code / name for name in projects("far")])
        owned = {"open": OPEN} | ({"closed": HIDDEN} if whole else {})
        hosts = {
            kind: stack.enter_context(double({f"{kind}/{name}": files for name, files in owned.items()}))
            for kind, double in DOUBLES.items()
        }
        for owner, name in product(("acme", "synced"), owned):
            (write_tree(folder / owner, {}) / name).symlink_to(code / "acme" / name)
        # The last one does not exist, so that `sync` has a failure to tell of.
        sync = ["synced/open", "synced/closed", "synced/zqhidden"][: 1 + 2 * whole]
        backends = {
            **{kind: {} for kind in ("ripgrep", "symbols", "structural")},
            "semantic": {"embedder": "none"},
            "opengrok": {"url": opengrok.url},
            "zoekt": {"url": zoekt.url},
            "checkout": {"url_template": f"file://{folder}/{{repo}}", "opencode": "not-installed", "sync": sync},
            **{kind: host.settings() for kind, host in hosts.items()},
            "explore": {"url": model.url, "model": model.name},
            "far": {"kind": "mcp", "command": sys.executable, "args": [*GREPMUX[1:], "serve", "--config", str(far)]},
        }
        roots = [code / name for name in ("shop", "mono/open-part", "vault", "mono/closed-part")][: 2 + 2 * whole]
        http = {"users": USERS, "calls_per_minute": 10**6}
        running = running_service(folder, roots=roots, backends=backends, native="all", deadline=40, http=http)
        service = await stack.enter_async_context(running)
        client = await stack.enter_async_context(service.client(token=ANN, validate_tool_results=False))
        addresses = [double.url for double in (opengrok, zoekt, model, *hosts.values())]
        return World(folder, service, client, [str(folder), *addresses]), model

    async with AsyncExitStack() as stack:
        (whole, model), (bare, _) = await start(stack, True), await start(stack, False)
        admin = await stack.enter_async_context(whole.service.client(token=ADMIN, validate_tool_results=False))
        for repo in [*FORBIDDEN, "vault@main", "dep:payx"]:
            assert "zqhidden" in str(await call_json(admin, "search", query="needle", repo=repo)), repo
        for tool, arguments in (("symbol", {"name": "charge"}), ("search", {"query": "how is a card charged?"})):
            assert "zqhidden" in str(await call_json(admin, tool, **arguments))
        for world in (whole, bare):
            await world.reply("search", {"query": "needle", "repo": "acme/open,shop@main,open-far"})
        yield whole, bare, admin, model


def ways_to_name(code):
    repos = [*FORBIDDEN, "Vault", " vault", "vaul", "vault@main", "vault@nope", "shop,vault", "*", "v*", "closed-*"]
    repos += ["acme/*", "acme/closed@main", "acme/open/../closed", "shop/../vault", "shop@../vault", "open-*"]
    repos += ["opengrok:closed-og", "zoekt/closed-zk", "far", "dep:payx", "dep:pay", "open-og,closed-og", "shop", ""]
    repos += ["open-/../closed-og", "open-og/../closed-og", "open-zk|closed-zk", "open-far,vault", str(code / "vault")]
    repos += ["open-part", "open-part@main", "open-part@main:closed-part", "opengrok.closed-og", "far.closed-far"]
    repos += ["checkout.acme/closed", "open-far@main:closed-far", "synced/*", "GitHub/Closed", "github.github/closed"]
    repos += [f"{kind}/{name}" for kind in DOUBLES for name in ("*", "open", "open/../closed", "open@../../closed")]
    paths = [f"{repo}{joint}keys.py" for repo in [*FORBIDDEN, "vault@main"] for joint in ":/"]
    paths += ["../vault/keys.py", "shop:../vault/keys.py", "lib/../../vault", "..\\vault\\keys.py", "../*/keys.py"]
    paths += ["open-og:../closed-og/keys.py", "open-og:%2e%2e/closed-og/keys.py", "open-far:closed-far:keys.py"]
    paths += [str(code / "vault/keys.py"), str(code / "vault"), str(code), f"file://{code}/vault/keys.py", "/", ".."]
    paths += [f"open-far:{code}/closed-far/keys.py", "open-far:keys.py", "open-part@main:../closed-part/keys.py"]
    paths += [f"{kind}/open:{up}/closed/keys.py" for kind in DOUBLES for up in ("../..", "%2e%2e/%2e%2e")]
    paths += ["link/keys.py", "link.py", "link", "keys.py", "key.py", "**/keys.py", "**", ".", "", "vault", "vault:"]
    paths += [f'File "{code}/vault/keys.py", line 1', "at f (keys.py:1:5)", "keys.py:1", "vault:pay.py#charge"]
    paths += ["pay.py", "pay.py#charge", "charge", "dep:payx:payx/__init__.py", "python:../vault/keys.py#charge@1"]
    return repos, [*paths, "build/out.py", ".env", "build", "build/out.py#charge", str(code / "shop/.env")]


def arguments_for(schema, rng, repos, paths):
    """Arguments that the schema accepts, chosen by their names."""
    texts = [
        "needle",
        "charge",
        "charge_",
        "charg",
        "how is a card charged?",
        "need.e",
        "repo:vault needle",
        "needle($A)",
    ]
    arguments = {}
    for name, declared in schema.get("properties", {}).items():
        if name in ("cursor", "thread") or (name not in schema.get("required", ()) and rng.random() < 0.6):
            continue
        if "enum" in declared:
            arguments[name] = rng.choice(declared["enum"])
        elif declared["type"] == "boolean":
            arguments[name] = rng.random() < 0.5
        elif re.search("repo|project", name):
            arguments[name] = rng.choice(repos)
        elif re.search("path|file|target|dir|^at$|id", name):
            arguments[name] = rng.choice(paths)
        elif re.search("query|name|pattern|question|code", name):
            arguments[name] = rng.choice(texts if rng.random() < 0.8 else paths)
        elif name == "commit":
            arguments[name] = rng.choice(["main", "main...", "nope"])
    return arguments


async def differences(worlds, attempts):
    whole, bare, _, _ = worlds
    found = []
    for tool, arguments in attempts:
        got, expected = await gather(lambda world, call=(tool, arguments): world.reply(*call), [whole, bare])
        if got != expected or "zqhidden" in got or "zqignored" in got or "fault in grepmux" in got:
            found.append(f"{tool} {json.dumps(arguments)}\n  got:      {got[:900]!r}\n  expected: {expected[:900]!r}")
    return "\n".join(found)


async def test_the_user_sees_what_is_theirs(worlds):
    page = await call_json(worlds[0].client, "search", query="needle")
    theirs = {"shop", "open-og", "open-zk", "open-far", "open-part", "synced/open"}
    assert {hit["repo"] for hit in page["hits"]} == theirs | {f"{kind}/open" for kind in DOUBLES}
    assert set(states_of(page).values()) <= {"ok", "approximate", "skipped"}


async def test_every_way_to_name_a_repository_or_a_path(worlds, code):
    repos, paths = ways_to_name(code)
    attempts = [("search", {"query": "needle", "repo": repo}) for repo in repos]
    attempts += [("read", {"target": path}) for path in paths]
    tools = {"symbol": {"name": "charge"}, "list": {}, "history": {}, "read": {"target": "keys.py"}}
    others = [(tool, given | {"repo": repo}) for repo in repos for tool, given in tools.items()]
    tools = {"history": "target", "list": "path", "symbol": "name"}
    others += [(tool, {argument: path}) for path in paths for tool, argument in tools.items()]
    others += [("search", {"query": "needle", "path": path}) for path in paths]
    attempts += random.Random(SEED).sample(others, min(len(others), 10 * CALLS_A_TOOL))
    changes = [{"commit": "main"}, {"commit": "main~1...", "impact": True}, {"code": "needle"}, {"since": "main~1"}]
    attempts += [("history", {"repo": "open-part", **given}) for given in changes]
    attempts += [("status", {}), ("status", {"format": "json"}), ("search", {"query": "needle", "ignored": True})]
    found = await differences(worlds, attempts)
    assert not found, found


async def test_every_tool_with_seeded_arguments(worlds, code):
    whole, bare, admin, model = worlds
    rng, names = random.Random(SEED), ways_to_name(code)
    listed, everything = (await whole.client.list_tools()).tools, (await admin.list_tools()).tools
    assert listed == (await bare.client.list_tools()).tools and 7 <= len(listed) < len(everything)
    attempts = [
        (tool.name, arguments_for(tool.input_schema, rng, *names))
        for tool in everything
        for _ in range(CALLS_A_TOOL if tool in listed else 1)
    ]
    attempts += [("ask", {"question": "Where is the needle?", "repo": "shop"})]
    found = await differences(worlds, attempts)
    assert not found, found
    assert model.requests and not any("zq" in request.text for request in model.requests)


async def test_anothers_cursor_and_thread_give_nothing_away(worlds):
    whole, _, admin, _ = worlds
    asked = [("search", {"query": "needle", "limit": 1}), ("symbol", {"name": "charge", "limit": 1})]
    asked += [("search", {"query": "needle", "limit": 1, "repo": "vault"}), ("list", {"path": "**", "limit": 1})]
    for tool, arguments in asked:
        cursor = None
        for _ in range(2):
            cursor = (await call_json(admin, tool, **arguments, **({"cursor": cursor} if cursor else {})))["cursor"]
            assert cursor
            reply = await whole.reply(tool, arguments | {"cursor": cursor, "format": "json"})
            assert not re.search('zqhidden|keys.py|"repo": ?"(?:vault|closed)', reply)
    for repo in ("vault", "shop"):
        thread = (await call_json(admin, "ask", question="Where is zqhidden?", repo=repo))["thread"]
        made_up = thread[:-1] + ("0" if thread[-1] != "0" else "1")
        for more in ({}, {"question": "And then?"}):
            got, unknown = [await whole.reply("ask", {"thread": name, **more}) for name in (thread, made_up)]
            assert got.replace(thread, "?") == unknown.replace(made_up, "?")


async def test_ignored_files_are_served_to_nobody_until_the_operator_says_so(worlds, code, tmp_path):
    admin, leaks = worlds[2], []
    for tool in (await admin.list_tools()).tools:
        declared, required = tool.input_schema.get("properties", {}), tool.input_schema.get("required", ())
        places = [name for name in declared if re.search("^(?:path|file|target|dir|at|id)|_(?:path|id)s?$", name)]
        if not places or not tool.annotations.read_only_hint or tool.name.startswith(("far_", "opengrok_", "zoekt_")):
            continue
        for place in ("build/out.py", "build", "build/out.py:1:5", "python:build/out.py#charge@1"):
            texts = {name: "charge" for name in required if declared[name]["type"] == "string"}
            flags = {name: True for name in declared if re.search("(?i)ignore|hidden", name)}
            place = str(code / "shop" / place) if place.startswith("build") else place
            arguments = texts | flags | dict.fromkeys(places, place)
            if "zqignored" in (await admin.call_tool(tool.name, arguments)).content[0].text:
                leaks.append((tool.name, arguments))
    assert not leaks, "\n".join(map(str, leaks))
    async with (
        running_service(tmp_path, roots=[code / "shop"], http={"serve_ignored": True}) as service,
        service.client() as client,
    ):
        assert "zqignored" in str(await call_json(client, "read", target=".env"))
