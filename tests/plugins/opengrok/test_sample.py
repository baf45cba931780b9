"""The sample projects on both profiles of the double."""

import pytest

from tests.plugins.opengrok.agreement import SampleChecks


@pytest.mark.parametrize("server", ["old", "new"], indirect=True)
class TestOnTheDouble(SampleChecks):
    @pytest.fixture
    def url(self, server):
        return server.url
