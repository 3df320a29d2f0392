"""A large job runs in threads and without tags, which must give the same values and findings."""

import numpy as np
import pytest
from checks.support import Event, scratch, sync

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.engine.replay import programs

CORES, ROOM = 7, 256


@pytest.fixture(autouse=True)
def every_job_is_large(monkeypatch):
    started = []
    monkeypatch.setattr(programs, "_LARGE_JOB_BYTES", 0)
    monkeypatch.setattr(programs, "SideBySide", lambda *a, real=programs.SideBySide: started.append(a) or real(*a))
    yield
    assert started


def divide(x, y, z, counts):
    """The last core has a program of its own. All that lies behind a count keeps the dividends."""
    core = ac.get_block_idx()
    a, b = scratch(ROOM, ROOM, dtype=ac.int32)
    ac.data_copy(a, ac.GlobalTensor(x + core * ROOM), ROOM)
    ac.data_copy(b, ac.GlobalTensor(y + core * ROOM), ROOM)
    sync(Event.MTE2_V)
    ac.div(a, a, b, counts[core == CORES - 1])
    sync(Event.V_MTE3)
    ac.data_copy(ac.GlobalTensor(z + core * ROOM), a, ROOM)


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("counts", [(128, 129), (191, 5)])
def test_whole_registers_and_tails_get_their_values_and_a_warning_names_its_own_core(counts, threads, monkeypatch):
    monkeypatch.setenv("PERFMODEL_THREADS", threads)
    x, y = np.random.default_rng(0).integers(1, [[[1000]], [[9]]], (2, CORES, ROOM), np.int32)
    expected = np.where(np.arange(ROOM) < np.repeat(counts, (CORES - 1, 1))[:, None], x // y, x)
    y[4, 3], expected[4, 3] = 0, -1
    run = pm.launch(divide, x, y, z := np.zeros_like(x), counts, cores=CORES)
    assert np.array_equal(z, expected)
    assert [finding.cores for finding in run.findings if finding.kind == "division_by_zero"] == [(4,)]
