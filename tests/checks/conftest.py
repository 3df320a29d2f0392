import pytest

import perfmodel as pm


@pytest.fixture(scope="session")
def flag_device(tmp_path_factory):
    """A 950PR whose queues use flags, as the 910B's do."""
    path = tmp_path_factory.mktemp("devices") / "flags.toml"
    path.write_text('extends = "950pr"\n[sync]\nqueues = "flags"\nmutex_ids = 0\n')
    return pm.load_device(path)
