"""`.grepmuxignore` and `.lgrepignore` at a repository's top: files to keep out of the index, in gitignore's syntax."""

import re
from collections.abc import Callable
from contextlib import suppress

from grepmux.api import decode, split_lines
from grepmux.index.symbols.folder import Folder

# Later patterns win, so `.grepmuxignore` can take back what `.lgrepignore` excludes.
EXCLUSION_FILES = (".lgrepignore", ".grepmuxignore")


class Exclusions:
    """The rules at one moment. It is false if there are none."""

    def __init__(self, text: str = "") -> None:
        self._text = text
        self._matches = _matcher(text) if text.strip() else None
        self._answers: dict[str, bool] = {}

    def __bool__(self) -> bool:
        return self._matches is not None

    def __contains__(self, path: str) -> bool:
        if self._matches is None:
            return False
        answer = self._answers.get(path)
        if answer is None:
            # As in git, nothing below an excluded folder can be taken back.
            parent = path.rstrip("/").rpartition("/")[0]
            answer = self._answers[path] = bool(parent and f"{parent}/" in self) or self._matches(path)
        return answer

    def reread(self, folder: Folder) -> "Exclusions":
        """The rules now on disk; this very object if they have not changed."""
        text = "\n".join(decode(read[1]) for name in EXCLUSION_FILES if (read := folder.read(name)))
        return self if text == self._text else Exclusions(text)


def _matcher(text: str) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    valid = []
    for line in split_lines(text):
        # git passes over a malformed pattern too.
        with suppress(ValueError, re.error):
            GitIgnoreSpec.from_lines([line])
            valid.append(line)
    return GitIgnoreSpec.from_lines(valid).match_file
