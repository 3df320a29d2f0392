import pytest

import perfmodel as pm


@pytest.fixture(scope="session")
def run():
    return pm.run("hc_post", tokens=7, d=7168, cores=3, data=False)


@pytest.fixture(scope="session")
def saved(run, tmp_path_factory):
    return run.save(tmp_path_factory.mktemp("run"))[0].parent
