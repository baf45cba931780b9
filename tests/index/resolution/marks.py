"""Sources whose lines say what they are to one definition: `@sure`, `@possible` and `@def` in a trailing comment."""

import re

from tests.support.trees import write_tree

SYMBOLS = {"symbols": {"deadline": 120}}


async def found(gateway, name, **arguments):
    pages = await gateway.pages("symbol", name=name, limit=100, **arguments)
    return [(hit["path"], span) for page in pages for hit in page["hits"] for span in hit["spans"]]


async def check(connect, folder, files, *names):
    """Compare the answer for each name with the marks. With several names, a mark ends with the name's number."""
    async with connect(write_tree(folder, files), backends=SYMBOLS) as gateway:
        for number, name in enumerate(names, 1):
            mark = re.compile(rf"@(sure|possible|def){number if len(names) > 1 else ''}\b")
            expected = {
                f"{path}:{line} {kind[1]}"
                for path, text in files.items()
                for line, code in enumerate(text.split("\n"), 1)
                if (kind := mark.search(code))
            }
            shown = {
                f"{path}:{span['start']} {span.get('certainty', 'def')}" for path, span in await found(gateway, name)
            }
            assert shown == expected, f"{name}: lacks {sorted(expected - shown)}, adds {sorted(shown - expected)}"
