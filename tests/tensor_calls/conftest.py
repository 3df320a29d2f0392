import numpy as np
import pytest


@pytest.fixture(autouse=True)
def quiet_numpy():
    """The oracle overflows and divides by zero on purpose."""
    with np.errstate(all="ignore"):
        yield
