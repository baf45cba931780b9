"""Checking a line against a query."""

import time

import pytest

from grepmux.api import BadInput, Mode, Query

RUN = "é" * 9000


@pytest.mark.parametrize(
    ("text", "mode"),
    [(RUN, Mode.LITERAL), (RUN, Mode.SYMBOL), (f"(?i){RUN}", Mode.REGEX), (f"(?x) {RUN} # a run", Mode.REGEX)],
    ids=["literal", "symbol", "flags", "comment"],
)
def test_a_long_run_of_one_letter_does_not_stall(text, mode):
    started = time.monotonic()
    assert Query(text, mode, case_sensitive=False).find(f"x {RUN.upper()}") == 2
    assert time.monotonic() - started < 30


@pytest.mark.parametrize(
    ("pattern", "column"),
    [("[[:upper:]]", 3), ("[^[:alpha:][:space:]]", 0), ("[_[:punct:]]", 4), ("[:alpha:]", 2), (r"\[[:word:]", None)],
)
def test_named_classes_hold_ascii_only_as_in_ripgrep(pattern, column):
    assert Query(pattern, Mode.REGEX).find("É aB[x") == column


@pytest.mark.parametrize("pattern", ["(?U)a.+x", "(?iU)A.+X", "(?R)aB", "(?i-U:A)B", r"[(?U)a]B"])
def test_flags_that_only_ripgrep_has(pattern):
    assert Query(pattern, Mode.REGEX).find("É aB[x") == 2


def test_a_long_run_of_brackets_is_refused_at_once():
    started = time.monotonic()
    with pytest.raises(BadInput, match="Invalid regex"):
        Query("[" * 16_000, Mode.REGEX).find("")
    assert time.monotonic() - started < 4


async def test_many_slow_lines_share_one_allowance_on_the_event_loop():
    query = Query(r"^(a|a)+(?=b)\d", Mode.REGEX)
    with pytest.raises(BadInput, match="backtracks too much"):
        query.spans(("a" * 15 + "c\n") * 2000)
