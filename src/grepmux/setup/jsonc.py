"""Edits to JSON with comments that leave every other byte as it was.

Comments and trailing commas are overwritten with spaces. What remains is plain JSON with the same offsets, so the
standard decoder both checks the text and finds the end of each value.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[}}\]])")
_SPACE = re.compile(r"\s*")


class _Member(NamedTuple):
    key: str
    start: int
    value: int
    end: int
    comma: int | None


class _Object(NamedTuple):
    start: int
    close: int
    members: list[_Member]

    def named(self, key: str) -> _Member | None:
        found = [member for member in self.members if member.key == key]
        if len(found) > 1:
            raise ValueError(f'the key "{key}" appears twice')
        return found[0] if found else None


def parse(text: str) -> dict[str, Any]:
    """The top-level object; a text with no value counts as an empty one. Raises `ValueError` with the line."""
    plain = _blank(_TRAILING_COMMA, _blank(_COMMENT, text))
    try:
        value = json.loads(plain) if plain.strip() else {}
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno} is not valid JSON ({error.msg})") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(value, dict):
        raise ValueError("it does not hold a JSON object")
    return value


def put(text: str, path: Sequence[str], value: Any) -> str:
    """Set the value at `path`, making the objects that lead to it."""
    if not _blank(_COMMENT, text).strip():
        text = (text.rstrip() + "\n{}\n").lstrip()
    parent, rest = _deepest(text, path)
    for key in reversed(rest[1:]):
        value = {key: value}
    unit = found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
    if member := parent.named(rest[0]):
        return text[: member.value] + _dump(value, _indent_at(text, member.start), unit) + text[member.end :]
    outer = _indent_at(text, parent.start)
    last = parent.members[-1] if parent.members else None
    own_line = last is not None and "\n" in text[parent.start : last.start]
    indent = _indent_at(text, last.start) if last and own_line else outer + unit
    added = f"\n{indent}{json.dumps(rest[0], ensure_ascii=False)}: {_dump(value, indent, unit)}"
    # After any comment that follows the last member, so that the comment stays beside it.
    before = text[: parent.close].rstrip()
    gap = text[len(before) : parent.close]
    if last and last.comma is None:
        before = before[: last.end] + "," + before[last.end :]
    elif last:
        added += ","
    return before + added + (gap if "\n" in gap else f"\n{outer}") + text[parent.close :]


def delete(text: str, path: Sequence[str]) -> str:
    """Remove the member at `path`, if it is there. Comments outside it stay."""
    parent, rest = _deepest(text, path)
    member = parent.named(rest[0]) if len(rest) == 1 else None
    if member is None:
        return text
    if member.comma is not None:
        text = text[: member.comma] + text[member.comma + 1 :]
    start = len(text[: member.start].rstrip(" \t"))
    tail = text[member.end :]
    if text[start - 1] == "\n":
        # A member that has its lines to itself takes them along.
        start = start - 1 if re.match(r"[ \t]*\n", tail) else member.start
    head = text[:start]
    if len(head.rstrip()) == parent.start + 1 and tail.lstrip().startswith("}"):
        return head.rstrip() + tail.lstrip()
    if member.comma is None and len(parent.members) > 1 and (comma := parent.members[-2].comma) is not None:
        head = head[:comma] + head[comma + 1 :]
    return head + tail


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _deepest(text: str, path: Sequence[str]) -> tuple[_Object, Sequence[str]]:
    """The last object on the way to `path`, and the keys that remain."""
    bare = _blank(_COMMENT, text)
    plain = _blank(_TRAILING_COMMA, bare)
    parent = _read_object(bare, plain, _skip(plain, 0))
    while len(path) > 1 and (member := parent.named(path[0])) and plain[member.value] == "{":
        parent, path = _read_object(bare, plain, member.value), path[1:]
    return parent, path


def _read_object(bare: str, plain: str, start: int) -> _Object:
    decode = json.JSONDecoder().raw_decode
    members, position = [], _skip(bare, start + 1)
    while bare[position] != "}":
        key, key_end = decode(plain, position)
        value = _skip(plain, _skip(plain, key_end) + 1)
        end = decode(plain, value)[1]
        after = _skip(bare, end)
        comma = after if bare[after] == "," else None
        members.append(_Member(key, position, value, end, comma))
        position = after if comma is None else _skip(bare, after + 1)
    return _Object(start, position, members)


def _skip(text: str, position: int) -> int:
    found = _SPACE.match(text, position)
    return found.end() if found else position


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _dump(value: Any, indent: str, unit: str) -> str:
    """Objects take a line for each member; a list stays on one line."""
    if not isinstance(value, dict) or not value:
        return json.dumps(value, ensure_ascii=False)
    inner = indent + unit
    members = (f"{inner}{_dump(key, '', '')}: {_dump(item, inner, unit)}" for key, item in value.items())
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"
