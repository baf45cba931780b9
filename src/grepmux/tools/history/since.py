"""The `since` argument. git would take any text at all as some date, so it is read here."""

import re
from datetime import UTC, datetime, timedelta

from grepmux.api import BadInput

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_UNITS = {
    **dict.fromkeys(("min", "minute"), _HOUR / 60),
    **dict.fromkeys(("h", "hr", "hour"), _HOUR),
    **dict.fromkeys(("d", "day"), _DAY),
    **dict.fromkeys(("w", "wk", "week"), 7 * _DAY),
    **dict.fromkeys(("mo", "month"), 31 * _DAY),
    **dict.fromkeys(("y", "yr", "year"), 366 * _DAY),
}


def parse_since(text: str, now: datetime) -> datetime:
    """A date or an age. A date with no zone is in UTC, as those in replies are."""
    folded = text.strip().lower()
    midnight = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    try:
        if folded in ("today", "yesterday"):
            return midnight - _DAY * (folded == "yesterday")
        age = re.fullmatch(r"(\d{1,9}|an? |last )[ .]*([a-z]+?)s?(?:[ .]+ago)?", folded, re.ASCII)
        if age and age[2] in _UNITS:
            return now - _UNITS[age[2]] * (int(age[1]) if age[1].isdigit() else 1)
        padding = {4: "-01-01", 7: "-01"}.get(len(folded), "")
        moment = datetime.fromisoformat(folded.upper().replace("/", "-") + padding)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise BadInput(f"since is '{text[:60]}'. Give a date such as 2026-01-31, or an age such as 2 weeks.") from None
