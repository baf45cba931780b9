"""Edits to JSON with comments."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grepmux.setup import jsonc

ENTRY = {"command": "x", "args": ["a", "b"]}
LAYOUTS = [
    '{\n  "a": 1\n}\n',
    '{\n\t"a": 1,\n\t"servers": {\n\t\t"old": {}\n\t}\n}',
    '// top\n{\n  "servers": {\n    "old": {"url": "http://x//y"} // beside old\n  } /* } */\n}\n',
    '{\n  "servers": {\n    "old": {},\n  },\n}\n',
    '{\n  "servers": {\n    // "off": {},\n  }\n}\n',
    '{\n  "servers": {}\n}\n',
    '{\n  "a": "quote \\" and /* text */,}"\n}\n',
]


@pytest.mark.parametrize("text", LAYOUTS)
def test_deleting_what_was_put_gives_the_same_bytes(text):
    path = ("servers", "new") if "servers" in text else ("new",)
    added = jsonc.put(text, path, ENTRY)
    assert jsonc.parse(added).get("servers", jsonc.parse(added))["new"] == ENTRY
    assert jsonc.delete(added, path) == text


def test_a_new_member_follows_the_files_indentation_and_leaves_a_comment_in_place():
    text = '{\n    "s": {\n        "old": 1 // mine\n    }\n}\n'
    assert jsonc.put(text, ("s", "new"), {"k": [1]}) == (
        '{\n    "s": {\n        "old": 1, // mine\n        "new": {\n            "k": [1]\n        }\n    }\n}\n'
    )


@pytest.mark.parametrize("text", ["", "\n", "// only a comment", "{}", '{"s": null}'])
def test_missing_objects_are_made(text):
    assert jsonc.parse(jsonc.put(text, ("s", "new"), 1)) == {"s": {"new": 1}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{\n"a": 1\n"b": 2}', "line 3"), ("[]", "JSON object"), ("{ /* open", "line 1"), ("[" * 100_000, "deeply")],
    ids=["comma", "list", "comment", "nesting"],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(ValueError, match=cause):
        jsonc.parse(text)


def test_a_repeated_key_is_not_edited():
    with pytest.raises(ValueError, match="twice"):
        jsonc.put('{"s": {}, "s": {}}', ("s", "new"), 1)


@st.composite
def documents(draw):
    """An object's members, its text with comments between any two tokens, and those comments."""
    values = st.sampled_from([1, "// no", "a,}", [1, {"b": None}], {}, "é\\"])
    members = draw(st.dictionaries(st.sampled_from("abcd"), values, min_size=1))
    gaps = st.sampled_from(["", " ", "\n", "\n  ", " // mark, }\n", "/* mark { */"])
    pieces = [f"{draw(gaps)}{json.dumps(key)}: {json.dumps(value)}{draw(gaps)}" for key, value in members.items()]
    return members, "{" + ",".join(pieces) + draw(st.sampled_from(["", ","])) + draw(gaps) + "}"


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(documents(), st.sampled_from("abcde"))
def test_any_edit_changes_one_member_and_keeps_every_comment(document, key):
    members, text = document
    added, deleted = jsonc.put(text, (key,), ENTRY), jsonc.delete(text, (key,))
    assert jsonc.parse(added) == members | {key: ENTRY}
    assert jsonc.parse(deleted) == {name: value for name, value in members.items() if name != key}
    assert added.count("mark") == deleted.count("mark") == text.count("mark")
