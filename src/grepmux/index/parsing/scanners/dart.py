"""Dart: types, functions at any depth, and the variables outside functions."""

import re
from collections.abc import Iterator, Sequence

from grepmux.index.parsing.marks import SCOPE, Marks
from grepmux.index.parsing.scanners.tokens import Tokens, token_pattern

_BRACES = rb"\$\{(?:'[^'\n$]*+'|\"[^\"\n$]*+\"|[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\}){0,2000}+\}"
_STRING = b"|".join(
    pattern.replace(b"Q", quote)
    for pattern in (
        rb"rQQQ.*?QQQ",
        rb"rQ[^Q\n]*+Q",
        rb"QQQ(?:\\.|%s|(?!QQQ).)*+(?:QQQ|\Z)" % _BRACES,
        rb"Q(?:\\.|%s|[^Q\\\n])*+Q" % _BRACES,
    )
    for quote in (b"'", b'"')
)
_TOKEN = token_pattern(
    rb"//[^\n]*|#![^\n]*|/\*.*?(?:\*/|\Z)", _STRING, rb"[A-Za-z_$][\w$]*+", rb"=>|==|<=|>=(?!\()|!=|\[\]=(?=\()|\S"
)
_INTERPOLATION = re.compile(_BRACES + rb"|\$\w+")
_TYPES = {b"class": "class", b"mixin": "trait", b"enum": "enum", b"extension": SCOPE}
_MODIFIERS = frozenset(
    b"abstract base final interface sealed augment external static const late covariant var factory typedef".split()
)
_STATEMENT_WORDS = frozenset(
    b"if for while switch catch assert return await yield throw new const case when else in is as do try on super this "
    b"Function".split()
)
_DIRECTIVES = (b"import", b"export", b"library", b"part")


def scan(code: bytes, marks: Marks) -> None:
    tokens = Tokens(_TOKEN, code, marks)
    tokens.mark_interpolations(_INTERPOLATION)
    for at in tokens.all:
        if tokens[at] in _STATEMENT_WORDS or tokens[at] in _MODIFIERS:
            del marks.references[tokens.start(at)]
    for declaration in _declarations(tokens, tokens.all):
        if tokens[declaration[0]] not in _DIRECTIVES and not _scan_type(tokens, declaration):
            _scan_member(tokens, declaration)


def _declarations(tokens: Tokens, within: range) -> Iterator[list[int]]:
    """Each declaration without its annotations and type arguments, up to its `;` or its body."""
    declaration: list[int] = []
    has_value = has_initializers = False
    at = within.start
    while (at := at if declaration else _past_annotations(tokens, at)) < within.stop:
        text = tokens[at]
        if text == b"<" and tokens[at - 1] != b"operator" and (closing := _closing_angle(tokens, at)):
            at = closing + 1
            continue
        declaration.append(at)
        has_initializers |= text == b":" and tokens[at - 1] == b")" and not has_value
        has_value |= text in (b"=", b"=>") and not has_initializers
        # Among a constructor's initializers, a brace after an operator starts a map or a set.
        before = tokens[at - 1]
        is_literal = has_initializers and (
            before in (b"const", b"=", b"?", b":", b">") or tokens[declaration[-3]] == b"switch"
            if len(declaration) > 2
            else False
        )
        if text == b";" or (text == b"{" and not has_value and not is_literal):
            yield declaration
            declaration, has_value, has_initializers = [], False, False
        at = tokens.closer(at) + 1
    if declaration:
        yield declaration


def _past_annotations(tokens: Tokens, at: int) -> int:
    while tokens[at] == b"@" and tokens.is_word(at + 1):
        last = at + 1
        while tokens[last + 1] == b"." and tokens.is_word(last + 2):
            last += 2
        if tokens[last + 1] == b"(" and tokens.start(last + 1) == tokens.end(last):
            last = tokens.closer(last + 1)
        tokens.marks.stretches["decorator"][tokens.start(at)] = tokens.end(last)
        at = last + 1
    return at


def _closing_angle(tokens: Tokens, opening: int) -> int | None:
    """The `>` that ends type arguments; None if this `<` is a comparison."""
    depth = 0
    for at in tokens.level(range(opening, min(opening + 200, len(tokens.all)))):
        depth += (tokens[at] == b"<") - (tokens[at] == b">")
        if not depth:
            return at
        if not (tokens.is_word(at) or tokens[at] in (b"<", b">", b",", b".", b"?", b"(")):
            break
    return None


def _scan_type(tokens: Tokens, declaration: Sequence[int]) -> bool:
    first, last = declaration[0], declaration[-1]
    words = [at for at in declaration if tokens[at] not in _MODIFIERS]
    if len(words) > 1 and tokens[words[1]] == b"class":
        del words[0]
    if len(words) < 3 or tokens[words[0]] not in _TYPES or not tokens.is_word(words[1]):
        return False
    kind, name, body = _TYPES[tokens[words[0]]], words[1], last if tokens[last] == b"{" else None
    if kind == SCOPE and tokens[name] == b"type" and tokens[words[2]] != b"on":
        kind, name = "class", words[2]
    elif kind == SCOPE:
        kind, name = (SCOPE, words[2]) if tokens[name] == b"on" else ("class", name)
    tokens.define(kind, name, first, last, body)
    members = range(0) if body is None else tokens.inside(body)
    if kind == "enum":
        end = next((at for at in tokens.level(members) if tokens[at] == b";"), members.stop)
        for value in tokens.split(range(members.start, end), lambda at: tokens[at] == b","):
            if (named := _past_annotations(tokens, value[0])) <= value[-1]:
                tokens.define("constant", named, named, value[-1])
        members = range(end + 1, members.stop)
    for member in _declarations(tokens, members):
        _scan_member(tokens, member)
    return True


def _scan_member(tokens: Tokens, declaration: Sequence[int]) -> None:
    first, last = declaration[0], declaration[-1]
    texts = [tokens[at] for at in declaration]
    head = next((place for place, text in enumerate(texts) if text in (b"=", b"=>", b"{", b";", b":")), len(texts))
    body = declaration[head] if head < len(texts) else None
    if b"operator" in texts[: head - 1] and b"(" in texts[:head]:
        name = declaration[texts.index(b"operator")]
        found = tokens.define("method", name, first, last, body)
        symbol = tokens.code[found.name_start : tokens.end(last)].partition(b"(")[0]
        found.name = " ".join(symbol[:20].decode("utf-8", "ignore").split())
    elif (place := _function_name(tokens, declaration[:head])) is not None:
        tokens.define("type" if texts[0] == b"typedef" else "function", place, first, last, body)
    elif texts[0] == b"typedef":
        tokens.define("type", declaration[max(0, head - 1)], first, last)
        return
    else:
        kind = "constant" if b"const" in texts[:head] else "variable"
        for place in range(1, len(texts) - 1):
            if texts[place + 1] in (b"=", b",", b";") and (place < head or texts[place - 1] == b","):
                tokens.define(kind, declaration[place], first, last)
    if body is not None:
        _scan_local_functions(tokens, range(body, tokens.closer(last)))


def _function_name(tokens: Tokens, head: Sequence[int]) -> int | None:
    for place, at in enumerate(head[:-1]):
        if tokens[at] == b"get" and tokens.is_word(head[place + 1]):
            return head[place + 1]
        # A bracket after `Function` or a modifier is a part of a type.
        is_name = tokens.is_word(at) and tokens[at] != b"Function" and tokens[at] not in _MODIFIERS
        if is_name and tokens[head[place + 1]] == b"(":
            return at
    return None


def _scan_local_functions(tokens: Tokens, within: range) -> None:
    for name in within:
        if not tokens.is_word(name) or tokens[name] in _STATEMENT_WORDS or tokens[name][:1].isupper():
            continue
        parameters = (_closing_angle(tokens, name + 1) or name) + 1 if tokens[name + 1] == b"<" else name + 1
        body = tokens.closer(parameters) + 1
        while tokens[body] in (b"async", b"sync", b"*"):
            body += 1
        if tokens[parameters] != b"(" or tokens[body] not in (b"{", b"=>") or body not in within:
            continue
        first = name
        while not tokens.starts_line(first) and tokens[first - 1] not in (b";", b"{", b"}") and name - first < 50:
            first -= 1
        is_statement = tokens[first - 1] in (b";", b"{", b"}") and tokens[name - 1] != b"."
        if is_statement and not any(tokens[at] in (b"=", b"=>", b"when", b":") for at in range(first, name)):
            rest = tokens.level(range(body, within.stop))
            last = body if tokens[body] == b"{" else next((at for at in rest if tokens[at] == b";"), body)
            tokens.define("function", name, first, last, body)
