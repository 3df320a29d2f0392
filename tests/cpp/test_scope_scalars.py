"""Scalar loads and stores inside a vector function."""

import numpy as np
import pytest
from cpp.running import complaints, first_fault, kernel_of, lines_of

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

SOURCE = """using namespace Reg;
__global__ void k(__gm__ int32_t* x, __gm__ int32_t* y, int waits) {
    LocalTensor<int32_t> tile(TPosition::VECCALC, 0, 256);
    GlobalTensor<int32_t> in, out;
    in.SetGlobalBuffer(x + 256 * GetBlockIdx()), out.SetGlobalBuffer(y + 256 * GetBlockIdx());
    DataCopy(tile, in, 256), PipeBarrier<PIPE_ALL>();
    auto* rows = (__ubuf__ int32_t*)tile.GetPhyAddr();
    if (TILING_KEY_IS(0)) __VEC_SCOPE__ {
        RegTensor<int32_t> row;
        for (uint16_t i = 0; i < 3; i++) {
            if (waits) LocalMemBar<MemType::VEC_STORE, MemType::SCALAR_LOAD>();
            else LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();
            LoadAlign(row, rows + 64 * i + 64), Adds(row, row, rows[64 * i + 63], CreateMask<int32_t>());
            StoreAlign(rows + 64 * i + 64, row, CreateMask<int32_t>());
        }
    }
    if (TILING_KEY_IS(1)) __VEC_SCOPE__ {
        for (uint16_t i = 0; i < 63; i++) rows[i + 1] += rows[i];
        ((__ubuf__ uint8_t*)rows)[3] = 1, rows[128] = rows[0];
        if (waits) LocalMemBar<MemType::SCALAR_STORE, MemType::VEC_LOAD>();
        RegTensor<int32_t> row;
        LoadAlign(row, rows), StoreAlign(rows + 64, row, CreateMask<int32_t>());
    }
    if (TILING_KEY_IS(2)) __VEC_SCOPE__ { rows[255 + waits] = GetBlockIdx(); }
    PipeBarrier<PIPE_ALL>(), DataCopy(out, tile, 256);
}"""
X = np.random.default_rng(0).integers(0, 1000, (2, 4, 64), np.int32)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return kernel_of(tmp_path_factory.mktemp("scalars"), SOURCE)


def result(kernel, key, waits=1):
    run = pm.launch(kernel, X, y := np.zeros_like(X), waits, tiling_key=key, cores=2)
    assert {finding.kind for finding in complaints(run.findings)} <= {"device_compiler"}
    return y


def test_a_load_after_a_barrier_sees_the_vector_stores_of_its_function(kernel):
    carried = np.cumsum(X[:, :, 63], axis=1) - X[:, :, 63]
    np.testing.assert_array_equal(result(kernel, 0), X + carried[..., None])


def test_scalar_stores_are_seen_by_scalar_and_by_vector_loads(kernel):
    expected = X.copy()
    expected[:, 0] = np.cumsum(X[:, 0], axis=1)
    expected[:, 0, 0] += 1 << 24
    expected[:, 1], expected[:, 2, 0] = expected[:, 0], expected[:, 0, 0]
    np.testing.assert_array_equal(result(kernel, 1), expected)


@pytest.mark.parametrize(("key", "barrier", "lines"), [(0, "SCALAR_LOAD", [14, 13]), (1, "VEC_LOAD", [19, 22])])
def test_without_its_barrier_it_is_a_race(kernel, key, barrier, lines):
    finding = first_fault(kernel, X, np.zeros_like(X), 0, tiling_key=key)
    assert (finding.kind, lines_of(finding)[:2]) == ("race", lines) and f"MemType::{barrier}>" in finding.message


def test_a_store_must_stay_in_its_tensor(kernel):
    assert result(kernel, 2, waits=0)[:, 3, 63].tolist() == [0, 1]
    assert first_fault(kernel, X, np.zeros_like(X), 1, tiling_key=2).kind == "out_of_bounds"


def test_a_python_function_stores_scalars_too():
    @ac.vector_function
    def fill(tile, first):
        for at in reg.loop(8):
            reg.store_scalar(tile + at, first + at)

    def kernel(y):
        fill(tile := ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, 0, 8), 0.5)
        ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        ac.data_copy(ac.GlobalTensor(y), tile, 8)

    pm.launch(kernel, y := np.zeros(8, np.float32))
    assert y.tolist() == [at + 0.5 for at in range(8)]
