"""Cores that order themselves by storing and polling flags in GM."""

import numpy as np
import pytest
from checks.support import Event, finding_of, marks, scratch, sync

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.engine.record import core_by_core, polling
from perfmodel.report.analysis.critical_path import critical_path_of

G, ALL = ac.GlobalTensor, ac.PipeID.PIPE_ALL
LINE, N = 16, 256
WAYS = ["scalar", "copy", "bypass"]


def flush(tensor):
    ac.data_cache_clean_and_invalid(ac.CacheLine.SINGLE_CACHE_LINE, tensor)


def raise_flag(way, flag, tile, value=1):
    if way == "copy":
        ac.duplicate(tile, value, 8)
        sync(Event.V_MTE3)
        ac.data_copy(flag, tile, 8)
        sync(Event.MTE3_V)
    elif way == "bypass":
        ac.write_gm_by_pass_dcache(flag, value)
    else:
        flag.set_value(0, value)
        flush(flag)


def look(way, flag, tile):
    if way == "copy":
        ac.data_copy(tile, flag, 8)
        sync(Event.MTE2_S)
        value = tile.get_value(0)
        sync(Event.S_MTE2)
        return value
    if way == "bypass":
        return ac.read_gm_by_pass_dcache(flag)
    flush(flag)
    return flag.get_value(0)


def await_flag(way, flag, tile, value=1):
    while look(way, flag, tile) < value:
        pass


def tiles():
    return scratch(N, 8, 8, dtype=ac.int32)


def zeros(count):
    return np.zeros(count, np.int32)


def complaints(run):
    return [finding for finding in run.reported if finding.kind != "assumed_timing"]


def store_data(tile, data, value):
    ac.duplicate(tile, value, N)
    sync(Event.V_MTE3)
    ac.data_copy(data, tile, N)  # at: store


def forward(tile, out, data):
    ac.data_copy(tile, data, N)  # at: load
    sync(Event.MTE2_MTE3)
    ac.data_copy(out, tile, N)


@pytest.fixture(params=["by source", "by spinning alone"])
def evidence(request, monkeypatch):
    if request.param != "by source":
        monkeypatch.setattr(core_by_core, "waiting_loop_here", lambda: None)


@pytest.mark.parametrize("writer", [0, 1])
@pytest.mark.parametrize("way", WAYS)
def test_a_flag_orders_only_what_has_finished_before_it(way, writer, evidence):
    def kernel(data, flag, out, repaired):
        tile, mine, theirs = tiles()
        if ac.get_block_idx() == writer:
            store_data(tile, G(data), 7)
            if repaired:
                ac.pipe_barrier(ALL)
            raise_flag(way, G(flag), mine)
        else:
            await_flag(way, G(flag), theirs)
            forward(tile, G(out), G(data))

    assert not complaints(pm.launch(kernel, zeros(N), zeros(8), out := zeros(N), True, cores=2))
    assert (out == 7).all()
    with pytest.raises(pm.KernelError) as caught:
        pm.launch(kernel, zeros(N), zeros(8), zeros(N), False, cores=2)
    assert [(f.kind, marks(f)) for f in caught.value.findings] == [("race", {"store", "load"})]


def fresh(kernel):
    """The kernel with a first step that clears its flags, so that it can be run twice on the same arrays."""

    def cleared(flags, *args):
        if ac.get_block_idx() == 0:
            for index in range(0, G(flags).get_size(), LINE):
                ac.write_gm_by_pass_dcache(flags + index, 0)
        ac.sync_all()
        kernel(flags, *args)

    return cleared


@pytest.mark.parametrize("writer", [0, 1])
@pytest.mark.parametrize("reads", [1, 2, 200])
@pytest.mark.parametrize("way", WAYS)
def test_a_read_that_does_not_wait_for_its_value_is_a_race(way, reads, writer):
    def kernel(flag, repaired):
        _, mine, theirs = tiles()
        if ac.get_block_idx() == writer:
            raise_flag(way, G(flag), mine)
        elif repaired:
            await_flag(way, G(flag), theirs)
        else:
            for _ in range(reads):
                look(way, G(flag), theirs)

    finding_of("race", fresh(kernel), zeros(LINE), at="", cores=2)


def test_a_search_through_another_cores_data_is_no_poll():
    def kernel(data, repaired):
        if ac.get_block_idx() == 0:
            store_data(tiles()[0], G(data), 7)
        if repaired:
            ac.sync_all()
        index = 0
        while ac.get_block_idx() and index < 9 and G(data).get_value(index) != 5:  # at: search
            index += 1

    finding_of("race", kernel, zeros(N), at="store search", cores=2)


@pytest.mark.parametrize("writer", [0, 1])
def test_a_poll_must_flush_each_time_round(writer, evidence):
    def kernel(flag, repaired):
        if ac.get_block_idx() == writer:
            raise_flag("scalar", G(flag), None)
        else:
            flush(G(flag))
            while not G(flag).get_value(0):  # at: poll
                if repaired:
                    flush(G(flag))

    finding_of("missing_flush", fresh(kernel), zeros(LINE), at="poll", says=["in the loop"], cores=2)


@pytest.mark.parametrize("unflushed", ["flag", "data", "stale"])
def test_scalar_stores_need_their_flushes_beside_the_flag(unflushed):
    def kernel(flag, data, repaired):
        if ac.get_block_idx() == 0:
            G(data).set_value(0, 5)  # at: data stale
            if repaired or unflushed != "data":
                flush(G(data))
            G(flag).set_value(0, 1)  # at: flag
            if repaired or unflushed != "flag":
                flush(G(flag))
        else:
            G(data).get_value(1)
            await_flag("scalar", G(flag), None)
            if repaired or unflushed != "stale":
                flush(G(data))
            assert G(data).get_value(0) == 5

    finding_of("missing_flush", fresh(kernel), zeros(LINE), zeros(LINE), at=unflushed, cores=2)


def chain(flags, data, way, order):
    tile, mine, theirs = tiles()
    place = order.index(int(ac.get_block_idx()))
    if place:
        await_flag(way, G(flags)[LINE * (place - 1)], theirs)
    ac.data_copy(tile, G(data), N)
    sync(Event.MTE2_V)
    ac.muls(tile, tile, 10, N)
    ac.adds(tile, tile, ac.get_block_idx() + 1, N)
    sync(Event.V_MTE3)
    ac.data_copy(G(data), tile, N)
    ac.pipe_barrier(ALL)
    raise_flag(way, G(flags)[LINE * place], mine)


@pytest.mark.parametrize("way", WAYS)
def test_order_and_time_pass_along_a_chain_of_cores(way, evidence):
    times = []
    for order in ([0], [1, 0], [0, 1], [2, 0, 3, 1]):
        run = pm.launch(chain, zeros(4 * LINE), data := zeros(N), way, order, cores=len(order))
        assert not complaints(run)
        assert (data == int("".join(str(core + 1) for core in order))).all()
        ends = {group.cores[0]: group.end for group in run.timeline.groups}
        assert sorted(ends, key=ends.get) == order
        times.append(run.timeline.cycles)
    assert times[1] == pytest.approx(times[2])
    assert times[3] - times[1] > 2 * (run.device.copies.load_hit_latency + 2 * run.device.copies.store_latency)


@pytest.mark.parametrize("way", WAYS)
def test_the_number_of_spins_does_not_show_in_the_time(way, monkeypatch):
    def cycles():
        return pm.launch(chain, zeros(4 * LINE), zeros(N), way, [2, 1, 0], cores=3).timeline.cycles

    usual = cycles()
    monkeypatch.setattr(polling, "_READS_IN_WAITING_LOOP", 20)
    assert cycles() == usual


@pytest.mark.parametrize("way", WAYS)
def test_a_counter_orders_each_tile_after_its_own_store_and_no_later_one(way):
    def kernel(flag, data, out, repaired):
        tile, mine, theirs = tiles()
        for index in range(4):
            if ac.get_block_idx() == 0:
                store_data(tile, G(data)[index * N], index)
                ac.pipe_barrier(ALL)
                raise_flag(way, G(flag), mine, index + 1)
            else:
                await_flag(way, G(flag), theirs, index + repaired)
                forward(tile, G(out)[index * N], G(data)[index * N])
                ac.pipe_barrier(ALL)

    finding_of("race", fresh(kernel), zeros(LINE), zeros(4 * N), zeros(4 * N), at="store load", cores=2)


@pytest.mark.parametrize("way", WAYS)
def test_a_buffer_may_be_used_again_only_after_its_reader_has_answered(way):
    def kernel(flags, data, out, repaired):
        (tile, mine, theirs), full, free = tiles(), G(flags), G(flags)[LINE]
        for turn in range(1, 4):
            if ac.get_block_idx() == 0:
                store_data(tile, G(data), turn)
                ac.pipe_barrier(ALL)
                raise_flag(way, full, mine, turn)
                await_flag(way, free, theirs, turn * repaired)
            else:
                await_flag(way, full, theirs, turn)
                forward(tile, G(out)[(turn - 1) * N], G(data))
                ac.pipe_barrier(ALL)
                raise_flag(way, free, mine, turn)

    out = zeros(3 * N)
    assert not complaints(pm.launch(kernel, zeros(2 * LINE), zeros(N), out, True, cores=2))
    assert (out == np.repeat([1, 2, 3], N)).all()
    finding_of("race", fresh(kernel), zeros(2 * LINE), zeros(N), out, at="store load", cores=2)


@pytest.mark.parametrize("summed_by", ["scalar", "vector"])
def test_a_barrier_made_of_one_flag_for_each_core(summed_by):
    def kernel(flags, data, out, repaired):
        tile, mine, every, work, total = scratch(N, 8, 64, 64, 8, dtype=ac.float32)
        core, cores = ac.get_block_idx(), ac.get_block_num()
        store_data(tile, G(data)[core * N], core)
        ac.pipe_barrier(ALL)
        raise_flag("copy", G(flags)[8 * core], mine)
        while repaired:
            ac.data_copy(every, G(flags), 8 * cores)
            ac.pipe_barrier(ALL)
            if summed_by == "vector":
                ac.reduce_sum(total, every, work, 8 * cores)
                sync(Event.V_S)
                count = total.get_value(0) / 8
            else:
                count = sum(every.get_value(8 * other) for other in range(cores))
            ac.pipe_barrier(ALL)
            if count == cores:
                break
        forward(tile, G(out)[core * N], G(data)[(core + 1) % cores * N])

    arrays = [np.zeros(size, np.float32) for size in (64, 5 * N, 5 * N)]
    assert not complaints(pm.launch(kernel, *arrays, True, cores=5))
    assert (arrays[2] == np.repeat([1, 2, 3, 4, 0], N)).all()
    with pytest.raises(pm.KernelError, match="race"):
        pm.launch(kernel, *arrays, False, cores=5)


@pytest.mark.parametrize("way", WAYS)
def test_each_round_of_a_counting_barrier_takes_about_as_long_as_the_first(way):
    def kernel(flags, rounds):
        _, mine, theirs = tiles()
        for count in range(1, rounds + 1):
            raise_flag(way, G(flags)[LINE * ac.get_block_idx()], mine, count)
            for core in range(8):
                await_flag(way, G(flags)[LINE * core], theirs, count)

    one, three = (pm.launch(kernel, zeros(8 * LINE), rounds, cores=8).timeline.cycles for rounds in (1, 3))
    assert 2 * one < three < 3 * one


def test_a_store_must_come_after_every_reader_and_not_just_the_last():
    def kernel(flags, data, repaired):
        (tile, mine, theirs), core = tiles(), ac.get_block_idx()
        if core < 2:
            ac.data_copy(tile, G(data), N)  # at: load
            ac.pipe_barrier(ALL)
            raise_flag("scalar", G(flags)[LINE * core], mine)
        else:
            for reader in range(not repaired, 2):
                await_flag("scalar", G(flags)[LINE * reader], theirs)
            store_data(tile, G(data), 1)

    assert finding_of("race", fresh(kernel), zeros(2 * LINE), zeros(N), at="load store", cores=3).cores == (0, 2)


def test_two_cores_that_each_store_before_they_poll():
    def kernel(flags):
        first, second = G(flags), G(flags)[LINE]
        if ac.get_block_idx():
            raise_flag("scalar", second, None)
            seen = first.get_value(0)
            while seen != 1:
                flush(first)
                seen = first.get_value(0)
        else:
            raise_flag("scalar", first, None)
            for _ in range(1000):
                flush(second)
                if second.get_value(0):
                    break

    assert not complaints(pm.launch(kernel, zeros(2 * LINE), cores=2))


def test_a_flag_that_nobody_sets_is_a_deadlock():
    def kernel(flag, repaired):
        if ac.get_block_idx() == 0:
            raise_flag("scalar", G(flag), None, 1 + repaired)
        while ac.get_block_idx() and look("scalar", G(flag), None) != 2:
            pass

    finding_of("deadlock", fresh(kernel), zeros(LINE), at="", says=["polls a flag"], cores=3)


def test_the_critical_path_crosses_to_the_core_that_set_the_flag():
    run = pm.launch(chain, zeros(4 * LINE), zeros(N), "copy", [2, 0, 1], cores=3)
    steps = critical_path_of(run.timeline).steps
    assert list(dict.fromkeys(step.group.cores[0] for step in steps)) == [2, 0, 1]
    assert all(step.start <= step.end for step in steps) and "chain" in str(run)
