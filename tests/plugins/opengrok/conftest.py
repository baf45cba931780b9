import pytest

from tests.plugins.opengrok.double import OpenGrokDouble
from tests.plugins.opengrok.sample import COMMITS, PROJECTS


@pytest.fixture
def server(request):
    """The double with the sample projects. Parametrize it indirectly with a profile; the old one is the default."""
    profile = getattr(request, "param", "old")
    with OpenGrokDouble(PROJECTS, profile=profile, commits=COMMITS, token="right-token") as double:
        yield double
