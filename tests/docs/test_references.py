"""The generated references are those of today's code."""

import runpy
from pathlib import Path


def test_they_are_current():
    generated = runpy.run_path(str(Path(__file__).parents[2] / "docs/generate.py"))["generate"]()
    stale = [path.name for path, text in generated.items() if path.read_text("utf-8") != text]
    assert len(generated) == 4 and not stale, "run `python docs/generate.py`"
