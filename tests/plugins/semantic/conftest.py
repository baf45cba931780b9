import os
from pathlib import Path

import pytest


@pytest.fixture
def cache_dir():
    return Path(os.environ["GREPMUX_CACHE_DIR"])
