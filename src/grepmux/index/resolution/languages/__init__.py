"""What is particular to each language. A module loads when a file of its language is first resolved."""

from importlib import import_module

from grepmux.index.resolution.source_file import SourceFile

_READERS = {
    "python": "python.expressions:PythonFile",
    **dict.fromkeys(("javascript", "typescript", "tsx"), "ecmascript.expressions:EcmaScriptFile"),
    "go": "go.expressions:GoFile",
    "java": "java.expressions:JavaFile",
    "rust": "rust.expressions:RustFile",
}


def reader_for(language: str) -> type[SourceFile]:
    module, _, name = _READERS.get(language, "other:OtherFile").partition(":")
    reader: type[SourceFile] = getattr(import_module(f"{__name__}.{module}"), name)
    return reader
