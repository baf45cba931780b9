"""The places that a stack trace, a compiler or a test runner names."""

import re
from typing import NamedTuple
from urllib.parse import unquote

_MAX_FRAMES = 200
_LONGEST_LINE = 1000
_PATH = r"(?P<path>(?:[A-Za-z]:[\\/]|[\w-]+://)?[^\s:()\"'<>|*,=\[\]]*\.[A-Za-z]\w{0,9})"
_SPACED_PATH = r"(?P<path>[^()\n]+?\.\w{1,10})"
_LINE = r"(?P<line>\d{1,9})"
_PYTHON = (
    rf'File "(?P<path>[^"]+)"(?:, line {_LINE})?(?:,? in (?P<function>\S+))?',
    rf"^File {_PATH}:{_LINE}(?:, in (?P<function>[\w.<>]+))?",  # IPython
    rf"^(?P<path>\S+\.py):{_LINE}:(?: in (?P<function>\S+)| \w+|)$",  # pytest
)
_OTHERS = (
    rf"^at (?:\S*/)?(?P<function>[\w$.<>-]+)\((?P<source>[\w$-]+\.\w+):{_LINE}\)",  # JVM
    rf"^at (?P<function>[^\s(]+) ?\(.*\) in {_SPACED_PATH}:line {_LINE}",  # .NET
    rf"^at (?:async |new )?(?P<function>[^\s(]+)(?: \[as \S+\])? \((?P<path>.+?\.\w+)(?:\?\S*)?:{_LINE}[:)]",  # Node
    rf"^at (?:async )?{_SPACED_PATH}:{_LINE}(?::\d+)?$",  # Node, Rust
    r"^at (?P<function>\w[\w$`+<>]*(?:\.[\w$`+<>]+)+) ?\([^()]*\)$",  # .NET and the JVM, without debug data
    rf"^#\d+ +(?:0x\w+ in )?(?P<function>[^\s(]+).*? (?:at )?{_PATH}:{_LINE}",  # gdb, sanitizers
    rf"^(?:from )?{_SPACED_PATH}:{_LINE}:in [`'](?:\w+ (?:\(\d+ levels\) )?in )?(?P<function>[^']+)'",  # Ruby
    rf"^(?P<function>[\w$.<>/]*)@{_PATH}:{_LINE}:\d+$",  # Firefox, Safari
    rf"(?:^|(?<=[\s(\[\"'`])){_PATH}(?::\[?|\(| on line |#L){_LINE}",  # Go, compilers, and a mention in prose
)
_TRACE_SIGNS = re.compile(
    r'(?m)^[^\w\n]{0,40}(?:File ".{1,999}", line \d|at \S.{0,999}:(?:line )?\d+|#\d+ .{0,999}:\d|--> \S+:\d'
    r"|\S{1,999}\.\w+[:(]\d+[:,)].{0,20} \W?\w|\S{1,999}\.go:\d)|panicked at "
)
_NAME_ABOVE = re.compile(r"^\d+: +(?:0x\w+ - )?(?P<rust>\S.*?)(?:::h[0-9a-f]{16})?$|^(?P<go>\S+)\([^()]*\)$")
"""Go and Rust print the function on the line above its place."""
_GENERATED_PART = re.compile(
    r"<(?:module|lambda|locals|anonymous|main|\w*comp|genexpr)>|\{\{closure\}\}|func\d+|\d+|Object"
)


class Frame(NamedTuple):
    path: str
    """With `/`, as the other machine has it. Empty if the trace names only the function."""
    line: int | None
    names: tuple[str, ...] = ()
    """The function, after what it belongs to."""
    code: str = ""
    """The line's text, where the trace quotes it."""


def frames_in(text: str) -> list[Frame]:
    """Innermost first. Of chained errors, the one that is printed last comes first: in the JVM that is the cause."""
    lines = [line.strip().lstrip("|>E ")[:_LONGEST_LINE] for line in text.split("\n")]
    outermost_first: list[Frame] = []
    errors: list[list[Frame]] = [[]]
    for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        if line.startswith("Caused by:"):
            errors.append([])
        elif not re.search(r"\d|^File |^at ", line):
            continue
        elif found := _first_match(_PYTHON, line):
            outermost_first.append(_frame(found, code=re.sub(r"^\d+\. +", "", below)))
        elif found := _first_match(_OTHERS, line):
            errors[-1].append(_frame(found, above=above))
    in_order = [*reversed(outermost_first), *(frame for error in reversed(errors) for frame in error)]
    # Rust gives the place of a panic first by itself, and then again with its function.
    named = {(frame.path.removeprefix("./"), frame.line): frame for frame in reversed(in_order) if frame.names}
    completed = (frame if frame.names else named.get((frame.path, frame.line), frame) for frame in in_order)
    return list(dict.fromkeys(completed))[:_MAX_FRAMES]


def is_trace(text: str) -> bool:
    """Whether a text is output that names places, and not code which merely holds something like `a.py:3`."""
    return _TRACE_SIGNS.search(text) is not None and any(frame.path for frame in frames_in(text))


def _first_match(patterns: tuple[str, ...], line: str) -> re.Match[str] | None:
    return next((found for pattern in patterns if (found := re.search(pattern, line))), None)


def _frame(found: re.Match[str], above: str = "", code: str = "") -> Frame:
    parts = found.groupdict()
    function, path = parts.get("function") or "", parts.get("path") or ""
    if not function and (named := _NAME_ABOVE.match(above)):
        function = named["rust"] or named["go"].rpartition("/")[2]
    if source := parts.get("source"):
        # The JVM names the file alone, and its package says where it lies.
        path = "/".join([*function.split(".")[:-2], source])
    path = unquote(re.sub(r"^[\w-]+://[^/]*", "", path)) if "://" in path else path
    return Frame(path.replace("\\", "/"), int(parts["line"]) if parts.get("line") else None, _names(function), code)


def _names(function: str) -> tuple[str, ...]:
    """`Outer$Inner.lambda$run$0`, `(*Server).Start.func1` and `Cart.<Total>b__0` each name the function around them."""
    function = re.sub(r"<(\w+)>[a-z]__\w+(?:\.MoveNext)?|lambda\$(\w+)\$\d+", r"\1\2", function)
    function = re.sub(r"(?<=\w)<[^<>]*>|\[[^\]]*\]|`\d+| as [\w:]+>", "", function)
    parts = [part for part in re.split(r"::|[.#$+/()*]", function) if part and not _GENERATED_PART.fullmatch(part)]
    # A constructor has its class's name in the source.
    parts = [*parts[:-1], *parts[-2:-1]] if parts[-1:] in (["<init>"], ["ctor"]) else parts
    return tuple(part.strip("<>") for part in parts)
