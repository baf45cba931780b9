"""Commits out of the four forms in which OpenGrok tells of them."""

import html
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from grepmux.api import Commit

_JAVA_DATE = r"\w{3} (\w{3}) (\d\d) (\d\d:\d\d:\d\d) (\S+) (\d{4})"
_SEARCH_LINE = re.compile(rf"(?P<revision>\S+) (?P<date>{_JAVA_DATE}) (?P<author>[^<>]{{0,100}}<[^<>]*>|\S+) ?")


def from_entry(entry: Any, files: Iterable[str]) -> Commit:
    """An entry of the history API."""
    when = entry.get("date")
    date = datetime.fromtimestamp(when / 1000, UTC) if isinstance(when, int | float) else None
    if isinstance(when, str):
        date = datetime.fromisoformat(when).astimezone(UTC)
    message = str(entry.get("message") or "").strip()
    return Commit(str(entry["revision"]), date, _name(entry.get("author")), message, tuple(files))


def from_annotation(row: Any) -> Commit:
    """A row of the annotation API. Its description is absent where the server keeps no history cache."""
    said = str(row.get("description") or "")
    summary = re.search(r"^summary: (.*?)\s*(?:^user: |\Z)", said, re.MULTILINE | re.DOTALL)
    date = _java_date(said.rpartition("date: ")[2])
    return Commit(str(row["revision"]), date, _name(row.get("author")), summary[1] if summary else "")


def from_search_line(line: str) -> Commit | None:
    """A hit of a `hist` search: revision, date, author and message on one line."""
    found = _SEARCH_LINE.match(line)
    if found is None:
        return None
    message = line[found.end() :].strip().replace("  ", "\n\n", 1)
    return Commit(found["revision"], _java_date(found["date"]), _name(found["author"]), message)


def from_page(page: str) -> list[Commit] | None:
    """The rows of a history page, which has days but no times; None for any other page."""
    _, found, table = page.partition('id="revisions"')
    commits = []
    for row in table.partition("</table>")[0].split("<tr")[1:]:
        cells = row.split("<td")
        # Rows of tags and the table's head have no anchor.
        if len(cells) > 3 and (anchor := re.search('<a name="([^"]+)"', cells[-1])):
            day, author = (_text(cell.partition(">")[2]) for cell in cells[-3:-1])
            message = cells[-1].partition('class="rev-message-full')[2].partition(">")[2].partition("</p>")[0]
            date = _mail_date(day.replace("-", " ") + " 12:00")
            commits.append(Commit(html.unescape(anchor[1]), date, _name(author), _text(message)))
    return commits if found else None


def _text(markup: str) -> str:
    return html.unescape(re.sub("<[^<>]*>", "", markup.replace("<br/>", "\n"))).strip()


def _name(author: object) -> str:
    return str(author or "").partition(" <")[0].strip()


def _java_date(text: str) -> datetime | None:
    found = re.match(_JAVA_DATE, text)
    return _mail_date("{1} {0} {4} {2} {3}".format(*found.groups())) if found else None


def _mail_date(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(text)
        # Most zone abbreviations are ambiguous, which leaves the date right to within a day.
        return date if date.tzinfo else date.replace(tzinfo=UTC)
    return None
