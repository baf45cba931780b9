"""Which of ast-grep's grammars reads a file."""

from grepmux.api import language_of

_SAME_NAME = (
    "bash c cpp csharp css dart elixir go haskell html java javascript json kotlin lua nix php python ruby rust scala "
    "solidity swift tsx typescript yaml zig"
)
_GRAMMARS = {**{name: name for name in _SAME_NAME.split()}, "cuda": "cpp", "terraform": "hcl"}

COMPONENTS = frozenset({"vue", "svelte", "astro", "html"})
"""Their scripts are searched."""
DATA = frozenset({"css", "html", "json", "yaml"})
"""Almost any text is a pattern in these, so that says nothing for the pattern."""
_NO_CODE = frozenset({"asciidoc", "cmake", "docker", "make", "markdown", "rst", "tex", "text", "toml", "xml"})


def is_searchable(language: str) -> bool:
    return language in _GRAMMARS or language in COMPONENTS


def language_to_search(path: str, asked: str | None) -> str | None:
    """The language of a file that a search should cover; None for documents and files of an unknown kind."""
    language = asked or language_of(path)
    return None if language in _NO_CODE and not asked else language


def grammars_for(path: str, asked: str | None) -> tuple[str, ...]:
    """For the whole file. Empty if ast-grep has none."""
    if path.lower().endswith(".tsx"):
        return ("tsx",)
    if path.lower().endswith(".h") and not asked:
        return ("c", "cpp")
    grammar = _GRAMMARS.get(language_to_search(path, asked) or "")
    return (grammar,) if grammar else ()
