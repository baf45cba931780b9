"""Secrets and installed dependencies reach no embedder and no ranked answer."""

from tests.plugins.semantic.double import EmbeddingsDouble
from tests.plugins.semantic.sample import WORDS_ONLY, ask, native, paths, service
from tests.support.secrets import MARK, ORDINARY_FILES, SECRET_FILES, TOPIC
from tests.support.trees import write_tree


async def test_no_byte_of_a_secret_file_is_sent_or_ranked(connect, tmp_path):
    root = service(tmp_path, SECRET_FILES | ORDINARY_FILES)
    with EmbeddingsDouble() as double:
        async with connect(root, backends={"ripgrep": {}, "semantic": {**double.settings, "native": "all"}}) as gateway:
            await native(gateway, "index_semantic", path=str(root))
            ranked = paths(await ask(gateway, f"the {TOPIC}", limit=50, backends="semantic"))
            whole = await native(gateway, "search_semantic", query=TOPIC, limit=50, hybrid=False)
            exact = paths(await ask(gateway, MARK, mode="literal", limit=50))
    sent = str(double.requests)
    assert len(SECRET_FILES) == 30 and set(exact) == set(SECRET_FILES)
    assert MARK not in sent and "Fake0" not in sent and "RefreshToken" in sent
    assert {"app/secrets.py", "auth/token.go", "web/password_reset.ts"} <= set(ranked)
    assert SECRET_FILES.keys().isdisjoint(ranked) and whole["results"] and MARK not in str(whole)


async def test_a_file_is_ranked_only_while_it_holds_no_secret(connect, tmp_path):
    root, clean = service(tmp_path), f"# {TOPIC}\n"
    async with connect(root, backends=WORDS_ONLY) as gateway:
        for text, expected in [(clean, ["app/db.py"]), (SECRET_FILES["app/db.py"], []), (clean, ["app/db.py"])]:
            write_tree(root, {"app/db.py": text})
            answer = await ask(gateway, TOPIC, backends="semantic")
            assert paths(answer) == expected and answer["complete"]


async def test_the_same_text_is_judged_by_each_of_its_names(connect, tmp_path):
    text = SECRET_FILES["config/database.yml"]
    async with connect(service(tmp_path, {"a.py": text, "b.yml": text, "c.py": text}), backends=WORDS_ONLY) as gateway:
        assert paths(await ask(gateway, TOPIC, backends="semantic")) == ["a.py", "c.py"]


async def test_dependencies_that_nobody_ignored_are_left_out(connect, tmp_path):
    places = [".venv/lib/python3.12/site-packages/jar/cookies.py", "node_modules/jar/cookies.js"]
    root = service(tmp_path, dict.fromkeys(places, "remove_expired_cookies()\n"))
    async with connect(root, backends=WORDS_ONLY) as gateway:
        assert paths(await ask(gateway, "expired cookies", backends="semantic")) == ["web/cookies.py"]
