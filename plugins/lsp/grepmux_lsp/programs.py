"""Which program serves which language, and how it is kept from writing into the project."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from grepmux.api import language_named, language_of
from grepmux_lsp.settings import LspSettings

_FAMILIES = ({"typescript", "javascript"}, {"c", "cpp", "objc"})
"""Languages whose files refer to each other, so that one server has to see them all."""
_LANGUAGE_IDS = {".tsx": "typescriptreact", ".jsx": "javascriptreact", ".m": "objective-c"}


@dataclass(frozen=True, slots=True, eq=False)
class Program:
    languages: frozenset[str]
    argv: tuple[str, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    """Its `initializationOptions`."""
    env: Mapping[str, str] = field(default_factory=dict)
    announces_readiness: bool = False
    """It answers with nothing while it loads the project, and says when that is done."""

    @property
    def name(self) -> str:
        return os.path.splitext(os.path.basename(self.argv[0]))[0]

    def serves(self, path: str) -> bool:
        return language_of(path) in self.languages


def _family_of(language: str) -> frozenset[str]:
    return frozenset(next((family for family in _FAMILIES if language in family), {language}))


_NO_BUILD = {
    "checkOnSave": False,
    "cargo": {"buildScripts": {"enable": False}, "extraArgs": ["--locked"]},
    "procMacro": {"enable": False},
}
# The syntax server would answer while the project loads, and knows only one file.
_ONE_TSSERVER = {"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}}
_KNOWN = (
    Program(_family_of("python"), ("basedpyright-langserver", "--stdio")),
    Program(_family_of("python"), ("pyright-langserver", "--stdio")),
    Program(_family_of("typescript"), ("typescript-language-server", "--stdio"), _ONE_TSSERVER),
    Program(_family_of("go"), ("gopls",)),
    Program(_family_of("rust"), ("rust-analyzer",), _NO_BUILD, announces_readiness=True),
    # Its background index would be written into the project. The files that hold a name are opened instead.
    Program(_family_of("c"), ("clangd", "--background-index=false")),
)


def programs_for(settings: LspSettings) -> list[Program]:
    """The configured programs, or else the first known one on PATH for each language."""
    if not settings.servers:
        on_path = [program for program in _KNOWN if shutil.which(program.argv[0])]
        return list({program.languages: program for program in reversed(on_path)}.values())[::-1]
    configured = {language_named(name): server for name, server in settings.servers.items()}
    programs = []
    for language, server in configured.items():
        languages = _family_of(language) - configured.keys() | {language}
        program = Program(frozenset(languages), (os.path.expanduser(server.command), *server.args), env=server.env)
        if known := next((own for own in _KNOWN if own.name == program.name), None):
            argv = program.argv + (() if server.args else known.argv[1:])
            program = replace(known, languages=program.languages, argv=argv, env=program.env)
        programs.append(program)
    return programs


def language_id(path: str) -> str:
    """What the protocol calls a file's language."""
    return _LANGUAGE_IDS.get(os.path.splitext(path)[1]) or language_of(path) or "plaintext"
