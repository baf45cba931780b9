"""Settings inside settings, and globs in `roots`."""

import jsonschema
import pytest
import yaml

from grepmux.api import ConfigError
from grepmux.config.loader import load_config
from grepmux.config.schema import json_schema
from tests.support.trees import write_tree


@pytest.fixture
def load(tmp_path):
    # The configuration's own folder must not be read as a glob.
    folder = write_tree(tmp_path / "[conf]", {f"src/{name}": "" for name in ("b/x", "a/x", "[id]/x", ".old/x", "file")})

    def load(text, **env):
        (folder / "backends.yaml").write_text(text)
        return load_config(folder / "backends.yaml", {}, env)

    return load


@pytest.mark.parametrize(
    ("roots", "names"),
    [
        ("[src/*]", ["[id]", "a", "b"]),
        ("src/*/", ["[id]", "a", "b"]),
        ("[src/b, '*/[ab]']", ["b", "a"]),
        ("['src/[id]']", ["[id]"]),
    ],
)
def test_each_folder_that_a_glob_fits_is_a_root(load, roots, names):
    assert list(load(f"roots: {roots}").roots) == names


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("roots: [src/z*]", r":1: roots: no folder matches .*src/z\*"),
        ("roots: [src/fil*]", "no folder matches"),
        ("roots: [src/**]", r"Use \*"),
        ("roots: {all: src/*}", "Put globs in a list"),
        ("http:\n  users:\n    ci: {token: abcd, repo: [a]}", ":3: unknown key 'repo' in users.ci. Did you mean"),
        ("http:\n  users:\n    ci: {token: abcd}", ":3: users.ci needs `repos`"),
        ("http:\n  users:\n    ci: {repos: [a]}", ":3: .*token"),
        ("http:\n  users:\n    ci: {repos: [a], token: '${NONE:-}'}", ":3: .*token"),
        ("http:\n  users:\n    ci: abcd", ":3: users.ci must be a map"),
        ("http:\n  oauth: {issuer: 'http://id.example.com', resource: 'https://x/mcp', groups: {}}", "https"),
    ],
)
def test_a_mistake_has_its_line_and_cause(load, text, cause):
    with pytest.raises(ConfigError, match=cause):
        load(text)


def test_a_nested_setting_is_typed_masked_and_in_the_schema(load):
    text = 'http:\n  users:\n    CI: {Token: "${T}", repos: [shop, "acme/*"]}\n'
    config = load(text, T="fake-value-1")
    assert (config.http.users["CI"].token, config.http.users["CI"].repos) == ("fake-value-1", ("shop", "acme/*"))
    assert config.secrets.mask("fake-value-1") == "***"
    validator = jsonschema.Draft7Validator(json_schema({}))
    assert validator.is_valid(yaml.safe_load(text.lower()))
    assert not validator.is_valid(yaml.safe_load(text.lower().replace("repos", "repo")))
