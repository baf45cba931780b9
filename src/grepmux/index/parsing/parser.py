"""The one entry to parsing: it chooses a file's language, and never fails on a file's text."""

import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, cast

from grepmux.api import Binding, Language, ParsedFile, printable, split_lines
from grepmux.index.parsing.chunks import text_chunks
from grepmux.index.parsing.embedded import USUAL_LANGUAGE, Embedded, embedded_code, with_spaced_braces
from grepmux.index.parsing.fingerprint import fingerprint
from grepmux.index.parsing.languages import CPP_ONLY

if TYPE_CHECKING:
    from tree_sitter import Node

    from grepmux.index.parsing.grammar import Grammar
    from grepmux.index.parsing.scanners.tokens import Scanner

_CLAIM_CHARS = 100_000
_MOST_PROBLEMS = 20


class Parser:
    """Safe to share between threads. A language loads on first use; of two with one ending, the later wins."""

    def __init__(self, languages: Sequence[Language]) -> None:
        self._languages = tuple(languages)
        self._by_ending = {ending.lower(): language for language in languages for ending in language.extensions}
        self._by_name = {language.name: language for language in languages}
        self._by_file_name = {name: language for language in languages for name in language.file_names}
        self._claims: dict[str, list[tuple[str, Language]]] = {}
        for language in languages:
            for ending in language.extensions:
                self._claims.pop(ending.lower(), None)
            for ending, pattern in language.claims:
                self._claims.setdefault(ending, []).insert(0, (pattern, language))
        self._readers: dict[int, Grammar | Scanner | None] = {}
        self._problems: dict[str, str] = {}
        self._loading = threading.Lock()

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the same text could parse differently, so that stored parses are rebuilt."""
        return fingerprint(self._languages)

    @property
    def problems(self) -> list[str]:
        """One line for each language that is missing or has failed, and for the first few files that took too long."""
        return sorted({*self._missing_grammars.values(), *self._problems.copy().values()})

    @cached_property
    def _missing_grammars(self) -> dict[str, str]:
        packages = {language.name: re.split("[.:]", language.grammar)[0] for language in self._languages}
        return {name: _not_installed(name, package) for name, package in packages.items() if not find_spec(package)}

    def language_for(self, path: str) -> str | None:
        """The installed language, by the file's name alone. Its text may overrule that: a C++ `.h`, a `#!` line."""
        language = self._choose(path, "")
        name = language.name if language else USUAL_LANGUAGE.get(_last_ending(path))
        return None if name in self._missing_grammars else name

    def parse(self, path: str, text: str) -> ParsedFile:
        """Parse decoded text. A file with no working grammar gets chunks alone."""
        if "\r" in text and "\n" not in text:
            # Old Mac line ends. The file is one line to every search, but its comments end at them.
            whole = Embedded("", text.replace("\r", "\n"), [(0, 0)])
            if (parsed := self.parse(path, whole.code)).language:
                return whole.placed(parsed, text)
        parsed = self._parse(path, text)
        if "\xa0" in text and parsed.language and (parsed.defects or self._misses_stray_characters(parsed.language)):
            # Code that was pasted from a web page. Two spaces have the length of a no-break space in UTF-8.
            return replace(self._parse(path, text.replace("\xa0", "  ")), defects=parsed.defects)
        return parsed

    def _misses_stray_characters(self, language: str) -> bool:
        return language == "kotlin" or self._by_name[language].is_scanned

    def _parse(self, path: str, text: str) -> ParsedFile:
        language, embedded = self._code_of(path, text)
        if language and (reader := self._reader(language)):
            try:
                parsed = reader.parse(embedded.code if embedded else text)
                if parsed.defects and language.preprocessor == "kotlin" and not embedded:
                    spaced = with_spaced_braces(language.name, text)
                    if len(spaced.offsets) > 1 and not (again := reader.parse(spaced.code)).defects:
                        parsed, embedded = again, spaced
                if language.preprocessor == "objc" and (cpp := self._cpp_within(path, text)):
                    from grepmux.index.parsing.objective_cpp import with_cpp_definitions

                    return with_cpp_definitions(parsed, text, reader.parse, cpp.parse)
                return embedded.placed(parsed, text) if embedded else parsed
            except TimeoutError as error:
                if len(self._problems) < _MOST_PROBLEMS:
                    self._problems[path] = f"{printable(path)} is read as plain text: {error}."
            except Exception as error:
                self._report(language.name, f"{printable(path)} is read as plain text", error)
        return ParsedFile(None, chunks=text_chunks(path, split_lines(text)))

    def tree(self, path: str, text: str) -> "tuple[str, bytes, Node] | None":
        """The grammar's name, the bytes to read names from, and the syntax tree. Both have the offsets of the text.

        None for a file without such a tree: a scanned language, a notebook, or a text that takes too long.
        """
        if found := self._grammar_and_code(path, text):
            with suppress(TimeoutError):
                return found[0].name, *found[0].tree(found[1])
        return None

    def bindings(self, path: str, text: str) -> Sequence[Binding]:
        """The parameters, local variables and imports of a text, in its order."""
        if found := self._grammar_and_code(path, text):
            try:
                return found[0].bindings(found[1])
            except Exception as error:
                self._report(found[0].name, "local names are not resolved", error)
        return ()

    def _grammar_and_code(self, path: str, text: str) -> "tuple[Grammar, str] | None":
        language, embedded = self._code_of(path, text)
        if language is None or language.is_scanned or (embedded and embedded.offsets):
            return None
        grammar = cast("Grammar | None", self._reader(language))
        return (grammar, embedded.code if embedded else text) if grammar else None

    def _cpp_within(self, path: str, text: str) -> "Grammar | Scanner | None":
        is_mixed = _last_ending(path) in (".mm", ".h") and re.search(CPP_ONLY, text[:_CLAIM_CHARS])
        return self._reader(self._by_name["cpp"]) if is_mixed and "cpp" in self._by_name else None

    def _code_of(self, path: str, text: str) -> tuple[Language | None, Embedded | None]:
        language = self._choose(path, text)
        if language or _last_ending(path) not in USUAL_LANGUAGE:
            return language, None
        embedded = embedded_code(_last_ending(path), text)
        return self._by_name.get(embedded.language), embedded

    def _choose(self, path: str, text: str) -> Language | None:
        name = path.rpartition("/")[2]
        if name in self._by_file_name:
            return self._by_file_name[name]
        endings = [name[dot.start() :].lower() for dot in re.finditer(r"\.", name)]
        ending = next((ending for ending in endings if ending in self._by_ending), endings[-1] if endings else "")
        usual = self._by_ending.get(ending)
        for pattern, language in self._claims.get(ending, ()) if text else ():
            try:
                if re.search(pattern, text[:_CLAIM_CHARS]):
                    return language
                usual = None if language is usual else usual
            except re.error as error:
                self._report(language.name, f"its claim on '{ending}' is ignored", error)
        return usual

    def _reader(self, language: Language) -> "Grammar | Scanner | None":
        if id(language) not in self._readers:
            with self._loading:
                if id(language) not in self._readers:
                    self._readers[id(language)] = self._load(language)
        return self._readers[id(language)]

    def _load(self, language: Language) -> "Grammar | Scanner | None":
        try:
            from grepmux.index.parsing.grammar import Grammar
            from grepmux.index.parsing.scanners.tokens import Scanner

            return Scanner(language) if language.is_scanned else Grammar(language)
        except ModuleNotFoundError as error:
            self._problems[language.name] = _not_installed(language.name, error.name or language.grammar)
        except Exception as error:
            self._report(language.name, "its files are read as plain text", error)
        return None

    def _report(self, language: str, effect: str, error: Exception) -> None:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        self._problems.setdefault(language, f"language {language}: {cause}; {effect}. Check its grammar and queries.")


def _last_ending(path: str) -> str:
    return "." + path.rpartition(".")[2].lower()


def _not_installed(language: str, package: str) -> str:
    return (
        f"language {language}: {package} is not installed, so its files are searched as text. Install it to parse them."
    )
