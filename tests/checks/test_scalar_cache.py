"""The scalar unit's cache of GM, which copies and other cores do not look into."""

import numpy as np
import pytest
from checks.support import Event, finding_of, ramp, scratch, sync

import perfmodel as pm
from perfmodel import ascendc as ac

G = ac.GlobalTensor
CALL = ["DataCacheCleanAndInvalid"]


def flush(tensor, whole=False):
    ac.data_cache_clean_and_invalid(ac.CacheLine.ENTIRE_DATA_CACHE if whole else ac.CacheLine.SINGLE_CACHE_LINE, tensor)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("reader", ["own copy", "other copy", "other scalar"])
def test_a_scalar_store_must_be_flushed_before_others_read_it(reader, whole):
    def kernel(y, repaired):
        (tile,) = scratch(8)
        if ac.get_block_idx() == 0:
            G(y).set_value(17, 1.0)  # at: store
            flush(G(y)[0 if whole else 31], whole) if repaired else flush(G(y)[15])
        ac.sync_all()
        if ac.get_block_idx() == (reader != "own copy"):
            G(y).get_value(17) if reader == "other scalar" else ac.data_copy(tile, G(y)[16], 8)  # at: read

    finding_of("missing_flush", kernel, ramp(32), at="store read", says=CALL, cores=2)


def test_a_flush_after_the_sync_all_is_too_late():
    def kernel(y, repaired):
        G(y).set_value(16 * ac.get_block_idx(), 1.0)  # at: store
        if repaired:
            flush(G(y)[16 * ac.get_block_idx()])
        ac.sync_all()
        flush(G(y), whole=True)
        G(y).get_value(16 * (1 - ac.get_block_idx()))  # at: read

    finding_of("missing_flush", kernel, ramp(32), at="store read", cores=2)


@pytest.mark.parametrize("data", [True, False])
@pytest.mark.parametrize("writer", [0, 1])
def test_a_line_that_was_read_before_goes_stale(writer, data):
    def kernel(y, repaired):
        (tile,), core = scratch(8), ac.get_block_idx()
        ac.duplicate(tile, 2.0, 8)
        if core == 0:
            G(y).get_value(15)
        ac.sync_all()
        if core == writer:
            ac.data_copy(G(y), tile, 8)  # at: store
        ac.sync_all()
        if core == 0:
            if repaired:
                flush(G(y))
            G(y).get_value(3)  # at: read

    finding_of("missing_flush", kernel, ramp(16), at="store read", says=["stale", *CALL], cores=2, data=data)


def test_a_tail_set_by_the_scalar_unit_shares_its_line_with_the_copy():
    def kernel(y, repaired):
        (tile,) = scratch(8)
        ac.duplicate(tile, 2.0, 8)
        sync(Event.V_MTE3)
        ac.data_copy(G(y), tile, 8)  # at: copy
        if repaired:
            sync(Event.MTE3_S)
        G(y).set_value(8, 1.0)  # at: store

    finding_of("missing_flush", kernel, ramp(16), at="copy store", says=["64-byte line", *CALL])


def test_a_dirty_line_overwrites_a_later_copy():
    def kernel(y, repaired):
        (tile,) = scratch(8)
        ac.duplicate(tile, 2.0, 8)
        if ac.get_block_idx() == 0:
            G(y).set_value(8, 1.0)  # at: store
            if repaired:
                flush(G(y))
        ac.sync_all()
        if ac.get_block_idx() == 1:
            ac.data_copy(G(y), tile, 8)  # at: copy

    finding_of("missing_flush", kernel, ramp(16), at="copy store", cores=2)


def test_what_needs_no_flush():
    def kernel(x, y):
        (tile,), own = scratch(8), 32 * ac.get_block_idx()
        G(y).set_value(own, G(x).get_value(0))
        G(y).set_value(own + 1, G(y).get_value(own) + 1)
        ac.data_copy(tile, G(y)[own + 8], 8)
        sync(Event.MTE2_MTE3)
        ac.data_copy(G(y)[own + 16], tile, 8)
        ac.sync_all()
        G(y).get_value(48 - own)

    y = np.zeros(64, np.float32)
    assert pm.launch(kernel, ramp(8) + 5, y, cores=2).reported == [] and y[[1, 33]].tolist() == [6, 6]
