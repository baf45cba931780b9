"""The languages that ship with grepmux. Importing this loads no grammar."""

from pathlib import Path

from grepmux.api import Language

_QUERIES = Path(__file__).with_name("queries")


def _language(name: str, extensions: str, grammar: str, *queries: str) -> Language:
    return Language(
        name,
        tuple(extensions.split()),
        f"tree_sitter_{grammar}" if ":" in grammar else f"tree_sitter_{grammar}:language",
        tuple(_QUERIES / f"{query}.scm" for query in queries or (name,)),
    )


BUILT_IN: tuple[Language, ...] = (
    _language("python", ".py .pyi .pyw", "python"),
)
