"""Each sample holds a language's awkward forms, and under a rule the outline that they must give."""

from pathlib import Path

import pytest

from grepmux.index.parsing.languages import BUILT_IN
from grepmux.index.parsing.parser import Parser

PARSER = Parser(BUILT_IN)
RULE = "======== outline\n"
SAMPLES = {path.name.partition(".")[0]: path for path in (Path(__file__).parent / "samples").iterdir()}
LANGUAGES = [language.name for language in BUILT_IN]


def read_sample(language):
    """The file's name, its text and its expected outline."""
    text, _, outline = SAMPLES[language].read_text("utf-8").partition(RULE)
    return SAMPLES[language].stem, text, outline.splitlines()


def outline_of(parsed):
    return [
        f"{found.first_line}-{found.last_line} {found.kind} {found.qualified} | {found.signature}"
        + "".join(f" | {decorator}" for decorator in found.decorators)
        + (f" | {found.doc!r}" if found.doc else "")
        for found in parsed.definitions
    ]


@pytest.mark.parametrize("language", LANGUAGES)
def test_outline(language):
    name, text, expected = read_sample(language)
    parsed = PARSER.parse(name, text)
    assert parsed.language == language
    assert outline_of(parsed) == expected


@pytest.mark.parametrize("language", LANGUAGES)
def test_crlf_changes_nothing(language):
    name, text, expected = read_sample(language)
    assert outline_of(PARSER.parse(name, text.replace("\n", "\r\n"))) == expected
