"""The tools' arguments, and the rg flags that they stand for. A value is never taken for a flag."""

from collections.abc import Mapping
from typing import Any

from grepmux.api import BadInput, parameter

FLAG = parameter("boolean")
COUNT = parameter("integer", minimum=0)
TEXT = parameter("string")
TEXTS = parameter("array")
SIZE = {"maxCharacters": parameter("integer", minimum=1)}
FILE_ORDER = parameter("string", enum=["path", "modified", "created"])
SCOPE = {
    "path": parameter("string", "File or folder in a root"),
    **dict.fromkeys(("fileType", "fileTypeNot", "glob"), TEXTS),
    **dict.fromkeys(("includeHidden", "followSymlinks", "noIgnore"), FLAG),
    "maxDepth": COUNT,
    **SIZE,
}
MATCH = {"pattern": TEXT, **dict.fromkeys(("fixedStrings", "wordMatch", "caseSensitive"), FLAG)}

_SWITCHES = {
    "includeHidden": ["--hidden"],
    "followSymlinks": ["--follow"],
    "noIgnore": ["--no-ignore"],
    "fixedStrings": ["--fixed-strings"],
    "wordMatch": ["--word-regexp"],
    "multiline": ["--multiline", "--multiline-dotall"],
    "onlyMatching": ["--only-matching"],
    "includeZero": ["--include-zero"],
}
_VALUES = {"maxDepth": "--max-depth", "maxResults": "--max-count", "replacement": "--replace"}
_LISTS = {"fileType": "--type", "fileTypeNot": "--type-not", "glob": "--glob", "additionalPatterns": "--regexp"}
_MAX_TEXT = 64_000


def rg_flags(arguments: Mapping[str, Any]) -> list[str]:
    """The flags for the arguments that mean the same in every tool."""
    flags = [flag for name, own in _SWITCHES.items() if arguments.get(name) for flag in own]
    flags += [part for name, flag in _VALUES.items() if name in arguments for part in (flag, str(arguments[name]))]
    flags += [part for name, flag in _LISTS.items() for value in arguments.get(name, ()) for part in (flag, value)]
    if arguments.get("sortBy") in ("modified", "created"):
        flags += ["--sort", arguments["sortBy"]]
    if "pattern" in arguments:
        case = {True: "--case-sensitive", False: "--ignore-case", None: "--smart-case"}[arguments.get("caseSensitive")]
        flags += [case, "--regexp", arguments["pattern"]]
        patterns = "".join([arguments["pattern"], *arguments.get("additionalPatterns", ())])
        if "$" in patterns and "\\r" not in patterns and not arguments.get("fixedStrings"):
            flags.append("--crlf")
    if (size := sum(len(flag.encode(errors="replace")) for flag in flags)) > _MAX_TEXT:
        raise BadInput(f"The patterns are {size:,} bytes long; the limit is {_MAX_TEXT:,}. Search for a part of them.")
    return flags
