"""Adding to a `backends.yaml` that the user wrote."""

import pytest

from grepmux.setup.backends_file import add_backends, read_backends
from grepmux.setup.plan import LeftAlone, Plan

FAR = "  far:\n    token: ${T}\n"
BLOCK = "  ripgrep:\n    cap: 5\n" + FAR


def edited(tmp_path, text):
    path = tmp_path / "backends.yaml"
    path.write_text(text)
    plan = Plan(tmp_path)
    wanted = read_backends(plan, path) or {}
    wanted["ripgrep"] = wanted.get("ripgrep", {}) | {"cap": 5}
    add_backends(plan, path, wanted | {"far": {"token": "${T}"}})
    return plan.text(path)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "backends:\n" + BLOCK),
        ("# only a comment", "# only a comment\nbackends:\n" + BLOCK),
        ("deadline: 3 # mine\n", "deadline: 3 # mine\nbackends:\n" + BLOCK),
        ("backends:\ndeadline: 3\n", "backends:\n" + BLOCK + "deadline: 3\n"),
        ("backends:\n  ripgrep:\n", "backends:\n" + BLOCK),
        (
            "backends:\n    ripgrep: {} # fast\n\n# about http\nhttp: {}\n",
            "backends:\n    ripgrep: # fast\n      cap: 5\n    far:\n      token: ${T}\n\n# about http\nhttp: {}\n",
        ),
        (
            "backends:\n  ripgrep:\n    native:\n      - a\n  og:\n    text: |\n      one\n      two\n",
            "backends:\n  ripgrep:\n    native:\n      - a\n    cap: 5\n  og:\n    text: |\n      one\n      two\n"
            + FAR,
        ),
        ("backends: {ripgrep: {a: 1}}\n", "backends: {far: {token: '${T}'}, ripgrep: {cap: 5, a: 1}}\n"),
        ("backends: {ripgrep: {}}\n", "backends: {far: {token: '${T}'}, ripgrep: {cap: 5}}\n"),
    ],
)
def test_settings_are_inserted_and_comments_stay(tmp_path, before, after):
    assert edited(tmp_path, before) == after


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("backends:\n  a: 1\n b: 2\n", "line 3 is not valid YAML"),
        ("backends: [ripgrep]\n", "does not map names"),
        ("x-base: &base\n  a: 1\nbackends:\n  ripgrep: *base\n  symbols: *base\n", "anchors"),
    ],
)
def test_a_file_that_cannot_be_edited_says_why(tmp_path, text, cause):
    with pytest.raises(LeftAlone, match=cause):
        edited(tmp_path, text)
