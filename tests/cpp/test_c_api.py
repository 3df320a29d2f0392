"""The C API, against NumPy."""

import numpy as np
import pytest
from cpp.running import complaints, first_fault, kernel_of

import perfmodel as pm

FRAME = """#include "c_api/asc_simd.h"
__simd_vf__ inline void compute(__ubuf__ float* a, __ubuf__ float* b) {{
    vector_float x, y, z;
    vector_bool all = asc_create_mask_b32(PAT_ALL), halves = asc_create_mask_b16(PAT_ALL), some;
    asc_loadalign(x, a), asc_loadalign(y, a, 64);
    {vector}
}}
__global__ void k(__gm__ float* in, __gm__ float* out) {{
    asc_init();
    auto *a = (__ubuf__ float*)asc_get_phy_buf_addr(0), *b = (__ubuf__ float*)asc_get_phy_buf_addr(4096);
    asc_copy_gm2ub(b, out, 4096), asc_copy_gm2ub_sync(a, in, 1024);
    compute(a, b), asc_sync();
    {scalar}
    asc_sync(), asc_copy_ub2gm(out, b, 4096);
}}
"""
X = np.random.default_rng(0).normal(0, 20, 256).astype(np.float32)
A, B = X[:64], X[64:128]


def check(folder, expected, vector="", scalar=""):
    out, expected = np.zeros(1024, np.float32), np.concatenate([np.ravel(part) for part in expected])
    assert not complaints(pm.launch(kernel_of(folder, FRAME.format(vector=vector, scalar=scalar)), X, out).findings)
    np.testing.assert_array_equal(out, np.pad(expected.astype(np.float32), (0, 1024 - len(expected))))


def test_calls_on_registers(tmp_path):
    results = {
        "asc_sub(z, x, y, all)": A - B,
        "asc_mul_scalar(z, x, 3.0f, all)": 3 * A,
        "asc_lt(some, x, y, all), asc_not(some, some, all), asc_select(z, x, y, some)": np.maximum(A, B),
        "asc_gt_scalar(some, x, 0.0f, all), asc_squeeze(z, x, some)": np.pad(A[A > 0], (0, (A <= 0).sum())),
        "asc_floor(z, x, asc_create_mask_b32(PAT_VL3))": np.floor(A) * (np.arange(64) < 3),
        "asc_arange_descend(z, 2.0f)": np.arange(65, 1, -1),
        "asc_loadalign_brc_elem(z, a + 5)": np.full(64, X[5]),
        "asc_loadalign_brc_v3(z, a, 8)": X[8:16].repeat(8),
        "asc_loadalign_deintlv(y, z, a)": X[1:128:2],
        "asc_loadalign(z, a, 2, 1, all)": X.reshape(-1, 8)[1:17:2],
        "asc_load(z, a + 3)": X[3:67],
        "vector_int32_t n; asc_float2int32_ru(n, x, all), asc_int322float_rn(z, n, all)": np.ceil(A),
        "vector_half h; asc_float2half_rn_sat_v2(h, x, all), asc_half2float_v2(z, h, halves)": A.astype(np.float16),
    }
    steps = (f"{code}; asc_storealign_postupdate(b, z, 64, all);" for code in results)
    check(tmp_path, results.values(), vector="\n".join(steps))


def test_stores_by_an_address_register_follow_their_loops(tmp_path):
    vector = """
    for (uint16_t i = 0; i < 2; i++)
        for (uint16_t j = 0; j < 2; j++) {
            asc_loadalign(z, a, asc_update_addr_reg_b32(128, 64));
            asc_storealign(b, z, asc_update_addr_reg_b32(64, 128), all);
        }
    for (uint16_t i = 0; i < 2; i++) asc_storealign(b + 256, y, asc_update_addr_reg_b16(128), all);
    """
    check(tmp_path, [X.reshape(2, 2, 64).transpose(1, 0, 2), B, B], vector=vector)


def test_stores(tmp_path):
    vector = """
    vector_store_unalign carry;
    asc_storealign_intlv(b, x, y), asc_storealign_1st(b, y, 128), b += 129;
    asc_storeunalign_postupdate(b, carry, x, 5), asc_storeunalign_post(b, carry, 0), asc_store(b, y, 3);
    """
    check(tmp_path, [np.column_stack([A, B]), B[0], A[:5], B[:3]], vector=vector)


def test_copies(tmp_path):
    scalar = """
    asc_set_copy_pad_val(-1.0f);
    asc_copy_gm2ub_align(b, in, 2, 20, 1, 0, true, asc_load_l2_cache_mode::NOTALLOC_KEEP, 40, 32);
    asc_copy_gm2ub_align(b + 16, in, 4, 8, 0, 0, false, 0, 12, 8);
    asc_set_gm2ub_loop_size(2, 1), asc_set_gm2ub_loop1_stride(400, 32), asc_copy_gm2ub(b + 24, in, 32);
    asc_set_gm2ub_loop_size(1, 1);
    asc_ndim_pad_count_config pads;
    pads.loop1_rp_count = 1;
    asc_set_ndim_pad_count(pads), asc_set_ndim_pad_value(7.0f);
    asc_set_ndim_loop0_stride(1, 3), asc_set_ndim_loop1_stride(2, 1);
    asc_ndim_copy_gm2ub(b + 40, in, 2, 3, 1, 1, 1, 0, 0, true, 0);
    b[48] = asc_float2int32_rd(-1.5f), b[49] = asc_popc(asc_set_nthbit(5, 1));
    """
    padded = np.pad(X[:20].reshape(2, 10)[:, :5], [(0, 0), (1, 2)], constant_values=-1)
    expected = [padded, X[:12].reshape(4, 3)[:, :2], X[:8], X[100:108], X[:6].reshape(2, 3).T, [7, 7, -2, 3]]
    check(tmp_path, expected, scalar=scalar)


@pytest.mark.parametrize(
    "order",
    [
        "asc_sync_mte2(0);",
        "asc_sync_notify(PIPE_MTE2, PIPE_MTE3, EVENT_ID0), asc_sync_wait(PIPE_MTE2, PIPE_MTE3, EVENT_ID0);",
        "asc_lock(PIPE_MTE2, 1), asc_unlock(PIPE_MTE2, 1), asc_lock(PIPE_MTE3, 1), asc_unlock(PIPE_MTE3, 1);",
        "",
    ],
)
def test_a_store_must_wait_for_its_load(tmp_path, order):
    scalar = f"asc_copy_gm2ub(b, in, 32); {order} asc_copy_ub2gm(out, b, 32);"
    if order:
        check(tmp_path, [X[:8]], scalar=scalar)
    else:
        kernel = kernel_of(tmp_path, FRAME.format(vector="", scalar=scalar))
        assert first_fault(kernel, X, np.zeros(1024, np.float32)).kind == "race"
