"""Lockstep neither shares nor loses state, and a trace is never stale, however the state is reached."""

import enum
import functools
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel.engine.record import watchdog


def by_class():
    class Stats:
        n = 0

    def count():
        alias = Stats
        alias.n += 1
        return alias.n

    return count


def by_new_member():
    class Stats:
        pass

    def count():
        alias = Stats
        alias.n = getattr(alias, "n", 0) + 1
        return alias.n

    return count


def by_function_attribute():
    def count():
        alias = count
        alias.n += 1
        return alias.n

    count.n = 0
    return count


def by_default_argument():
    def count(seen=[]):  # noqa: B006
        seen.append(ac.get_block_idx())
        return len(seen)

    return count


def by_frozen_record():
    @dataclass(frozen=True, slots=True)
    class Frozen:
        n: int

    record = Frozen(0)
    return lambda: object.__setattr__(record, "n", record.n + 1) or record.n


def by_enum_member():
    class Mode(enum.Enum):
        ONLY = 1

    Mode.ONLY.n = 0

    def count():
        member = Mode.ONLY
        member.n += 1
        return member.n

    return count


def by_array():
    total = np.zeros(1, np.int64)

    def count():
        total[0] += 1
        return int(total[0])

    return count


def by_wrapper_of_a_call():
    count = by_class()
    return functools.wraps(ac.get_block_idx)(lambda: count())


@pytest.mark.parametrize(
    "make",
    [
        by_class,
        by_new_member,
        by_function_attribute,
        by_default_argument,
        by_frozen_record,
        by_enum_member,
        by_array,
        by_wrapper_of_a_call,
    ],
)
def test_state_outside_the_kernel_changes_once_for_each_core(make):
    count, y = make(), np.zeros((4, 16), np.int64)
    run = pm.launch(lambda y: ac.GlobalTensor(y).set_value(16 * ac.get_block_idx(), count()), y, cores=4)
    assert y[:, 0].tolist() == [1, 2, 3, 4]
    assert run.left_lockstep and f"because {run.left_lockstep.split()[0]}" in repr(run)


def test_state_that_is_put_back_is_still_seen_across_a_sync_all():
    inside = []

    def kernel(y):
        inside.append(None)
        ac.sync_all()
        ac.GlobalTensor(y).set_value(16 * ac.get_block_idx(), len(inside))
        ac.sync_all()
        inside.pop()

    y = np.zeros((3, 16), np.int32)
    pm.launch(kernel, y, cores=3)
    assert y[:, 0].tolist() == [3, 3, 3]


def test_a_table_that_is_only_read_stays_in_lockstep_unless_that_is_turned_off():
    table = {"rows": [5, 6]}

    def kernel(y):
        ac.GlobalTensor(y).set_value(16 * ac.get_block_idx(), table["rows"][1])

    y = np.zeros((4, 16), np.int32)
    assert pm.launch(kernel, y, cores=4).left_lockstep is None and (y[:, 0] == 6).all()
    assert "option" in pm.launch(kernel, y, cores=4, lockstep=False).left_lockstep


@dataclass
class Plan:
    rows: list


@pytest.mark.parametrize("lockstep", [True, False])
@pytest.mark.parametrize("tiling", [{"rows": [5]}, Plan([5]), SimpleNamespace(rows=[5])])
def test_each_core_has_its_own_tiling(tiling, lockstep):
    def rows_of(tiling):
        return getattr(tiling, "rows", None) or tiling["rows"]

    def kernel(y, tiling):
        if ac.get_block_idx() == 0:
            rows_of(tiling)[0] += 1
        ac.GlobalTensor(y).set_value(16 * ac.get_block_idx(), rows_of(tiling)[0])

    y = np.zeros((4, 16), np.int32)
    run = pm.launch(kernel, y, tiling, cores=4, lockstep=lockstep)
    assert (y[:, 0].tolist(), rows_of(tiling), run.left_lockstep is None) == ([6, 5, 5, 5], [5], lockstep)


def test_a_trace_follows_what_an_enums_method_and_a_list_hold():
    offsets = [1.0]

    class Mode(enum.Enum):
        ONLY = 10.0

        def number(self):
            return self.value + offsets[0]

    @ac.vector_function
    def fill(dst):
        value = reg.RegTensor(ac.float32)
        reg.duplicate(value, Mode.ONLY.number())
        reg.store_align(dst, value, reg.create_mask(ac.float32))

    def kernel(y):
        tile = ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, 0, 64)
        fill(tile)
        ac.GlobalTensor(y).set_value(0, tile.get_value(0))

    y = np.zeros(1, np.float32)
    for offsets[0] in (1.0, 2.0):
        pm.launch(kernel, y)
        assert y[0] == 10 + offsets[0]


def polls(flags):
    trips = 0
    while ac.GlobalTensor(flags).get_value(ac.get_block_idx()) < 100:
        trips += 1


def swallows_errors(flags):
    while True:
        try:
            ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        except Exception:
            continue


def meets_for_ever(flags):
    while True:
        ac.sync_all()


def sleeps(flags):
    while True:
        time.sleep(0.01)


@pytest.mark.parametrize("lockstep", [True, False])
@pytest.mark.parametrize("kernel", [polls, swallows_errors, meets_for_ever, sleeps])
def test_an_endless_loop_is_stopped_by_time_in_any_thread(kernel, lockstep, monkeypatch):
    monkeypatch.setattr(watchdog, "_SECONDS", 0.15)
    monkeypatch.setattr(watchdog, "_FEWEST_IDLE_SECONDS", 0.15)
    found = []

    def launch():
        with pytest.raises(pm.KernelError) as caught:
            pm.launch(kernel, np.arange(64, dtype=np.float32), cores=8, lockstep=lockstep)
        found.extend(caught.value.findings)

    thread = threading.Thread(target=launch, daemon=True)
    thread.start()
    thread.join(60)
    assert [(finding.kind, finding.locations[0].rpartition(":")[0]) for finding in found] == [("runaway", __file__)]


def test_a_stopped_loop_leaves_python_fit_for_a_debugger():
    script = """
import sys, perfmodel as pm
from perfmodel.engine.record import watchdog
watchdog._FEWEST_IDLE_SECONDS = watchdog._SECONDS = 0.1
def kernel():
    while True: pass
try:
    pm.launch(kernel)
except pm.KernelError:
    sys.settrace(lambda *event: None)
    print((lambda: "traced")())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60) == "traced\n"


def test_a_core_that_polls_lets_the_others_run():
    def kernel(flags):
        if ac.get_block_idx():
            ac.GlobalTensor(flags).set_value(0, 1)
        while not ac.GlobalTensor(flags).get_value(0):
            pass

    with pytest.raises(pm.KernelError) as caught:
        pm.launch(kernel, np.zeros(16, np.int32), cores=2)
    assert caught.value.run is not None and "runaway" not in {finding.kind for finding in caught.value.findings}
