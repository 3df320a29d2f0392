"""Gathers, scatters and squeezed stores race where their data takes them."""

import numpy as np
import pytest
from checks.support import Event, finding_of, ramp, scratch, sync
from hypothesis import given
from hypothesis import strategies as st

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

BLOCKS = 16


def beside_a_load(x, indices, move, block, reads_a_value):
    """Each core's second trip loads one block of the table while its indices are in use."""
    table, offsets, lanes = scratch(8 * BLOCKS, 8, 8)
    offsets = offsets.reinterpret_cast(ac.uint32)
    ac.data_copy(table, ac.GlobalTensor(x), 8 * BLOCKS)
    ac.duplicate(lanes, 1.0, 8)
    for trip in range(2):
        ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        ac.data_copy(offsets, ac.GlobalTensor(indices)[16 * ac.get_block_idx() + 8 * trip], 8)
        sync(Event.MTE2_V)
        if reads_a_value:
            offsets.get_value(0)
        if trip:
            ac.data_copy(table[8 * block], ac.GlobalTensor(x), 8)
        ac.gather(lanes, table, offsets, 0, 8) if move == "gather" else ac.scatter(table, lanes, offsets, 0, 8)


@given(st.data(), st.sampled_from(["gather", "scatter"]), st.integers(0, BLOCKS - 1), st.integers(1, 3), st.booleans())
def test_a_fault_is_certain_and_a_clean_run_is_too(data, move, block, cores, reads_a_value):
    blocks = data.draw(st.lists(st.integers(0, BLOCKS - 1), min_size=1, max_size=3))
    elements = st.builds(lambda chosen, within: 8 * chosen + within, st.sampled_from(blocks), st.integers(0, 7))
    used = np.array(data.draw(st.lists(elements, min_size=8 * cores, max_size=8 * cores))).reshape(cores, 8)
    indices = np.stack([np.full_like(used, 8 * block), used], axis=1).astype(np.uint32) * 4
    try:
        findings = pm.launch(beside_a_load, ramp(8 * BLOCKS), indices, move, block, reads_a_value, cores=cores).reported
    except pm.KernelError as error:
        findings = error.findings
    severities = {finding.severity for finding in findings if finding.kind == "race"}
    assert severities == ({"fault"} if block in used // 8 else set())


@ac.vector_function
def keep_those_below(dst, src, limit):
    value, kept, carry = reg.RegTensor(ac.float32), reg.RegTensor(ac.float32), reg.UnalignReg()
    chosen, cursor = reg.MaskReg(), reg.Cursor(dst)
    reg.clear_spr()
    reg.load_align(value, src)
    reg.compares(chosen, value, limit, reg.create_mask(ac.float32), ac.CMPMODE.LT)
    reg.squeeze(kept, value, chosen, reg.GatherMaskMode.STORE_REG)
    reg.store_unalign(cursor, kept, carry)  # at: squeeze
    reg.store_unalign_post(cursor, carry)


def test_a_squeezed_store_counts_for_as_much_as_it_wrote():
    def kernel(x, repaired):
        source, kept = scratch(64, 64)
        ac.data_copy(source, ac.GlobalTensor(x), 64)
        sync(Event.MTE2_V)
        ac.data_copy(kept[32], ac.GlobalTensor(x), 32)  # at: load
        keep_those_below(kept, source, 32.0 if repaired else 33.0)

    finding_of("race", kernel, ramp(64), at="load squeeze")


@pytest.mark.parametrize("auto_sync", [True, False])
def test_the_scalar_unit_waits_for_a_scatter_wherever_it_lands(auto_sync):
    def kernel(y):
        table, offsets, lanes = scratch(128, 8, 8)
        ac.duplicate(offsets.reinterpret_cast(ac.uint32), 400, 8)
        ac.duplicate(lanes, 7.0, 8)
        ac.scatter(table, lanes, offsets.reinterpret_cast(ac.uint32), 0, 8)
        ac.duplicate(lanes, table.get_value(100), 8)
        sync(Event.V_MTE3)
        ac.data_copy(ac.GlobalTensor(y), lanes, 8)

    y = np.zeros(8, np.float32)
    if auto_sync:
        scatter, fill = pm.launch(kernel, y).events.query("pipe == 'V'").iloc[-2:].itertuples()
        assert (y == 7).all() and fill.start > scatter.end
    else:
        with pytest.raises(pm.KernelError, match="V→S flag"):
            pm.launch(kernel, y, auto_sync=False)


def test_reading_what_a_held_scatter_may_write_is_a_deadlock():
    def kernel():
        table, offsets, lanes = scratch(128, 8, 8)
        ac.duplicate(table, 0.0, 128)
        ac.duplicate(offsets.reinterpret_cast(ac.uint32), 400, 8)
        ac.duplicate(lanes, 7.0, 8)
        ac.wait_flag(Event.S_V, 0)
        ac.scatter(table, lanes, offsets.reinterpret_cast(ac.uint32), 0, 8)
        table.get_value(100)
        ac.set_flag(Event.S_V, 0)

    with pytest.raises(pm.KernelError, match="deadlock"):
        pm.launch(kernel)


@ac.vector_function
def scatter_beside(table, indices, out, start, scatters, indexed_first, fenced):
    lanes, plain, where = reg.RegTensor(ac.float32), reg.RegTensor(ac.float32), reg.RegTensor(ac.uint32)
    every = reg.create_mask(ac.float32)
    reg.load_align(where, indices)
    reg.duplicate(lanes, 1.0)
    reg.duplicate(plain, 2.0)
    for is_indexed in (indexed_first, not indexed_first):
        if is_indexed:
            reg.scatter(table, lanes, where, every) if scatters else reg.gather(lanes, table, where, every)
        else:
            reg.load_align(plain, table + start) if scatters else reg.store_align(table + start, plain, every)
        if fenced:
            reg.local_mem_bar(reg.MemType.VEC_ALL, reg.MemType.VEC_ALL)
    reg.store_align(out, plain if scatters else lanes, every)


def in_one_function(x, *settings):
    table, indices, out = scratch(256, 64, 64)
    indices = indices.reinterpret_cast(ac.uint32)
    ac.duplicate(table, 0.0, 256)
    ac.data_copy(indices, ac.GlobalTensor(x)[64 * ac.get_block_idx()], 64)
    sync(Event.MTE2_V)
    scatter_beside(table, indices, out, *settings)


@given(st.sets(st.integers(0, 3), min_size=1), st.integers(0, 3), st.booleans(), st.booleans(), st.booleans())
def test_within_one_function_only_the_selected_bytes_race(quarters, quarter, scatters, indexed_first, fenced):
    """Each core's indices lie in a quarter of its own choice."""
    indices = np.concatenate([np.arange(64, dtype=np.uint32) + 64 * chosen for chosen in sorted(quarters)])
    try:
        findings = pm.launch(
            in_one_function, indices, 64 * quarter, scatters, indexed_first, fenced, cores=len(quarters)
        ).reported
    except pm.KernelError as error:
        findings = error.findings
    assert [f.severity for f in findings if f.kind == "race"] == ["fault"] * (quarter in quarters and not fenced)


@pytest.mark.parametrize(("loaded", "severities"), [(128, ["fault"]), (64, ["warning"])])
def test_without_data_a_gather_races_for_certain_only_with_a_load_of_its_whole_table(loaded, severities):
    def kernel(x):
        table, offsets, lanes = scratch(128, 8, 8)
        ac.duplicate(offsets.reinterpret_cast(ac.uint32), 400, 8)
        ac.data_copy(table, ac.GlobalTensor(x), loaded)
        ac.gather(lanes, table, offsets.reinterpret_cast(ac.uint32), 0, 8)

    try:
        findings = pm.launch(kernel, ramp(128), data=False).reported
    except pm.KernelError as error:
        findings = error.findings
    assert [finding.severity for finding in findings if finding.kind == "race"] == severities
