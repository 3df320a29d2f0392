"""Outputs and workspaces start undefined, and an array is a workspace only if it is said to be one."""

import numpy as np
import pytest
from checks.support import marks, ramp, scratch

import perfmodel as pm
from perfmodel import ascendc as ac

G = ac.GlobalTensor


def drain():
    ac.pipe_barrier(ac.PipeID.PIPE_ALL)


def whole_numbers(rng, shape):
    return rng.integers(-9, 9, shape)


def run(kernel, *more, cores=1, count=64, dtype=ac.float32, reference=None, **options):
    @pm.workload
    def case(device):
        tensors = pm.Input("x", (cores, count), dtype, whole_numbers), pm.Output("y", (count,), dtype)
        args = (*tensors, pm.Workspace("spare", (count,), dtype), *more)
        return pm.Job(kernel, args, cores=cores, reference=reference or (lambda x: x.astype(float).sum(0)))

    return pm.run(case, **options)


def fault_of(kernel, *more, **options):
    with pytest.raises(pm.KernelError) as caught:
        run(kernel, *more, **options)
    (finding,) = (finding for finding in caught.value.findings if finding.kind == "undefined_output")
    return finding


def sums_atomically(x, y, spare, cleared, through_workspace):
    (tile,), total = scratch(64, dtype=x.dtype), G(spare if through_workspace else y)
    if cleared and ac.get_block_idx() == 0:
        ac.fill(total, cleared, 0)
    ac.sync_all()
    ac.data_copy(tile, G(x)[64 * ac.get_block_idx()], 64)
    drain()
    ac.set_atomic_add(x.dtype)
    ac.data_copy(total, tile, 64)  # at: atomic
    ac.set_atomic_none()
    ac.sync_all()
    if through_workspace and ac.get_block_idx() == 0:
        ac.data_copy(tile, total, 64)
        drain()
        ac.data_copy(G(y), tile, 64)


@pytest.mark.parametrize("through_workspace", [False, True])
@pytest.mark.parametrize("dtype", [ac.float32, ac.int32, ac.float16])
def test_an_atomic_sum_needs_every_element_cleared(dtype, through_workspace):
    assert run(sums_atomically, 64, through_workspace, cores=3, dtype=dtype).reported == []
    finding = fault_of(sums_atomically, 48, through_workspace, cores=3, dtype=dtype)
    assert "elements 48-63 of 'y'" in finding.message and "atomic" in marks(finding)
    assert f"what '{'spare' if through_workspace else 'y'}' held before anything was stored" in finding.message


def test_an_output_that_only_atomics_write_is_found_without_data_too():
    assert run(sums_atomically, 64, False, cores=3, dtype=ac.int32, data=False).reported == []
    assert "16 of 64 elements of output 'y'" in fault_of(sums_atomically, 48, False, cores=3, data=False).message


def keeps_a_sum(x, y, spare, clears, in_output, reads_a_value):
    (total, tile), kept = scratch(64, 64), G(y if in_output else spare)
    if clears:
        ac.fill(kept, 64, 0.0)
    drain()
    ac.data_copy(total, kept, 64)  # at: load
    ac.data_copy(tile, G(x), 64)
    if reads_a_value:
        tile.get_value(0)
    drain()
    ac.add(total, total, tile, 64)
    drain()
    ac.data_copy(G(y), total, 64)


@pytest.mark.parametrize("reads_a_value", [False, True])
@pytest.mark.parametrize("in_output", [False, True])
def test_loading_what_nothing_stored_is_a_fault_once_it_reaches_an_output(in_output, reads_a_value):
    assert run(keeps_a_sum, True, in_output, reads_a_value).verified
    assert "load" in marks(fault_of(keeps_a_sum, False, in_output, reads_a_value))


def test_loading_past_what_was_stored_is_harmless_if_the_rest_is_dropped():
    def kernel(x, y, spare):
        (tile,) = scratch(64)
        ac.data_copy(tile, G(x), 64)
        for first in range(0, 64, 8):
            drain()
            ac.data_copy(G(spare), tile[first], 8)
        drain()
        ac.data_copy(G(y), tile, 56)
        drain()
        ac.data_copy(tile, G(spare), 64)
        drain()
        ac.data_copy(G(y)[56], tile, 8)

    assert run(kernel).reported == []


@pytest.mark.parametrize("cores", [1, 3])
def test_a_scalar_read_of_a_fresh_workspace(cores):
    def kernel(x, y, spare, clears):
        own = 16 * ac.get_block_idx()
        if clears:
            G(spare).set_value(own, 0.0)
        value = G(spare).get_value(own)  # at: read
        if own == 0:
            for index in range(64):
                G(y).set_value(index, value)

    assert run(kernel, True, cores=cores, reference=lambda x: 0 * x[0]).reported == []
    assert marks(fault_of(kernel, False, cores=cores)) == {"read"}


def test_a_large_job_that_loads_a_fresh_workspace():
    def kernel(x, y, spare):
        (tile,) = scratch(32768)
        for first in range(0, 1 << 18, 32768):
            ac.data_copy(tile, G(spare)[first], 32768)
            drain()
            ac.data_copy(G(y)[first + (ac.get_block_idx() << 18)], tile, 32768)
            drain()

    @pm.workload
    def case(device):
        return pm.Job(kernel, (None, pm.Output("y", (8 << 18,), "f32"), pm.Workspace("w", (1 << 18,), "f32")), cores=8)

    with pytest.raises(pm.KernelError, match="what 'w' held"):
        pm.run(case)


def test_an_array_is_no_workspace_for_being_read_back():
    def kernel(x, y):
        (tile,) = scratch(64)
        ac.data_copy(tile, G(x), 8)
        drain()
        ac.data_copy(G(y), tile, 64)
        drain()
        ac.data_copy(tile, G(y), 64)

    with pytest.raises(pm.KernelError, match="elements 8-63 of 'y'"):
        pm.launch(kernel, ramp(8), np.zeros(64, np.float32))
