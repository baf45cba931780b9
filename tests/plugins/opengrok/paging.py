"""Pages a search to its end, and asks ripgrep the same."""

import subprocess


async def all_pages(gateway, tool="search", **arguments):
    return await gateway.pages(tool, limit=100, **arguments)


async def all_lines(gateway, tool="search", **arguments):
    """Each `(repo/path, line)` of a search that is complete, sorted."""
    pages = await all_pages(gateway, tool, **arguments)
    assert all(page["complete"] for page in pages), pages[-1]["backends"]
    hits = [hit for page in pages for hit in page["hits"]]
    return sorted((f"{hit['repo']}/{hit['path']}", span["start"]) for hit in hits for span in hit["spans"])


def ripgrep_lines(source_root, projects, query, mode, case):
    """The same from ripgrep, over a folder of projects."""
    flags = ["-F"] * (mode == "literal") + ["-s" if case == "sensitive" else "-i"]
    argv = ["rg", "--no-config", "-n", "--null", "--crlf", "--hidden", "--no-ignore", "-g", "!.git", *flags]
    done = subprocess.run([*argv, "-e", query, *projects], cwd=source_root, capture_output=True, check=False)
    assert done.returncode < 2, done.stderr
    rows = [row.split(b"\0") for row in done.stdout.split(b"\n") if b"\0" in row]
    return sorted((path.decode(), int(rest.partition(b":")[0])) for path, rest in rows)
