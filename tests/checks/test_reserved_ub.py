"""The top 8 KiB of UB, which the compiler reserves for the vendor's library and for spilled registers."""

import numpy as np
import pytest
from checks.support import Event, finding_of, marks, ramp, sync

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

KIB = 1024
NO_LIBRARY, NO_STACK = {"asc_reserved_ubuf": False}, {"vf_stack_reserved_ubuf": False}


def at_fixed_address(start):
    return ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, start, 64)  # at: buffer


def from_a_tpipe(start):
    pipe, filler, buffer = ac.TPipe(), ac.TBuf(), ac.TBuf()
    pipe.init_buffer(filler, start)
    pipe.init_buffer(buffer, 256)  # at: buffer
    return buffer.get(ac.float32)


def by_count(tile):
    ac.adds(tile, tile, 1.0, 64)


def by_stored_count(tile):
    ac.set_mask_count()
    ac.set_vector_mask(64)
    ac.adds(tile, tile, 1.0, 0, 1, ac.UnaryRepeatParams(), is_set_mask=False)  # at: user
    ac.set_mask_norm()


@ac.vector_function
def hold_forty_values(tile):
    mask, values = reg.create_mask(ac.float32), [reg.RegTensor(ac.float32) for _ in range(40)]
    for value in values:
        reg.load_align(value, tile)
    for value in values[1:]:
        reg.max(values[0], values[0], value, mask)
    reg.store_align(tile, values[0], mask)


def spilling(tile):
    hold_forty_values(tile)  # at: user


def kernel(x, place, start, compute):
    tile = place(start)
    ac.data_copy(tile, ac.GlobalTensor(x), 64)  # at: load
    sync(Event.MTE2_V)
    compute(tile)
    sync(Event.V_MTE3)
    ac.data_copy(ac.GlobalTensor(x), tile, 64)


def reported(place, end, compute=by_count, **options):
    try:
        findings = pm.launch(kernel, ramp(64), place, end - 256, compute, **options).reported
    except pm.KernelError as error:
        findings = error.findings
    return [(f.kind, f.severity) for f in findings if f.kind != "assumed_timing"]


@pytest.mark.parametrize("cores", [1, 2])
@pytest.mark.parametrize("place", [at_fixed_address, from_a_tpipe])
def test_all_of_ub_works_with_a_warning(place, cores):
    x = ramp(cores, 64)
    run = pm.launch(lambda x: kernel(x + 64 * ac.get_block_idx(), place, 256 * KIB - 256, by_count), x, cores=cores)
    assert np.array_equal(x, ramp(cores, 64) + 1)
    (warning,) = run.reported
    assert (warning.kind, warning.severity, marks(warning)) == ("reserved_ub", "warning", {"buffer"})


@pytest.mark.parametrize("place", [at_fixed_address, from_a_tpipe])
@pytest.mark.parametrize(
    ("options", "kib"), [({}, 248), (NO_LIBRARY, 250), (NO_STACK, 254), (NO_LIBRARY | NO_STACK, 256)]
)
def test_each_option_frees_its_part(place, options, kib):
    assert reported(place, kib * KIB, **options) == []
    beyond = ("reserved_ub", "warning") if kib < 256 else ("ub_overflow", "fault")
    assert reported(place, kib * KIB + 32, **options) == [beyond]


@pytest.mark.parametrize(
    ("compute", "start", "options", "words"),
    [
        (by_stored_count, 248 * KIB, {}, "keeps its mask"),
        (by_stored_count, 254 * KIB, NO_STACK, "keeps its mask"),
        (spilling, 252 * KIB, {}, "spills registers"),
    ],
)
def test_a_buffer_under_the_rightful_user_is_a_fault(compute, start, options, words):
    def placed(x, repaired):
        kernel(x, at_fixed_address, 0 if repaired else start, compute)

    finding_of("reserved_ub", placed, ramp(64), at="user load", says=[words], **options)


@pytest.mark.parametrize(("compute", "start"), [(by_stored_count, 252 * KIB), (spilling, 248 * KIB)])
def test_a_buffer_beside_the_rightful_user_is_only_a_warning(compute, start):
    assert reported(at_fixed_address, start + 256, compute) == [("reserved_ub", "warning")]


@pytest.mark.parametrize(
    ("compute", "needed", "other"), [(by_stored_count, NO_LIBRARY, NO_STACK), (spilling, NO_STACK, NO_LIBRARY)]
)
def test_an_option_takes_away_what_a_call_needs(compute, needed, other):
    assert reported(at_fixed_address, 256, compute, **needed) == [("reserved_ub", "fault")]
    assert reported(at_fixed_address, 256, compute, **other) == []


def test_the_runtime_size_grows_without_the_stack():
    sizes = []
    for options in ({}, NO_STACK):
        pm.launch(lambda: sizes.append((ac.get_ub_size_in_bytes(), ac.get_runtime_ub_size())), **options)
    assert sizes == [(248 * KIB, 248 * KIB), (248 * KIB, 254 * KIB)]
