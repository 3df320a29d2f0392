"""Timing rests on each call issuing the instructions that the vendor's library does."""

import numpy as np
import pytest
from tensor_calls.harness import on_ub

from perfmodel import ascendc as ac
from perfmodel.model.program import Call


def instructions(body, *dtypes):
    run = on_ub(body, *(np.ones(512, dtype) for dtype in dtypes))
    (call,) = (command for command in run.programs[0].commands if type(command) is Call)
    return [step.instruction for step in call.binding.trace.steps if step.instruction.opcode]


def names(body, *dtypes):
    return " ".join(instruction.name for instruction in instructions(body, *dtypes))


def repeated(text, times):
    return " ".join([text] * times)


def test_level_2():
    assert names(lambda t: ac.sub_relu(t, t, t, 129), np.float16) == repeated("update_mask load load sub maxs store", 2)


@pytest.mark.parametrize(("mask", "first"), [(5, "update_mask"), ([5, 0], "move_mask")])
def test_level_0_has_one_mask_and_a_barrier_in_each_repeat(mask, first):
    found = names(lambda t: ac.add(t, t, t, mask, 2, ac.BinaryRepeatParams()), np.float32)
    assert found == f"{first} " + repeated("barrier load_blocks load_blocks add store_blocks", 2)


def test_counter_mode_has_a_mask_in_each_repeat():
    def body(t):
        ac.set_mask_count()
        ac.add(t, t, t, 65, 1, ac.BinaryRepeatParams())

    assert names(body, np.float32) == repeated("update_mask barrier load_blocks load_blocks add store_blocks", 2)


def test_f16_into_f32_packs_its_mask_and_widens_each_source():
    found = names(lambda d, s: ac.mul_add_dst(d, s, s, 64, 1, ac.BinaryRepeatParams()), np.float32, np.float16)
    loads = repeated("load_blocks", 3)
    assert found == f"update_mask mask_pack barrier {loads} unpack unpack cast cast mul_add_dst store_blocks"


def test_a_level_0_cast_has_no_barrier():
    found = names(lambda d, s: ac.cast(d, s, ac.RoundMode.CAST_RINT, 64, 1, ac.UnaryRepeatParams()), np.half, np.single)
    assert found == "update_mask mask_pack load_blocks cast pack store_blocks"


def test_64_bit_elements_go_64_at_a_time():
    assert names(lambda t: ac.sub_relu(t, t, t, 128), np.int64).count("update_mask") == 2


def test_f16_logarithms():
    assert names(lambda t: ac.log(t, t, 128), np.float16) == "update_mask load log store"
    assert names(lambda t: ac.log2(t, t, 128), np.float16) == repeated("update_mask load cast log muls cast store", 2)


@pytest.mark.parametrize(("dtype", "compute"), [(np.float32, "exp_sub"), (np.float16, "sub exp")])
@pytest.mark.parametrize(
    ("rows", "valid_cols", "dynamic", "post_update"),
    [(2, 32, False, True), (1, 20, True, True), (2, 20, False, False), (2, 32, True, False)],
)
def test_the_two_loops_of_a_tile(dtype, compute, rows, valid_cols, dynamic, post_update):
    def body(dst, row):
        tile = ac.pto.Tile(dst, rows, 32, rows, valid_cols, dynamic=dynamic)
        ac.pto.col_expand_expdif(tile, tile, ac.pto.Tile(row, 1, 32))

    start = "update_mask load" if post_update else "load update_mask"
    assert names(body, dtype, dtype) == repeated(f"{start} load {compute} store", rows)
    assert sum(instruction.post_update for instruction in instructions(body, dtype, dtype)) == 2 * rows * post_update
