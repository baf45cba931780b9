"""The contents of stored files."""

from collections.abc import Sequence

from grepmux.kit.git import FilesAbsent, Git


async def read_blobs(git: Git, blobs: Sequence[str]) -> list[bytes]:
    """The contents for these full ids, in order."""
    wanted = "".join(f"{blob}\n" for blob in blobs).encode()
    output = await git.output("cat-file", "--batch", "--buffer", stdin=wanted) if blobs else b""
    contents, position = [], 0
    for _ in blobs:
        start = output.index(b"\n", position) + 1
        size = output[position:start].split()[-1]
        if not size.isdigit():
            raise FilesAbsent(git.name)
        contents.append(output[start : start + int(size)])
        position = start + int(size) + 1
    return contents


async def read_small_blobs(git: Git, blobs: Sequence[str], max_bytes: int) -> list[bytes | None]:
    """Like `read_blobs`, with None for each that is larger."""
    wanted = "".join(f"{blob}\n" for blob in blobs).encode()
    sizes = (await git.output("cat-file", "--batch-check=%(objectsize)", stdin=wanted)).splitlines() if blobs else []
    small = [blob for blob, size in zip(blobs, sizes, strict=True) if not size.isdigit() or int(size) <= max_bytes]
    return list(map(dict(zip(small, await read_blobs(git, small), strict=True)).get, blobs))
