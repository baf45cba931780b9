"""The seven structural tools of grove, answered from the shared index."""

from dataclasses import replace

from grepmux.api import Services, Tool, object_schema, parameter
from grepmux_symbols.grove.definitions import DefinitionTool
from grepmux_symbols.grove.files import FileTools
from grepmux_symbols.grove.folders import FolderTools
from grepmux_symbols.grove.places import Places


def tools(services: Services, max_result_chars: int) -> list[Tool]:
    places = Places(services)
    files, folders = FileTools(places, max_result_chars), FolderTools(places, max_result_chars)
    file, folder = parameter("string", "Source file"), parameter("string", "Folder", default=".")
    kind = parameter("string", "function, method, class, ...")
    filters = {
        "dir": parameter("string", "Folder"),
        "kind": kind,
        "name": parameter("string", "Whole name, any case"),
        "nameContains": parameter("boolean", default=False),
    }
    detail = parameter("integer", "0 names, 1 adds ids and signatures, 2 adds bytes", enum=[0, 1, 2], default=1)
    offered = [
        Tool(
            "outline",
            "A file's definitions, as JSON with ids for `source`.",
            object_schema({"file": file, "kind": kind, "detail": detail}, "file"),
            files.outline,
        ),
        Tool(
            "symbols",
            "Definitions under a folder by name or kind, as JSON with ids.",
            object_schema({**filters, "refs": parameter("boolean", "Add calls", default=False)}, "dir"),
            folders.symbols,
        ),
        Tool(
            "source",
            "One definition's exact text, by id, or by file and name.",
            object_schema(
                {"id": parameter("string", "lang:path#name@line"), "file": file, "name": parameter("string")}
            ),
            files.source,
        ),
        Tool(
            "check",
            "A file's syntax errors with positions; [] when clean. Use after an edit.",
            object_schema({"file": file}, "file"),
            files.check,
        ),
        Tool(
            "callers",
            "Calls of a name with the calling function, then its other mentions. By name, not by type.",
            object_schema({"name": parameter("string"), "dir": folder}, "name"),
            folders.callers,
        ),
        Tool(
            "map",
            "Definitions under a folder, by file, each with the names that it calls.",
            object_schema(filters, "dir"),
            folders.map,
        ),
        Tool(
            "definition",
            "Go to definition: of a name, or of the word at a position (by scope, import or type, else by name).",
            object_schema({"name": parameter("string"), "at": parameter("string", "file:line:col"), "dir": folder}),
            DefinitionTool(places, max_result_chars).definition,
        ),
    ]
    return [replace(tool, confined=True) for tool in offered]
