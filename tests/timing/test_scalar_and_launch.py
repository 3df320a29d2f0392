import numpy as np
import pytest
from timing.streaming import run_stream

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.model.device import load_device
from perfmodel.report.analysis.counters import counters_of

DEVICE = load_device()


def test_an_empty_kernel_takes_its_published_time():
    assert pm.launch(lambda: None, cores=1).task_us == pytest.approx(0.48, rel=0.05)
    assert pm.launch(lambda: None, cores=64).task_us == pytest.approx(0.99, rel=0.05)


def test_a_first_launch_costs_a_few_microseconds_more_whatever_its_size():
    extra = [run_stream(n, 1024, first_launch=True).task_us - run_stream(n, 1024).task_us for n in (4096, 65536)]
    assert 2 < extra[0] < 6
    assert extra[1] == pytest.approx(extra[0], rel=0.05)


def test_the_scalar_unit_misses_once_a_line():
    def read(x, step):
        for index in range(16):
            ac.GlobalTensor(x).get_value(index * step)

    near, far = (pm.launch(read, np.ones(256, np.float32), step).timeline.cycles for step in (1, 16))
    assert far - near == pytest.approx(15 * DEVICE.scalar.cache_miss_cycles)


def test_tiling_data_is_copied_by_mte2_or_missed_by_the_scalar_unit():
    def kernel(tiling):
        ac.duplicate(ac.LocalTensor(ac.float32, ac.TPosition.VECIN, 0, 64), 1.0, 64)

    copied = pm.launch(kernel, {"count": 64}).timeline
    by_pointer = pm.launch(ac.tiling_by_pointer(kernel), {"count": 64}).timeline
    copying = DEVICE.launch.tiling_cycles + DEVICE.launch.tiling_line_cycles
    assert copied.cycles - by_pointer.cycles == pytest.approx(copying - DEVICE.scalar.cache_miss_cycles)
    profiled = [counters_of(timeline)[0]["aiv_mte2_time(us)"] for timeline in (copied, by_pointer)]
    assert profiled == pytest.approx([DEVICE.microseconds(DEVICE.launch.tiling_cycles), 0])


def test_the_scalar_unit_runs_ahead_until_a_queue_is_full():
    def scalar_end(tiles):
        events = run_stream(tiles * 4096, 4096).events
        return events[events["pipe"] == "S"].end.max(), events[events["pipe"] == "MTE3"].end.values

    issued, stored = scalar_end(10)
    assert issued < stored[4]
    issued, stored = scalar_end(300)
    assert stored[-DEVICE.scalar.queue_depth - 1] < issued < stored[-1]


def test_sync_all_holds_every_core_until_the_slowest_arrives():
    def kernel(x):
        local = ac.LocalTensor(ac.float32, ac.TPosition.VECIN, 0, 8192)
        if ac.get_block_idx() == 1:
            ac.data_copy(local, ac.GlobalTensor(x), 8192)
        ac.sync_all()
        ac.duplicate(local, 1.0, 64)

    events = pm.launch(kernel, np.ones(8192, np.float32), cores=20).events
    released = events[events["pipe"] == "MTE2"].end.max() + DEVICE.launch.sync_all_cycles
    assert (events[events["pipe"] == "V"].start > released).sum() == 20


def test_cold_code_costs_more_the_more_code_a_core_runs():
    def cost(kernel):
        cold, warm = (pm.launch(kernel, code_start=start).timeline.cycles for start in ("cold", "warm"))
        return cold - warm

    def local():
        return ac.LocalTensor(ac.float32, ac.TPosition.VECIN, 0, 8)

    def in_a_loop(trips):
        for _ in range(trips):
            local().set_value(0, 1.0)

    def written_out():
        local().set_value(0, 1.0)
        local().set_value(0, 1.0)

    assert DEVICE.launch.argument_cycles < cost(lambda: in_a_loop(1)) == pytest.approx(cost(lambda: in_a_loop(9)))
    assert cost(written_out) > cost(lambda: in_a_loop(2))


def test_a_first_launch_is_cold_and_an_unknown_start_is_refused():
    assert run_stream(4096, 1024, first_launch=True, code_start="warm").conditions.code_start == "cold"
    with pytest.raises(pm.InputError, match="unknown code_start"):
        run_stream(4096, 1024, code_start="hot")
