"""A file's definitions as rows of an outline."""

from collections.abc import Sequence

from grepmux.api import Definition, Role, Span, clip

_CALLABLES = ("function", "method")
_DATA = ("constant", "variable", "property")


def outline_lines(definitions: Sequence[Definition], *, detail: int = 2) -> list[str]:
    """`first-last: signature`, indented by depth. What is local to a function is left out.

    Detail 1 also leaves out data, and detail 0 all that is nested.
    """
    lines: list[str] = []
    open_around: list[Definition] = []
    for definition in definitions:
        while open_around and definition.start_byte >= open_around[-1].end_byte:
            open_around.pop()
        is_local = any(around.kind in _CALLABLES for around in open_around)
        if not is_local and (detail > 1 or definition.kind not in _DATA) and (detail or not open_around):
            span = (
                f"{definition.line}-{definition.last_line}"
                if definition.last_line > definition.line
                else definition.line
            )
            lines.append(f"{'  ' * len(open_around)}{span}: {clip(definition.signature or definition.name, width=160)}")
        open_around.append(definition)
    return lines


def outline_spans(definitions: Sequence[Definition]) -> list[Span]:
    """Every definition at every depth."""
    return [Span(d.line, d.last_line, d.signature, Role.DEFINITION, d.qualified, d.kind) for d in definitions]
