"""A YAML file as nodes that know their lines.

Values stay text until a setting's type says what they are, so `no`, `1.10` and `0123` are never misread.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from grepmux.api import ConfigError, decode, split_lines

MAX_BYTES = 256 << 10
MAX_DEPTH = 20
_MAX_MERGED = 10_000


@dataclass(frozen=True)
class Document:
    name: str
    top: Node | None = None

    def error(self, node: Node | None, message: str) -> ConfigError:
        return ConfigError(f"{self.name}:{node.start_mark.line + 1}: {message}" if node else f"{self.name}: {message}")

    def entries(self, node: Node | None, what: str) -> dict[str, tuple[Node, Node]]:
        """A map's key and value nodes by key, with `<<` merged in. No value at all is an empty map."""
        found: dict[str, tuple[Node, Node]] = {}
        pending, visited = [] if is_null(node) else [node], 0
        while pending:
            current, visited = pending.pop(0), visited + 1
            if not isinstance(current, MappingNode) or visited > _MAX_MERGED:
                raise self.error(current, f"{what} must be a map of `key: value`, with a space after each colon")
            own: dict[str, tuple[Node, Node]] = {}
            for key, value in current.value:
                if not isinstance(key, ScalarNode):
                    raise self.error(key, f"a key of {what} must be a plain word")
                if key.value == "<<":
                    pending += value.value if isinstance(value, SequenceNode) else [value]
                elif (name := key.value.strip()) in own:
                    first = own[name][0].start_mark.line + 1
                    raise self.error(key, f"duplicate key '{name}' (first on line {first}). Keep one of them.")
                else:
                    own[name] = (key, value)
            found |= {name: entry for name, entry in own.items() if name not in found}
        return found


def is_null(node: Node | None) -> bool:
    return node is None or node.tag == "tag:yaml.org,2002:null"


def read_document(file: Path) -> Document:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{file}: cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{file}: is larger than the limit of {MAX_BYTES >> 10} KB. Is it the right file?")
    text = decode(data).removesuffix("\x1a")
    if "\0" in text:
        raise ConfigError(f"{file}: holds NUL bytes, as UTF-16 without a BOM does. Save it as UTF-8.")
    # Text that is pasted from a web page comes with no-break spaces, and editors leave tabs at the ends of lines.
    lines = [line.rstrip(" \t") for line in split_lines(re.sub("\r(?!\n)", "\n", text).replace("\xa0", " "))]
    return Document(str(file), _compose(str(file), lines))


def _compose(name: str, lines: list[str]) -> Node | None:
    text = "\n".join(lines) + "\n"
    try:
        depth = 0
        for event in yaml.parse(text, Loader=yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                number = event.start_mark.line + 1 if event.start_mark else 1
                raise ConfigError(f"{name}:{number}: is nested more than {MAX_DEPTH} deep")
        top: Node | None = yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        # The library's own message quotes the line, which may hold a secret.
        number = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
        raise ConfigError(f"{name}:{number + 1}: {_cause(lines[number], error.problem or '')}") from None
    except yaml.reader.ReaderError as error:
        number = text.count("\n", 0, error.position) + 1
        raise ConfigError(f"{name}:{number}: holds the control character {error.character:#x}. Remove it.") from None
    return top


def _cause(line: str, problem: str) -> str:
    if "\t" in line:
        return "holds a tab. YAML is indented with spaces."
    if re.search(r"[{\[][^\"']*\$\{", line):
        return 'inside { } or [ ], put "${VAR}" in quotes.'
    if "escape" in problem:
        return "a backslash inside double quotes is an escape. Use single quotes, or forward slashes."
    return f"invalid YAML: {problem}. Check the indentation, colons and quotes."
