"""What threads compute: who they are, barriers, warp operations, atomics and shared UB."""

import numpy as np
import pytest
from cpp.running import kernel_of
from cpp.simt.threaded import findings_of, grid_kernel, ints, result, thread_kernel

import perfmodel as pm


def test_threads_of_all_cores_gather(tmp_path):
    body = """for (int i = blockIdx.x * blockDim.x + t; i < 1000; i += gridDim.x * blockDim.x) y[i] = x[x[i]];"""
    x = np.random.default_rng(0).integers(0, 1000, 1000, dtype=np.int32)
    np.testing.assert_array_equal(result(thread_kernel(tmp_path, body, threads=100), x, x, cores=3), x[x])


def test_the_kernel_itself_knows_its_block(tmp_path):
    text = "__global__ __aicore__ void k(GM_ADDR, __gm__ int* y) { y[16 * blockIdx.x] = gridDim.x + 10 * gridDim.y; }"
    assert result(kernel_of(tmp_path, text), ints(1), ints(48), cores=3)[::16].tolist() == [13] * 3


def test_the_other_spelling_and_three_axes(tmp_path):
    kernel = kernel_of(
        tmp_path,
        """struct Scale { int x, y; };
        template <typename T> __simt_vf__ inline void f(__gm__ T* out, Scale by) {
            uint32_t x = Simt::GetThreadIdx<0>(), y = Simt::GetThreadIdx<1>(), z = Simt::GetThreadIdx<2>();
            uint32_t row = (Simt::GetBlockIdx() * Simt::GetThreadNum<2>() + z) * Simt::GetThreadNum<1>() + y;
            int sum = by.x * x + by.y * y + 100 * min(threadIdx.z, 9u);
            out[row * Simt::GetThreadNum() + x] = sum + Simt::GetBlockNum();
        }
        __global__ __aicore__ void k(GM_ADDR x, GM_ADDR y) {
            Simt::VF_CALL<f<int>>(Simt::Dim3{5, 3, 4}, (__gm__ int*)y, Scale{1, 10});
        }""",
    )
    _, z, y, x = np.indices((2, 4, 3, 5), np.int32)
    np.testing.assert_array_equal(result(kernel, ints(1), x, cores=2), x + 10 * y + 100 * z + 2)


def test_threads_work_between_copies_and_vector_calls(tmp_path):
    kernel = kernel_of(
        tmp_path,
        """__simt_vf__ inline void reverse(__ubuf__ int* from, __ubuf__ int* to) {
            __ubuf__ int held[64];
            held[threadIdx.x] = from[threadIdx.x];
            asc_syncthreads();
            to[threadIdx.x] = held[63 - threadIdx.x];
        }
        __global__ __aicore__ void k(__gm__ int* x, __gm__ int* y) {
            TPipe pipe; TQue<TPosition::VECIN, 1> in; TQue<TPosition::VECOUT, 1> out;
            pipe.InitBuffer(in, 2, 256); pipe.InitBuffer(out, 2, 256);
            GlobalTensor<int> from, to; from.SetGlobalBuffer(x); to.SetGlobalBuffer(y);
            for (int tile = GetBlockIdx(); tile < 11; tile += GetBlockNum()) {
                auto a = in.AllocTensor<int>(); DataCopy(a, from[64 * tile], 64); in.EnQue(a); a = in.DeQue<int>();
                auto b = out.AllocTensor<int>();
                asc_vf_call<reverse>(dim3(64), (__ubuf__ int*)a.GetPhyAddr(), (__ubuf__ int*)b.GetPhyAddr());
                Adds(b, b, 5, 64); in.FreeTensor(a);
                out.EnQue(b); b = out.DeQue<int>(); DataCopy(to[64 * tile], b, 64); out.FreeTensor(b);
            }
        }""",
    )
    x = ints(11 * 64).reshape(11, 64)
    np.testing.assert_array_equal(result(kernel, x, x, cores=3), x[:, ::-1] + 5)


def test_a_grid_with_more_blocks_than_cores_and_dynamic_ub(tmp_path):
    body = """extern __ubuf__ int sums[]; __ubuf__ int total;
        int block = blockIdx.y * gridDim.x + blockIdx.x;
        sums[t] = x[block * 64 + t];
        for (int half = 32; half; half /= 2) { asc_syncthreads(); if (t < half) add(sums, t, half); }
        if (t == 0) total = sums[0];
        asc_syncthreads();
        if (t == 63) y[block] = total;"""
    kernel = grid_kernel(
        tmp_path, body, before="__aicore__ inline void add(int* p, int i, int d) { p[i] += p[i + d]; }"
    )
    x = ints(150 * 64).reshape(150, 64)
    y = result(kernel, x, x[:, 0], cores=(50, 3), threads=64, dynamic_ub_bytes=256)
    np.testing.assert_array_equal(y, x.sum(axis=1))


LANE = np.arange(64) % 32
WARP = np.arange(64) - LANE
VALUES = (np.arange(64, dtype=np.int32) * 37 % 64) - 20


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("asc_shfl(v, 11, 8)", VALUES[np.arange(64) // 8 * 8 + 3]),
        ("asc_shfl_up(v, 3, 16)", VALUES[np.where(LANE % 16 >= 3, np.arange(64) - 3, np.arange(64))]),
        ("Simt::WarpShflDownSync(v, 5)", VALUES[np.where(LANE < 27, np.arange(64) + 5, np.arange(64))]),
        ("asc_shfl_xor((float)v, 6)", VALUES[np.arange(64) ^ 6]),
        ("asc_reduce_add(v)", VALUES.reshape(2, 32).sum(axis=1).repeat(32)),
        ("asc_reduce_min((half)v)", VALUES.reshape(2, 32).min(axis=1).repeat(32)),
        ("t % 2 ? asc_reduce_max(v) : 0", VALUES.reshape(2, 32)[:, 1::2].max(axis=1).repeat(32) * (LANE % 2)),
        ("__popc(asc_ballot(v < 0) & lanemask_lt())", [(VALUES[WARP[t] : t] < 0).sum() for t in range(64)]),
        ("2 * asc_any(t == 40) + asc_all(t < 40)", np.repeat([1, 2], 32)),
        ("laneid() < 4 ? asc_activemask() : 0", (LANE < 4) * 15),
    ],
)
def test_warp_operations(tmp_path, expression, expected):
    kernel = thread_kernel(tmp_path, f"int v = x[t]; y[t] = {expression};")
    np.testing.assert_array_equal(result(kernel, VALUES, VALUES), expected)


def test_lanes_come_together_after_branches_loops_and_calls(tmp_path):
    body = """int sum = 0;
        for (int trip = 0; trip < 3; trip++) {
            sum += count();
            if (t % 3 == trip) sum += 100 * count();
            for (int i = 0; i < t % 2; i++) sum += 10000 * count();
        }
        y[t] = sum + count();"""
    kernel = thread_kernel(tmp_path, body, threads=30, before="inline int count() { return __popc(asc_activemask()); }")
    expected = 4 * 30 + 100 * 10 + 3 * 10000 * 15 * (ints(30) % 2)
    np.testing.assert_array_equal(result(kernel, ints(1), ints(30)), expected)


def test_a_warp_talks_through_volatile_ub_without_barriers(tmp_path):
    body = """__ubuf__ int cells[64]; volatile __ubuf__ int* s = cells;
        s[t] = x[t]; s[t + 32] = 0;
        for (int step = 16; step; step /= 2) s[t] += s[t + step];
        if (t == 0) y[0] = s[0];"""
    assert result(thread_kernel(tmp_path, body, threads=32), ints(32), ints(1)) == sum(range(32))


def test_atomics_on_gm_and_ub(tmp_path):
    body = """__ubuf__ int bins[8];
        if (t < 8) bins[t] = 0;
        asc_syncthreads();
        int v = x[blockIdx.x * 64 + t];
        asc_atomic_add(&bins[v % 8], 1);
        asc_syncthreads();
        if (t < 8) Simt::AtomicAdd(y + t, bins[t]);
        asc_atomic_max(y + 8, v); asc_atomic_min(y + 9, -v); asc_atomic_or(y + 10, v); asc_atomic_xor(y + 11, v);
        asc_atomic_sub(y + 12, v); asc_atomic_inc((__gm__ unsigned*)y + 13, 99u);
        int old = y[14], seen;
        do { seen = old; old = asc_atomic_cas(y + 14, seen, seen + 2); } while (old != seen);"""
    x = np.random.default_rng(1).integers(0, 1000, 256, dtype=np.int32)
    expected = [x.max(), -x.max(), np.bitwise_or.reduce(x), np.bitwise_xor.reduce(x), -x.sum(), 256 % 100, 512]
    y = result(thread_kernel(tmp_path, body), x, ints(15), cores=4)
    np.testing.assert_array_equal(y, [*np.bincount(x % 8), *expected])


def test_a_lock_and_a_flag_from_a_later_block(tmp_path):
    body = """if (blockIdx.x == 2 && t == 0) { y[2] = 7; asc_threadfence(); asc_atomic_exch(y + 3, 1); }
        while (!asc_ldcg(y + 3)) {}
        if (t % 16 == 0) {
            while (asc_atomic_cas(y, 0, 1)) {}
            y[1] += y[2];
            asc_threadfence();
            asc_atomic_exch(y, 0);
        }"""
    y = result(grid_kernel(tmp_path, body), ints(1), ints(4), cores=3, threads=64)
    assert y.tolist() == [0, 3 * 4 * 7, 7, 1]


def test_private_arrays_short_vectors_and_printing(tmp_path, capsys):
    body = """float own[5];
        for (int i = 0; i < 5; i++) own[i] = t * i;
        float4 v = ((__gm__ float4*)x)[t];
        ((__gm__ float2*)y)[t] = make_float2(v.x + v.w, own[t % 5]);
        if (t == 3) printf("thread %d has %g\\n", t, v.y);"""
    x = np.arange(32, dtype=np.float32).reshape(8, 4)
    y = result(thread_kernel(tmp_path, body, threads=8, x="float", y="float"), x, x[:, :2])
    np.testing.assert_array_equal(y, np.column_stack([x[:, 0] + x[:, 3], ints(8) * (ints(8) % 5)]))
    assert capsys.readouterr().out == "thread 3 has 13\n"


def test_the_clock_moves_on(tmp_path):
    kernel = thread_kernel(tmp_path, "auto start = clock(); while (clock() - start < 100) y[t]++;")
    assert 10 < result(kernel, ints(1), ints(64)).min() < 100


def test_a_program_launches_a_grid(tmp_path):
    (path := tmp_path / "main.asc").write_text(
        """#include "acl/acl.h"
        #include "simt_api/asc_simt.h"
        template <typename V> __global__ void fill(V* y, float scale) {
            extern __ubuf__ float rows[];
            if (threadIdx.x == 0) rows[threadIdx.y] = scale * (blockIdx.y * 3 + threadIdx.y);
            asc_syncthreads();
            y[(blockIdx.y * 3 + threadIdx.y) * 2 + threadIdx.x] = make_float2(rows[threadIdx.y], threadIdx.x);
        }
        int main() {
            float2 *y, back[12];
            aclrtMalloc((void**)&y, sizeof back, ACL_MEM_MALLOC_HUGE_FIRST);
            fill<float2><<<dim3(1, 2), dim3(2, 3), 12, nullptr>>>(y, ASCRT_TWO_TO_23_F);
            aclrtSynchronizeDevice();
            aclrtMemcpy(back, sizeof back, y, sizeof back, ACL_MEMCPY_DEVICE_TO_HOST);
            printf("%g %g", back[11].x / (1 << 23), back[11].y);
            aclrtFree(y);
        }"""
    )
    assert pm.run_program(path).output == "5 1"


def test_a_workload_can_have_a_parameter_for_its_threads(tmp_path):
    kernel = grid_kernel(tmp_path, "int i = blockIdx.x * blockDim.x + t; y[i] = -x[i];")

    @pm.workload
    def negate(device, threads: int = 32):
        arrays = pm.Input("x", (4096,), np.int32), pm.Output("y", (4096,), np.int32)
        return pm.Job(kernel, arrays, cores=4096 // threads, threads=threads, reference=lambda x: -x)

    runs = [pm.run(negate, threads=threads) for threads in (32, 512)]
    assert [(run.verified, run.cores) for run in runs] == [(True, 64), (True, 8)]


def test_a_run_without_data_is_refused(tmp_path):
    with pytest.raises(pm.InputError, match=r"threads are started at .*:100.*cannot be timed without data"):
        pm.launch(thread_kernel(tmp_path, "y[t] = x[t];"), ints(64), ints(64), data=False)


def test_a_launch_must_suit_the_kind_of_kernel(tmp_path):
    arrays = ints(64), ints(64)
    with pytest.raises(pm.InputError, match="give threads="):
        pm.launch(grid := grid_kernel(tmp_path, "y[t] = x[t];"), *arrays)
    with pytest.raises(pm.InputError, match="at most 65,535"):
        pm.launch(grid, *arrays, cores=(256, 256), threads=1)
    (too_many,) = findings_of(grid, *arrays, threads=(64, 32))
    assert (too_many.kind, "2,048 threads (64 x 32 x 1)" in too_many.message) == ("launch_limit", True)
    (too_large,) = findings_of(grid, *arrays, threads=64, dynamic_ub_bytes=216 * 1024 + 1)
    assert (too_large.kind, "data cache" in too_large.message) == ("launch_limit", True)
    assert findings_of(grid, *arrays, threads=64, dynamic_ub_bytes=216 * 1024) == []
    with pytest.raises(pm.InputError, match="is for a pure SIMT kernel"):
        pm.launch(thread_kernel(tmp_path, "y[t] = x[t];"), *arrays, threads=64)
