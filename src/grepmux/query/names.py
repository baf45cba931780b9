"""Names as code, docs and stack traces write them, read into queries."""

import re

from grepmux.api import BadInput, Mode, Query
from grepmux.query.limits import check_text

_QUOTED = re.compile(r"""(?::[\w:]+:)?(\*\*|`+|["'])~?(.+?)\1[.,:;]?|\{@link(?:plain)? +(.+)\}|\[(`.+`)\]""")
"""Also a role of Sphinx, a link of Javadoc and a link of rustdoc."""
_OBJECTIVE_C = re.compile(r"[-+]?\[(\w+)(?: ?\(\w*\))? (\w+)(?::.*)?\]|[-+] ?\(.*?\) ?(\w+)(?::.*)?;?|(\w+):(?:\w+:)*")
"""A method in a trace, in its declaration or as a selector. It is named by the selector's first word."""
_OPERATOR = re.compile(r"\boperator\b(?: ?(?:\(\)|\[\]|[^\w\s(:.]+)| [\w:* &]+(?=\(|$))")
_GO_METHOD = re.compile(r"(?:^func ?|(?<=\.)|^)\((?:\w+ +)?\*?([\w.]+)(?:\[[^\]]*\])?\)[. ]?(?=\w)")
_RUST_CAST = re.compile(r"^<(?:&(?:'\w+ )?|mut |dyn )*([\w:]+)(?:<.*>)?(?: as ([\w:]+)(?:<.*>)?)?>(?=::)")
_RUST_IMPL = re.compile(r"(?:[\w:]+::)?<impl(?:<[^<>]*>)? (?:.+ for )?&?([\w:]+)(?:<.*>)?>(?=::)")
_MADE_BY_COMPILERS = (
    (r"\.?<(\w+)>[a-z]__\w+(?:\.MoveNext)?", r".\1"),  # C#'s async methods and lambdas
    (r"([\w$]+)\.(?:<init>|\.ctor)", r"\1.\1"),
    (r"lambda\$(\w+)\$\d+", r"\1"),
    (r"\.<locals>|::\{\{closure\}\}|::h[0-9a-f]{16}$|(?<=\w)`+\d+|\$\d+\b|\$default\b|(?<=\w)-fm$", ""),
    (r"(?<=\w)/\d+$", ""),  # Elixir's arity
)
_GO_CLOSURE = re.compile(r"(\..+?)(?:\.func\d+(?:\.\d+)*)+$")
_BRACKETS = re.compile(r"(?:::)?<[^<>]*>|\[[^\[\]]*\]")
_END_OF_NAME = re.compile(r" ?[({;]| [=:<]|(?<=\w)[=:] |:$| (?:extends|implements|struct|interface|where|do)\b")
_DECLARING_WORDS = frozenset(
    "abstract async at await class const data def default defmodule defp enum export extern final fn fun func function "
    "impl in inline interface internal let macro_rules! message mod module mut namespace new object open override "
    "private protected protocol pub public record rpc sealed service static struct suspend trait type union unsafe "
    "val var virtual void #define".split()
)
_SEPARATOR = re.compile(r"::|\??->|[?&]?\.|[/#\\]|(?<=\w):|(?<=\w)[$+](?=[A-Z])|\$(?=\.)")
_RECEIVERS = frozenset({"self", "Self", "this", "$this", "cls", "super", "crate", "static", "exports", "global"})


def read_name(written: str) -> Query:
    """The name and its qualifier, without parameters, type arguments, keywords or what a compiler added."""
    check_text(written, "name", blank_is_fine=False)
    text = " ".join(written.split())
    parts = _parts(text) if len(text) < 2000 else []
    if not parts or (" " in parts[-1] and not _OPERATOR.match(parts[-1])):
        raise BadInput(f"'{text[:80]}' is not a name. Give one such as `send` or `Client.send`, or use search.")
    *qualifier, name = parts
    if qualifier[:2] == ["module", "exports"]:
        del qualifier[0]
    while qualifier and qualifier[0] in _RECEIVERS:
        del qualifier[0]
    return Query(name, Mode.SYMBOL, qualifier=tuple(part for part in qualifier if part != "prototype"))


def split_names(text: str) -> list[str]:
    """The names in a list of them, split at the commas and line ends that stand outside brackets."""
    names, start, depth = [], 0, 0
    for mark in re.finditer(r"operator\s*(?:,(?=\s*\()|[^\w\s(,]+)|[-=]>|[][(){}<>,\n]", text):
        if mark[0] in ",\n" and not depth:
            names.append(text[start : mark.start()])
            start = mark.end()
        depth = max(0, depth + (mark[0] in "([{<") - (mark[0] in ")]}>"))
    return list(dict.fromkeys(name.strip() for name in [*names, text[start:]] if name.strip()))


def _parts(text: str) -> list[str]:
    while quoted := _QUOTED.fullmatch(text):
        text = quoted[quoted.lastindex or 0]
    if method := _OBJECTIVE_C.fullmatch(text):
        return [part for part in method.groups() if part]
    if operator := _OPERATOR.search(text):
        owner = _without_brackets(text[: operator.start()]).rpartition(" ")[2].lstrip("*&")
        return [*filter(None, _SEPARATOR.split(owner)), operator[0].rstrip()]
    # Ruby has methods such as `Cart#<<` and `[]=`.
    if symbolic := re.fullmatch(r"(?:([\w:]+)[#.])?(\[\]=?|[-+*/%<>=!~^&|]{1,3}@?)", text):
        return [*filter(None, (symbolic[1] or "").split("::")), symbolic[2]]
    text = _RUST_CAST.sub(_type_or_trait, _RUST_IMPL.sub(r"\1", text))
    for pattern, replacement in _MADE_BY_COMPILERS:
        text = re.sub(pattern, replacement, text)
    text = _GO_METHOD.sub(r"\1.", text.replace("(anonymous namespace)::", ""), count=1)
    text = _without_brackets(re.sub(r"^pub\([\w ]+\)", "pub", text))
    end = _END_OF_NAME.search(text, 1)
    *before, name = text[: end.start() if end else None].split() or [""]
    # Any words may stand before `name(`, as a C function's type does. Elsewhere they would make a sentence.
    if before and not (end and end[0] == "(") and before[0] not in _DECLARING_WORDS:
        return []
    name = _GO_CLOSURE.sub(r"\1", name.lstrip("*&@"))
    # A private member of a JavaScript class keeps its `#`.
    name, mark, private = name.partition(".#") if ".#" in name else (name, "", "")
    return [*filter(None, _SEPARATOR.split(name)), *([f"#{private}"] if mark else [])]


def _type_or_trait(cast: re.Match[str]) -> str:
    """In `<T as Trait>::f` a type parameter says nothing, while a real type has an `f` of its own."""
    return cast[2] if cast[2] and (len(cast[1]) == 1 or cast[1] == "Self") else cast[1]


def _without_brackets(text: str) -> str:
    removed = 1
    while removed:
        text, removed = _BRACKETS.subn("", text)
    return text
