"""The tokens that it takes to reach the answer to ten questions on Python's standard library.

    python -m tests.bench.tokens [--embedder none]

Both sides search once, and then open exactly the right thing. grep gets a pattern such as an agent would choose, its
output is cut as agents' tools cut it, and then either the whole file or just the definition is read. grepmux gets the
question; where its first page lacks the answer, it is charged for a second search with grep's pattern too.
The questions, patterns and answers are model-labelled.
"""

import argparse
import re
import subprocess

import anyio

from tests.bench import harness
from tests.bench.semantic import indexed_server

BYTES_A_TOKEN = 3.6
GREP_CUT, READ_CUT = 30_000, 2_000
QUESTIONS = [
    ("which headers are dropped on a redirect", "redirect", "urllib/request.py#redirect_request"),
    ("how is the header of a gzip file parsed", "gzip.*header", "gzip.py#_read_gzip_header"),
    ("where is a chunked http response body read", "chunked", "http/client.py#_read_chunked"),
    ("how does the log handler decide to rotate a file by size", "rollover", "logging/handlers.py#shouldRollover"),
    ("how is the csv delimiter guessed", "delimiter", "csv.py#_guess_delimiter"),
    ("where are expired cookies removed", "expired", "http/cookiejar.py#clear_expired_cookies"),
    ("how is the name of a temporary directory chosen", "temp.*dir", "tempfile.py#_get_default_tempdir"),
    ("where does a thread pool add a thread", "max_workers", "concurrent/futures/thread.py#_adjust_thread_count"),
    ("how is a shell wildcard turned into a regular expression", "wildcard|shell pattern", "fnmatch.py#translate"),
    ("where is the checksum of a tar header computed", "checksum", "tarfile.py#calc_chksums"),
]


def tokens(*texts):
    return round(sum(len(text.encode()) for text in texts) / BYTES_A_TOKEN)


async def costs(gateway, tree, question, pattern, target):
    path, name = target.split("#")
    definition = await gateway.call("read", target=target)
    assert not definition.is_error, definition.text
    replies = [(await gateway.call("search", query=question)).text]
    found = re.search(rf"(?m)^{re.escape(path)}\b.*\n(?:.+\n)*?.*\b{name}\b", replies[0]) is not None
    if not found:
        replies.append((await gateway.call("search", query=pattern, mode="regex")).text)
    grep = subprocess.run(["rg", "-n", "-i", pattern, "."], cwd=tree, capture_output=True, check=True)
    listed = grep.stdout.decode(errors="replace")[:GREP_CUT]
    whole = "\n".join((tree / path).read_text().split("\n")[:READ_CUT])
    return found, tokens(*replies, definition.text), tokens(listed, definition.text), tokens(listed, whole)


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--embedder", choices=("local", "none"), default="local")
    tree = harness.standard_library()
    async with indexed_server(tree, parser.parse_args().embedder) as gateway:
        (await gateway.call("semantic_index_semantic", path=str(tree))).json()
        rows = {question[0]: await costs(gateway, tree, *question) for question in QUESTIONS}
    print(f"| Question | On the first page | grepmux | grep, definition | grep, file |\n{'|---' * 5}|")
    for question, (found, *counts) in rows.items():
        print(f"| {question} | {'yes' if found else 'no'} | {' | '.join(f'{count:,}' for count in counts)} |")
    print(f"| All | {' | '.join(f'{sum(column):,}' for column in zip(*rows.values(), strict=True))} |")


if __name__ == "__main__":
    anyio.run(main)
