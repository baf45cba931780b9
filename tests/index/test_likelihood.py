import pytest

from grepmux.api import Mode, Query
from grepmux.index.symbols.likelihood import Likelihood, likelihood_of


def likelihood(data, mode=Mode.SYMBOL):
    return likelihood_of(data, Query("load", mode, case_sensitive=False))


@pytest.mark.parametrize(
    "line",
    [
        "    async def load(self):",
        "func (s *Store) Load(key string) error {",
        "export const load = async () => 1",
        "LOAD = 3",
        "  public static List<Item> load(String key) {",
        "static int *load(char *key,",
        "  load(key: string): Item {",
        "  def self.load",
    ],
)
def test_a_definition_looks_likely(line):
    assert likelihood(f"reload()\n{line}\n".encode()) is likelihood(f"{line}\r\n".encode()) is Likelihood.LIKELY


@pytest.mark.parametrize("line", ["x = load(1)", "    return load(a,", "  store.load(key);", "load(key)", "# load"])
def test_a_use_does_not(line):
    assert likelihood(f"{line}\n".encode()) is Likelihood.POSSIBLE


def test_a_file_is_ruled_out_only_when_its_bytes_prove_it():
    assert likelihood(b"def reload(): loader\n") is Likelihood.NONE
    assert likelihood(b"def reload(): loader\n", Mode.LITERAL) is Likelihood.POSSIBLE
    assert likelihood("def load(): pass\n".encode("utf-16")) is Likelihood.POSSIBLE
    assert likelihood(b"reload " * 500 + b"\ndef load(): pass\n") is Likelihood.POSSIBLE
