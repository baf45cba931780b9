"""Questions through the `search` tool, ranked by words alone."""

import pytest

from tests.plugins.semantic.sample import WORDS_ONLY, ask, paths, report, service
from tests.support.trees import git, git_repo, write_tree


async def test_a_question_leads_with_the_function_and_its_lines_that_matter(connect, tmp_path):
    async with connect(service(tmp_path), backends=WORDS_ONLY) as gateway:
        answer = await ask(gateway, "Where are credentials dropped on a redirect?", mode="auto")
        text = (await gateway.call("search", query="Where are credentials dropped on a redirect?")).text
    assert answer["complete"] and report(answer) == ("ok", "")
    assert paths(answer)[:2] == ["web/client.py", "tests/test_client.py"]
    span = answer["hits"][0]["spans"][0]
    assert (span["symbol"], span["kind"], span["role"]) == ("Client.redirect_headers", "method", "chunk")
    assert (span["start"], span["end"]) == (23, 31)
    assert "23:" in text and "must not see the credentials" in text
    assert "size = len(headers)" not in text


async def test_each_kind_of_question_finds_its_file(connect, tmp_path):
    expected = {
        "removing cookies that expire": "web/cookies.py",
        "context values": "web/ctx.go",
        "thread pool": "web/threadpool.c",
        "CookieJar": "web/cookies.py",
        "Client.redirect_headers": "web/client.py",
        "tests for dropping credentials on a redirect": "tests/test_client.py",
        "how is a release published to the package index": "docs/guide.md",
        "maximum pods for autoscaling": "deploy/app.yaml",
    }
    async with connect(service(tmp_path), backends=WORDS_ONLY) as gateway:
        assert {question: paths(await ask(gateway, question))[0] for question in expected} == expected


async def test_a_language_without_a_grammar_still_leads_with_a_definition(connect, tmp_path):
    async with connect(service(tmp_path), backends=WORDS_ONLY) as gateway:
        hit = (await ask(gateway, "delay for backoff"))["hits"][0]
    assert (hit["path"], hit["spans"][0]["symbol"], hit["spans"][0]["start"]) == ("lib/Retry.hs", "backoffDelay", 5)


async def test_a_name_finds_its_definition_before_its_many_users(connect, tmp_path):
    users = {f"web/seal_{n}.py": "from web.misc import seal_token\n" + "seal_token()\n" * 20 for n in range(100)}
    root = service(tmp_path, {**users, "web/misc.py": "x = 1\n" * 90 + "def seal_token():\n    return 1\n"})
    async with connect(root, backends=WORDS_ONLY) as gateway:
        hit = (await ask(gateway, "seal_token"))["hits"][0]
    assert (hit["path"], hit["spans"][0]["start"]) == ("web/misc.py", 91)


async def test_a_long_function_is_trimmed_around_the_answer(connect, tmp_path):
    steps = [f"    step_{n}()\n" for n in range(400)]
    steps[300] = "    flush_the_ledger()\n"
    async with connect(service(tmp_path, {"long.py": "def run():\n" + "".join(steps)}), backends=WORDS_ONLY) as gateway:
        span = (await ask(gateway, "flushing a ledger"))["hits"][0]["spans"][0]
    assert span["symbol"] == "run" and span["start"] <= 302 <= span["end"] < span["start"] + 60


async def test_filters_apply_before_the_cut(connect, tmp_path):
    crowd = {f"crowd/invoice_{n}.py": "def invoice_total():\n    return invoice.total\n" for n in range(140)}
    root = service(tmp_path, {**crowd, "src/a.py": "# total\n", "src/x/b.py": "# total\n", "other.go": "// total\n"})
    async with connect(root, backends=WORDS_ONLY) as gateway:
        for path, count in {"src": 2, "src/*.py": 1, "src/**/*.py": 2, "*.py,!crowd": 2}.items():
            assert len(paths(await ask(gateway, "invoice total", path=path))) == count
        assert paths(await ask(gateway, "invoice total", language="go")) == ["other.go"]


async def test_pages_give_each_file_once_and_replay_in_another_gateway(connect, tmp_path):
    root = service(tmp_path, {f"books/part_{n}.py": "# ledger\n" * (n + 1) for n in range(70)})
    async with connect(root, backends=WORDS_ONLY) as gateway:
        pages = await gateway.pages("search", query="the ledger", mode="semantic", limit=25)
    served = [path for page in pages for path in paths(page)]
    assert len(served) == len(set(served)) == 70
    async with connect(root, backends=WORDS_ONLY) as gateway:
        assert paths(await ask(gateway, "the ledger", limit=25, cursor=pages[1]["cursor"])) == paths(pages[2])


async def test_two_roots_are_ranked_as_one_list(connect, tmp_path):
    write_tree(tmp_path / "other", {"notes.py": "# cookies\n", "billing.py": "def refund_order():\n    pass\n"})
    async with connect(service(tmp_path), tmp_path / "other", backends=WORDS_ONLY) as gateway:
        for question, best in {"expired cookies": "service", "refunding orders in a request": "other"}.items():
            hits = (await ask(gateway, question))["hits"]
            assert hits[0]["repo"] == best and {hit["repo"] for hit in hits} == {"service", "other"}


@pytest.mark.parametrize(("history", "best"), [(True, "b.py"), (False, "a.py")])
async def test_commit_subjects_tell_equal_files_apart(connect, tmp_path, history, best):
    root = tmp_path / "repo"
    git_repo(root, {"a.py": "limit = 1\n", "b.py": "limit = 2\n"})
    write_tree(root, {"b.py": "limit = 3\n"})
    git(root, "commit", "-am", "Raise the upload limit")
    async with connect(root, backends={"semantic": {"embedder": "none", "history": history}}) as gateway:
        assert paths(await ask(gateway, "upload limit"))[0] == best


async def test_odd_questions_are_answered_or_find_nothing(connect, tmp_path):
    root = service(tmp_path, {"empty_cookie.py": "", "zh.py": "# 重定向时删除凭据\n"})
    async with connect(root, backends=WORDS_ONLY) as gateway:
        for question in ["--dry-run", "foo(", "a OR", '"', "404", "???", "_", "zzqx wvvk", "é" * 500, "cookie " * 200]:
            assert report(await ask(gateway, question))[0] == "ok"
        assert paths(await ask(gateway, "zzqx wvvk")) == []
        assert paths(await ask(gateway, "删除凭据")) == ["zh.py"]
        assert "empty_cookie.py" in paths(await ask(gateway, "empty cookie"))
