"""What the regex parser says of a pattern, checked against ripgrep."""

import random
import subprocess

import pytest

from grepmux.api import BadInput, Mode, Query
from grepmux.kit.regexes import ANYTHING, AllOf, AnyOf, Literal, can_match_empty, check, names_line_end, required
from tests.support.programs import require

ATOMS = [*"abcab", "ab", "A", ".", r"\w", r"\b", "[ab]", "[^a]", "[a-c&&[^b]]", r"\.", r"\x61", "^", "$", " ", "é"]
REPEATS = ["", "", "", "", "*", "+", "?", "{2}", "{0,2}", "{1,}", "+?"]


def random_regex(rng, depth=2):
    def item():
        if depth and rng.random() < 0.25:
            branches = "|".join(random_regex(rng, depth - 1) for _ in range(rng.randint(1, 3)))
            return f"({rng.choice(['', '?:', '?i:'])}{branches}){rng.choice(REPEATS)}"
        atom = rng.choice(ATOMS)
        return atom if atom in ("^", "$", r"\b") else atom + rng.choice(REPEATS)

    return "".join(item() for _ in range(rng.randint(1, 4)))


def meets(condition, line):
    if isinstance(condition, Literal):
        return condition.text.lower() in line.lower() if condition.ignore_case else condition.text in line
    return (all if isinstance(condition, AllOf) else any)(meets(part, line) for part in condition.parts)


def test_random_regexes_match_as_in_ripgrep_and_hold_their_literals():
    rng, with_literals = random.Random(7), 0
    lines = ["".join(rng.choices("aabbcAB .é", k=rng.randint(1, 9))) for _ in range(150)]
    for _ in range(200):
        pattern = random_regex(rng)
        argv = [require("rg"), "--no-config", "-n", "-e", pattern]
        done = subprocess.run(argv, input="\n".join(lines) + "\n", capture_output=True, text=True, check=False)
        matching = [int(line.partition(":")[0]) for line in done.stdout.splitlines()]
        assert [span.start for span in Query(pattern, Mode.REGEX).spans("\n".join(lines))] == matching, pattern
        assert all(meets(required(pattern), lines[number - 1]) for number in matching), pattern
        with_literals += required(pattern) != ANYTHING
    assert with_literals > 100


@pytest.mark.parametrize(
    ("pattern", "condition"),
    [
        (r"\bfoo\(", Literal("foo(")),
        (r"foo.*(?i)bar", AllOf((Literal("foo", True), Literal("bar", True)))),
        (r"(load|save)_user", AnyOf((Literal("load_user"), Literal("save_user")))),
        (r"(?x) a b  # c", Literal("ab")),
        (r"a\nb", AllOf((Literal("a"), Literal("b")))),
        (r"foo|\d", ANYTHING),
        (r"(?!foo)\w", ANYTHING),
    ],
)
def test_required_literals(pattern, condition):
    assert required(pattern) == condition


@pytest.mark.parametrize("pattern", ["f(", "a)", "*a", r"interface \w+ {", "[a", "[z-a]", "a{3,1}", r"\q", "\\", r"\1"])
def test_invalid_patterns(pattern):
    with pytest.raises(BadInput, match="Invalid regex"):
        check(pattern)


@pytest.mark.parametrize("pattern", ["((a{1000}){1000}){100}.*b", "a{" + "9" * 5000 + "}", "(" * 30 + "a" + ")+" * 30])
def test_bombs_are_refused_before_they_are_compiled(pattern):
    for use in (check, lambda text: Query(text, Mode.REGEX).find("a")):
        with pytest.raises(BadInput, match="too large"):
            use(pattern)


def test_empty_matches_and_line_ends():
    assert [can_match_empty(pattern) for pattern in ("a*", "x|", "^", "a+", "a?b")] == [True] * 3 + [False] * 2
    assert [names_line_end(pattern) for pattern in (r"a\nb", r"[\r\n]", r"[^\n]", r"\\n")] == [True, True, False, False]
