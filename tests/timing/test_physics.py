"""What every timeline must obey, whatever the device's figures are."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from timing.streaming import kernels, run, run_stream, streams

import perfmodel as pm
from perfmodel.engine.checks.order import order_of
from perfmodel.engine.timing.simulation import simulate
from perfmodel.model.device import load_device
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.pipes import MTE2, MTE3

SLACK = 1e-6


def times(timeline):
    return {
        core: [time for track in group.tracks for time in (*track.start, *track.end)]
        for group in timeline.groups
        for core in group.cores
    }


@given(streams())
def test_no_slot_is_read_before_it_is_full_or_refilled_before_it_is_released(settings):
    calls, slots = settings["calls"], settings["buffers"]
    for _, events in run(settings).events.groupby("core"):
        loads, work, stores = (events[events["pipe"] == pipe] for pipe in ("MTE2", "V", "MTE3"))
        begun, done = work.start.values[::calls], work.end.values[calls - 1 :: calls]
        assert (begun >= loads.end.values).all()
        assert (stores.start.values >= done).all()
        assert (loads.start.values[slots:] >= done[:-slots]).all()
        assert (begun[slots:] >= stores.end.values[:-slots]).all()


@given(kernels)
def test_hbm_and_l2_serve_one_copy_at_a_time_within_their_rates(settings):
    result = run(settings)
    memory = result.device.memory
    tracks = [group.tracks[pipe] for group in result.timeline.groups for pipe in (MTE2, MTE3)]
    for name, rate in (("hbm", memory.hbm_rate), ("l2", memory.l2_rate)):
        services = []
        for track in tracks:
            for service, start, end in zip(getattr(track, name), track.start, track.end, strict=True):
                # No copy needs to wait for its writes to HBM, but the task does.
                may_end_later = name == "hbm" and settings["l2_start"] == "streaming"
                assert start <= service.start <= service.end <= (result.timeline.cycles if may_end_later else end)
                assert service.bytes <= (service.end - service.start + SLACK) * rate
                services += [service] * bool(service.bytes)
        assert all(first.end <= second.start + SLACK for first, second in pairwise(sorted(services)))


def highest_rate(events):
    """Over every window, of the copies that lie wholly inside it."""
    events = events.sort_values("end")
    start, end, size = events.start.values, events.end.values, events.bytes.values
    rates = [(np.cumsum(size[start >= t]) / (end[start >= t] - t)).max() for t in np.unique(start)]
    return max(rates)


@given(streams())
def test_the_events_alone_show_no_rate_above_a_limit(settings):
    result = run(settings)
    memory, copies, events = result.device.memory, result.device.copies, result.events
    moves = events[events["pipe"].isin(["MTE2", "MTE3"])]
    loads, stores = moves[moves["pipe"] == "MTE2"], moves[moves["pipe"] == "MTE3"]
    assert highest_rate(moves) <= memory.l2_rate
    if settings["l2_start"] != "inputs":
        assert highest_rate(moves if settings["l2_start"] == "streaming" else loads) <= memory.hbm_rate
    assert highest_rate(loads[loads.core == 0]) <= copies.load_hit_rate
    assert highest_rate(stores[stores.core == 0]) <= copies.store_rate


@given(streams())
def test_bytes_are_conserved(settings):
    result, size = run(settings), settings["count"] * 4
    assert result.events.groupby("pipe").bytes.sum()[["MTE2", "MTE3"]].tolist() == [size, size]
    lines = -(-size // 128) * 128
    tracks = [group.tracks[pipe] for group in result.timeline.groups for pipe in (MTE2, MTE3)]
    written = sum(track.demand.hbm_written.sum() for track in tracks)
    read = sum(service.bytes for track in tracks for service in track.hbm) - written
    expected = {"streaming": (lines, lines), "empty": (lines, 0), "inputs": (0, 0)}[settings["l2_start"]]
    # HBM also reads to complete a line in which a store ends or starts.
    stores = (result.events["pipe"] == "MTE3").sum() * (size % 128 + settings["tile"] * 4 % 128 > 0)
    assert -1e-3 < read - expected[0] < stores * result.device.memory.partial_store_bytes + 1e-3
    assert written == pytest.approx(expected[1], abs=1e-3)


@given(kernels)
def test_times_are_the_same_every_run_and_with_or_without_data(settings):
    first = run(settings)
    for other in (run(settings), run(settings, data=True)):
        assert other.task_us == first.task_us
        assert times(other.timeline) == times(first.timeline)


def assert_grouping_is_exact(result):
    alone = [
        replace(program, cores=[core], operands=program.operands[[row]])
        for program in result.programs
        for row, core in enumerate(program.cores)
    ]
    orders = [order_of(program, auto_sync=True) for program in alone]
    timeline = simulate(alone, orders, GmAccesses.of(alone, result.arrays), result.device, result.conditions)
    assert len(timeline.groups) == result.cores
    separate = times(timeline)
    for core, grouped in times(result.timeline).items():
        np.testing.assert_allclose(grouped, separate[core], rtol=1e-9)


@given(kernels)
def test_a_group_has_the_times_that_its_cores_have_when_simulated_one_by_one(settings):
    assert_grouping_is_exact(run(settings))


@pytest.mark.parametrize("buffers", [1, 2])
@pytest.mark.parametrize("tokens", [4096, 4000])
def test_grouping_is_exact_at_full_size(tokens, buffers):
    assert_grouping_is_exact(pm.run("hc_post", tokens=tokens, buffers=buffers, l2_start="empty", data=False))


def test_two_buffers_overlap_load_compute_and_store_and_one_is_slower():
    single, double = (run_stream(20 * 8192, 8192, buffers, calls=6) for buffers in (1, 2))
    assert single.task_us > 1.3 * double.task_us

    def most_pipes_at_once(events):
        events = events[events["pipe"] != "S"]
        return max(events[(events.start <= t) & (t < events.end)]["pipe"].nunique() for t in events.start)

    assert most_pipes_at_once(double.events) == 3
    assert most_pipes_at_once(single.events) == 2


@pytest.mark.parametrize("buffers", [1, 2])
def test_more_cores_and_larger_tiles_never_cost_much(buffers):
    by_cores = [
        run_stream(cores * 16 * 4096, 4096, buffers, 3, cores=cores).task_us / cores for cores in range(1, 65, 3)
    ]
    by_tile = [run_stream(3 << 21, tile, buffers, 3, cores=64).task_us for tile in (512, 1024, 2048, 3072, 4096, 6144)]
    for series in (by_cores, by_tile):
        assert all(later < 1.02 * earlier for earlier, later in pairwise(series))
        assert series[-1] < 0.7 * series[0]


def device_with(tmp_path, parent, **memory):
    path = tmp_path / f"{len(list(tmp_path.iterdir()))}.toml"
    figures = "".join(f"{name} = {value}\n" for name, value in memory.items())
    path.write_text(f'format = 1\nextends = "{parent}"\n[memory]\n{figures}')
    return path


def test_a_faster_hbm_clears_its_queue_sooner(tmp_path):
    slow, fast = (load_device(name).memory for name in ("950pr", "950dt"))
    scaled = device_with(
        tmp_path, "950dt", queueing_rate=0, queueing_cycles=slow.queueing_cycles * slow.hbm_rate / fast.hbm_rate
    )
    derived, stated, unscaled = (
        run_stream(64 * 32 * 4096, 4096, 1, cores=64, device=device).task_us
        for device in ("950dt", scaled, device_with(tmp_path, "950dt", queueing_rate=0))
    )
    assert derived == pytest.approx(stated) and derived < 0.99 * unscaled


def test_stores_get_their_share_of_hbm_without_raising_its_rate(tmp_path):
    sharing, in_order = (
        run_stream(64 * 32 * 8192, 8192, 3, cores=64, device=device_with(tmp_path, "950pr", store_share=share))
        for share in (0.5, 0)
    )
    busy = [
        (stores.end - stores.start).mean()
        for stores in (r.events[r.events["pipe"] == "MTE3"] for r in (sharing, in_order))
    ]
    assert busy[0] < 0.8 * busy[1]
    assert sharing.task_us == pytest.approx(in_order.task_us, rel=0.01)
