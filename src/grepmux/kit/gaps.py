"""Saying what a look-up could not cover."""

from grepmux.api import ParsedFile, language_of

NOT_CODE = frozenset("html css json yaml toml xml markdown rst asciidoc text docker".split())
"""Languages in which nobody expects a definition."""


def is_unparsed(path: str, parsed: ParsedFile) -> bool:
    """Whether it is source for which there is no grammar. Its having no definitions then proves nothing."""
    return parsed.language is None and (language_of(path) or "text") not in NOT_CODE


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
