import multiprocessing
from pathlib import Path

import pytest


@pytest.fixture
def own_file():
    return Path(__file__).with_name("own_kernel.py")


@pytest.fixture
def own(own_file):
    return f"{own_file}:double"


@pytest.fixture
def spawning():
    """Workers start as they do on macOS and Windows."""
    previous = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("spawn", force=True)
    yield
    multiprocessing.set_start_method(previous, force=True)
