"""Terraform and other HCL: blocks, named as expressions refer to them (`aws_instance.web`, `var.region`)."""

import re
from collections.abc import Iterator

from grepmux.index.parsing.marks import Marks
from grepmux.index.parsing.scanners.tokens import Tokens, token_pattern

_INTERPOLATION = rb"[$%]\{(?:[^{}\n]|\{[^{}\n]*+\})*+\}"
_HEREDOC = rb"<<-?(?P<tag>\w+)[ \t\r]*\n.*?(?:(?<=\n)[ \t]*(?P=tag)(?=[ \t\r]*(?:\n|\Z))|\Z)"
_TOKEN = token_pattern(
    rb"(?:#|//)[^\n]*|/\*.*?(?:\*/|\Z)",
    rb'"(?:\\.|' + _INTERPOLATION + rb'|[^"\\\n])*+"|' + _HEREDOC,
    rb"[A-Za-z_][\w-]*+",
)
_KINDS = {"variable": "variable", "output": "variable", "module": "module"}
_PREFIXES = {"resource": (), "variable": ("var",)}


def scan(code: bytes, marks: Marks) -> None:
    tokens = Tokens(_TOKEN, code, marks)
    tokens.mark_interpolations(re.compile(_INTERPOLATION))
    for first, *labels, body in (line for line in _lines(tokens, tokens.all) if len(line) > 1):
        keyword = tokens.name(first)
        if tokens[body] != b"{" or not all(tokens.is_string(at) or tokens.is_word(at) for at in labels):
            continue
        if labels:
            owner = (*_PREFIXES.get(keyword, (keyword,)), *map(tokens.name, labels[:-1]))
            tokens.define(_KINDS.get(keyword, "resource"), labels[-1], first, body, body, owner)
        elif keyword == "locals":
            for line in _lines(tokens, tokens.inside(body)):
                if tokens[line[0] + 1] == b"=":
                    tokens.define("variable", line[0], line[0], line[-1], owner=("local",))


def _lines(tokens: Tokens, within: range) -> Iterator[list[int]]:
    return tokens.split(
        within, lambda at: tokens.closer(at) + 1 in within and tokens.starts_line(tokens.closer(at) + 1)
    )
