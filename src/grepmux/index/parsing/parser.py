"""The one entry to parsing: it chooses a file's language, and never fails on a file's text."""

import re
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from grepmux.api import Binding, Language, ParsedFile, printable, split_lines
from grepmux.index.parsing.chunks import text_chunks
from grepmux.index.parsing.fingerprint import fingerprint

if TYPE_CHECKING:
    from grepmux.index.parsing.grammar import Grammar

_CLAIM_CHARS = 100_000
_MOST_PROBLEMS = 20


class Parser:
    """Safe to share between threads. A language loads on first use; of two with one ending, the later wins."""

    def __init__(self, languages: Sequence[Language]) -> None:
        self._languages = tuple(languages)
        self._by_ending = {ending.lower(): language for language in languages for ending in language.extensions}
        self._by_file_name = {name: language for language in languages for name in language.file_names}
        self._claims: dict[str, list[tuple[str, Language]]] = {}
        for language in languages:
            for ending in language.extensions:
                self._claims.pop(ending.lower(), None)
            for ending, pattern in language.claims:
                self._claims.setdefault(ending, []).insert(0, (pattern, language))
        self._grammars: dict[int, Grammar | None] = {}
        self._problems: dict[str, str] = {}
        self._loading = threading.Lock()

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the same text could parse differently, so that stored parses are rebuilt."""
        return fingerprint(self._languages)

    @property
    def problems(self) -> list[str]:
        """One line for each language that has failed so far, and for the first few files that took too long."""
        return sorted(self._problems.copy().values())

    def language_for(self, path: str) -> str | None:
        """The language by the file's name alone. Its text may overrule that: a C++ `.h`, a script's `#!` line."""
        language = self._choose(path, "")
        return language.name if language else None

    def parse(self, path: str, text: str) -> ParsedFile:
        """Parse decoded text. A file with no working grammar gets chunks alone."""
        if grammar := self._grammar(path, text):
            try:
                return grammar.parse(text)
            except TimeoutError as error:
                if len(self._problems) < _MOST_PROBLEMS:
                    self._problems[path] = f"{printable(path)} is read as plain text: {error}."
            except Exception as error:
                self._report(grammar.name, f"{printable(path)} is read as plain text", error)
        return ParsedFile(None, chunks=text_chunks(path, split_lines(text)))

    def bindings(self, path: str, text: str) -> Sequence[Binding]:
        """The parameters, local variables and imports of a text, in its order."""
        if grammar := self._grammar(path, text):
            try:
                return grammar.bindings(text)
            except Exception as error:
                self._report(grammar.name, "local names are not resolved", error)
        return ()

    def _choose(self, path: str, text: str) -> Language | None:
        name = path.rpartition("/")[2]
        if name in self._by_file_name:
            return self._by_file_name[name]
        endings = [name[dot.start() :].lower() for dot in re.finditer(r"\.", name)]
        ending = next((ending for ending in endings if ending in self._by_ending), endings[-1] if endings else "")
        for pattern, language in self._claims.get(ending, ()) if text else ():
            try:
                if re.search(pattern, text[:_CLAIM_CHARS]):
                    return language
            except re.error as error:
                self._report(language.name, f"its claim on '{ending}' is ignored", error)
        return self._by_ending.get(ending)

    def _grammar(self, path: str, text: str) -> "Grammar | None":
        language = self._choose(path, text)
        if language is None:
            return None
        if id(language) not in self._grammars:
            with self._loading:
                if id(language) not in self._grammars:
                    self._grammars[id(language)] = self._load(language)
        return self._grammars[id(language)]

    def _load(self, language: Language) -> "Grammar | None":
        try:
            from grepmux.index.parsing.grammar import Grammar

            return Grammar(language)
        except Exception as error:
            self._report(language.name, "its files are read as plain text", error)
            return None

    def _report(self, language: str, effect: str, error: Exception) -> None:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        self._problems.setdefault(language, f"language {language}: {cause}; {effect}. Check its grammar and queries.")
