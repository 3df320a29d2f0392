"""What queues take and order on mutexes and on flags."""

import itertools

import numpy as np
import pytest
from checks.support import Event, finding_of, marks, ramp
from hypothesis import given
from hypothesis import strategies as st

import perfmodel as pm
from perfmodel import ascendc as ac

GM, VECIN, VECOUT, VECCALC = (ac.TPosition[name] for name in ("GM", "VECIN", "VECOUT", "VECCALC"))
LOAD, COMPUTE, STORE = ac.PipeID.PIPE_MTE2, ac.PipeID.PIPE_V, ac.PipeID.PIPE_MTE3
IN_UB = (VECIN, VECOUT, VECCALC)


def with_slots(queue, slots=1, source=None):
    (source or ac.get_tpipe_ptr()).init_buffer(queue, slots, 256)
    return queue


def fetch(queue, x, *step):
    tile = queue.alloc_tensor(ac.float32)
    ac.data_copy(tile, ac.GlobalTensor(x), 64)
    queue.enque(tile, *step)
    return queue.deque(ac.float32, *step)


def send(queue, tile, y, *step):
    queue.enque(tile, *step)
    ac.data_copy(ac.GlobalTensor(y), queue.deque(ac.float32, *step), 64)
    queue.free_tensor(tile)


def summed(x, y, inputs, slots, tiles):
    ac.TPipe()
    inboxes, outbox = [with_slots(ac.TQue(VECIN), slots) for _ in range(inputs)], with_slots(ac.TQue(VECOUT), slots)
    for index in range(tiles):
        total = outbox.alloc_tensor(ac.float32)
        ac.duplicate(total, 0.0, 64)
        for inbox in inboxes:
            tile = fetch(inbox, x + 64 * index)
            ac.add(total, total, tile, 64)
            inbox.free_tensor(tile)
        send(outbox, total, y + 64 * index)


def kinds_of(kernel, *args, **options):
    try:
        return {finding.kind for finding in pm.launch(kernel, *args, **options).reported}
    except pm.KernelError as error:
        return {finding.kind for finding in error.findings}


@given(inputs=st.integers(1, 7), slots=st.integers(1, 5))
def test_each_mechanism_has_its_own_limit_and_within_both_the_same_time(inputs, slots, flag_device):
    times = []
    for device, is_legal in (("950pr", (inputs + 1) * slots <= 28), (flag_device, inputs * slots <= 8)):
        x, y = ramp(6, 64), np.zeros((6, 64), np.float32)
        if is_legal:
            times.append(pm.launch(summed, x, y, inputs, slots, 6, device=device).task_us)
            assert (y == inputs * x).all()
        else:
            assert kinds_of(summed, x, y, inputs, slots, 6, device=device) == {"queue_misuse"}
    assert times == pytest.approx(times[::-1], rel=1e-3)


def own_ids(count):
    for _ in range(count):
        ac.alloc_mutex_id()


def pool_of(count):
    ac.get_tpipe_ptr().init_buf_pool(ac.TBufPool(VECCALC, count), 32)


def two_consumers(count):
    with_slots(ac.TQue(VECIN, 1, ac.TQueConfig(consumer_size=2, consumer=(VECIN, VECOUT))), count // 2)


@pytest.mark.parametrize("take", [own_ids, pool_of, two_consumers])
def test_slots_share_the_mutex_ids_with(take):
    def kernel(repaired):
        pipe = ac.TPipe()
        take(10)
        for _ in range(20):
            pipe.init_buffer(ac.TBuf(), 32)
        pipe.init_buffer(ac.TQue(VECIN), 18 if repaired else 19, 32)  # at: init

    finding_of("queue_misuse", kernel, at="init", says=["needs 19 of all 28 mutex ids, and 18 are left"])


def test_a_tpipe_has_64_slots():
    def kernel(repaired):
        pipe = ac.TPipe()
        for _ in range(64 if repaired else 65):
            pipe.init_buffer(ac.TBuf(), 32)  # at: init

    finding_of("queue_misuse", kernel, at="init", says=["a TPipe has 64"])


@pytest.mark.parametrize("start_again", [ac.TPipe.reset, lambda _: ac.TPipe(), lambda p: (p.destroy(), p.init())])
def test_starting_again_gives_all_ids_back(start_again):
    def kernel():
        pipe = ac.TPipe()
        with_slots(ac.TQue(VECIN), 27)
        assert (pipe.alloc_mutex_id(), pipe.alloc_event_id(), pipe.fetch_event_id()) == (27, 0, 1)
        start_again(pipe)
        assert (ac.alloc_mutex_id(), ac.get_tpipe_ptr().fetch_event_id()) == (0, 0)

    assert not kinds_of(kernel)


def test_pools_that_share_bytes_share_ids_and_can_be_reset_often():
    def kernel(x, y):
        pipe, pools = ac.TPipe(), [ac.TBufPool(VECCALC, 20), ac.TBufPool(VECCALC, 20)]
        pipe.init_buf_pool(pools[0], 8192)
        pipe.init_buf_pool(pools[1], 8192, pools[0])
        for index in range(6):
            queue = with_slots(ac.TQueBind(VECIN, VECOUT, 1), 20, pools[index % 2])
            send(queue, fetch(queue, x + 64 * index), y + 64 * index)
            pools[index % 2].reset()

    y = np.zeros((6, 64), np.float32)
    assert not {finding.kind for finding in pm.launch(kernel, ramp(6, 64), y).findings} - {"idle_cores"}
    assert (y == ramp(6, 64)).all()


def test_a_kernels_flag_meets_a_queues_only_on_flags(flag_device):
    def kernel(repaired):
        pipe = ac.TPipe()
        queue = with_slots(ac.TQue(VECIN))
        queue.free_tensor(queue.alloc_tensor(ac.float32))  # at: free
        event = pipe.fetch_event_id(Event.V_MTE2) if repaired else 0
        ac.set_flag(Event.V_MTE2, event)  # at: set
        ac.wait_flag(Event.V_MTE2, event)

    finding_of("queue_misuse", kernel, at="free set", says=["a queue uses this id"], device=flag_device)
    assert not kinds_of(kernel, False)


def test_a_hand_chosen_mutex_that_a_slot_has():
    def kernel(repaired):
        ac.TPipe()
        queue = with_slots(ac.TQue(VECIN))
        mutex = ac.alloc_mutex_id() if repaired else 0
        ac.Mutex.lock(mutex, COMPUTE)  # at: lock
        queue.free_tensor(queue.alloc_tensor(ac.float32))  # at: alloc
        ac.Mutex.unlock(mutex, COMPUTE)

    finding_of("deadlock", kernel, at="lock alloc", says=["mutex 0", "alloc_mutex_id"])


def test_a_mutex_left_locked():
    def kernel(repaired):
        ac.Mutex.lock(3, LOAD)  # at: lock
        if repaired:
            ac.Mutex.unlock(3, LOAD)

    finding_of("queue_misuse", kernel, at="lock", says=["mutex 3 is still locked"])


def test_a_mutex_does_not_order_a_pipe_with_itself():
    def kernel(x, repaired):
        tile = ac.LocalMemAllocator().alloc(ac.float32, 64)
        for _ in range(2):
            ac.Mutex.lock(0, LOAD)
            ac.data_copy(tile, ac.GlobalTensor(x), 64)  # at: load
            ac.Mutex.unlock(0, LOAD)
            if repaired:
                ac.pipe_barrier(LOAD)

    finding_of("race", kernel, ramp(64), at="load", says=["PIPE_MTE2"])


def test_a_lock_that_does_not_block_orders_nothing():
    def kernel(x, y, repaired):
        tile = ac.LocalMemAllocator().alloc(ac.float32, 64)
        ac.Mutex.lock(0, LOAD, blocking=False)
        ac.data_copy(tile, ac.GlobalTensor(x), 64)  # at: load
        ac.Mutex.unlock(0, LOAD)
        ac.Mutex.lock(0, STORE, blocking=repaired)
        ac.data_copy(ac.GlobalTensor(y), tile, 64)  # at: store
        ac.Mutex.unlock(0, STORE)

    finding_of("race", kernel, ramp(64), ramp(64), at="load store")


def test_a_queue_waits_for_a_pipe_that_a_flag_holds():
    def kernel(x, y, repaired):
        ac.TPipe()
        queue = with_slots(ac.TQueBind(VECIN, VECOUT, 1))
        ac.wait_flag(Event.V_MTE2 if repaired else Event.MTE3_MTE2)  # at: wait
        send(queue, fetch(queue, x), y)
        ac.set_flag(Event.V_MTE2 if repaired else Event.MTE3_MTE2)

    y = np.zeros(64, np.float32)
    finding_of("deadlock", kernel, ramp(64), y, at="wait", says=["MTE3 waits in deque for mutex 0"])
    assert (y == ramp(64)).all()


def copied(x, y, make, doubles):
    ac.TPipe()
    queue = with_slots(make())
    for index in range(2):
        tile = fetch(queue, x + 64 * index)
        if doubles:
            ac.muls(tile, tile, 2.0, 64)
        ac.data_copy(ac.GlobalTensor(y + 64 * index), tile, 64)
        queue.free_tensor(tile)


@pytest.mark.parametrize("pair", [None, *itertools.product(IN_UB, IN_UB)], ids=str)
def test_every_queue_within_ub_joins_the_two_copies_and_not_the_vector_pipe(pair, flag_device):
    def make():
        return ac.TQueBind(*pair, 1) if pair else ac.TQue(VECCALC, 1)

    for device in ("950pr", flag_device):
        y = np.zeros(128, np.float32)
        assert not kinds_of(copied, ramp(128), y, make, False, device=device)
        assert (y == ramp(128)).all()
        assert kinds_of(copied, ramp(128), y, make, True, device=device) == {"race"}


@pytest.mark.parametrize("position", IN_UB)
def test_every_queue_from_or_to_gm_meets_the_vector_pipe(position):
    def kernel(x, y):
        ac.TPipe()
        inbox, outbox = with_slots(ac.TQueBind(GM, position, 1)), with_slots(ac.TQueBind(position, GM, 1))
        for index in range(2):
            tile, result = fetch(inbox, x + 64 * index), outbox.alloc_tensor(ac.float32)
            ac.muls(result, tile, 2.0, 64)
            inbox.free_tensor(tile)
            send(outbox, result, y + 64 * index)

    assert not kinds_of(kernel, ramp(128), ramp(128))


def in_place(x, y, before, after):
    ac.TPipe()
    queue = with_slots(ac.TQueBind(VECIN, VECOUT, 1))
    for index in range(2):
        tile = fetch(queue, x + 64 * index, *before)
        ac.muls(tile, tile, 2.0, 64)
        send(queue, tile, y + 64 * index, *after)


@pytest.mark.parametrize(
    ("before", "after", "on_mutexes", "on_flags"),
    [
        ((GM, VECIN), (VECOUT, GM), set(), set()),
        ((VECIN, VECCALC), (VECCALC, VECOUT), set(), {"race"}),
        ((GM, VECCALC), (VECCALC, GM), {"race"}, set()),
        ((VECIN, VECOUT), (VECOUT, GM), {"race"}, {"race"}),
    ],
)
def test_the_pipes_that_named_positions_stand_for(before, after, on_mutexes, on_flags, flag_device):
    assert kinds_of(in_place, ramp(128), ramp(128), before, after) == on_mutexes
    assert kinds_of(in_place, ramp(128), ramp(128), before, after, device=flag_device) == on_flags


def test_a_slot_with_two_consumers_is_free_when_both_are_done():
    def kernel(x, y, repaired):
        ac.TPipe()
        config = ac.TQueConfig(consumer_size=2, consumer=(VECCALC, VECOUT)) if repaired else 0
        queue = with_slots(ac.TQueBind(GM, VECCALC, 1, config))
        for index in range(2):
            tile = queue.alloc_tensor(ac.float32)
            ac.data_copy(tile, ac.GlobalTensor(x + 64 * index), 64)  # at: load
            queue.enque(tile, VECIN, VECOUT)
            ac.data_copy(ac.GlobalTensor(y + 64 * index), queue.deque(ac.float32, VECIN, VECOUT), 64)  # at: store
            queue.free_tensor(tile)

    finding_of("race", kernel, ramp(128), ramp(128), at="load store")


def test_init_buffer_must_agree_with_the_config():
    def kernel(repaired):
        ac.TPipe().init_buffer(ac.TQue(VECIN, 1, ac.TQueConfig(buffer_number=1)), 1 if repaired else 2, 32)  # at: init

    finding_of("queue_misuse", kernel, at="init", says=["buffer_number 1"])


def test_depth_zero_takes_and_gives_tensors_in_place_in_any_order():
    def kernel(x, y):
        ac.TPipe()
        queue, tiles = with_slots(ac.TQueBind(), 2), [ac.LocalTensor(ac.float32), ac.LocalTensor(ac.float32)]
        for index, tile in enumerate(tiles):
            queue.alloc_tensor(tile)
            ac.data_copy(tile, ac.GlobalTensor(x + 64 * index), 64)
            queue.enque(tile)
        for index, tile in enumerate(reversed(tiles)):
            queue.deque(tile)
            ac.data_copy(ac.GlobalTensor(y + 64 * index), tile, 64)
            queue.free_tensor(tile)

    y = np.zeros((2, 64), np.float32)
    assert not kinds_of(kernel, ramp(2, 64), y)
    assert (y == ramp(2, 64)[::-1]).all()


def test_a_second_init_buffer_takes_new_ub_with_a_warning():
    def kernel():
        ac.TPipe()
        queue = with_slots(with_slots(ac.TQue(VECIN)))
        tile = queue.alloc_tensor(ac.float32)
        assert tile.address == 256
        queue.free_tensor(tile)

    (warning,) = pm.launch(kernel).reported
    assert "twice" in warning.message


def test_a_device_without_mutexes_refuses_them(flag_device):
    assert kinds_of(lambda: ac.Mutex.lock(0, LOAD), device=flag_device) == {"unsupported"}


def test_pyascs_spellings():
    def kernel():
        memory = ac.LocalMemAllocator(ac.Hardware.UB)
        tensors = [
            memory.alloc(VECIN, ac.float32, 8),
            memory.alloc(pos=VECOUT, data_type=ac.float16, tile_size=32),
            memory.alloc(ac.float32, 1),
            memory.alloc(dtype=ac.int8, tile_size=32, pos=VECIN),
        ]
        assert [(t.address, t.get_length()) for t in tensors] == [(0, 32), (32, 64), (96, 4), (128, 32)]
        pipe = ac.TPipe()
        for release in (
            lambda: pipe.release_event_id(0),
            lambda: pipe.release_event_id(0, Event.V_S),
            lambda: pipe.release_event_id(Event.V_S, 0),
            lambda: pipe.release_event_id(event=Event.V_S, id=0),
        ):
            assert pipe.alloc_event_id(event=Event.V_S) == 0
            release()
        queue, buffer = with_slots(ac.TQue(pos=VECIN, depth=1, mask=0)), ac.TBuf(pos=VECCALC)
        pipe.init_buffer(buf=buffer, num=64)
        tile = queue.alloc_tensor(dtype=ac.float32)
        tile.set_user_tag(7)
        queue.enque(tensor=tile)
        assert (queue.deque(dtype=ac.float32).get_user_tag(), buffer.alloc_tensor(ac.int8).get_size()) == (7, 64)
        queue.free_tensor(tensor=tile)

    assert not kinds_of(kernel)


@pytest.mark.parametrize("in_pool", [False, True])
def test_what_only_a_reset_orders_is_a_warning(in_pool):
    def kernel(x, y, repaired):
        source = pipe = ac.TPipe()
        if in_pool:
            pipe.init_buf_pool(source := ac.TBufPool(), 1024)
        queue = with_slots(ac.TQueBind(VECIN, VECOUT, 1), 1, source)
        send(queue, fetch(queue, x), y)
        if repaired:
            ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        source.reset()  # at: reset
        source.init_buffer(buffer := ac.TBuf(), 256)
        ac.duplicate(buffer.get(ac.float32), 0.0, 64)  # at: reuse

    y = np.zeros(64, np.float32)
    assert not pm.launch(kernel, ramp(64), y, True).reported
    (warning,) = pm.launch(kernel, ramp(64), y, False).reported
    assert (warning.kind, warning.severity, marks(warning)) == ("race", "warning", {"reset", "reuse"})
    assert (y == ramp(64)).all()


def test_the_first_slot_after_a_reset_waits_for_the_work_before_it():
    def kernel(x, y):
        pipe = ac.TPipe()
        for phase, slots in enumerate((3, 1)):
            inbox, outbox = with_slots(ac.TQue(VECIN), slots), with_slots(ac.TQue(VECOUT), slots)
            for index in range(3):
                tile, result = fetch(inbox, x), outbox.alloc_tensor(ac.float32)
                ac.muls(result, tile, 2.0, 64)
                inbox.free_tensor(tile)
                send(outbox, result, y + 64 * (3 * phase + index))
            pipe.reset()

    assert not kinds_of(kernel, ramp(64), ramp(6, 64))
