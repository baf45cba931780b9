"""Edits to TOML."""

import pytest

from grepmux.setup import toml

ENTRY = {"command": "x", "args": ["a"], "env": {"K": "v"}}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[s.old]\na = 1\n\n# about p\n[p]\nb = 2\n",
        "s = { old = { a = 1 } }\n",
        "s.old.a = 1\n",
        "[s]\nold = { a = 1 }\n",
    ],
)
def test_a_table_is_added_changed_and_deleted_in_any_layout(text):
    added = toml.put(text, ("s", "new"), ENTRY)
    changed = toml.put(toml.put(added, ("s", "new", "args"), ["b"]), ("s", "new", "env"), {"L": "w"})
    assert toml.parse(added)["s"]["new"] == ENTRY
    assert toml.parse(changed)["s"]["new"] == ENTRY | {"args": ["b"], "env": {"L": "w"}}
    assert toml.parse(toml.delete(changed, ("s", "new"))) == toml.parse(text)


def test_deleting_a_table_keeps_the_comment_of_the_next():
    text = '[s.old]\nargs = [\n  "a",\n]\n# inside\nb = 1\n\n[s.old.env]\nK = "v"\n\n# about older\n[s.older]\nc = 2\n'
    assert toml.delete(text, ("s", "old")) == "\n# about older\n[s.older]\nc = 2\n"
