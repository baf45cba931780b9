import os

import anyio
import pytest

from grepmux.api import BadInput, Unavailable
from grepmux.kit.children import ChildProcesses
from grepmux.kit.jobs import JobRunner
from grepmux.kit.workers import Worker, WorkerLost

SERVED = """
import os
from grepmux.api import BadInput

class Served:
    def __init__(self, start): self.start = start
    def add(self, more):
        print("noise")
        return self.start + more, os.getpid()
    def refuse(self): raise BadInput("no such shape")
    def fail(self): raise KeyError("lost key")
    def die(self): os._exit(3)
"""


@pytest.mark.anyio
async def test_a_worker_answers_passes_errors_on_and_starts_again_after_a_crash(tmp_path, monkeypatch):
    (tmp_path / "served_for_test.py").write_text(SERVED)
    monkeypatch.syspath_prepend(tmp_path)
    children = ChildProcesses(os.urandom(8).hex())
    async with anyio.create_task_group() as tasks:
        worker = Worker(children, JobRunner(tasks), "served_for_test:Served", b"a")
        value, first = await worker.call("add", b"b")
        assert value == b"ab"
        with pytest.raises(BadInput, match="no such shape"):
            await worker.call("refuse", urgent=True)
        with pytest.raises(Unavailable, match="lost key"):
            await worker.call("fail")
        with pytest.raises(WorkerLost):
            await worker.call("die")
        assert (await worker.call("add", b"c"))[1] != first
        worker.stop()
    children.close()
