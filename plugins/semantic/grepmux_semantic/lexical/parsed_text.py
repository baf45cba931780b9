"""A file as the analysis takes it: plain data that is cheap to send to a worker."""

import re
from typing import NamedTuple, Self

from grepmux.api import Source, language_of

PROSE_LANGUAGES = frozenset({"markdown", "rst", "text", "html"})
DATA_LANGUAGES = frozenset({"json", "yaml", "toml", "xml", "css"})
_TYPE_WORDS = "class|struct|enum|union|interface|trait|protocol|type|newtype|data|module|object|record|message|service"
_FUNCTION_WORDS = "fn|fun|func|function|def|defp|defn|defun|defmacro|sub|proc|procedure|macro|rpc"
_MODIFIERS = "pub|public|private|protected|export|static|final|abstract|sealed|async|inline|extern|local|default"
# What most languages without a grammar here have in common.
_DECLARATION = re.compile(
    rf"[ \t]*\(?(?:(?:{_MODIFIERS})[ \t]+)*(?:(?:{_TYPE_WORDS})[ \t]+(?P<type>[A-Za-z_][\w.]*)"
    rf"|(?:{_FUNCTION_WORDS})[ \t]+(?P<function>[A-Za-z_][\w.:-]*)"
    r"|(?:const|let)[ \t]+(?P<bound_type>\w+)[ \t]*=[ \t]*(?:\w+[ \t]+)?(?:struct|enum|union)\b)"
    r"|(?P<signature>[a-z_][\w']*)(?:[ \t]*::[ \t]|\(.*\)[ \t]*->|[ \t]*<-[ \t]*function)"
)
_LONGEST_GUESS = 60


class Symbol(NamedTuple):
    """A definition, with only what ranking needs."""

    name: str
    qualified: str
    kind: str
    line: int
    first_line: int
    last_line: int


class ParsedText(NamedTuple):
    file_name: str
    text: str
    prose: bool
    by_grammar: bool
    """Whether a grammar found the definitions. If not, `guessed` finds them by their keywords."""
    definitions: list[Symbol]
    chunks: list[tuple[int, int, str | None]]

    @classmethod
    def of(cls, path: str, source: Source) -> Self:
        parsed = source.parsed
        language = language_of(path)
        definitions = [
            Symbol(one.name, one.qualified, one.kind, one.line, one.first_line, one.last_line)
            for one in parsed.definitions
        ]
        chunks = [(chunk.first_line, chunk.last_line, chunk.symbol) for chunk in parsed.chunks]
        prose = language in PROSE_LANGUAGES
        by_grammar = bool(definitions) or prose or language in DATA_LANGUAGES
        return cls(path.rpartition("/")[2], source.text, prose, by_grammar, definitions, chunks)

    def guessed(self, lines: list[str]) -> list[Symbol]:
        """The definitions; without a grammar, each line that looks like one, up to the next."""
        if self.by_grammar:
            return self.definitions
        found = [(number, match) for number, line in enumerate(lines, 1) if (match := _DECLARATION.match(line[:200]))]
        ends = [number - 1 for number, _ in found[1:]] + [len(lines)]
        definitions = []
        for (number, match), end in zip(found, ends, strict=False):
            qualified = match[match.lastgroup or 0].strip(".:-")
            kind = "type" if "type" in (match.lastgroup or "") else "function"
            name = re.split("[.:]", qualified)[-1]
            definitions.append(Symbol(name, qualified, kind, number, number, min(end, number + _LONGEST_GUESS - 1)))
        return definitions
