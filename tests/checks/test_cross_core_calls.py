"""The calls that order cores: hardware flags, the library's flags in a workspace, and scalar atomics."""

import numpy as np
import pytest
from checks.support import Event, finding_of, marks, scratch, sync
from checks.test_polled_flags import ALL, G, N, complaints, flush, forward, store_data, zeros

import perfmodel as pm
from perfmodel import ascendc as ac

S, MTE2, V, MTE3 = (ac.PipeID[f"PIPE_{name}"] for name in ("S", "MTE2", "V", "MTE3"))


def swap(data, out, meet, partner=lambda core: (core + 1) % ac.get_block_num()):
    """Each core stores its index, meets the others, and forwards what its partner stored."""
    (mine, theirs, flags), core = scratch(N, N, 72, dtype=ac.int32), ac.get_block_idx()
    store_data(mine, G(data)[core * N], core)
    meet(flags)
    forward(theirs, G(out)[core * N], G(data)[partner(core) * N])


def finding_with_workspace(kind, kernel, count, *args, cores):
    """As `finding_of`, for a first argument that the host does not clear."""

    def run(repaired):
        job = pm.Job(kernel, (pm.Workspace("spare", (count,), ac.int32), *args, repaired), cores=cores)
        return pm.run(pm.workload(lambda device: job), verify=False)

    assert not complaints(run(True))
    with pytest.raises(pm.KernelError) as caught:
        run(False)
    return next(finding for finding in caught.value.findings if finding.kind == kind)


def races_unless_repaired(kernel, *args, expected):
    out = zeros(4 * N)
    pm.launch(kernel, zeros(4 * N), out, *args, True, cores=4)
    assert out[::N].tolist() == expected
    finding_of("race", kernel, zeros(4 * N), out, *args, at="store load", cores=4)


@pytest.mark.parametrize(
    ("right", "wrong"), [((MTE3, S), (V, S)), ((MTE3, MTE2), (MTE3, V)), ((MTE3, S), (MTE3, MTE3))]
)
def test_a_hardware_flag_orders_the_pipes_that_it_names(right, wrong):
    def kernel(data, out, repaired):
        setter, waiter = right if repaired else wrong
        swap(data, out, lambda _: (ac.cross_core_set_flag(3, 0, setter), ac.cross_core_wait_flag(3, 0, waiter)))

    races_unless_repaired(kernel, expected=[1, 2, 3, 0])


def test_a_wait_on_one_pipe_passes_to_another_by_a_flag():
    def kernel(data, out, repaired):
        def meet(_):
            ac.cross_core_set_flag(0, 0, MTE3)
            ac.cross_core_wait_flag(0, 0, V)
            sync(Event.V_MTE2 if repaired else Event.V_MTE3)

        swap(data, out, meet)

    races_unless_repaired(kernel, expected=[1, 2, 3, 0])


def test_one_pipe_can_wait_for_a_flag_that_another_sets_later():
    def kernel(data, out, repaired):
        waiter = MTE2 if repaired else V
        swap(data, out, lambda _: (ac.cross_core_wait_flag(3, 0, waiter), ac.cross_core_set_flag(3, 0, MTE3)))

    races_unless_repaired(kernel, expected=[1, 2, 3, 0])


@pytest.mark.parametrize(("setter", "kind"), [(MTE2, "deadlock"), (MTE3, "unsupported")])
def test_a_signal_behind_a_wait_is_a_deadlock_only_if_the_wait_holds_it(setter, kind):
    def kernel():
        first = int(ac.get_block_idx())
        ac.cross_core_set_flag(first, 0, V)
        ac.cross_core_wait_flag(first, 0, MTE2)
        ac.cross_core_set_flag(1 - first, 0, setter)
        ac.cross_core_wait_flag(1 - first)

    with pytest.raises(pm.KernelError) as error:
        pm.launch(kernel, cores=2)
    assert {finding.kind for finding in error.value.findings} == {kind}


def test_a_pipe_cannot_set_the_flag_that_it_waits_for():
    with pytest.raises(pm.KernelError, match=r"deadlock.*cross-core flag 2, which this core has not set"):
        pm.launch(lambda: (ac.cross_core_wait_flag(2, 0, V), ac.cross_core_set_flag(2, 0, V)), cores=2)


def test_mode_1_orders_only_the_two_cores_of_a_pair():
    def kernel(data, out, repaired):
        def meet(_):
            ac.cross_core_set_flag(0, 1, MTE3)
            ac.cross_core_wait_flag(0, 1)

        swap(data, out, meet, lambda core: core ^ (1 if repaired else 2))

    races_unless_repaired(kernel, expected=[1, 0, 3, 2])


def test_sync_all_with_a_config_orders_its_two_pipes():
    def kernel(data, out, repaired):
        swap(data, out, lambda _: ac.sync_all(config=ac.SyncAllConfig(MTE3 if repaired else MTE2, MTE2)))

    races_unless_repaired(kernel, expected=[1, 2, 3, 0])


def test_work_between_a_set_and_its_wait_hides_the_delay():
    def kernel(work_first):
        (tile,) = scratch(16384)
        for step in ("work", "set") if work_first else ("set", "work"):
            ac.duplicate(tile, 1.0, 16384) if step == "work" else ac.cross_core_set_flag(0, 0, V)
        ac.cross_core_wait_flag(0)

    late, early = (pm.launch(kernel, work_first, cores=32).timeline for work_first in (True, False))
    assert late.cycles - early.cycles > 200
    last_start = max(group.start for group in early.groups)
    assert min(group.end for group in early.groups) > last_start + early.device.launch.sync_all_cycles


@pytest.mark.parametrize("mistake", ["absent", "other id"])
def test_a_flag_that_a_core_never_sets_is_a_deadlock(mistake):
    def kernel(repaired):
        if repaired or ac.get_block_idx() != 2:
            ac.cross_core_set_flag(5, 0, MTE3)
        elif mistake == "other id":
            ac.cross_core_set_flag(6, 0, MTE3)
        ac.cross_core_wait_flag(5)  # at: wait

    finding_of("deadlock", kernel, at="wait", says=["flag 5", "core(s) 2 "], cores=4)


def test_flags_have_sixteen_ids_and_count_to_fifteen():
    def ids(repaired):
        ac.cross_core_set_flag(16 - repaired, 0, MTE3)  # at: set

    def counts(repaired):
        for _ in range(16 - repaired):
            ac.cross_core_set_flag(0, 0, MTE3)  # at: set

    finding_of("field_overflow", ids, at="set", cores=2)
    finding_of("queue_misuse", counts, at="set", says=["holds 15"], cores=2)


def test_the_modes_for_cube_cores_are_refused():
    with pytest.raises(pm.KernelError, match=r"unsupported.*mode 2"):
        pm.launch(lambda: ac.cross_core_set_flag(0, 2, MTE3), cores=2)


def test_the_software_sync_all_orders_only_the_cores_that_it_is_among():
    def kernel(data, out, workspace, repaired):
        def meet(flags):
            for _ in range(2 * int(ac.get_block_idx() < 3)):
                ac.sync_all(G(workspace), flags, 3)

        if ac.get_block_idx() < 3 or not repaired:
            swap(data, out, meet, lambda core: (core + 1) % (4 - repaired))

    races_unless_repaired(kernel, zeros(32), expected=[1, 2, 0, 0])


@pytest.mark.parametrize("call", ["sync_all", "ib_set"])
@pytest.mark.parametrize("contents", ["ones", "nothing"])
def test_a_workspace_for_flags_must_be_zero(call, contents):
    def kernel(workspace, repaired):
        (flags,) = scratch(16, dtype=ac.int32)
        if ac.get_block_idx() == 0 and (repaired or contents == "ones"):
            ac.duplicate(flags, 1 - repaired, 16)
            sync(Event.V_MTE3)
            ac.data_copy(G(workspace), flags, 16)
        ac.sync_all()
        ac.sync_all(G(workspace), flags) if call == "sync_all" else ac.ib_set(
            G(workspace), flags, ac.get_block_idx(), 0
        )

    assert "clear them first" in finding_with_workspace("undefined_output", kernel, 16, cores=2).message


def test_a_workspace_needs_a_block_for_each_core():
    def kernel(workspace, repaired):
        ac.sync_all(G(workspace), scratch(32, dtype=ac.int32)[0], 4 - repaired)  # at: call

    finding_of("out_of_bounds", kernel, zeros(24), at="call", cores=4)


def test_ib_wait_is_ordered_after_the_ib_set_that_it_names():
    def kernel(data, out, workspace, repaired):
        def meet(flags):
            core = ac.get_block_idx()
            for _ in range(3):
                ac.ib_set(G(workspace), flags, core, 1)
                ac.ib_wait(G(workspace), flags, (core + 1) % 4 if repaired else core, 1)

        swap(data, out, meet)

    races_unless_repaired(kernel, zeros(64), expected=[1, 2, 3, 0])


def test_a_second_ib_set_waits_until_the_first_has_been_taken():
    def kernel(workspace, repaired):
        (flags,) = scratch(8, dtype=ac.int32)
        for _ in range(2 if ac.get_block_idx() == 0 else repaired):
            (ac.ib_wait if ac.get_block_idx() else ac.ib_set)(G(workspace), flags, 0, 0)  # at: set

    finding_of("deadlock", kernel, zeros(16), at="set", says=["ib_set", "lowered"], cores=2)


def in_turns(data, workspace, mistake, repaired):
    tile, flags = scratch(N, 32, dtype=ac.int32)
    if repaired or mistake != "no init":
        ac.init_determine_compute_workspace(G(workspace), flags)
    for _ in range(2):
        ac.wait_pre_block(G(workspace), flags)  # at: wait
        if early := not repaired and mistake == "early":
            ac.notify_next_block(G(workspace), flags)
        ac.data_copy(tile, G(data), N)
        sync(Event.MTE2_V)
        ac.muls(tile, tile, 10, N)
        ac.adds(tile, tile, ac.get_block_idx() + 1, N)
        sync(Event.V_MTE3)
        ac.data_copy(G(data), tile, N)  # at: store
        if not early:
            ac.notify_next_block(G(workspace), flags)


def test_cores_take_turns_in_the_order_of_their_indices():
    data = zeros(N)
    assert not complaints(pm.launch(in_turns, data, np.ones(24, np.int32), "", True, cores=3))
    assert (data == 123123).all()
    finding_of("deadlock", in_turns, data, zeros(24), "no init", at="wait", says=["init_determine"], cores=3)
    with pytest.raises(pm.KernelError, match="race"):
        pm.launch(in_turns, data, zeros(24), "early", False, cores=3)


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64, np.uint64, np.float32])
@pytest.mark.parametrize(("call", "reduction"), [("add", np.sum), ("max", np.max), ("min", np.min)])
def test_scalar_atomics_combine_every_cores_value(call, reduction, dtype):
    def kernel(x, y):
        getattr(ac, f"atomic_{call}")(y + 1, G(x).get_value(ac.get_block_idx()))

    x, y = np.array([9, -4, 30, 2]).astype(dtype), np.full(2, 5, dtype)
    assert not complaints(pm.launch(kernel, x, y, cores=4))
    assert y.tolist() == [5, reduction(np.append(x, dtype(5))).astype(dtype)]


def test_a_shared_counter_gives_each_ticket_once():
    def kernel(counter, owners):
        while (ticket := ac.atomic_add(counter, 1)) < 12:
            ac.write_gm_by_pass_dcache(owners + ticket, ac.get_block_idx() + 1)

    assert not complaints(pm.launch(kernel, counter := zeros(1), owners := zeros(12), cores=4))
    assert counter[0] == 16 and np.bincount(owners).tolist() == [0, 3, 3, 3, 3]


def test_the_last_core_to_count_itself_in_comes_after_the_others():
    def kernel(data, out, counter, repaired):
        mine, theirs = scratch(N, N, dtype=ac.int32)
        store_data(mine, G(data)[ac.get_block_idx() * N], ac.get_block_idx())
        if repaired:
            ac.pipe_barrier(ALL)
        for core in range(4 * (ac.atomic_add(counter, 1) % 4 == 3)):
            forward(theirs, G(out)[core * N], G(data)[core * N])
            ac.pipe_barrier(ALL)

    races_unless_repaired(kernel, zeros(1), expected=[0, 1, 2, 3])


def test_counting_in_orders_nothing_until_the_count_is_polled():
    def kernel(data, out, counter, repaired):
        def meet(_):
            ac.pipe_barrier(ALL)
            ac.atomic_add(counter, 1)
            while repaired and ac.read_gm_by_pass_dcache(counter) % 4:
                pass

        swap(data, out, meet, lambda core: 0)

    races_unless_repaired(kernel, zeros(1), expected=[0, 0, 0, 0])


def test_a_lock_orders_the_cores_that_take_it():
    def kernel(lock, total, repaired):
        for _ in range(2):
            while ac.atomic_cas(lock, 0, 1):
                pass
            G(total).set_value(0, G(total).get_value(0) + 1)  # at: update
            if repaired:
                flush(G(total))
            assert ac.atomic_exch(lock, 0) == 1

    total = zeros(1)
    assert not complaints(pm.launch(kernel, np.zeros(1, np.uint32), total, True, cores=32))
    assert total[0] == 64
    finding_of("missing_flush", kernel, np.zeros(1, np.uint32), total, at="update", cores=5)


def test_an_atomic_needs_its_element_cleared_flushed_and_ordered():
    def kernel(total, mistake, repaired):
        if ac.get_block_idx() == 0 and (repaired or mistake != "undefined_output"):
            G(total).set_value(0, 0)
            if repaired or mistake != "missing_flush":
                flush(G(total))
        if repaired or mistake != "race":
            ac.sync_all()
        ac.atomic_add(total, 1)  # at: add

    for mistake in ("undefined_output", "missing_flush", "race"):
        assert "add" in marks(finding_with_workspace(mistake, kernel, 1, mistake, cores=3))


def test_floats_that_are_added_atomically_round_in_no_fixed_order():
    run = pm.launch(lambda y: ac.atomic_add(y, 0.1 + ac.get_block_idx()), np.zeros(1, np.float32), cores=4)
    assert [finding.kind for finding in complaints(run)] == ["atomic_order"]


def test_stores_past_the_cache_may_share_a_line():
    def kernel(y, bypass):
        ac.data_cache_preload(G(y), 0)
        ac.write_gm_by_pass_dcache(y + ac.get_block_idx(), 3) if bypass else G(y).set_value(ac.get_block_idx(), 3)

    y = zeros(4)
    assert not complaints(pm.launch(kernel, y, True, cores=4)) and (y == 3).all()
    with pytest.raises(pm.KernelError, match="shared_cache_line"):
        pm.launch(kernel, y, False, cores=4)
