"""A result is reported undefined exactly when it changes with the bytes that nothing wrote."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from registers import oracle
from registers.harness import launch, loaded, loaded_mask, packed, random_bytes, result_of, store_whole

from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel.engine.checks import program_checks

_TRIALS = 64
MERGING = reg.MaskMergeMode.MERGING


def into(call, dtype, *options):
    return lambda a, b, mask: result_of(call, dtype, a, mask, *options)


def binary(call, *options):
    return lambda a, b, mask: result_of(call, a.dtype, a, b, mask, *options, old=b)


def second_result(call):
    return lambda a, b, mask: result_of(lambda dst: call(reg.RegTensor(a.dtype), dst, a, b), a.dtype)


def signs(a):
    return result_of(reg.compares, reg.MaskReg, a, 0, reg.create_mask("u8"), ac.CMPMODE.GT)


def logic(call):
    def run(a, b, mask):
        combined = result_of(call, reg.MaskReg, signs(a), signs(b), mask)
        return result_of(reg.duplicate, "i16", -1, combined)

    return run


def cast(dtype, layout):
    return into(reg.cast, dtype, reg.CastTrait(reg.RegLayout(layout)))


def on_pairs(a, b, mask):
    pair = reg.RegTensor("i64", reg.RegTraitNumTwo)
    pair.reg[0].assign(a)
    pair.reg[1].assign(b)
    reg.mul(pair, pair, pair, mask)
    return pair.reg[1]


def chain(a, b, mask):
    """Lane widths change from step to step and from trip to trip."""
    every, total = reg.create_mask("u8"), result_of(reg.adds, "u32", a, 1, mask)
    for _ in reg.loop(2):
        product = result_of(reg.muls, "u32", total, 0x9E3779B1, every)
        reg.add(total.view("u16"), product.view("u16"), b.view("u16"), mask)
    return product


def low_halves(register):
    """Defined zeros that no constant shows, between bytes that may be undefined."""
    return result_of(reg.unpack, "u32", register.view("u16"))


def field(bits, shift, count):
    def run(a, b, mask):
        kept = result_of(reg.and_, a.dtype, a, result_of(reg.duplicate, a.dtype, bits), mask)
        return result_of(shift, a.dtype, kept, count, mask)

    return run


CASES = {
    "bits that stay in their byte": ("u16", 1, field(0xAAAA, reg.shift_rights, 1)),
    "bits that leave their byte": ("u32", 1, field(0x00F0FF81, reg.shift_lefts, 3)),
    "and with loaded zeros": ("u32", 1, lambda a, b, mask: result_of(reg.and_, "u32", a, low_halves(b), mask)),
    "shift with a sign": ("i32", 1, lambda a, b, mask: result_of(reg.shift_rights, "i32", a, 20, mask)),
    "chain": ("u32", 4, chain),
    "add": ("f32", 4, binary(reg.add)),
    "add f16": ("f16", 2, binary(reg.add)),
    "merging add": ("i32", 4, binary(reg.add, MERGING)),
    "multiply-add": ("f32", 4, binary(reg.mul_add_dst)),
    "exp": ("f32", 4, into(reg.exp, "f32")),
    "xor": ("u32", 1, binary(reg.xor)),
    "select": ("u32", 1, binary(reg.select)),
    "duplicate": ("u32", 1, into(reg.duplicate, "u32")),
    "merging duplicate": ("u16", 1, lambda a, b, mask: result_of(reg.duplicate, "u16", a, mask, MERGING, old=b)),
    "interleave": ("u16", 1, second_result(reg.interleave)),
    "deinterleave": ("u32", 1, second_result(reg.deinterleave)),
    "pack": ("u32", 1, lambda a, b, mask: result_of(reg.pack, "u16", a)),
    "unpack": ("u16", 1, lambda a, b, mask: result_of(reg.unpack, "u32", a)),
    "signed unpack": ("i16", 1, lambda a, b, mask: result_of(reg.unpack, "i32", a, reg.HighLowPart.HIGHEST)),
    "squeeze": ("u16", 1, into(reg.squeeze, "u16")),
    "widening cast": ("f16", 4, cast("f32", 1)),
    "narrowing cast": ("f32", 2, cast("bf16", 1)),
    "cast to fp8": ("f32", 1, cast("e4m3", 2)),
    "sum": ("f32", 4, into(reg.reduce, "f32")),
    "widening sum": ("i16", 4, into(reg.reduce_data_block, "i32")),
    "block maximum": ("f32", 4, into(reg.reduce_data_block, "f32", reg.ReduceType.MAX)),
    "maximum and index": ("f32", 8, into(reg.reduce, "f32", reg.ReduceType.MAX)),
    "pair sum": ("f16", 2, into(reg.pair_reduce_elem, "f16")),
    "two registers": ("u32", 4, on_pairs),
    "select by sign": ("f32", 4, lambda a, b, mask: result_of(reg.select, "f32", a, b, signs(b))),
    "wider mask": ("f16", 4, lambda a, b, mask: result_of(reg.duplicate, "i32", -1, signs(a))),
    "narrower mask": ("f32", 2, lambda a, b, mask: result_of(reg.duplicate, "i16", -1, signs(a))),
    "sum by sign": ("f32", 4, lambda a, b, mask: result_of(reg.reduce_data_block, "f32", b, signs(a))),
    "cast by sign": ("f32", 2, lambda a, b, mask: cast("f16", 1)(b, b, signs(a))),
    "unsqueeze": ("f32", 4, lambda a, b, mask: result_of(reg.unsqueeze, "u32", signs(a))),
    **{name: ("f16", 2, logic(getattr(reg, name))) for name in ("mask_and", "mask_or", "mask_xor", "mask_select")},
}
"""The operands' type, the size of the pieces that results are tracked in, and the call."""


def undefined_bytes(body, arrays, filled):
    """Which bytes of the first array the checks would report."""
    found = []

    def note(gm, *_):
        found.append(gm.tags(gm.arrays[0]) > 0)
        return []

    with mock.patch.object(program_checks, "stored_undefined", note):
        launch(body, arrays, outputs=[0], filled=filled)
    return found[0]


def compare_with_trials(seed, dtype, piece, write):
    """`write(out, a, b, mask)` runs with holes in its operands: once unwritten, then filled in many ways."""
    rng, size = np.random.default_rng(seed), oracle.size_of(dtype)

    def numbers(*shape, scale):
        if dtype[0] == "f":
            return rng.uniform(-scale, scale, (*shape, 256 // size)).astype(oracle.TYPES[dtype]).view(np.uint8)
        return random_bytes(rng, *shape, 256)

    hole = 1 if piece == 1 and dtype[0] != "f" else size
    holes = (rng.random((2, 256 // hole)) < rng.choice([0.02, 0.2])).repeat(hole, axis=1)
    known, mask = numbers(2, scale=2), packed(rng.random(256) < 0.6)
    out = np.tile(random_bytes(rng, 512), (_TRIALS, 1))

    def body(out, fillings, known, holes, mask):
        for trial in reg.loop(_TRIALS):
            operands = [
                result_of(
                    reg.select,
                    "u8",
                    loaded(fillings + 512 * trial + 256 * at),
                    loaded(known + 256 * at),
                    loaded_mask(holes + 32 * at),
                )
                for at in (0, 1)
            ]
            write(out + 512 * trial, *(operand.view(dtype) for operand in operands), loaded_mask(mask))

    arrays = [numbers(_TRIALS, 2, scale=8), known, packed(holes), mask]
    reported = undefined_bytes(body, [out.copy(), *arrays], {1: 0})[:512]
    launch(body, [out, *arrays], outputs=[0])
    varies = (out != out[0]).any(axis=0).reshape(-1, piece).any(axis=1).repeat(piece)
    assert np.flatnonzero(reported).tolist() == np.flatnonzero(varies).tolist()


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=4)
@given(seed=st.integers(0, 999))
def test_operations(name, seed):
    dtype, piece, call = CASES[name]
    compare_with_trials(seed, dtype, piece, lambda out, a, b, mask: store_whole(out, call(a, b, mask)))


def reversed_indices():
    return result_of(reg.arange, "i32", 0, reg.IndexOrder.DECREASE_ORDER).view("u32")


def through_memory(load):
    def write(out, a, b, mask):
        store_whole(out, a)
        reg.local_mem_bar()
        store_whole(out + 256, load(out.reinterpret_cast("u32"), mask))

    return write


STORES = {
    "norm": ("u32", 1, lambda out, a, b, mask: reg.store_align(out, a, mask)),
    "pack": ("u32", 1, lambda out, a, b, mask: reg.store_align(out, a, mask, dist=reg.StoreDist.DIST_PACK_B32)),
    "blocks": ("u16", 1, lambda out, a, b, mask: reg.store_blocks(out, a, 2, mask)),
    "unaligned": ("u16", 1, lambda out, a, b, mask: reg.store(out + 6, a, 77)),
    "scatter": (
        "u32",
        1,
        lambda out, a, b, mask: reg.scatter(out.reinterpret_cast("u32"), a, reversed_indices(), mask),
    ),
    "by sign": ("f32", 4, lambda out, a, b, mask: reg.store_align(out, a, signs(b))),
    "blocks by sign": ("f32", 4, lambda out, a, b, mask: reg.store_blocks(out, a, 2, signs(b))),
    "gather": ("u32", 1, through_memory(lambda ub, mask: result_of(reg.gather, "u32", ub, reversed_indices(), mask))),
    "load blocks": ("u32", 1, through_memory(lambda ub, mask: result_of(reg.load_blocks, "u32", ub, 1, mask))),
    "load unpacked": (
        "u32",
        1,
        through_memory(lambda ub, mask: result_of(reg.load_align, "u16", ub, dist=reg.LoadDist.DIST_UNPACK_B16)),
    ),
}


@pytest.mark.parametrize("name", STORES)
@settings(max_examples=4)
@given(seed=st.integers(0, 999))
def test_accesses(name, seed):
    compare_with_trials(seed, *STORES[name])
