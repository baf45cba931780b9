"""The bytes of 30 ordinary searches, against what `rg -n` prints for the same lines.

    python -m tests.bench.reply_bytes DJANGO HTTPX ZAP

The arguments are checkouts of those projects. Each search has the default arguments and is paged to its end, so every
first line and cursor counts. The searches are model-chosen.
"""

import re
import subprocess
import sys

import anyio

from tests.bench import harness

SEARCHES = {
    "django": [
        *("get_object_or_404", "CSRF_COOKIE_SECURE", "def get_queryset", r"class \w+Middleware", "bulk_create("),
        *("raise ImproperlyConfigured", "TODO", "transaction.on_commit", "from django.core.cache", "make_password"),
    ],
    "httpx": [
        *("follow_redirects", "def send", "raise_for_status", r"class \w+Error", "max_keepalive_connections"),
        *("Content-Length", "import ssl", r"async def a\w+", "TimeoutException", "trust_env"),
    ],
    "zap": [
        *("NewProduction", r"func \(log \*Logger\)", "AddCallerSkip", "sync.Mutex", "errors.New"),
        *(r"type \w+ interface", "EncodeTime", "AtomicLevel", "bufferpool.Get", "Deprecated"),
    ],
}


async def sizes(gateway, tree, query):
    """The bytes of all pages, and of ripgrep's output. Both must hold the same number of lines."""
    mode = [] if "\\" in query else ["-F"]
    command = ["rg", "-n", "-S", "--hidden", "-g", "!.git", *mode, "-e", query]
    printed = subprocess.run(command, cwd=tree, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout
    pages = [(await gateway.call("search", query=query)).text]
    while cursor := re.search(r'cursor="(.*?)"', pages[-1].partition("\n")[0]):
        pages.append((await gateway.call("search", query=query, cursor=cursor[1])).text)
    lines = len(re.findall(r"(?m)^\d+: ", "\n".join(pages)))
    assert lines == printed.count(b"\n"), (query, lines, printed.count(b"\n"))
    return lines, sum(len(page.encode()) for page in pages), len(printed)


async def main():
    rows = {}
    for tree, (name, queries) in zip(sys.argv[1:], SEARCHES.items(), strict=True):
        async with harness.server(tree, backends={"ripgrep": {}}) as gateway:
            rows |= {f"{name}: `{query}`": await sizes(gateway, tree, query) for query in queries}
    rows["All"] = tuple(map(sum, zip(*rows.values(), strict=True)))
    print(f"| Search | Lines | grepmux | `rg -n` | Ratio |\n{'|---' * 5}|")
    for label, (lines, own, printed) in rows.items():
        print(f"| {label} | {lines} | {own:,} | {printed:,} | {own / printed:.2f} |")


if __name__ == "__main__":
    anyio.run(main) if len(sys.argv) == 4 else sys.exit(__doc__)
