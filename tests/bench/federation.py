"""Fan-out and endurance of the HTTP service, all on loopback.

    python -m tests.bench.federation [--rounds 30] [--seconds 60] [--clients 50]

Exits with 1 if a goal is missed.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

import anyio

from grepmux.api import BackendKind, Hit, Span, hookimpl
from tests.server.http.service import TOKEN, call_json, lines_of, running_service
from tests.support.trees import write_tree

BACKENDS = 20
DELAY = 0.1
FAN_OUT_GOAL = 1.3
MEMORY_GOAL = 1.1
WORDS = 200
MOST_CALLS_A_CLIENT = 2000


async def _delayed_search(request, context):
    await anyio.sleep(DELAY)
    spans = tuple(Span(line, line, f"{request.query.text} = {line}") for line in (3, 14, 15))
    return [Hit(context.name, f"src/m{number}.py", spans) for number in range(5)]


@hookimpl
def grepmux_backend_kinds():
    return [BackendKind.from_function("delayed", _delayed_search, remote=True)]


def as_plugin(folder):
    """The environment in which a gateway loads this module as a plugin."""
    metadata = {
        "METADATA": "Name: delayed\nVersion: 1\n",
        "entry_points.txt": "[grepmux]\ndelayed = tests.bench.federation\n",
    }
    write_tree(folder / "delayed-1.dist-info", metadata)
    return {"PYTHONPATH": os.pathsep.join([str(folder), str(Path(__file__).parents[2])])}


async def one_against_all(service, rounds):
    """Median seconds of a search of one backend and of all, taken in turns."""
    times = {"b0": [], None: []}
    async with service.client(validate_tool_results=False) as client:
        for _ in range(3 + rounds):
            for chosen, taken in times.items():
                started = time.perf_counter()
                page = await call_json(client, "search", query="needle", backends=chosen)
                taken.append(time.perf_counter() - started)
        assert [backend["state"] for backend in page["backends"]] == ["ok"] * BACKENDS, page["backends"]
    return median(times["b0"][3:]), median(times[None][3:])


async def fan_out(folder, rounds):
    env, names = as_plugin(folder / "plugin"), [f"b{number}" for number in range(BACKENDS)]
    (empty := folder / "empty").mkdir()
    backends = {name: {"kind": "delayed"} for name in names}
    async with running_service(folder / "plugins", env=env, roots=[empty], backends=backends) as service:
        one, every = await one_against_all(service, rounds)
    print(f"{BACKENDS} backends of {DELAY * 1000:.0f} ms: {compared(one, every)} (goal: at most {FAN_OUT_GOAL})")
    async with running_service(folder / "far", env=env, roots=[empty], backends={"delayed": {}}) as far:
        backends = {name: {"kind": "mcp", "url": far.url, "native": "none"} for name in names}
        async with running_service(folder / "near", roots=[empty], backends=backends) as near:
            print(f"the same, each behind HTTP in a second process: {compared(*await one_against_all(near, rounds))}")
    return every / one <= FAN_OUT_GOAL


def compared(one, every):
    return f"one {one * 1000:.0f} ms, all {every * 1000:.0f} ms, ratio {every / one:.2f}"


def plant(folder, repo):
    """Writes a repository, and returns the lines on which each word stands."""
    chance, places, files = random.Random(repo), {}, {f"src/m{number}.txt": [] for number in range(40)}
    for word in (f"word_{number:03}" for number in range(WORDS)):
        for path in chance.sample(sorted(files), 3):
            files[path].append(f"{word} in {repo}")
            places.setdefault(word, []).append((repo, path, len(files[path])))
    write_tree(folder / repo, {path: "\n".join(lines) + "\n" for path, lines in files.items()})
    return places


def verdict(page, local, remote):
    """A reply is right if it has every line, or has the local ones and says that the other gateway is missing."""
    lines = sorted(lines_of(page))
    missing = [backend["name"] for backend in page["backends"] if backend["state"] != "ok"]
    if page["complete"] and not missing and lines == sorted(local + remote):
        return "complete"
    return "partial" if not page["complete"] and missing == ["team"] and lines == sorted(local) else "wrong"


def megabytes(pid):
    return int(subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True, check=True).stdout) / 1024


async def endurance(folder, seconds, clients):
    local, remote = plant(folder, "shop"), plant(folder, "billing")
    verdicts, latencies, memory = [], [], []

    async def ask(service, number, ends):
        chance = random.Random(number)
        async with service.client(("auto", "legacy")[number % 2], validate_tool_results=False) as client:
            for _ in range(MOST_CALLS_A_CLIENT):
                word, started = chance.choice(sorted(local)), anyio.current_time()
                if started > ends:
                    return
                try:
                    with anyio.fail_after(30):
                        verdicts.append(
                            verdict(await call_json(client, "search", query=word), local[word], remote[word])
                        )
                except Exception as error:
                    verdicts.append("lost")
                    print(f"lost: {error!r}", file=sys.stderr)
                latencies.append(anyio.current_time() - started)

    async def watch(pid, ends):
        while anyio.current_time() < ends:
            await anyio.sleep(seconds / 60)
            memory.append(await anyio.to_thread.run_sync(megabytes, pid))

    team_config = {"roots": [folder / "billing"], "http": {"token": TOKEN}}
    async with running_service(folder / "team", **team_config) as team:
        backends = {"ripgrep": {}, "team": {"kind": "mcp", "url": team.url, "token": TOKEN, "native": "none"}}
        async with running_service(folder / "front", roots=[folder / "shop"], backends=backends) as front:
            ends = anyio.current_time() + seconds
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(watch, front.process.pid, ends)
                for number in range(clients):
                    tasks.start_soon(ask, front, number, ends)
                await anyio.sleep(seconds / 3)
                team.process.kill()
                await anyio.sleep(seconds / 20)
                back = await tasks.start(restart, folder / "team", team.address, team_config)
                await anyio.sleep_until(ends)
                # The last calls still need the other gateway.
                await anyio.sleep(5)
                back.cancel()

    counts, recovered = Counter(verdicts), verdicts[-1] == "complete"
    quarter = len(memory) // 4
    early, late = max(memory[: quarter + 1]), max(memory[-quarter:])
    latencies.sort()
    print(f"{clients} clients for {seconds:g} s, one backend killed and restarted: {len(verdicts)} calls")
    print("  " + ", ".join(f"{counts[name]} {name}" for name in ("complete", "partial", "wrong", "lost")))
    print(f"  complete again at the end: {'yes' if recovered else 'no'}")
    print(f"  latency: median {median(latencies):.2f} s, 99th percentile {latencies[len(latencies) * 99 // 100]:.2f} s")
    print(f"  memory: {early:.0f} MB in the first quarter, {late:.0f} MB in the last, ratio {late / early:.2f}")
    return recovered and counts["partial"] and not counts["wrong"] + counts["lost"] and late / early <= MEMORY_GOAL


async def restart(folder, address, config, *, task_status):
    with anyio.CancelScope() as running:
        async with running_service(folder, address=address, **config):
            task_status.started(running)
            await anyio.sleep_forever()


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--clients", type=int, default=50)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        quick = await fan_out(Path(folder), options.rounds)
        steady = await endurance(Path(folder), options.seconds, options.clients)
    return 0 if quick and steady else 1


if __name__ == "__main__":
    sys.exit(anyio.run(main))
