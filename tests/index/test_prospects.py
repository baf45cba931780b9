import pytest

from grepmux.api import Mode, Query
from grepmux.index.prospects import Prospect, prospect_of


def prospect(data, mode=Mode.SYMBOL):
    return prospect_of(data, Query("load", mode, case_sensitive=False))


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
    assert prospect(f"reload()\n{line}\n".encode()) is prospect(f"{line}\r\n".encode()) is Prospect.LIKELY


@pytest.mark.parametrize("line", ["x = load(1)", "    return load(a,", "  store.load(key);", "load(key)", "# load"])
def test_a_use_does_not(line):
    assert prospect(f"{line}\n".encode()) is Prospect.POSSIBLE


def test_a_file_is_ruled_out_only_when_its_bytes_prove_it():
    assert prospect(b"def reload(): loader\n") is Prospect.NONE
    assert prospect(b"def reload(): loader\n", Mode.LITERAL) is Prospect.POSSIBLE
    assert prospect("def load(): pass\n".encode("utf-16")) is Prospect.POSSIBLE
    assert prospect(b"reload " * 500 + b"\ndef load(): pass\n") is Prospect.POSSIBLE
