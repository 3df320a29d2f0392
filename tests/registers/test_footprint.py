"""A function changes exactly the bytes that its footprint writes, and depends only on those that it reads."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from registers.harness import launch, loaded, random_bytes, result_of

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import functions, reg

_BYTES = 1024


def pair_result(call, which):
    def run(a, mask):
        results = reg.RegTensor("u32"), reg.RegTensor("u32")
        call(*results, a, a)
        return results[which]

    return run


def odd_lanes(a, mask):
    low_bit = result_of(reg.and_, "u32", a, result_of(reg.duplicate, "u32", 1), mask)
    return result_of(reg.compares, reg.MaskReg, low_bit, 1, mask)


LOADS = {
    **{
        dist.name: lambda ub, mask, dist=dist: result_of(reg.load_align, "u32", ub, dist=dist)
        for dist in reg.LoadDist
        if "DINTLV" not in dist.name
    },
    "unaligned": lambda ub, mask: result_of(reg.load, "u32", ub + 3),
    "blocks": lambda ub, mask: result_of(reg.load_blocks, "u32", ub, 2, mask),
}
STEPS = {
    "add": lambda a, mask: result_of(reg.add, "u32", a, a, mask),
    "merging add": lambda a, mask: result_of(reg.add, "u32", a, a, mask, reg.MaskMergeMode.MERGING, old=a),
    "narrow add": lambda a, mask: result_of(reg.adds, "u16", a.view("u16"), 1, mask),
    "select": lambda a, mask: result_of(reg.select, "u32", result_of(reg.duplicate, "u32", 1), a, mask),
    "by data": lambda a, mask: result_of(reg.duplicate, "u32", 7, odd_lanes(a, mask)),
    "by bits": lambda a, mask: result_of(
        reg.duplicate, "u32", 7, result_of(reg.mask_gen_with_reg_tensor, reg.MaskReg, a, 3)
    ),
    "duplicate": lambda a, mask: result_of(reg.duplicate, "u32", a, mask),
    "sum": lambda a, mask: result_of(reg.reduce, "u32", a, mask),
    "block sum": lambda a, mask: result_of(reg.reduce_data_block, "u32", a, mask),
    "squeeze": lambda a, mask: result_of(reg.squeeze, "u32", a, mask),
    "widen": lambda a, mask: result_of(reg.cast, "u32", a.view("u16"), mask),
    "narrow": lambda a, mask: result_of(reg.cast, "u8", a, mask, reg.CastTrait(reg.RegLayout.TWO)),
    "to nibbles": lambda a, mask: result_of(reg.cast, "i4x2", a.view("i16"), mask),
    **{f"interleave {at}": pair_result(reg.interleave, at) for at in (0, 1)},
    **{f"deinterleave {at}": pair_result(reg.deinterleave, at) for at in (0, 1)},
    **{f"pack {p}": lambda a, mask, p=p: result_of(reg.pack, "u16", a, p) for p in reg.HighLowPart},
    **{f"unpack {p}": lambda a, mask, p=p: result_of(reg.unpack, "u32", a.view("u16"), p) for p in reg.HighLowPart},
}
STORES = {
    **{
        dist.name: lambda ub, a, mask, dist=dist: reg.store_align(
            ub, *[a] * (1 + ("INTLV" in dist.name)), mask, dist=dist
        )
        for dist in reg.StoreDist
    },
    "unaligned": lambda ub, a, mask: reg.store(ub + 5, a, 13),
    "blocks": lambda ub, a, mask: reg.store_blocks(ub, a, 3, mask),
    "mask": lambda ub, a, mask: reg.store_mask(ub, odd_lanes(a, mask), reg.MaskDist.DIST_PACK),
}


def make_mask(dtype, choice):
    if isinstance(choice, int):
        return reg.update_mask(dtype, reg.Counter(choice))
    return result_of(reg.mask_not, reg.MaskReg, reg.create_mask(dtype, choice), reg.create_mask("u8"))


masks = st.tuples(st.sampled_from(["u8", "u16", "u32"]), st.integers(0, 70) | st.sampled_from(reg.MaskPattern))


def run_with_footprint(body, memory, source):
    """The bytes of UB that it reads, and that it writes."""
    with mock.patch.object(functions, "Call", wraps=functions.Call) as call:
        launch(body, [memory, source.view(np.uint32)], outputs=[0])
    binding, covered = call.call_args.args[3], np.zeros((2, 2 * _BYTES), bool)
    for row, spans in zip(covered, (binding.reads, binding.writes), strict=True):
        for start, end in spans:
            row[start:end] = True
    return covered[0, _BYTES:], covered[1, :_BYTES]


@settings(max_examples=150)
@given(
    load=st.tuples(st.sampled_from(list(LOADS)), masks),
    steps=st.lists(st.tuples(st.sampled_from(list(STEPS)), masks), max_size=3),
    store=st.tuples(st.sampled_from(list(STORES)), masks),
)
def test_random_functions(load, steps, store):
    check_footprint(load, steps, store)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("count", [3, 40])
def test_each_step_before_a_short_store(step, count):
    every = ("u8", 256)
    check_footprint(("DIST_NORM", every), [(step, every)], ("DIST_NORM", ("u32", count)))


def check_footprint(load, steps, store):
    def body(memory, source):
        lanes = LOADS[load[0]](source + 8, make_mask(*load[1]))
        for name, mask in steps:
            lanes = STEPS[name](lanes, make_mask(*mask)).view("u32")
        STORES[store[0]](memory.reinterpret_cast(ac.uint32) + 8, lanes, make_mask(*store[1]))

    source, before = random_bytes(np.random.default_rng(0), 2, _BYTES)
    first, second = before.copy(), ~before
    reads, writes = run_with_footprint(body, first, source)
    run_with_footprint(body, second, np.where(reads, source, ~source))
    assert (first[writes] == second[writes]).all()
    assert (first[~writes] == before[~writes]).all()
    assert (second[~writes] == ~before[~writes]).all()


@pytest.mark.parametrize(
    ("step", "count"),
    [("add", 20), ("select", 20), ("widen", 20), ("duplicate", 4), ("interleave 0", 12), ("pack", 40)],
)
def test_a_load_counts_only_as_far_as_a_store_needs_it(step, count):
    def body(memory, source):
        lanes = STEPS[f"pack {reg.HighLowPart.LOWEST}" if step == "pack" else step](
            loaded(source), reg.create_mask("u8")
        )
        reg.store(memory + 4, lanes.view("u32"), 5)

    reads, _ = run_with_footprint(body, *np.zeros((2, _BYTES), np.uint8))
    assert np.flatnonzero(reads).tolist() == list(range(count))


@pytest.mark.parametrize(("lanes", "sizes"), [(16, [128, 0]), (48, [256, 128]), (64, [256, 256])])
def test_a_deinterleave_reads_its_second_source_only_for_its_later_lanes(lanes, sizes):
    @ac.vector_function
    def even_elements(dst, src):
        even, odd = reg.RegTensor("u32"), reg.RegTensor("u32")
        reg.deinterleave(even, odd, *(result_of(reg.load_align, "u32", src + at) for at in (0, 64)))
        reg.store_align(dst, even, reg.update_mask("u32", reg.Counter(lanes)))

    def kernel():
        even_elements(*(ac.LocalTensor(ac.uint32, ac.TPosition.VECCALC, at, 128) for at in (0, 512)))

    (call,) = (command for command in pm.launch(kernel).programs[0].commands if hasattr(command, "binding"))
    loads = [access for access in call.binding.trace.accesses if not access.writes]
    assert [sum(end - start for start, end in load.spans) for load in loads] == sizes
