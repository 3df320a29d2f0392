import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The published reference data and vendor files, which are not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("needs the reference data in a folder named shared beside the checkout")
    return folder


@pytest.fixture(scope="session", autouse=True)
def compiled_code_cache(tmp_path_factory):
    """Keeps compiled code out of the user's cache. The workers of one parallel run share a folder."""
    run_folder = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        is_worker = "PYTEST_XDIST_WORKER" in os.environ
        patch.setenv("PERFMODEL_CACHE", str((run_folder.parent if is_worker else run_folder) / "compiled-code"))
        yield
