"""Advice to rewrite some lines, each against a kernel in which they really are rewritten."""

import re

import numpy as np
import pytest
from analysis import slow_kernels as kernels
from analysis.slow_kernels import run
from cpp.running import kernel_of

import perfmodel as pm
from perfmodel.report.analysis.source_lines import statement_at

both_chips = pytest.mark.parametrize("device", ["950pr", "910b"])


def advice(slow, kind, words=""):
    return next((each for each in slow.advice if each.kind == kind and words in each.message), None)


def check(slow, found, mended, tolerance):
    np.testing.assert_array_equal(slow.outputs["y"], mended.outputs["y"])
    assert found.predicted_us == pytest.approx(mended.task_us, rel=tolerance)
    assert [each.speedup for each in slow.advice] == sorted((each.speedup for each in slow.advice), reverse=True)


def number_after(words, found):
    return int(re.search(rf"{words}(\d+)", found.message)[1])


@pytest.mark.parametrize(
    ("slow_form", "fast_form", "words"),
    [
        (kernels.add_by_repeats, kernels.add, "pass their count"),
        (kernels.sum_by_repeats, kernels.sum_in_a_register, "Keep it in a register"),
        (kernels.add_a_row_by_repeats, kernels.add_a_row, "do not depend on each other"),
    ],
)
def test_level_0_calls(slow_form, fast_form, words):
    slow, mended = run(slow_form), run(fast_form)
    check(slow, found := advice(slow, "slow_form", words), mended, 0.02)
    assert "BinaryRepeatParams" in statement_at(*found.locations) and not advice(mended, "slow_form")


def test_level_0_stays_where_repeats_depend_on_each_other_or_are_native():
    assert not advice(run(kernels.shifted_sum_by_repeats), "slow_form")
    assert not advice(run(kernels.sum_by_repeats, device="910b"), "slow_form")


@both_chips
def test_short_calls_in_a_loop(device):
    slow = run(kernels.add_in_pieces, device=device)
    check(slow, advice(slow, "slow_form", "64 times"), run(kernels.add, device=device), 0.02)


def test_fusing():
    slow = run(kernels.chain)
    check(slow, found := advice(slow, "fuse_calls"), run(kernels.fused_chain), 0.02)
    assert [statement_at(line)[:10] for line in found.locations] == ["ac.mul(wor", "ac.add(out"]
    assert not advice(run(kernels.chain, device="910b"), "fuse_calls")


def test_calls_that_read_ahead_of_each_other_are_not_fused():
    assert not advice(run(kernels.shifted_chain), "fuse_calls")


def test_unrolling():
    found = advice(slow := run(kernels.polynomial(1)), "unroll")
    check(slow, found, mended := run(kernels.polynomial(number_after("unroll=", found))), 0.001)
    assert not advice(mended, "unroll")


@pytest.mark.parametrize(("device", "compute"), [("950pr", kernels.add_halves_often), ("910b", kernels.add_often)])
def test_a_gap_between_tensors(device, compute):
    found = advice(slow := run(compute, device=device), "bank_conflicts", "before 'right'")
    check(slow, found, mended := run(compute, gap=number_after("Leave ", found), device=device), 0.02)
    assert not advice(mended, "bank_conflicts", "before 'right'")


def test_a_gap_must_fit():
    full = pm.load_device("910b").chip.ub_bytes // (7 * 4 * 128) * 128
    slow = run(kernels.add_often, tile=full, gap=pm.load_device("910b").chip.ub_bytes - 28 * full, device="910b")
    assert not advice(slow, "bank_conflicts")


@both_chips
def test_padding_rows(device):
    slow, mended = run(kernels.by_columns(64), device=device), run(kernels.by_columns(65), rows=(8, 8), device=device)
    check(slow, advice(slow, "bank_conflicts", "65 blocks, with the copies and the strides"), mended, 0.02)
    assert "for 512 B more UB" in advice(slow, "bank_conflicts", "65 blocks").message


@pytest.mark.parametrize("data", [True, False])
def test_padding_rows_that_are_gathered_from(data):
    slow, mended = run(kernels.transposed(64), data=data), run(kernels.transposed(72), rows=(64, 8), data=data)
    check(slow, advice(slow, "bank_conflicts", "9 blocks, with the copies and the indices"), mended, 0.02)


@both_chips
def test_a_loop_of_tiny_copies(device):
    slow = run(kernels.add, rows=(128, 0), by_row=True, device=device)
    check(slow, advice(slow, "tiny_copies", "128 copies of 128 B"), run(kernels.add, device=device), 0.02)


@both_chips
@pytest.mark.parametrize("compute", [kernels.add, kernels.scaled_rows])
def test_tiny_tiles(device, compute):
    found = advice(slow := run(compute, tiles=128, tile=64, device=device), "tiny_copies")
    factor = number_after("Copy ", found)
    check(slow, found, mended := run(compute, tiles=128 // factor, tile=64 * factor, device=device), 0.05)
    grown = sum(b.slots * b.slot_bytes for b in mended.programs[0].buffers if b.queue)
    assert f"{(grown - grown / factor) / 1024:.1f} KiB more UB" in found.message


@both_chips
def test_a_scalar_loop_over_elements(device):
    slow, mended = (run(compute, tile=256, device=device) for compute in (kernels.add_by_element, kernels.add))
    check(slow, advice(slow, "scalar_loop", "256 elements"), mended, 0.05)
    assert not advice(run(kernels.running_sum, tile=256, device=device), "scalar_loop")


SOURCE = """__global__ void k(__gm__ float* x, __gm__ float* y, int way, uint32_t count, uint32_t width) {
    GlobalTensor<float> in, out; in.SetGlobalBuffer(x); out.SetGlobalBuffer(y);
    TPipe pipe; TBuf<> buffer; pipe.InitBuffer(buffer, count * 4);
    LocalTensor<float> data = buffer.Get<float>();
    if (way == 0) {
        for (uint32_t i = 0; i < count; i++) out.SetValue(i, in.GetValue(i) * 2);
        return;
    }
    DataCopy(data, in, count);
    SetFlag<HardEvent::MTE2_V>(0); WaitFlag<HardEvent::MTE2_V>(0);
    uint32_t sum = 0, row = 0, column = 0;
    if (way == 2) for (uint32_t i = 0; i < count; i++) sum += i / width ^ i % width;
    if (way == 3) for (uint32_t i = 0; i < count; i++) {
        sum += row ^ column;
        if (++column == width) { column = 0; row++; }
    }
    if (way == 1 || way == 2 || way == 3) Muls(data, data, 2.0f + sum % 8, count);
    __ubuf__ float* place = (__ubuf__ float*)data.GetPhyAddr();
    if (way == 4) __VEC_SCOPE__ { LOOP }
    if (way == 12) __VEC_SCOPE__ { _Pragma("unroll 2") LOOP }
    if (way == 14) __VEC_SCOPE__ { _Pragma("unroll 4") LOOP }
    if (way == 18) __VEC_SCOPE__ { _Pragma("unroll 8") LOOP }
    SetFlag<HardEvent::V_MTE3>(0); WaitFlag<HardEvent::V_MTE3>(0);
    DataCopy(out, data, count);
}"""
LOOP = f"""for (uint16_t i = 0; i < uint16_t(count / 64); i++) {{ Reg::RegTensor<float> v; \
Reg::MaskReg all = Reg::CreateMask<float>(); Reg::LoadAlign(v, place + i * 64); {"Reg::Adds(v, v, 0.5f, all); " * 40} \
Reg::StoreAlign(place + i * 64, v, all); }}"""


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    kernel = kernel_of(tmp_path_factory.mktemp("rewrites"), SOURCE.replace("LOOP", LOOP))

    def launch(way, count=4096):
        y = np.zeros(count, np.float32)
        found = pm.launch(kernel, np.arange(count, dtype=np.float32), y, way, count, 24)
        found.outputs = {"y": y}
        return found

    return launch


def test_a_compiled_loop_over_global_memory(compiled):
    found = advice(slow := compiled(0), "scalar_loop", "DataCopyPad for those in GM")
    check(slow, found, compiled(1), 0.05)


def test_divisions_in_a_loop(compiled):
    found = advice(slow := compiled(2), "scalar_loop", "divides")
    check(slow, found, mended := compiled(3), 0.2)
    assert not advice(mended, "scalar_loop")


def test_unrolling_in_cpp(compiled):
    found = advice(slow := compiled(4, 16384), "unroll", "with #pragma unroll")
    check(slow, found, compiled(10 + number_after("#pragma unroll ", found), 16384), 0.02)
