"""OpenGrok's HTML: marked-up hit lines, and the pages that tell an anonymous caller what the REST API will not."""

import html
import re
from dataclasses import dataclass
from urllib.parse import unquote


@dataclass(frozen=True, slots=True)
class Site:
    """What a server offers."""

    projects: tuple[str, ...] | None = None
    """Empty on a server that has no projects; None if it will not say."""
    types: tuple[str, ...] = ()
    """The values of the `type` field, where they are known."""
    version: str = ""


def plain_line(marked: str) -> str:
    """A hit's text. Tags go before entities are decoded, or source code that holds `<b>` would lose it."""
    text = html.unescape(re.sub("</?b>|^<html>", "", marked))
    # The server sends only the first half of an emoji, which no reply could be encoded with.
    return re.sub("[\ud800-\udfff]", "\ufffd", text).removesuffix("\r")


def front_page(page: str) -> Site | None:
    """What the search form offers; None for any other page."""
    projects, types = _options(page, "project"), _options(page, "type")
    if projects is None and types is None:
        return None
    version = re.search(r'content="\{?OpenGrok (\d[\w.-]{0,20})', page)
    return Site(projects or (), types or (), version[1] if version else "")


def folder_entries(page: str) -> list[str] | None:
    """The names on a folder's page, those of folders with a `/`; None for any other page."""
    _, found, table = page.partition('id="dirlist"')
    if not found:
        return None
    links = (re.search(r'<a [^<>]*?href="([^"]+)"', row) for row in table.partition("</table>")[0].split("<tr")[1:])
    # A folder that holds only a folder is linked as `outer/inner/`.
    names = ("".join(unquote(html.unescape(link[1])).partition("/")[:2]) for link in links if link)
    return [name for name in names if name.strip("/") not in ("", "..")]


def _options(page: str, select: str) -> tuple[str, ...] | None:
    start = re.search(rf"""<select\b[^<>]*\bid=["']{select}["']""", page)
    if start is None:
        return None
    body = page[start.end() :].partition("</select>")[0]
    values = re.findall(r"""<option\b[^<>]*?\bvalue=(?:"([^"]+)"|'([^']+)')""", body)
    return tuple(sorted({html.unescape(double or single) for double, single in values}))
