"""Keeps the real stdin and stdout from plugins and child processes."""

import os
import sys
from typing import TextIO


def claim_stdout() -> TextIO:
    """A private copy of stdout. From here on, whatever else is printed goes to stderr."""
    sys.stdout.flush()
    private = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="backslashreplace", newline="\n")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return private


def claim_stdin() -> TextIO:
    """A private copy of stdin. From here on, whatever else reads it finds it empty."""
    private = os.fdopen(os.dup(0), encoding="utf-8", errors="replace")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return private
