import pytest
from analysis.kernels import counted, empty, loaded, streamed

import perfmodel as pm

CASES = {
    "hbm": [
        lambda: streamed(64),
        lambda: streamed(64, stores=False),
        lambda: streamed(48, tile=8192, buffers=1),
        lambda: pm.run("hc_post", tokens=1024, data=False),
    ],
    "l2": [
        lambda: streamed(64, tile=8192, stores=False, l2_start="inputs"),
        lambda: streamed(64, tile=8192, l2_start="inputs"),
        lambda: loaded(64, 15, 4096, shared=True),
    ],
    "copy": [
        lambda: streamed(1, tile=8192),
        lambda: streamed(4, tile=12288, stores=False),
        lambda: loaded(1, 500, 8),
        lambda: loaded(2, 7, 8192),
    ],
    "vector": [
        lambda: streamed(1, passes=8),
        lambda: streamed(64, passes=30),
        lambda: streamed(8, passes=30, buffers=1),
        lambda: pm.run("hc_post", tokens=32, cores=1, data=False),
    ],
    "scalar": [lambda: counted(1, 1024), lambda: counted(8, 512), lambda: counted(64, 1024)],
    "latency": [
        lambda: streamed(1, tile=64, buffers=1),
        lambda: streamed(8, tile=512, buffers=1),
        lambda: streamed(1, tile=256, barrier="pipes"),
        lambda: streamed(16, tile=256, barrier="cores"),
    ],
    "launch": [
        lambda: pm.launch(empty),
        lambda: pm.launch(empty, cores=64),
        lambda: streamed(64, tiles=1, tile=64),
        lambda: streamed(1, tiles=1, tile=64, first_launch=True),
        lambda: loaded(1, 1, 8),
    ],
}


@pytest.mark.parametrize(("bound", "variant"), [(name, i) for name, cases in CASES.items() for i in range(len(cases))])
def test_a_kernel_built_for_a_bound_gets_it(bound, variant):
    run = CASES[bound][variant]()
    assert run.bound == bound, run.bounds
