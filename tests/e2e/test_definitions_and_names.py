"""Definitions and names that other code-search tools are reported to miss, asked for as a client does."""

import pytest

from grepmux.testing import connect
from tests.index.parsing.test_hard_definitions import QT, VUE, notebook
from tests.support.trees import write_tree

pytestmark = pytest.mark.anyio

FILES = {
    "window.h": QT,
    "Outcome.kt": "sealed interface Outcome { companion object { fun empty() = 1 } }\n",
    "pool.rs": "lazy_static! { static ref POOL: Pool = Pool::new(); }\n",
    "Cart.vue": VUE,
    "add.cu": "__global__ void add_all(float *x) {}\n",
    "main.dart": "\nvoid launch() {}\n",
    "train.ipynb": notebook(("code", ["def train():\n", "    pass"])),
    "shop.proto": "message Receipt {\n}\n",
    "schema.sql": "CREATE TABLE invoices (\n  id int\n);\n",
    "main.tf": 'resource "aws_s3_bucket" "logs" {\n}\n',
    "schema.graphql": "type Shopper {\n  id: ID\n}\n",
    "View.m": "@implementation View\n- (void)draw:(int)x at:(int)y {}\n@end\n",
    "heap.zig": "pub fn grow() void {}\n",
    "old.pl": "sub legacy { 1 }\n",
    "Repo.java": "package com.acme;\nclass Repo {\n  void find(String id) {}\n}\n",
    "other/Repo.java": "package com.other;\nclass Repo {\n  void search() {}\n}\n",
    "Cart.java": "class Cart {\n  int total() { return 1; }\n}\nclass Bill {\n  int total() { return 2; }\n}\n",
    "server.go": "package main\n\ntype Server struct{}\n\nfunc (s *Server) Start() {}\n\nfunc Start() {}\n",
    "Invoice.cs": "namespace Acme.Billing;\n\npublic class Invoice {}\n",
    "Other.cs": "namespace Acme.Legacy;\n\npublic class Invoice {}\n",
    "lib.ts": "function inner() {}\nexport { inner as outer };\n",
    "README.md": "# Shop\n\n## Install\nRun it.\n\n## Use\nNot this.\n",
    "ci.yml": "jobs:\n  test:\n    run: make\n  lint:\n    run: ruff\n",
    "app.toml": "[tool.ruff]\nwidth = 1\n\n[tool.mypy]\nstrict = true\n",
}
TRAIN = next(number for number, line in enumerate(FILES["train.ipynb"].split("\n"), 1) if "def train" in line)
DEFINED = {
    "Window": [("window.h", 1, 12)],
    "Window::tick": [("window.h", 11, 11)],
    "Outcome.empty": [("Outcome.kt", 1, 1)],
    "POOL": [("pool.rs", 1, 1)],
    "pay": [("Cart.vue", 7, 9)],
    "add_all": [("add.cu", 1, 1)],
    "launch": [("main.dart", 2, 2)],
    "train": [("train.ipynb", TRAIN, TRAIN + 1)],
    "Receipt": [("shop.proto", 1, 2)],
    "invoices": [("schema.sql", 1, 3)],
    "aws_s3_bucket.logs": [("main.tf", 1, 2)],
    "Shopper": [("schema.graphql", 1, 3)],
    "-[View draw:at:]": [("View.m", 2, 2)],
    "grow": [("heap.zig", 1, 1)],
    "Repo.find(String)": [("Repo.java", 3, 3)],
    "com.other.Repo": [("other/Repo.java", 2, 4)],
    "com.acme.Repo": [("Repo.java", 2, 4)],
    "Cart.total": [("Cart.java", 2, 2)],
    "(*Server).Start": [("server.go", 5, 5)],
    "main.Start": [("server.go", 7, 7)],
    "Acme.Billing.Invoice": [("Invoice.cs", 3, 3)],
    "launch,grow": [("heap.zig", 1, 1), ("main.dart", 2, 2)],
    "Install": [],
}


@pytest.fixture
def root(tmp_path):
    return write_tree(tmp_path / "shop", FILES)


async def definitions(gateway, name):
    page = (await gateway.call("symbol", name=name, show="definitions", format="json")).json()
    assert page["complete"], page
    spans = [(hit["path"], span) for hit in page["hits"] for span in hit["spans"]]
    return sorted((path, span["start"], span["end"]) for path, span in spans if span["role"] == "definition")


async def test_each_name_finds_its_definition_and_no_other(root):
    # The first call may wait for a dozen grammars to load.
    async with connect(root, config={"deadline": 60}) as gateway:
        assert {name: await definitions(gateway, name) for name in DEFINED} == DEFINED


async def test_an_exported_alias_leads_to_the_definition(root):
    async with connect(root) as gateway:
        assert await definitions(gateway, "outer") == [("lib.ts", 1, 1)]


async def test_a_use_in_a_components_markup_is_shown(root):
    async with connect(root) as gateway:
        assert '@click="pay"' in (await gateway.call("symbol", name="pay")).text


async def test_a_language_that_is_not_parsed_is_named(root):
    async with connect(root) as gateway:
        for tool, arguments in [
            ("symbol", {"name": "legacy", "show": "definitions"}),
            ("read", {"target": "old.pl#legacy"}),
        ]:
            assert "not parsed" in (await gateway.call(tool, **arguments)).text, tool


@pytest.mark.parametrize(
    ("target", "shown", "left_out"),
    [
        ("README.md#Install", "Run it.", "Not this."),
        ("ci.yml#jobs.test", "make", "ruff"),
        ("app.toml#tool.mypy", "strict", "width"),
    ],
)
async def test_a_section_of_a_document_is_read(root, target, shown, left_out):
    async with connect(root) as gateway:
        reply = await gateway.call("read", target=target)
        assert shown in reply.text and left_out not in reply.text, reply.text
