import pytest

from grepmux.index.parsing.documents import document_outline, sections_named

MARKDOWN = """---
# not: a heading
---
# Shop

## Install
```sh
# not a heading
```
### From `source`

Getting started, v1.2
---------------------
## [C#](https://example.com) ##
"""
YAML = """# The build.
on: [push]
jobs:
  test:
    "runs-on": ubuntu # a comment
    script: |
      fake: key
    steps:
    - uses: checkout
      with: {a: 1}
    - name: Run it
      run: make

  # The next job.
  lint: {{ template }}
---
kind: Pod
"""
TOML = '''name = "shop"

[tool.ruff]  # lint
select = [
  ["a"],
]
"a.b".c = """
[fake]
"""

[[bin]]
path = '['
'''


def spans(outline):
    return {found.qualified: (found.first_line, found.last_line) for found in outline}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "README.md",
            MARKDOWN,
            {
                "Shop": (4, 14),
                "Shop.Install": (6, 10),
                "Shop.Install.From source": (10, 10),
                "Shop.Getting started, v1.2": (12, 13),
                "Shop.C#": (14, 14),
            },
        ),
        (
            "ci.yml",
            YAML,
            {
                "on": (2, 2),
                "jobs": (3, 15),
                "jobs.test": (4, 12),
                "jobs.test.runs-on": (5, 5),
                "jobs.test.script": (6, 7),
                "jobs.test.steps": (8, 12),
                "jobs.test.steps.Run it": (11, 12),
                "jobs.lint": (15, 15),
                "kind": (17, 17),
            },
        ),
        (
            "a.toml",
            TOML,
            {
                "name": (1, 1),
                "tool.ruff": (3, 9),
                "tool.ruff.select": (4, 6),
                "tool.ruff.a.b.c": (7, 9),
                "bin": (11, 12),
                "bin.path": (12, 12),
            },
        ),
        ("a.py", "# comment\n", {}),
    ],
)
def test_outline(name, text, expected, line_end):
    assert spans(document_outline(name, text.replace("\n", line_end))) == expected


@pytest.mark.parametrize(
    ("wanted", "line"),
    [
        ("Install", 6),
        ("install", 6),
        ("## Install", 6),
        ("getting-started-v12", 12),
        ("Install/From source", 10),
        ("C#", 14),
    ],
)
def test_a_section_is_named_by_its_title_or_its_anchor(wanted, line):
    assert [found.line for found in sections_named(document_outline("a.md", MARKDOWN), wanted)] == [line]


def test_old_mac_line_ends_hide_no_section():
    text = MARKDOWN.replace("\n", "\r")
    (found,) = sections_named(document_outline("a.md", text), "Install")
    assert (found.line, found.last_line, found.column) == (1, 1, text.index("Install") + 1)


def test_a_key_is_named_by_the_end_of_its_path():
    outline = document_outline("a.yml", YAML)
    assert [found.line for found in sections_named(outline, "test.steps")] == [8]
    assert sections_named(outline, "lint.steps") == []
