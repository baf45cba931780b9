"""Saying what a look-up could not cover."""


def gaps(pending: int, too_large: int) -> str:
    """Empty if it covered everything."""
    parts = []
    if pending:
        parts.append(f"{files(pending)} with this text not parsed yet; ask again in a moment")
    if too_large:
        parts.append(f"{files(too_large)} with this text too large or unfit to parse; a text search finds the lines")
    return "; ".join(parts)


def files(count: int) -> str:
    return f"{count:,} file{'' if count == 1 else 's'}"
