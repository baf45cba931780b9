"""A bare name stays an exact search, in the order that a question about it would give."""

from tests.support.trees import write_tree

BUILDER = "module Web\n  # Web::Builder makes an app.\n  class Builder\n  end\nend\n"


async def test_a_qualified_name_leads_with_its_definition_and_loses_no_line(connect, tmp_path):
    root = write_tree(tmp_path / "web", {"app.rb": "Web::Builder.new\n" * 3, "lib/stack.rb": BUILDER})
    async with connect(root) as gateway:
        answer = (await gateway.call("search", query="Web::Builder", format="json")).json()
        literal = (await gateway.call("search", query="Web::Builder", mode="literal", format="json")).json()
        paged, more = [], {}
        while more is not None:
            page = (await gateway.call("search", query="Web::Builder", format="json", head_limit=1, **more)).json()
            paged += [(hit["path"], span["start"]) for hit in page["hits"] for span in hit["spans"]]
            more = page["cursor"] and {"cursor": page["cursor"]}
    first = answer["hits"][0]
    assert (first["path"], [span["start"] for span in first["spans"]]) == ("lib/stack.rb", [3, 2])
    assert answer["total"] == literal["total"] == {"files": 2, "lines": 4, "exact": True}
    assert {span["role"] for hit in literal["hits"] for span in hit["spans"]} == {"match"}
    assert sorted(paged) == [("app.rb", 1), ("app.rb", 2), ("app.rb", 3), ("lib/stack.rb", 2), ("lib/stack.rb", 3)]


async def test_a_file_named_after_the_name_goes_before_its_other_users(connect, tmp_path):
    files = {"form.rs": "use base::IntoResponse;\n" * 2, "response/mod.rs": "pub use base::IntoResponse;\n"}
    async with connect(write_tree(tmp_path / "web", files)) as gateway:
        answer = (await gateway.call("search", query="IntoResponse", format="json")).json()
    assert [hit["path"] for hit in answer["hits"]] == ["response/mod.rs", "form.rs"]
