"""Tells macros that decorate C declarations from names, by where they stand: `API int f(void) NOEXCEPT;`."""

import re
from collections.abc import Iterator

_MACRO = re.compile(rb"\b(?:_*[A-Z][A-Z0-9_]{2,}|Py[A-Z]*_[A-Z_]+|__\w+|_[A-Z]\w+_|[A-Z]{1,2}(?=\())\b")
_LOOP = re.compile(rb"\w*(?:for_?each|FOR_?EACH)\w*(?=\s*\()")
_TOKEN = re.compile(rb"\s*+(\w+|::|->|\S|\Z)")
_LAST_TOKEN = re.compile(rb"(?:\w+|::|->|\S)\Z")
_BRACKET = re.compile(rb"[()]")
_WRAPPED_HEADER = re.compile(rb"\s*(?!new\b|throw\b|return\b)\w+(?:[\s*]++\w++)+\s*\(.*\)\s*", re.DOTALL)
"""The argument of `UNUSED(static int f(void))`."""
_POINTER_TO_FUNCTION = re.compile(rb"\s*\*\s*\w*\s*\)\s*\(")
"""What follows the macro in `(WINAPI *callback)(void)`."""
_IN_TEMPLATE_HEAD = re.compile(rb"template\s*<[^;{}]*\Z")
_REACH = 4000

_ATTRIBUTES = frozenset(b"__attribute__ __attribute __declspec __extension__ __pragma".split())
_QUALIFIERS = frozenset(b"const volatile restrict".split())
_SPECIFIERS = frozenset(
    b"static extern inline typedef virtual explicit friend constexpr consteval mutable register thread_local".split()
)
_TAGS = frozenset(b"class struct union enum namespace".split())
_OPENERS = _SPECIFIERS | _TAGS | frozenset(b"template using void int char long short unsigned auto bool".split())
_STATEMENTS = frozenset(b"if while for switch return case goto else do new delete throw sizeof typename".split())
_BOUNDARIES = frozenset((b"", b";", b"{", b"}", b":", b">"))
_TELLING = frozenset((b"}", b"", b"~", b"[", b">", b")", b",", b"0"))
_AFTER_FUNCTION = frozenset(b"; { = : -> const noexcept override final".split())


def macro_uses(bare: bytes) -> Iterator[tuple[int, int]]:
    """The stretches to hide from the grammar, in code that has no comments, strings or directives."""
    code = bytearray(bare)
    for hint in re.finditer(rb"each|EACH", bare):
        start = _previous(code, hint.end())[1]
        if (loop := _LOOP.match(bare, start)) and _previous(code, start)[0] in (b";", b"{", b"}"):
            end = _closing(code, _next(code, loop.end())[1])
            if end > 0 and _next(code, end)[0] == b"{":
                code[start:end] = b" " * (end - start)
                yield start, end
    for found in _MACRO.finditer(bare):
        if code[found.start()] != 0x20:
            for start, end in _hidden(code, *found.span()):
                code[start:end] = b" " * (end - start)
                yield start, end


def _hidden(code: bytearray, start: int, name_end: int) -> list[tuple[int, int]]:
    (after, after_end), end = _next(code, name_end), name_end
    if after == b"(":
        end = _closing(code, after_end)
        if end < 0:
            return []
        if _WRAPPED_HEADER.fullmatch(code, after_end, end - 1) and _previous(code, start)[0] in _BOUNDARIES:
            return [(start, after_end), (end - 1, end)]
        after, after_end = _next(code, end)
    whole, has_arguments = [(start, end)], end > name_end
    if bytes(code[start:name_end]) in _ATTRIBUTES:
        return whole
    if has_arguments and _previous(code, start)[0] == b"if":
        return [(start, name_end)]
    if after == b"*":
        return whole if _POINTER_TO_FUNCTION.match(code, end) and _previous(code, start)[0] == b"(" else []
    if not (_is_word(after) or after in _AFTER_FUNCTION or after in _TELLING):
        return []
    before, before_start = _previous(code, start)
    if after == b">":
        is_constraint = has_arguments and _IN_TEMPLATE_HEAD.search(code, max(0, start - 400), start)
        return [(before_start if before == b"," else start, end)] if is_constraint and before in b",<" else []
    if before == after == b"0":
        return whole
    if after not in (b")", b",") and _follows_parameters(code, before, before_start):
        return whole
    if before in _STATEMENTS:
        return []
    if after == b"{" and not has_arguments and before in (b";", b"{", b"}") and _is_alone(code, start):
        return whole
    if after in (b"}", b""):
        return whole if before in (b";", b"}") or (has_arguments and before == b"{" and _is_alone(code, start)) else []
    if after in (b"~", b"["):
        return whole if before in _BOUNDARIES and (after == b"~" or _next(code, after_end)[0] == b"[") else []
    if not _is_word(after):
        # `int x ALIGNED(8);` has a type and a name already.
        is_suffix = (
            after in (b";", b"=", b")", b",") and _is_name(before) and _is_type(_previous(code, before_start)[0])
        )
        return whole if is_suffix else []
    while after in _QUALIFIERS:
        after, after_end = _next(code, after_end)
    if not _is_word(after):
        return []
    then = _next(code, after_end)[0]
    if before in _TAGS:
        is_named_next = then in (b"{", b":", b"<", b"final") and after != b"final"
        return whole if is_named_next else []
    if _is_type(before) and before != b">":
        return [] if _MACRO.fullmatch(after) and then != b"(" and not _is_word(then) else whole
    if after in _OPENERS or after in _STATEMENTS or then in (b"*", b"&", b"<", b"::") or _is_word(then):
        return whole
    if after == b"operator" or before == b"explicit" or (then == b"(" and _is_constructor(code, after_end)):
        return whole
    if then == b":" or (b"\n" in code[end:after_end] and (has_arguments or _MACRO.fullmatch(after))):
        return whole if before in _BOUNDARIES else []
    # What is left is a type, perhaps wrapped: API(int) f(void).
    return [(name_end, end)] if has_arguments else []


def _next(code: bytearray, offset: int) -> tuple[bytes, int]:
    found = _TOKEN.match(code, offset)
    return (bytes(found[1]), found.end()) if found else (b"", offset)


def _previous(code: bytearray, offset: int) -> tuple[bytes, int]:
    reach = 64
    while not (text := code[max(0, offset - reach) : offset].rstrip()) and reach < min(offset, 16 * _REACH):
        reach *= 8
    end = max(0, offset - reach) + len(text)
    found = _LAST_TOKEN.search(code, max(0, end - 32), end)
    return (bytes(found[0]), found.start()) if found else (b"", 0)


def _closing(code: bytearray, offset: int) -> int:
    """The offset past the `)` that closes the `(` before `offset`, or -1."""
    depth = 1
    for bracket in _BRACKET.finditer(code, offset, offset + _REACH):
        depth += 1 if bracket[0] == b"(" else -1
        if not depth:
            return bracket.end()
    return -1


def _follows_parameters(code: bytearray, token: bytes, offset: int) -> bool:
    """Whether a token ends `f(...) const`, as opposed to a cast or a condition."""
    while token in (b"const", b"noexcept", b"override"):
        token, offset = _previous(code, offset)
    if token != b")":
        return False
    depth = 0
    for at in range(offset, max(-1, offset - _REACH), -1):
        depth += (code[at] == 0x29) - (code[at] == 0x28)
        if not depth:
            if b"operator" in code[max(0, at - 12) : at]:
                return True
            name = _previous(code, at)[0]
            return _is_word(name) and name not in _STATEMENTS and name not in (b"decltype", b"constexpr")
    return False


def _is_constructor(code: bytearray, name_end: int) -> bool:
    """Whether member initializers follow the parameters."""
    end = _closing(code, _next(code, name_end)[1])
    if end < 0:
        return False
    token, end = _next(code, end)
    return (_next(code, end)[0] if token == b"noexcept" else token) == b":"


def _is_alone(code: bytearray, start: int) -> bool:
    return not code[max(0, start - 200) : start].rpartition(b"\n")[2].strip()


def _is_word(token: bytes) -> bool:
    return token[:1].isalpha() or token[:1] == b"_"


def _is_name(token: bytes) -> bool:
    return _is_word(token) and token not in _OPENERS and token not in _QUALIFIERS


def _is_type(token: bytes) -> bool:
    if token in (b"*", b"&"):
        return True
    return _is_word(token) and not any(token in words for words in (_SPECIFIERS, _QUALIFIERS, _TAGS, _STATEMENTS))
