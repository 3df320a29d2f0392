import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from checks.support import ramp
from engine.scale import scale

import perfmodel as pm
from perfmodel import ascendc as ac


def test_arrays_are_written_in_place():
    x, y = ramp(8 * 4096), np.zeros(8 * 4096, np.float32)
    run = pm.launch(scale, x, y, 4096, 1024, cores=8)
    assert (y == 2 * x).all()
    assert (run.cores, run.verified, run.outputs) == (8, None, {})
    assert list(run.events.columns) == ["core", "pipe", "op", "start", "end", "bytes", "source"]
    assert len(run.pipes) == 8


def test_a_strided_output_gets_its_values_and_keeps_its_gaps():
    x, both = ramp(2, 256)[:, ::2], np.full(512, -1, np.float32)
    x.flags.writeable = False
    pm.launch(scale, x, both[::2], 128, 64, cores=2)
    assert (both[::2] == 2 * x.ravel()).all()
    assert (both[1::2] == -1).all()


def test_one_array_as_input_and_output():
    x = ramp(256)
    pm.launch(scale, x, x, 128, 64, cores=2)
    assert (x == 2 * ramp(256)).all()


def test_a_read_only_array_is_never_written():
    y = np.zeros(64, np.float32)
    y.flags.writeable = False
    with pytest.raises(pm.KernelError, match="'y', which is a read-only"):
        pm.launch(scale, ramp(64), y, 64, 64)


def test_timing_only_leaves_the_arrays_alone_and_gives_the_same_time():
    y = np.zeros(512, np.float32)
    timed = pm.launch(scale, ramp(512), y, 256, 64, cores=2, data=False)
    assert not y.any()
    assert timed.task_us == pm.launch(scale, ramp(512), y, 256, 64, cores=2).task_us


def test_timing_only_refuses_a_kernel_that_branches_on_data():
    def kernel(x, branches):
        if ac.GlobalTensor(x).get_value(1) == 1:  # an input that nothing has written is at hand
            ac.GlobalTensor(x).set_value(0, 3)
        value = ac.GlobalTensor(x).get_value(0) * 2
        if branches and value > 0:
            ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        ac.GlobalTensor(x).set_value(1, value)

    assert pm.launch(kernel, ramp(2), False, data=False).task_us > 0
    with pytest.raises(pm.InputError, match="without data"):
        pm.launch(kernel, ramp(2), True, data=False)


def test_launches_in_threads_do_not_mix():
    together = threading.Barrier(4)

    def doubled(size):
        y = np.zeros(size, np.float32)
        together.wait()
        pm.launch(scale, ramp(size), y, size, 8)
        return (y == 2 * ramp(size)).all()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(doubled, [4096, 4104, 4112, 4120]))


def generator():
    yield


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: pm.launch(scale, ramp(8), ramp(8), 8, 8, cores=65), "65.*has 64"),
        (lambda: pm.launch(scale, ramp(8), ramp(8), 8, 8, cores=0), "cores must be"),
        (lambda: pm.launch(scale, ramp(8), ramp(8), 8, 8, core=2), "Did you mean 'cores'"),
        (lambda: pm.launch(scale, ramp(8), ramp(8), 8), "missing.*tile"),
        (lambda: pm.launch(scale, np.zeros(8), ramp(8), 8, 8), "'x'.*float64"),
        (lambda: pm.launch(scale, ramp(8), ramp(8), 8, 8, device="950p"), "Did you mean '950pr'"),
        (lambda: pm.launch("hc_post"), "pm.run"),
        (lambda: pm.launch(generator), "yield"),
        (lambda: pm.run(scale), "pm.launch"),
        (lambda: pm.run("hcpost"), "Did you mean 'hc_post'"),
        (lambda: pm.run("hc_post", token=8), "Did you mean 'tokens'"),
        (lambda: pm.run("hc_post", tokens=0), "tokens must be"),
        (lambda: pm.run("hc_post", tokens=2.5), "tokens must be"),
        (lambda: pm.run("hc_post", tokens=1, cores=65), "has 64"),
        (lambda: pm.run("hc_post", dtype="bf15"), "Did you mean 'bf16'"),
        (lambda: pm.run("hc_post", tokens=1, allow_defects="yes"), "true or false"),
        (lambda: pm.run("hc_post", tokens=1, rule="vender"), "Did you mean 'vendor'"),
        (lambda: pm.run("hc_post", tokens=10**9), "GiB"),
        (lambda: pm.run("missing.py:kernel"), "missing.py"),
        (lambda: ac.get_block_idx(), "pm.launch"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(pm.InputError, match=cause):
        call()
