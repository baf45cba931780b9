"""The scenarios of the official MCP conformance suite that apply to a server of tools alone."""

import json

import anyio

from tests.server.http.service import running_service
from tests.support.programs import require
from tests.support.trees import write_tree

SCENARIOS = ["server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"]


async def test_the_http_service_passes_the_scenarios_that_apply(tmp_path):
    conformance = require("conformance")
    write_tree(tmp_path / "shop", {"a.py": "x = 1\n"})
    async with running_service(tmp_path / "service", roots=[tmp_path / "shop"]) as service:
        for scenario in SCENARIOS:
            results = tmp_path / scenario
            argv = [conformance, "server", "--url", service.url, "--scenario", scenario, "--output-dir", str(results)]
            done = await anyio.run_process(argv, cwd=tmp_path, check=False)
            assert done.returncode == 0, (done.stdout + done.stderr).decode()
            checks = json.loads(next(results.rglob("checks.json")).read_text())
            # A scenario also exits with 0 when it could check nothing.
            assert {check["status"] for check in checks} - {"INFO"} == {"SUCCESS"}, checks
