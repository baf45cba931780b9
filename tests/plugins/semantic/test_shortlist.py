"""A sentence's exact occurrences are found without a full scan, and none is missed."""

import random

from grepmux_semantic.lexical.phrases import Filters, filter_of, probes_of
from tests.plugins.semantic.sample import WORDS_ONLY, ask, service
from tests.support.trees import write_tree

_PIECES = [
    "the",
    "Jar",
    "is",
    "a",
    "sealed",
    "fooBar",
    "x_1",
    "(",
    '"',
    "é",
    "ß",
    "\u212a",
    "ſ",
    "  ",
    "\t",
    "\n",
    "日本",
]


def test_any_stretch_of_a_text_passes_its_filter_in_any_case():
    rng = random.Random(4)
    texts = [" ".join(rng.choices(_PIECES, k=rng.randrange(60))) for _ in range(200)]
    filters, passed = Filters([filter_of(text) for text in texts]), []
    for position, text in enumerate(texts):
        for _ in range(10):
            start = rng.randrange(len(text) + 1)
            phrase = text[start : start + rng.randrange(50)].replace("\u212a", rng.choice("kK\u212a"))
            phrase = "".join(rng.choice((char, char.swapcase())) if char.isascii() else char for char in phrase)
            passing = filters.passing(probes_of(phrase)).tolist()
            assert position in passing
            passed += [len(passing)] if len(probes_of(phrase)) > 2 else []
    assert sum(passed) / len(passed) < len(texts) / 20


async def test_exact_occurrences_are_found_in_every_kind_of_file(connect, tmp_path):
    line = "The Cookie Jar Is Already Sealed\n"
    files = {"huge.log": "-\n" * 2_200_000 + line, "kept_out.txt": line, ".grepmuxignore": "kept_out.txt\n"}
    root = service(tmp_path, {**files, "wide.txt": line.encode("utf-16")})
    async with connect(root, backends=WORDS_ONLY) as gateway:
        await ask(gateway, "warm the index")
        write_tree(root, {"new.txt": line})
        answer = await ask(gateway, "okie jar is already seal", mode="auto")
    exact = {hit["path"] for hit in answer["hits"] if any(span["role"] == "match" for span in hit["spans"])}
    assert exact == {"web/cookies.py", "huge.log", "kept_out.txt", "wide.txt", "new.txt"}
