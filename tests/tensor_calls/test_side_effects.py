"""What calls reset, leave set and overwrite in a core's modes, and the arguments that the device ignores."""

import numpy as np
import pytest
from tensor_calls.harness import ALL, on_ub, refused

import perfmodel as pm
from perfmodel import ascendc as ac

DENSE, BY_TENSOR = ac.BinaryRepeatParams(), ac.SelMode.VSEL_TENSOR_TENSOR_MODE


def warnings(run):
    return [
        finding.kind for finding in run.findings if finding.kind != "assumed_timing" and finding.severity != "advice"
    ]


def stored_lanes(change):
    """The f32 lanes of the stored mask after `change(tensor, zeros)`, starting from the first three."""

    def body(marks, tensor, zeros):
        ac.set_vector_mask(0, 0b111)
        change(tensor, zeros)
        ac.set_mask_norm()
        ac.duplicate(marks, 1, 0, 1, 1, 8, is_set_mask=False)

    on_ub(body, marks := np.zeros(64, np.float32), np.ones(256, np.float32), np.zeros(64, np.uint32))
    return np.flatnonzero(marks).tolist()


def in_counter_mode(call):
    return lambda *tensors: (ac.set_mask_count(), call(*tensors))


@pytest.mark.parametrize(
    ("change", "lanes"),
    [
        (lambda t, z: ac.add(t, t, t, 5, 1, DENSE), [0, 1, 2]),
        (lambda t, z: ac.add(t, t, t, [0b101, 0], 1, DENSE), [0, 2]),
        (in_counter_mode(lambda t, z: ac.add(t, t, t, [0b101, 0], 1, DENSE)), [0, 1, 2]),
        (in_counter_mode(lambda t, z: ac.select(t, z, t, t, BY_TENSOR, [0b101, 0], 1, DENSE)), [0, 2]),
        (in_counter_mode(lambda t, z: ac.whole_reduce_sum(t[64], t, [0b101, 0], 1, 1, 1, 8)), [0, 2]),
        (lambda t, z: ac.gather(t[64], t, z, 0, 5, 1, 8), range(5)),
        (lambda t, z: ac.gather(t[64], t, z, 0, 5), [0, 1, 2]),
        (lambda t, z: ac.scatter(t[64], t, z, 0, 1, 1, 8), [0, 1, 2]),
        (lambda t, z: ac.gather_mask(t[64], t, 2, False, 0, ac.GatherMaskParams()), range(1, 64, 2)),
        (lambda t, z: ac.gather_mask(t[64], t, 5, True, 8, ac.GatherMaskParams()), range(2, 64, 4)),
        (lambda t, z: ac.gather_mask(t[64], t, 7, False, 0, ac.GatherMaskParams()), [0, 1, 2]),
        (lambda t, z: ac.set_vector_mask(length=5, dtype=ac.float32, mode=ac.MaskMode.NORMAL), range(5)),
        (lambda t, z: ac.set_vector_mask(mask_high=0, mask_low=6, dtype=ac.float32, mode=ac.MaskMode.NORMAL), [1, 2]),
        (in_counter_mode(lambda t, z: ac.set_vector_mask(5, ac.float32, ac.MaskMode.NORMAL)), range(5)),
        (in_counter_mode(lambda t, z: ac.set_vector_mask(5, ac.float32, ac.MaskMode.COUNTER)), [0, 2]),
        (lambda t, z: ac.init_soc_state(), range(64)),
    ],
)
def test_what_a_call_leaves_in_the_stored_mask(change, lanes):
    assert stored_lanes(change) == list(lanes)


@pytest.mark.parametrize(("mask", "written", "expected"), [(0, 0, ["ignored_argument"]), (5, 5, [])])
def test_select_uses_its_mask_argument_whatever_is_set_mask_says(mask, written, expected):
    def body(dst, ones, bits):
        ac.set_vector_mask(5)
        ac.select(dst, bits, ones, ones, BY_TENSOR, mask, 1, DENSE, is_set_mask=False)

    run = on_ub(body, dst := np.zeros(64, np.float32), np.ones(64, np.float32), np.zeros(32, np.uint8))
    assert (dst.sum(), warnings(run)) == (written, expected)


@pytest.mark.parametrize(("mask", "byte", "expected"), [(2, 0b11, ["ignored_argument"]), ([0, 0], 0b11111, [])])
def test_compare_uses_the_stored_mask_only_in_place_of_a_bit_mask(mask, byte, expected):
    def body(bits, ones):
        ac.set_vector_mask(5)
        ac.compare(bits, ones, ones, ac.CMPMODE.EQ, mask, 1, DENSE, is_set_mask=False)

    run = on_ub(body, bits := np.zeros(32, np.uint8), np.ones(64, np.float32))
    assert (bits[0], warnings(run)) == (byte, expected)


def padded(*pads, before=lambda: None):
    """The last element of a block of five f32, loaded with each of `pads` in turn."""

    def kernel(x, y):
        tile = ac.LocalTensor(ac.float32, ac.TPosition.VECIN, 0, 8)
        before()
        for pad in pads:
            ac.data_copy_pad(tile, ac.GlobalTensor(x), ac.DataCopyParams(1, 20), pad)
            ac.pipe_barrier(ALL)
        ac.data_copy(ac.GlobalTensor(y), tile, 8)

    run = pm.launch(kernel, np.ones(8, np.float32), y := np.zeros(8, np.float32))
    return y[7], warnings(run)


def test_the_pad_value_of_the_untyped_parameters_is_a_bit_pattern():
    assert padded(ac.DataCopyPadParams(True, 0, 3, 0xFF800000)) == (-np.inf, [])
    assert padded(ac.DataCopyPadParams(True, 0, 3, 1)) == (np.float32(2.0**-149), [])
    assert padded(ac.DataCopyPadExtParams(ac.float32, True, 0, 3, 1)) == (1, [])
    assert padded(ac.DataCopyPadParams(True, 0, 3, 2.5)) == (2.5, ["ignored_argument"])


def test_a_padded_load_overwrites_the_pad_value_and_a_reset_does_not():
    def preset():
        ac.set_pad_value(7, ac.TPosition.MAX)
        ac.init_soc_state()

    from_register, own = ac.DataCopyPadParams(False, 0, 3), ac.DataCopyPadExtParams(ac.float32, True, 0, 0, 9)
    assert padded(from_register, before=preset) == (7, [])
    assert padded(own, from_register, before=preset) == (9, [])


def stored_onto_fives(change):
    def kernel(y):
        tile = ac.LocalTensor(ac.float32, ac.TPosition.VECIN, 0, 16)
        ac.duplicate(tile, 2, 16)
        ac.pipe_barrier(ALL)
        change()
        ac.data_copy(ac.GlobalTensor(y), tile, 8)

    pm.launch(kernel, y := np.full(16, 5, np.float32))
    return y[::8].tolist()


def two_trips():
    ac.set_loop_mode_para(ac.LoopModeParams(2, 1, 32, 32), ac.DataCopyMVType.UB_TO_OUT)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (two_trips, [2, 2]),
        (lambda: ac.set_atomic_add(ac.float32), [7, 5]),
        (lambda: ac.set_atomic_type(ac.float32), [7, 5]),
        (lambda: (ac.set_atomic_max(ac.half), ac.set_atomic_type(ac.float32)), [5, 5]),
        (lambda: (ac.set_ctrl_spr(6, 8, 1), ac.set_ctrl_spr(9, 10, 1)), [5, 5]),
    ],
)
@pytest.mark.parametrize("reset", [ac.init_soc_state, ac.TPipe])
def test_modes_of_copies_last_until_a_reset(change, expected, reset):
    assert stored_onto_fives(change) == expected
    assert stored_onto_fives(lambda: (change(), reset())) == [2, 5]


def test_the_control_register_shows_every_mode():
    def kernel():
        assert ac.get_ctrl_spr(0, 63) == 0x1001_0000_0000_0008
        ac.set_atomic_min(ac.int32)
        ac.set_mask_count()
        ac.set_saturation_flag(ac.SaturationMode.INT, True)
        ac.set_saturation_flag(ac.SaturationMode.CAST, False)
        assert [ac.get_ctrl_spr(*bits) for bits in ((6, 8), (9, 10), (53, 53), (56, 56), (59, 59))] == [4, 2, 1, 1, 1]
        assert not ac.get_saturation_flag(ac.SaturationMode.FLOAT)
        ac.TPipe()
        assert ac.get_ctrl_spr(0, 63) == 0x1001_0000_0000_0008

    assert not warnings(pm.launch(kernel))


def test_a_reset_makes_the_dequantisation_scale_one():
    def body(dst, src):
        ac.set_deq_scale(4)
        ac.init_soc_state()
        ac.cast(dst, src, ac.RoundMode.CAST_NONE, 16)

    on_ub(body, dst := np.zeros(16, np.float16), np.full(16, 3, np.int32))
    assert (dst == 3).all()


@pytest.mark.parametrize(
    ("writes", "saturate", "is_left"),
    [
        ([0], False, True),
        ([1], True, True),
        ([0, 1, 0], False, True),
        ([0, "pipe"], False, True),
        ([0, 1], False, False),
        ([1], False, False),
        ([1, 0], False, False),
        ([0, 1], True, False),
        ([1, "reset"], False, False),
        ([0, "reset"], False, False),
    ],
)
def test_bit_48_outlives_the_kernel(writes, saturate, is_left):
    def kernel():
        ac.set_ctrl_spr(60, 60, 0)
        for write in writes:
            if write == "pipe":
                ac.TPipe()
            elif write == "reset":
                ac.reset_ctrl_spr(48, 48)
            else:
                ac.set_ctrl_spr(48, 48, write)

    run = pm.launch(kernel, cores=2, saturate=saturate)
    assert warnings(run) == ["leftover_state"] * is_left
    assert all("test_side_effects.py" in f.locations[0] for f in run.findings if f.kind == "leftover_state")


def test_reductions_of_nothing_still_write_their_result():
    def body(sums, largest, src):
        ac.reduce_sum(sums, src, src, 0)
        ac.reduce_sum(sums[8], src, src, 4, 0, 8)
        ac.reduce_max(largest, src, src, 0)

    on_ub(body, sums := np.full(16, 9, np.float32), largest := np.ones(8, np.float32), np.ones(64, np.float32))
    assert (sums[0], sums[8], largest[0]) == (0, 4, np.finfo(np.float32).min)


def test_a_reduction_that_stays_on_one_result_reads_only_its_last_repeat():
    def body(dst, src):
        ac.repeat_reduce_sum(dst, src, 3, 2, 0, 1, 0, 8)

    on_ub(body, dst := np.zeros(8, np.float32), np.arange(192, dtype=np.float32))
    assert dst.tolist() == [128 + 129] + [0] * 7


@pytest.mark.parametrize(
    ("kind", "words", "body"),
    [
        ("unsupported", "neighbours", lambda t: ac.set_ctrl_spr(59, 59, 2)),
        ("unsupported", "can be changed", lambda t: ac.set_ctrl_spr(56, 56, 1)),
        ("unsupported", "no algorithm", lambda t: ac.add(t, t, t, 8, algo=ac.DivAlgo.INTRINSIC)),
        ("unsupported", "tensor first", lambda t: ac.leaky_relu(t, 2, t, 8)),
        (
            "field_overflow",
            "number of repeats",
            in_counter_mode(lambda t: ac.gather(t, t, t.reinterpret_cast(ac.uint32), 0, 256 * 64, 1, 8)),
        ),
    ],
)
def test_arguments_that_cannot_be_heeded_are_refused(kind, words, body):
    refused(kind, words, body, np.ones(64, np.float32))


@pytest.mark.parametrize(
    "body",
    [
        lambda t: ac.add(t, t, t, 8, 1, mask=4),
        lambda t: ac.exp(t, t, mask=4),
        lambda t: ac.duplicate(t, 0, 8, dst_block_stride=2),
        lambda t: ac.copy(t, t, 8, repeat_params=ac.CopyRepeatParams()),
        lambda t: ac.select(t, t, t, t, BY_TENSOR, 8, repeat_params=DENSE),
        lambda t: ac.reduce_sum(t, t, t, 8, src_rep_stride=4),
        lambda t: ac.block_reduce_max(t, t, 1, 8, 1, 1, 8, order=ac.ReduceOrder.ORDER_ONLY_INDEX),
    ],
)
def test_the_arguments_of_two_forms_cannot_be_mixed(body):
    with pytest.raises((TypeError, pm.KernelError), match=r"not both|needs a repeat count|no order"):
        on_ub(body, np.ones(64, np.float32))


def test_a_store_takes_no_padding():
    def kernel(y):
        tile = ac.LocalTensor(ac.float32, ac.TPosition.VECIN, 0, 8)
        ac.data_copy_pad(ac.GlobalTensor(y), tile, ac.DataCopyParams(1, 4), ac.DataCopyPadParams(True))

    with pytest.raises(pm.KernelError, match="cannot pad"):
        pm.launch(kernel, np.zeros(8, np.float32))


@pytest.mark.parametrize("option", [{"auto_sync": False}, {"insert_sync": True}, {"core_num": 8}, {"debgu": True}])
def test_jit_refuses_options_that_it_cannot_heed(option):
    with pytest.raises(pm.InputError, match=next(iter(option))):
        ac.jit(**option)


@pytest.mark.parametrize(
    ("offsets", "values", "expected"),
    [([0, 4, 4], [1, 2, 3], ["scatter_collision"]), ([0, 4, 4], [1, 2, 2], []), ([0, 4, 8], [1, 2, 3], [])],
)
def test_a_scatter_whose_result_depends_on_the_order_of_its_lanes_is_reported(offsets, values, expected):
    arrays = np.zeros(8, np.float32), np.float32(values), np.uint32(offsets)
    assert warnings(on_ub(lambda dst, src, places: ac.scatter(dst, src, places, 0, 3), *arrays)) == expected
