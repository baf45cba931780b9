"""The pure stages, each alone."""

from grepmux.api import Role, Span
from grepmux.query.reading import read_query
from grepmux.query.request import Search
from grepmux.query.shape import Shape
from grepmux.render.hits import HitLayout
from grepmux.search.fill import FileOnPage, Material, fill
from grepmux.search.merge import FileHit, united
from grepmux.search.page import PageSize, Served, lines_to_load, upcoming
from grepmux.search.rank import rank
from grepmux.search.survey import Survey

SEARCH = Search(read_query("send"))


def hit(path, *spans, counted=0):
    return FileHit("r", path, True, ("ripgrep",), counted, spans=spans)


def line(number, symbol=None):
    return Span(number, number, "send()", symbol=symbol)


def test_a_definition_replaces_the_plain_line_and_never_the_reverse():
    definition = Span(1, 9, "def send():", Role.DEFINITION, "send")
    assert united([line(1), line(2)], [definition]) == united([definition], [line(1), line(2)]) == (definition, line(2))


def test_definitions_rank_first_then_source_tests_docs_and_installed_code():
    defines = Span(1, 9, "def send():", Role.DEFINITION, "send")
    files = [hit(".venv/x.py", defines), hit("README.md", line(1)), hit("tests/a.py", line(1)), hit("a.py", line(1))]
    ranked = rank(Survey([*files, hit("z.py", defines)]), SEARCH)
    assert [file.path for file in ranked] == ["z.py", "a.py", "tests/a.py", "README.md", ".venv/x.py"]


def test_new_files_come_before_unfinished_ones_and_share_the_room():
    files = [hit("done", counted=2), hit("begun", counted=90), hit("small", counted=3), hit("large", counted=900)]
    served = {("r", "done"): Served(frozenset(), 2, ()), ("r", "begun"): Served(frozenset(), 4, ())}
    size = PageSize(files=10, lines=100, bytes=10**6)
    wanted = {file.path: lines for file, lines in lines_to_load(upcoming(files, served, size), served, size)}
    assert list(wanted) == ["small", "large", "begun"]
    assert 97 <= wanted["large"] < 200 and wanted["begun"] >= 90


def test_a_page_keeps_to_its_budget_and_names_a_definition_once_for_a_run():
    spans = [line(1, "f"), line(2, "f"), line(3), *(line(number, "g") for number in range(4, 400))]
    layout = HitLayout(Shape(max_tokens=100), SEARCH, ())
    body = layout.body(fill(Material([FileOnPage(hit("a.py", *spans), False)], {}, {}, {}), SEARCH.reading, layout))
    assert body.startswith("r:a.py\n1: send()  <f>\n2: send()\n3: send()  <top level>\n4: send()  <g>\n5: send()\n")
    assert len(body) <= layout.size.bytes and body.endswith(" more)")
