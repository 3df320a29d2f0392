"""Cores share a program while their logs agree, and part, meet and wait for each other as on the device."""

import numpy as np
import pytest
from cpp.running import complaints, first_fault, kernel_of, lines_of

import perfmodel as pm

TILES = """struct Op {
    TPipe pipe; TQue<TPosition::VECIN, 1> inQueue; TQue<TPosition::VECOUT, 1> outQueues[2];
    void Tile(GlobalTensor<int> from, GlobalTensor<int> to, TQue<TPosition::VECOUT, 1>& outQueue) {
        auto x = inQueue.AllocTensor<int>();
        DataCopyPad(x, from, {1, 256, 0, 0, 0}, {false, 0, 0, 0});
        inQueue.EnQue(x); x = inQueue.DeQue<int>();
        auto y = outQueue.AllocTensor<int>();
        %s
        inQueue.FreeTensor(x); outQueue.EnQue(y); y = outQueue.DeQue<int>();
        DataCopy(to, y, 64);
        outQueue.FreeTensor(y);
    }
};
__global__ void k(__gm__ int* x, __gm__ int* y) {
    Op op; GlobalTensor<int> from, to;
    from.SetGlobalBuffer(x + 256 * GetBlockIdx()); to.SetGlobalBuffer(y + 256 * GetBlockIdx());
    op.pipe.InitBuffer(op.inQueue, 2, 256);
    for (auto& queue : op.outQueues) op.pipe.InitBuffer(queue, 1, 256);
    for (int tile = 0; tile < 4; tile++) op.Tile(from[64 * tile], to[64 * tile], op.outQueues[tile %% 2]);
}"""
X = np.random.default_rng(0).integers(0, 64, (20, 64), np.int32)


def run_tiles(folder, body, **options):
    y = np.zeros_like(X)
    return y, pm.launch(kernel_of(folder, TILES % body), X, y, cores=5, **options)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Muls(y, x, x.GetValue(0), 64);", X * X[:, :1]),
        ("if (x(0) % 2) Adds(y, x, 1, 64); else Muls(y, x, 2, 64);", np.where(X[:, :1] % 2, X + 1, X * 2)),
        ("Duplicate(y, 0, 64); for (int i = 0; i < 64; i++) y(x(i))++;", [np.bincount(r, minlength=64) for r in X]),
        ("for (int i = 0; i < 64; i++) y(i) = from.GetValue(63 - i);", X[:, ::-1]),
        ("Duplicate(y, int(y.GetPhyAddr() - x.GetPhyAddr()), 64);", np.full_like(X, 512)),
        ("uint32_t at = x.GetPhyAddr(); for (int i = 0; i < 64; i++) y(i) = ((__ubuf__ int*)(uint64_t)at)[i];", X),
    ],
)
def test_scalar_code_sees_the_real_bytes_and_addresses(tmp_path, body, expected):
    y, run = run_tiles(tmp_path, body)
    assert np.array_equal(y, expected) and not complaints(run.findings)


def test_buffers_and_calls_have_their_names_in_the_source(tmp_path):
    _, run = run_tiles(tmp_path, "Adds(y, x, 1, 64);")
    assert [buffer.name for buffer in run.timeline.programs[0].buffers] == ["inQueue", "outQueues[0]", "outQueues[1]"]
    assert {"DataCopyPad", "Adds", "DataCopy"} <= set(run.events["op"])
    finding = first_fault(kernel_of(tmp_path, TILES % "inQueue.FreeTensor(x); x(0) = 1;"), X, X.copy())
    assert "'inQueue' (slot 0) is used after FreeTensor" in finding.message and lines_of(finding) == [8, 19]


def test_a_slot_that_was_freed_unused_serves_as_a_plain_buffer(tmp_path):
    body = """bool is_used = x(0) < 0; auto spare = inQueue.AllocTensor<int>(); if (is_used) spare(0) = 1;
        inQueue.FreeTensor(spare); Adds(spare, x, 1, 64); Adds(y, spare, 1, 64);"""
    kernel, y = kernel_of(tmp_path, TILES.replace("tile < 4", "tile < 1") % body), np.zeros_like(X)
    (finding,) = complaints(pm.launch(kernel, X, y).findings)
    assert (finding.kind, finding.severity) == ("queue_misuse", "warning") and np.array_equal(y[0], X[0] + 2)
    assert "used after FreeTensor" in first_fault(kernel, -1 - X, y).message


def test_without_data_a_value_that_is_read_may_be_an_operand_but_may_not_steer(tmp_path):
    body = "Muls(y, x, 100 / x.GetValue(0) + 1, 64);"
    kernel, x = kernel_of(tmp_path, TILES % body), X + 1
    assert (
        pm.launch(kernel, x, x.copy(), cores=5, data=False).task_us == pm.launch(kernel, x, x.copy(), cores=5).task_us
    )
    with pytest.raises(pm.InputError, match=r"read at .*kernel.cpp:8 is needed at .*kernel.cpp:9"):
        run_tiles(tmp_path, "short n = x.GetValue(0) * 2;\nAdds(y, x, 1, n);", data=False)


def test_a_scalar_loop_races_like_any_other_access(tmp_path):
    kernel = kernel_of(tmp_path, TILES % "for (int i = 0; i < 64; i++) y(i) = x(i);")
    assert first_fault(kernel, X, X.copy(), auto_sync=False).kind == "race"


SHARING = """__global__ void k(__gm__ int* shared, __gm__ int* out, int last) {
    GlobalTensor<int> gm; gm.SetGlobalBuffer(shared);
    auto flush = [&] { DataCacheCleanAndInvalid<int, CacheLine::ENTIRE_DATA_CACHE>(gm); };
    int core = GetBlockIdx(), next = (core + 1) %% GetBlockNum();
    %s
    flush();
}"""


def shared_run(folder, body, last=3):
    shared, out = np.zeros(4 * 128, np.int32), np.zeros(4 * 128, np.int32)
    try:
        return out[::128], pm.launch(kernel_of(folder, SHARING % body), shared, out, last, cores=4).findings
    except pm.KernelError as error:
        return out[::128], error.findings


MEETING = """LocalTensor<int> u(TPosition::VECCALC, 0, 8);
    Duplicate(u, 10 + core, 8); PipeBarrier<PIPE_ALL>(); DataCopy(gm[128 * core], u, 8);
    if (core == 2) PipeBarrier<PIPE_ALL>();
    if (core <= last) SyncAll();
    out[128 * core] = gm.GetValue(128 * next);"""


def test_a_read_after_a_barrier_sees_what_every_core_stored_before_it(tmp_path):
    out, findings = shared_run(tmp_path, MEETING)
    assert out.tolist() == [11, 12, 13, 10] and not complaints(findings)
    _, findings = shared_run(tmp_path, MEETING, last=2)
    assert any(each.kind == "deadlock" and "core(s) 3" in each.message for each in findings)


@pytest.mark.parametrize("between", ["flush();", ""])
def test_a_core_that_polls_lets_the_others_run(tmp_path, between):
    body = f"""int seen = 0;
        while (core < last && !(seen = gm.GetValue(128 * next))) {{ {between} }}
        gm.SetValue(128 * core, seen + 1); flush(); out[128 * core] = seen;"""
    assert shared_run(tmp_path, body)[0].tolist() == [3, 2, 1, 0]


def test_a_core_reads_its_own_scalar_stores_to_gm(tmp_path):
    body = """for (int i = 0; i < 5000; i++) shared[128 * core + i * 7 % 100] += i;
        out[128 * core] = shared[128 * core + 7];"""
    out, findings = shared_run(tmp_path, body)
    assert out.tolist() == [sum(range(1, 5000, 100))] * 4 and not complaints(findings)


def test_passing_the_size_given_to_set_global_buffer_is_a_warning_within_the_array(tmp_path):
    source = """__global__ void k(__gm__ int* x, __gm__ int* y, int index) {
        GlobalTensor<int> from; from.SetGlobalBuffer(x, 4); y[0] = from.GetValue(index);
    }"""
    kernel, x, y = kernel_of(tmp_path, source), np.arange(8, dtype=np.int32), np.zeros(1, np.int32)
    (warning,) = complaints(pm.launch(kernel, x, y, 6).reported)
    assert (warning.kind, warning.severity, y[0]) == ("out_of_bounds", "warning", 6)
    with pytest.raises(pm.KernelError, match="out_of_bounds"):
        pm.launch(kernel, x, y, 8)


def test_a_load_that_nothing_uses_cannot_race(tmp_path):
    helpers = "int inner(int a, int) { return a; } int outer(int a, int b) { return inner(a, b); } "
    text = helpers + TILES % "Adds(y, x, outer(1, x(0)), 64);"
    assert not pm.launch(kernel_of(tmp_path, text), X, X.copy(), auto_sync=False).faults


def test_a_size_in_bytes_for_a_tensor_at_a_fixed_address_is_no_overflow(tmp_path):
    kernel = kernel_of(
        tmp_path,
        """__global__ void k(__gm__ float* y, int count) {
            LocalTensor<float> tile(TPosition::VECIN, 200 * 1024, 40 * 1024); tile.SetBufferLen(40 * 1024);
            Duplicate(tile, 1.0f, count); PipeBarrier<PIPE_ALL>();
            GlobalTensor<float> to; to.SetGlobalBuffer(y); DataCopy(to, tile, 64);
        }""",
    )
    pm.launch(kernel, y := np.zeros(64, np.float32), 10 * 1024)
    assert (y == 1).all() and first_fault(kernel, y, 20 * 1024).kind == "out_of_bounds"
