import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from grepmux.api import Language
from grepmux.index.parsing.languages import BUILT_IN
from grepmux.index.parsing.parser import Parser
from tests.index.parsing.test_outlines import PARSER, outline_of, read_sample

STARLARK = """
(function_definition name: (identifier) @name) @definition.function
(call function: (identifier) @name) @reference.call
"""


@pytest.fixture
def starlark(tmp_path):
    (tmp_path / "starlark.scm").write_text(STARLARK)
    return Language("starlark", (".bzl",), "tree_sitter_python:language", (tmp_path / "starlark.scm",))


@pytest.mark.parametrize(
    ("path", "text", "language"),
    [
        ("src/A.PY", "", "python"),
        ("a.d.ts", "", "typescript"),
        ("lib.py/notes", "", None),
        ("lib/Rakefile", "", "ruby"),
        ("a.h", "struct s { int class; };", "c"),
        ("a.h", "class A {};", "cpp"),
        ("a.h", "#include <vector>\n", "cpp"),
        ("bin/run", "#!/usr/bin/env python3\n", "python"),
        ("bin/run", "#!/bin/sh\n", "bash"),
        ("run.txt", "#!/bin/sh\n", None),
    ],
)
def test_choosing_a_language(path, text, language):
    assert PARSER.parse(path, text).language == language


def test_a_plugin_adds_a_language(starlark):
    parsed = Parser([*BUILT_IN, starlark]).parse("rules.bzl", "def rule():\n    glob()\n")
    assert (parsed.language, outline_of(parsed)) == ("starlark", ["1-2 function rule | def rule()"])
    assert parsed.references == [("glob", "call", 2, 5)]


def test_a_later_language_wins_an_ending_and_its_claims(starlark):
    parser = Parser([*BUILT_IN, replace(starlark, extensions=(".py", ".h"))])
    assert parser.language_for("a.py") == "starlark"
    assert parser.parse("a.h", "class A {};").language == "starlark"


@pytest.mark.parametrize(
    ("grammar", "query", "cause"),
    [
        ("no_such_grammar:language", STARLARK, "no_such_grammar"),
        ("tree_sitter_python:missing", STARLARK, "missing"),
        ("os:getcwd", STARLARK, "Error"),
        ("tree_sitter_python:language", "(no_such_node) @name", "no_such_node"),
        ("tree_sitter_python:language", None, "starlark.scm"),
    ],
)
def test_a_broken_language_gives_plain_text(starlark, grammar, query, cause):
    starlark.queries[0].write_text(query) if query else starlark.queries[0].unlink()
    parser = Parser([*BUILT_IN, replace(starlark, grammar=grammar)])
    assert parser.fingerprint != PARSER.fingerprint
    parsed = parser.parse("a.bzl", "def rule(): pass\n")
    assert (parsed.language, parsed.definitions, parsed.chunks) == (None, (), [(1, 1, None)])
    (problem,) = parser.problems
    assert "starlark" in problem
    assert cause in problem
    assert parser.parse("a.py", "def f(): pass").definitions


def test_the_fingerprint_follows_queries_and_grammar_versions(starlark, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "some_grammar").mkdir()
    (tmp_path / "some_grammar" / "__init__.py").touch()
    (record := tmp_path / "some_grammar-1.0.dist-info").mkdir()
    languages = [replace(starlark, grammar="some_grammar:language")]
    seen = [Parser(languages).fingerprint]
    assert Parser(languages).fingerprint == seen[0]
    starlark.queries[0].write_text("(comment) @comment")
    seen.append(Parser(languages).fingerprint)
    record.rename(tmp_path / "some_grammar-1.1.dist-info")
    assert Parser(languages).fingerprint not in seen
    assert seen[0] != seen[1]


def test_nothing_heavy_loads_before_a_parse():
    code = (
        "import sys; from grepmux.index.parsing.languages import BUILT_IN;"
        "from grepmux.index.parsing.parser import Parser; parser = Parser(BUILT_IN);"
        "parser.fingerprint, parser.language_for('a.py'), parser.parse('a.md', 'text');"
        "print([name for name in sys.modules if 'tree_sitter' in name])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_threads_share_one_parser():
    parser, samples = Parser(BUILT_IN), [read_sample(language) for language in ("python", "javascript", "c")] * 20
    with ThreadPoolExecutor(8) as pool:
        outlines = list(pool.map(lambda sample: outline_of(parser.parse(*sample[:2])), samples))
    assert outlines == [expected for _, _, expected in samples]
