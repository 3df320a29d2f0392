"""The compiler's own instructions, and calls that few kernels use."""

import numpy as np
import pytest
from cpp.running import complaints
from cpp.support import KERNELS

import perfmodel as pm
from perfmodel.api.operators.running import beyond_local_memory

X = np.random.default_rng(0).normal(0, 20, 128).astype(np.float32)
A, B = X[:64], X[64:]


@pytest.fixture(scope="module")
def kernel():
    return pm.load_source(KERNELS / "intrinsics.cpp")


@pytest.fixture
def results(kernel):
    def run(key, count, cores=1):
        out = np.zeros(512, np.float32)
        findings = pm.launch(kernel, X, out, np.zeros(3 * 128, np.int32), tiling_key=key, cores=cores).findings
        assert not complaints(findings)
        return out[:count].tolist()

    return run


def test_instructions_on_registers(results):
    scaled = 3 * (A - B)
    rows = [scaled, np.where(A > 0, 7, scaled), np.ceil(A), np.full(64, A.max()), X[1::2], X[1::2]]
    assert results(0, 384) == np.ravel(rows).tolist()


def test_the_control_register_and_layouts(results):
    assert results(1, 4) == [1, 1, 123, 112]


def test_buffers_at_given_addresses(results):
    assert results(2, 4) == [4096, 4160, 1088, 1184]


def test_a_load_into_bands(results):
    assert results(3, 64) == X[:96].reshape(4, 3, 8)[:, :2].transpose(1, 0, 2).ravel().tolist()


def test_cooperative_groups(results):
    tiles = A.reshape(8, 8)
    first_alike = [[row[(row > 0) == (value > 0)][0] for value in row] for row in tiles]
    ballots = np.packbits(tiles > 0, bitorder="little").repeat(8)
    rows = [tiles[:, [3, 4, 5, 6, 7, 5, 6, 7]], np.arange(64) // 8, first_alike, ballots]
    assert results(4, 256) == np.concatenate([np.ravel(row) for row in rows]).tolist()


def test_threads_keep_their_cache_beyond_the_local_memory_that_a_tiling_declares(kernel):
    run = pm.launch(kernel, X, np.zeros(512, np.float32), None, tiling_key=4)
    assert [beyond_local_memory(run, size) for size in (0, 10240)] == [[], []]
    assert [(each.kind, each.severity) for each in beyond_local_memory(run, 9216)] == [("ub_overflow", "warning")]


def test_a_group_barrier_orders_its_two_groups(results):
    assert results(5, 80, cores=5)[32::16] == [X[0] + X[8]] * 3
    with pytest.raises(pm.KernelError, match="race"):
        results(6, 80, cores=5)
