"""The rule for secret files."""

import pytest

from grepmux.api import looks_secret
from tests.support.secrets import ORDINARY_FILES, SECRET_BY_CONTENT, SECRET_BY_NAME


@pytest.mark.parametrize("path", [*SECRET_BY_NAME, "A/.ENV", "id_ed25519_work", "server.key.bak", "secrets/db"])
def test_a_name_is_enough(path):
    assert looks_secret(path)


@pytest.mark.parametrize("path", SECRET_BY_CONTENT)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_content_gives_away_a_file_with_an_ordinary_name(path, line_end):
    assert not looks_secret(path)
    assert looks_secret(path, "filler\n" * 20_000 + SECRET_BY_CONTENT[path].replace("\n", line_end))


@pytest.mark.parametrize("path", ORDINARY_FILES)
def test_source_about_secrets_is_not_secret(path):
    assert not looks_secret(path, ORDINARY_FILES[path])


@pytest.mark.parametrize("path", ["secrets/store.go", "credentials.py", "env.ts", "src/key.rs", "id_rsa.pub"])
def test_names_of_source_are_not_secret(path):
    assert not looks_secret(path)
