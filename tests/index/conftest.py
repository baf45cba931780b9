import pytest

from tests.index.rig import index_service


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "index-cache"


@pytest.fixture
def open_service(cache):
    """Each use is another gateway on the same cache."""
    return lambda **options: index_service(cache, **options)
