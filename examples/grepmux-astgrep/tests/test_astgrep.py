import anyio

from grepmux.testing import check_contract, connect


def test_it_keeps_the_contract():
    anyio.run(check_contract, "astgrep")


def ask(root, **arguments):
    async def call():
        async with connect(root, backends={"astgrep": {}}) as gateway:
            return await gateway.call("astgrep_search", language="python", **arguments)

    return anyio.run(call)


def test_a_leading_dash_is_no_flag(tmp_path):
    (tmp_path / "-a.py").write_text("f(-y)\nf(-w)\n")
    assert ask(tmp_path, pattern="-$A", limit=1).text.splitlines() == [
        "-$A: 1 of 2 matches | searched 1 python files",
        "-a.py:1: -y",
    ]


def test_a_broken_pattern_is_an_error_and_not_zero_matches(tmp_path):
    (tmp_path / "a.py").write_text("f(1)\n")
    assert ask(tmp_path, pattern="f(").is_error
    assert ask(tmp_path, pattern="g($A)").text.startswith("g($A): 0 of 0 matches")
