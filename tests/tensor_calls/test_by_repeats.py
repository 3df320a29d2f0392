"""What differs on the 910B, whose vector unit works from UB by repeats. Expected values are from the vendor's pages."""

from contextlib import nullcontext

import numpy as np
import pytest
from tensor_calls.harness import assert_same, on_ub, refused

import perfmodel as pm
from perfmodel import ascendc as ac

BINARY, UNARY = ac.BinaryRepeatParams(), ac.UnaryRepeatParams()


def on_910b(body, *arrays, **options):
    return on_ub(body, *arrays, device="910b", **options)


def kinds(run):
    return [finding.kind for finding in run.reported]


@pytest.mark.parametrize(("device", "lanes"), [("910b", 10), ("950pr", 64)])
def test_a_mask_given_as_a_number_is_stored(device, lanes):
    def body(x, y):
        ac.duplicate(x, 1.0, 10, 1)
        ac.duplicate(y, 2.0, 0, 1, is_set_mask=False)

    x, y = np.zeros((2, 64), np.float32)
    on_ub(body, x, y, device=device)
    assert_same(y, np.float32(2) * (np.arange(64) < lanes))


@pytest.mark.parametrize(("device", "lanes"), [("910b", 64), ("950pr", 3)])
def test_a_call_by_count_ends_counter_mode(device, lanes):
    def body(x, y):
        ac.set_mask_count()
        ac.set_vector_mask(3)
        ac.duplicate(x, 1.0, 20)
        ac.duplicate(y, 2.0, 0, 1, is_set_mask=False)

    x, y = np.zeros((2, 64), np.float32)
    on_ub(body, x, y, device=device)
    assert_same(y, np.float32(2) * (np.arange(64) < lanes))


def test_a_call_by_count_can_leave_the_count_to_the_stored_mask():
    def body(x):
        ac.set_mask_count()
        ac.set_vector_mask(100)
        ac.adds(x, x, 1.0, 0, False)
        ac.set_mask_norm()

    on_910b(body, x := np.zeros(128, np.float32))
    assert_same(x, np.float32(1) * (np.arange(128) < 100))


def test_a_sum_by_count_adds_its_repeats_in_turn():
    x = np.zeros(4 * 64, np.float32)
    x[::64] = 1, 2**24, 1, 1
    sums = {}
    for device in "910b", "950pr":
        total = np.zeros(8, np.float32)
        on_ub(lambda t, x, work: ac.reduce_sum(t, x, work, x.get_size()), total, x, x.copy(), device=device)
        sums[device] = total[0]
    assert sums == {"910b": 2**24, "950pr": 2**24 + 2}


def test_the_maximum_of_minus_infinity_is_minus_infinity():
    x, top = np.full(200, -np.inf, np.float32), np.zeros(8, np.float32)
    on_910b(lambda top, x, work: ac.reduce_max(top, x, work, 200), top, x, x.copy())
    assert top[0] == -np.inf


@pytest.mark.parametrize(("mask", "active"), [(20, [0, 1, 2]), ([0xFF0000FF00, 0], [1, 4]), (0, [])])
def test_a_block_that_is_masked_off_has_no_result(mask, active):
    x, sums = np.arange(128, dtype=np.float32), np.full(16, -1, np.float32)
    on_910b(lambda sums, x: ac.block_reduce_sum(sums, x, 2, mask, 1, 1, 8), sums, x)
    lanes = np.arange(64) < mask if isinstance(mask, int) else [mask[0] >> lane & 1 for lane in range(64)]
    expected = np.full((2, 8), -1, np.float32)
    expected[:, active] = (x.reshape(2, 64) * lanes).reshape(2, 8, 8).sum(2)[:, active]
    assert_same(sums, expected)


def test_a_comparison_takes_whole_repeats_and_no_mask():
    def body(by_repeats, by_count, x):
        ac.compare_scalar(by_repeats, x, 0.0, ac.CMPMODE.GT, 8, 1, UNARY)
        ac.compare_scalar(by_count, x, 0.0, ac.CMPMODE.GT, 100)

    by_repeats, by_count = np.zeros((2, 32), np.uint8)
    assert kinds(on_910b(body, by_repeats, by_count, np.ones(128, np.float32))) == ["ignored_argument"]
    assert by_repeats.tolist() == by_count.tolist() == [255] * 8 + [0] * 24


def test_subnormals_are_kept():
    x = np.full(64, 1e-40, np.float32)
    on_910b(lambda y, x: ac.sqrt(y, x, 64), y := x.copy(), x)
    assert_same(y, np.sqrt(x))


def test_a_shift_can_round():
    x = np.arange(-32, 32, dtype=np.int32) * 3
    on_910b(lambda y, x: ac.shift_right(y, x, 2, 64, 1, UNARY, round_en=True), y := x.copy(), x)
    assert_same(y, np.floor(x / 4 + 0.5).astype(np.int32))


def test_a_bitwise_call_counts_halves_of_words():
    x, zeros = np.full(64, -1, np.int32), np.zeros(64, np.int32)
    assert kinds(on_910b(lambda x, zeros: ac.bitwise_and(x, x, zeros, 64), x, zeros)) == ["ignored_argument"]
    assert x.tolist() == [0] * 32 + [-1] * 32


def test_select_passes_its_scalar_through_the_top_of_ub():
    def body(x, bits, filler, top):
        ac.select(x, bits, x, 7.0, ac.SelMode.VSEL_TENSOR_SCALAR_MODE, 64)

    arrays = np.ones(64, np.float32), np.zeros(32, np.uint8), np.zeros(184 * 1024 - 288, np.uint8)
    assert kinds(on_910b(body, *arrays, top := np.zeros(64, np.float32))) == ["reserved_ub"]
    assert top.tolist() == [7] * 32 + [0] * 32


def test_what_only_the_950_has_is_refused_by_name():
    @ac.vector_function
    def clear(dst):
        ac.reg.duplicate(ac.reg.RegTensor(ac.float32), 0)

    x = np.zeros(64, np.float32)
    on_ub(lambda x: clear(x), x)
    refused("unsupported", "clear is register-level code, and 910b has no", lambda x: clear(x), x, device="910b")
    refused("unsupported", "neg does not exist on device 910b", lambda x: ac.neg(x, x, 64), x, device="910b")


def chain(*barriers):
    def body(x, y):
        ac.adds(x, x, 1.0, 64)
        for pipe in barriers:
            ac.pipe_barrier(pipe)
        ac.muls(y, x, 2.0, 64)

    return body


def test_dependent_calls_need_a_barrier_unless_the_compiler_adds_it():
    x, y = np.zeros((2, 64), np.float32)
    with pytest.raises(pm.KernelError, match=r"read of .* in muls is not ordered after .* add pipe_barrier\(.*PIPE_V"):
        on_910b(chain(), x, y, auto_sync=False)
    by_hand, by_compiler = on_910b(chain(ac.PipeID.PIPE_V), x, y, auto_sync=False), on_910b(chain(), x, y)
    assert kinds(by_hand) == kinds(by_compiler) == kinds(on_ub(chain(), x, y, auto_sync=False)) == []
    assert by_hand.task_us == pytest.approx(by_compiler.task_us)


def test_a_write_after_a_read_is_only_against_the_rule():
    def body(x, y):
        ac.muls(y, x, 2.0, 64)
        ac.duplicate(x, 0.0, 64)

    run = on_910b(body, *np.zeros((2, 64), np.float32), auto_sync=False)
    assert [(finding.kind, finding.severity) for finding in run.reported] == [("race", "warning")]


def vector_cycles(*calls, **options):
    """Of adds on f32, each given as the addresses of its result and its sources, and then a block stride."""

    def kernel():
        whole = ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, 0, 48 * 1024)
        for *addresses, stride in calls:
            params = ac.BinaryRepeatParams(1, stride, 1, 8, 8, 8)
            ac.add(*(whole[address // 4 :] for address in addresses), 64, 64, params)

    run = pm.launch(kernel, device="910b", **options)
    return run.pipes["aiv_vec_time(us)"][0] * run.device.chip.clock_mhz - run.device.repeat_unit.latency


@pytest.mark.parametrize(
    ("call", "cycles"),
    [
        ((0x20000, 0, 0x10100, 1), 1),  # The sources take turns on the two halves of the bank groups.
        ((0x20000, 0, 0x10000, 1), 2),
        ((0x20000, 0, 0x10020, 8), 5),  # Four blocks lie in each of two groups, and the other source meets one.
        ((0x4000, 0, 0x10100, 1), 1),
    ],
)
def test_a_bank_group_reads_one_block_a_cycle(call, cycles):
    assert vector_cycles(call) == pytest.approx(64 * cycles)


def test_a_write_waits_for_the_reads_of_its_banks():
    assert vector_cycles((0x4020, 0, 0x10100, 1)) > 1.5 * 64


def test_only_a_barrier_exposes_the_latency():
    first, other, dependent = (0x20000, 0, 0x10100, 1), (0x24000, 0, 0x10100, 1), (0x4000, 0x20000, 0x10100, 1)
    latency = pm.load_device("910b").repeat_unit.latency
    assert vector_cycles(first, dependent) - vector_cycles(first, other) == pytest.approx(latency)


@pytest.mark.parametrize(
    ("device", "work", "severity"), [("910b", 1, "warning"), ("910b", 0, "fault"), ("950pr", 1, "fault")]
)
def test_a_flag_that_is_set_again_after_more_work(device, work, severity):
    def body(x):
        ac.set_flag(ac.HardEvent.V_MTE3)
        for _ in range(work):
            ac.duplicate(x, 1.0, 64)
        ac.set_flag(ac.HardEvent.V_MTE3)
        ac.wait_flag(ac.HardEvent.V_MTE3)
        ac.wait_flag(ac.HardEvent.V_MTE3)

    try:
        findings = on_ub(body, np.zeros(64, np.float32), device=device).reported
    except pm.KernelError as error:
        findings = error.findings
    assert [(finding.kind, finding.severity) for finding in findings] == [("queue_misuse", severity)]


@pytest.mark.parametrize(("first_row", "is_race"), [(0, False), (8, True)])
def test_an_or_that_only_writes_its_source_back_needs_no_barrier(first_row, is_race):
    """Both calls spread row 0 over eight rows. From row 8, the first call brings other values to row 0."""

    def kernel(x):
        rows, zeros = (ac.LocalTensor(ac.uint16, ac.TPosition.VECCALC, at, 256) for at in (0, 512))
        ac.duplicate(rows, 5, 256)
        ac.duplicate(zeros, 0, 16)
        ac.pipe_barrier(ac.PipeID.PIPE_V)
        spread = ac.BinaryRepeatParams(1, 0, 0, 1, 1, 0)
        ac.bitwise_or(rows, rows[16 * first_row :], zeros, 128, 1, spread)
        ac.bitwise_or(rows[128:], rows, zeros, 128, 1, spread)

    with pytest.raises(pm.KernelError, match="race") if is_race else nullcontext():
        pm.launch(kernel, np.zeros(1, np.float32), device="910b", auto_sync=False)


def test_a_maximum_by_count_searches_its_tail_apart():
    def kernel(count):
        whole = ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, 0, 4096)
        ac.reduce_max(whole[2048:], whole, whole[1024:], count)

    whole, ragged = (pm.launch(kernel, count, device="910b", data=False) for count in (512, 513))
    unit, operation = whole.device.repeat_unit, whole.device.scalar.operation_cycles
    each = unit.latency + unit.rate("whole_reduce_max").cycles + operation
    assert ragged.timeline.cycles - whole.timeline.cycles == pytest.approx(2 * each, abs=5)
