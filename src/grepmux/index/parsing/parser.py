"""The one entry to parsing: chooses a file's language and never fails on its text."""

from collections.abc import Sequence

from grepmux.api import Definition, Language, ParsedFile, Reference, split_lines
from grepmux.index.parsing.chunks import Block, code_chunks, text_chunks


class Parser:
    def __init__(self, languages: Sequence[Language]) -> None:
        self._by_extension = {ending: language for language in languages for ending in language.extensions}
        self.problems: list[str] = []
        self.fingerprint = "draft"
        self._query = None

    def language_for(self, path: str) -> str | None:
        language = self._by_extension.get(path[path.rfind(".") :].lower())
        return language.name if language else None

    def parse(self, path: str, text: str) -> ParsedFile:
        lines = split_lines(text)
        if self.language_for(path) is None:
            return ParsedFile(None, chunks=text_chunks(path, lines))
        import tree_sitter as ts
        import tree_sitter_python

        grammar = ts.Language(tree_sitter_python.language())
        self._query = self._query or ts.Query(grammar, self._by_extension[".py"].queries[0].read_text())
        tree = ts.Parser(grammar).parse(text.encode("utf-8", "replace"))
        found, references = [], {}
        for _, captures in ts.QueryCursor(self._query).matches(tree.root_node):
            for label, (node, *_) in captures.items():
                role, _, kind = label.partition(".")
                if role == "definition":
                    found.append((node, captures["name"][0], kind))
                elif role == "reference":
                    row, column = node.start_point
                    references.setdefault(node.start_byte, Reference(node.text.decode(), kind, row + 1, column + 1))
        definitions, stack, top = [], [], []
        for node, name, kind in sorted(found, key=lambda item: item[0].start_byte):
            while stack and stack[-1][0].end_byte <= node.start_byte:
                stack.pop()
            outer = stack[-1][0] if stack else None
            if outer and kind == "variable" and outer.kind != "class":
                continue
            kind = "method" if outer and outer.kind == "class" and kind == "function" else kind
            word, (row, column) = name.text.decode(), name.start_point
            qualified = f"{outer.qualified}.{word}" if outer else word
            first, last = node.start_point[0] + 1, node.end_point[0] + 1
            made = Definition(word, qualified, kind, row + 1, column + 1, first, last, *node.byte_range, lines[row].strip())
            block = Block(first, last, qualified, kind == "class", [])
            (stack[-1][1].inner if stack else top).append(block)
            definitions.append(made)
            stack.append((made, block))
        return ParsedFile("python", definitions, list(references.values()), code_chunks(lines, top))
