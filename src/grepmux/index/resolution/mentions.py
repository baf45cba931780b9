"""Words outside code: which strings, and which lines of files with no syntax tree, may still be uses."""

import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from grepmux.api import split_lines
from grepmux.index.resolution.model import File
from grepmux.index.resolution.nodes import ancestors, child, first, type_of

_PROSE_FILE = re.compile(
    r"(?i)\.(?:md|mdx|markdown|rst|adoc|txt|po|pot|map|lock|svg|log|csv|patch|diff)$|-lock\.(?:json|yaml)$"
    r"|(?:^|/)(?:readme|changelog|changes|history|news|license|copying|notice|authors|pkg-info|go\.sum)(?:-\w+)?$"
)
_COMMENT_LINE = re.compile(r"\s*(?:#\s|//|/?\*\s|/\*|<!--|--\s|;\s)")
_TEXT = re.compile(r"string|heredoc|regex|^(?:jsx_)?text|quoted_content|sigil")
_PIECES = ("content", "fragment")
_NAME_PATH = re.compile(r"""[a-zA-Z]{0,2}["'`]+[-@.:]?[\w$]+(?:(?:[.:#@]|::|\\+)[\w$]+)*(?:\(\))?["'`]+""")
_PLACEHOLDER = re.compile(rb"(?:\{\{|\{%|[#$]\{)[^{}\n]*\Z|\{\w*(?:\.\w+)*\.\Z")
_REFLECTION = re.compile(
    r"(?i)method|field|byname|forname|invoke|lookup|symbol|dlsym|procaddress|selector|reflect|property|\.On\b|called"
)
_TAKES_DATA = re.compile(
    r"(?:\.(?:get|pop|setdefault|has|startswith|endswith|startsWith|endsWith|includes|split|log|write)"
    r"|^(?:describe|it|test|print|context|suite))$"
)
"""Calls whose first argument is a key, a piece of text or a test's title."""
_SENTENCE = re.compile(r"\w [a-z]+ [a-z]+ \w|https?://")
_ATTRIBUTE_TABLES = re.compile(r"__dict__|\b(?:globals|locals|vars)\(")


def is_prose(path: str) -> bool:
    return _PROSE_FILE.search(path) is not None and not path.lower().endswith("cmakelists.txt")


def word_lines(text: str, word: str) -> Iterator[tuple[int, str]]:
    """The numbers and the text of the lines that hold a whole word."""
    whole = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")
    return ((number, line) for number, line in enumerate(split_lines(text), 1) if word in line and whole.search(line))


def is_remark(path: str, line: str) -> bool:
    """Whether a line of a file with no syntax tree is a comment, or a sentence or an address in JSON data."""
    is_data = path.endswith((".json", ".jsonl")) and not path.endswith("package.json") and "{{" not in line
    return _COMMENT_LINE.match(line) is not None or (is_data and _SENTENCE.search(line) is not None)


def is_comment(node: Node) -> bool:
    return "comment" in node.type


def string_around(node: Node) -> Node | None:
    """The literal, if the node is its text. An interpolated expression is code."""
    if not node.is_named or not _TEXT.search(node.type):
        return None
    return node.parent if node.type.endswith(_PIECES) else node


def may_name_code(file: File, string: Node, start: int) -> bool:
    """Whether a string may reach a definition: through `getattr`, a mock's target, a route table or a template."""
    holder = string.parent
    if type_of(holder) == "expression_statement":
        return False
    if _PLACEHOLDER.search(file.code, max(string.start_byte, start - 200), start):
        return True
    if string.end_byte - string.start_byte > 300 or not _NAME_PATH.fullmatch(file.text(string)):
        return False
    callee = _callee(file, string)
    if not file.is_dynamic:
        if any("annotation" in one.type or "attribute" in one.type for one in ancestors(string)):
            return True
        return _REFLECTION.search(callee) is not None
    if type_of(holder) == "subscript" and file.language == "python":
        return _ATTRIBUTE_TABLES.search(file.text(child(holder, "value"))) is not None
    if _TAKES_DATA.search(callee) and first(holder) == string:
        return _ATTRIBUTE_TABLES.search(callee) is not None
    # A dictionary's key and what something is compared with are data.
    is_data = type_of(holder) in ("comparison_operator", "binary_expression", "switch_case")
    return not is_data and not (file.language == "python" and child(holder, "key") == string)


def _callee(file: File, argument: Node) -> str:
    """The end of what stands before the brackets around an argument."""
    listed = next(
        (one for one in islice(ancestors(argument), 2) if one.type.endswith(("arguments", "argument_list"))), None
    )
    if listed is None or listed.parent is None:
        return ""
    return file.code[max(listed.parent.start_byte, listed.start_byte - 40) : listed.start_byte].decode(
        "utf-8", "ignore"
    )
