import pytest

from grepmux.api import split_lines
from tests.index.parsing.test_outlines import PARSER


def function(name, lines, indent=""):
    return "".join(f"{indent}{line}\n" for line in [f"def {name}():", *["    step()"] * (lines - 1)])


def test_code_is_cut_at_definitions_with_their_comments():
    text = function("first", 20) + "\n# About the second.\n@cached\n" + function("second", 20)
    assert PARSER.parse("a.py", text).chunks == [(1, 21, "first"), (22, 43, "second")]


def test_a_long_class_is_cut_at_its_methods():
    text = "class A:\n" + function("one", 25, "    ") + function("two", 25, "    ")
    assert PARSER.parse("a.py", text).chunks == [(1, 26, "A.one"), (27, 51, "A.two")]


def test_a_long_function_is_cut_evenly():
    assert PARSER.parse("a.py", function("long", 150)).chunks == [
        (1, 50, "long"),
        (51, 100, "long"),
        (101, 150, "long"),
    ]


def test_tiny_neighbours_merge():
    text = "import os\n" + function("tiny", 2) + function("larger", 8) + function("apart", 8)
    assert PARSER.parse("a.py", text).chunks == [(1, 11, "larger"), (12, 19, "apart")]


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("a.md", "# Install\n```sh\n# no heading\n```\n", "## Use ##\n"),
        ("a.md", "Install\n=======\n", "Use\n---\n"),
        ("a.rst", "=======\nInstall\n=======\n", "Use\n~~~\n"),
        ("a.adoc", "= Install\n", "== Use\n"),
    ],
)
def test_a_document_is_cut_at_headings(name, first, second):
    words = "words\n" * 8 + "\n"
    parsed = PARSER.parse(name, first + words + second + words)
    cut = (first + words).count("\n")
    assert parsed.language is None
    assert parsed.chunks == [(1, cut, "Install"), (cut + 1, cut + (second + words).count("\n"), "Use")]


def test_other_text_is_cut_at_blank_lines():
    text = ("# key: value\n" * 44 + "\n") + "key: value\n" * 55
    assert PARSER.parse("a.yaml", text).chunks == [(1, 45, None), (46, 100, None)]


@pytest.mark.parametrize("name", ["a.py", "a.md", "a"])
@pytest.mark.parametrize("text", ["", "\n", "x", "\n" * 500, "x\n" + "\n" * 200 + "y", "x = 1\n" * 1000])
def test_chunks_cover_every_line_once(name, text):
    chunks = PARSER.parse(name, text).chunks
    covered = [line for chunk in chunks for line in range(chunk.first_line, chunk.last_line + 1)]
    assert covered == list(range(1, len(split_lines(text)) + 1))
    assert all(chunk.last_line - chunk.first_line < 65 for chunk in chunks)
