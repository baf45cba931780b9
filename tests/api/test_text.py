import pytest

from grepmux.api import Category, category_of, clip, decode, printable, spellings, split_lines


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# café\nx = 1\n", "latin-1"),
        ("# Größe – “naïve”\n", "cp1252"),
        ("# 한글 주석입니다\nx = 1\n", "cp949"),
        ("// これは日本語のコメントです。設定を読み込みます。\n", "cp932"),
        ("# Это комментарий на русском языке, он описывает функцию\n", "cp1251"),
        ("# -*- coding: iso-8859-2 -*-\n# żółć\n", "iso-8859-2"),
        ("é 🙂\n", "utf-16"),
        ("é 🙂\n", "utf-8-sig"),
    ],
)
def test_decoding(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_one_damaged_byte_does_not_spoil_utf8():
    assert decode("żółć é\n".encode() + b"\xff\n") == "żółć é\n\ufffd\n"


def test_lines_are_greps():
    assert split_lines("a\r\nb\x0cc\u2028d\re\n\nf") == ["a", "b\x0cc\u2028d\re", "", "f"]


@pytest.mark.parametrize("position", [0, 130, 140, 500, 994])
def test_a_cut_line_keeps_its_match(position):
    cut = clip(("x" * position + "needle").ljust(1000, "x"), position)
    assert "needle" in cut
    assert len(cut) <= 202


@pytest.mark.parametrize("name", ["a\nb", "caf\udce9.py", "tab\there", "é.py"])
def test_a_printed_name_leads_back_to_the_file(name):
    assert printable(name).isprintable()
    assert name in spellings(printable(name))


@pytest.mark.parametrize(
    ("path", "category"),
    [
        ("src/contest.py", Category.SOURCE),
        ("pkg/a_test.go", Category.TEST),
        ("src/FooTest.java", Category.TEST),
        ("README.md", Category.DOCS),
        ("package-lock.json", Category.GENERATED),
        ("web/app.min.js", Category.GENERATED),
    ],
)
def test_categories(path, category):
    assert category_of(path) is category
