"""C++ for the 910B, and the idioms of operators that are written for it."""

import numpy as np
import pytest
from cpp.running import complaints, first_fault, kernel_of, lines_of, outputs, scalar_kernel

import perfmodel as pm

SOURCE = """void load_by_pointers(LocalTensor<float> to, __gm__ float* from) { \
    DataCopyPadGm2UBImpl((__ubuf__ float*)to.GetPhyAddr(), from, {1, 512, 0, 0, 0}, {false, 0, 0, 0}); } \
    template <typename T> struct Tables { constexpr static __gm__ T steps[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}; };
__global__ void k(__gm__ float* x, __gm__ float* y, int choice) {
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer(x), out.SetGlobalBuffer(y);
    TPipe pipe; TQue<TPosition::VECIN, 1> inbox; TQue<TPosition::VECOUT, 1> outbox; TBuf<> spare;
    pipe.InitBuffer(inbox, 1, 512), pipe.InitBuffer(outbox, 1, 512), pipe.InitBuffer(spare, 512);
    auto a = inbox.AllocTensor<float>(), b = outbox.AllocTensor<float>(), c = spare.Get<float>();
    choice == 9 ? load_by_pointers(a, x) : DataCopy(a, in, 128), inbox.EnQue(a), inbox.DeQue();
    b = a + a;
    if (choice != 1) PipeBarrier<PIPE_V>();
    Adds(b, b, 1.0f, 128);
    PipeBarrier<PIPE_V>();
    if (choice == 2) {
        uint64_t kept;
        CompareScalar(c.ReinterpretCast<uint8_t>(), a, 0.0f, CMPMODE::GT, 128), PipeBarrier<PIPE_V>();
        GatherMask(b, a, c.ReinterpretCast<uint32_t>(), true, 128, {1, 1, 8, 0}, kept);
        b.SetValue(127, kept), PipeBarrier<PIPE_ALL>();
    }
#if __CCE_AICORE__ == 220
    if (choice == 3) {
        ReduceSum(c, a, c, 128);
        int64_t bits = GetAccVal();
        b.SetValue(0, *reinterpret_cast<float*>(&bits));
        Muls(c, a, 2.0f, 128);
    }
#endif
    if (choice >= 128) PipeBarrier<PIPE_ALL>(), b.SetValue(0, a.GetValue(choice)), PipeBarrier<PIPE_ALL>();
    outbox.EnQue(b), outbox.DeQue();
    if (choice >= 10 && choice < 20) {
        in.SetGlobalBuffer((__gm__ float*)Tables<float>::steps);
        PipeBarrier<PIPE_ALL>(), DataCopy(b, in[choice - 10], 8), PipeBarrier<PIPE_ALL>();
    }
    if (choice == 4) outbox.FreeTensor(b);
    choice == 9 ? DataCopyUB2GMImpl(y, (__ubuf__ float*)b.GetPhyAddr(), {1, 16, 0, 0}) : DataCopy(out, b, 128);
    if (choice != 4) outbox.FreeTensor(b);
    if (choice == 5) Muls(c, b, 2.0f, 128);
    inbox.FreeTensor(a);
}
"""
X = np.random.default_rng(0).integers(-99, 99, 128).astype(np.float32)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return kernel_of(tmp_path_factory.mktemp("910b"), SOURCE)


def outcome(kernel, choice, device="910b"):
    y = np.zeros_like(X)
    run = pm.launch(kernel, X, y, choice, device=device, auto_sync=False)
    return y, [(finding.kind, finding.severity) for finding in complaints(run.reported)]


def test_a_missing_barrier_is_a_race_at_both_lines(kernel):
    y, findings = outcome(kernel, 0)
    assert (y.tolist(), findings) == ((2 * X + 1).tolist(), [])
    race = first_fault(kernel, X, y, 1, device="910b", auto_sync=False)
    assert (race.kind, lines_of(race)) == ("race", [9, 11])


def test_code_for_another_chip_gets_a_warning(kernel):
    assert outcome(kernel, 1, device="950pr")[1] == [("other_chip", "warning")]


@pytest.mark.parametrize("device", ["910b", "950pr"])
def test_bits_pick_and_count_elements(kernel, device):
    y, positive = outcome(kernel, 2, device)[0], X[X > 0]
    assert (y[: len(positive)].tolist(), y[127]) == (positive.tolist(), len(positive))


def test_a_scalar_store_has_landed_once_later_vector_work_has_ended(kernel):
    y, findings = outcome(kernel, 3)
    assert (y[0], findings) == (X.sum(), [("race", "warning")])


def test_only_the_vector_pipe_can_still_use_a_freed_output(kernel):
    assert first_fault(kernel, X, X.copy(), 4, device="910b").kind == "queue_misuse"
    assert outcome(kernel, 5)[1] == [("queue_misuse", "warning")]


def test_the_toolkits_internal_copies_take_bare_pointers(kernel):
    y = np.zeros(128, np.float32)
    pm.launch(kernel, X, y, 9, device="910b")
    np.testing.assert_array_equal(y, 2 * X + 1)


def test_a_scalar_access_past_its_tensor_is_survived_only_inside_ub(kernel):
    y = np.zeros_like(X)
    for index, keep_going, is_timed in (128 + 5, True, True), (128 + 5, False, False), (1 << 20, True, False):
        with pytest.raises(pm.KernelError, match="GetValue reaches") as raised:
            pm.launch(kernel, X, y, index, device="910b", keep_going=keep_going)
        assert (len(raised.value.findings), raised.value.run is not None) == (1, is_timed)


def test_a_copy_reads_a_constant_table_that_the_kernel_defines_in_gm(kernel):
    y = np.zeros(128, np.float32)
    pm.launch(kernel, X, y, 12, device="910b")
    assert y[:8].tolist() == [2, 3, 4, 5, 6, 7, 8, 9]
    assert "past the end of 'steps'" in first_fault(kernel, X, y, 19, device="910b").message


def test_a_kernel_may_define_the_complex_types_that_only_the_950_has(tmp_path):
    own_type = "#if __CCE_AICORE__ == 220\nusing complex64 = uint64_t;\n#endif\n"
    kernel = scalar_kernel(tmp_path, "out[0] = complex64(3) << 33;", own_type)
    assert outputs(kernel, 1, 0, device="910b")[0].tolist() == [3 << 33]
