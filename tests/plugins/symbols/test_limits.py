import json

import pytest

from grepmux_symbols.limits import fitted, to_json

ITEMS = [{"name": f"é{number}"} for number in range(100)]


def test_a_value_that_fits_is_whole():
    assert json.loads(fitted(ITEMS, None, len(to_json(ITEMS)))) == ITEMS


@pytest.mark.parametrize("limit", [150, 151, 400, 1400])
def test_a_cut_keeps_as_many_whole_items_as_fit_and_counts_the_rest(limit):
    as_list, as_object = fitted(ITEMS, None, limit), fitted({"total": 100, "items": ITEMS}, "items", limit)
    assert all(limit - 18 < len(text) <= limit for text in (as_list, as_object))
    *kept, notice = json.loads(as_list)
    assert (kept, notice["truncated"]) == (ITEMS[: 100 - notice["omitted"]], True)
    value = json.loads(as_object)
    assert (value["items"], value["total"]) == (ITEMS[: 100 - value["omitted"]], 100)


def test_a_text_is_cut_by_whole_lines():
    value = json.loads(fitted({"source": "a line\n" * 100}, "source", 300))
    assert value["source"] == "a line\n" * (100 - value["omitted"]) != ""


def test_stray_bytes_of_a_file_name_become_valid_text():
    assert json.loads(to_json(["caf\udce9.py"]).encode()) == ["caf\\xe9.py"]
