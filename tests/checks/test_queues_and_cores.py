"""Misuse of queues and flags, and races in global memory."""

import numpy as np
import pytest
from checks.support import Event, finding_of, marks, ramp, scratch, sync

import perfmodel as pm
from perfmodel import ascendc as ac


def queue(slots=2, depth=1):
    made = ac.TQue(ac.TPosition.VECIN, depth)
    ac.get_tpipe_ptr().init_buffer(made, slots, 256)
    return made


def cycle(inbox, tensor):
    inbox.enque(tensor)
    inbox.free_tensor(inbox.deque(ac.float32))


def no_free_slot(repaired):
    inbox = queue(slots=1 + repaired)
    first = inbox.alloc_tensor(ac.float32)  # at: first
    second = inbox.alloc_tensor(ac.float32)  # at: second
    inbox.free_tensor(first)
    inbox.free_tensor(second)


def beyond_depth(repaired):
    inbox = queue(depth=1 + repaired)
    inbox.enque(inbox.alloc_tensor(ac.float32))  # at: first
    inbox.enque(inbox.alloc_tensor(ac.float32))  # at: second
    for _ in range(2):
        inbox.free_tensor(inbox.deque(ac.float32))


def empty_deque(repaired):
    inbox = queue()
    tensor = inbox.alloc_tensor(ac.float32)
    if repaired:
        inbox.enque(tensor)
    inbox.free_tensor(inbox.deque(ac.float32))  # at: first second


def double_free(repaired):
    inbox = queue()
    tensor = inbox.alloc_tensor(ac.float32)
    inbox.free_tensor(tensor)  # at: first
    if not repaired:
        inbox.free_tensor(tensor)  # at: second


def foreign_tensor(repaired):
    inbox, other = queue(), queue()
    tensor = inbox.alloc_tensor(ac.float32)  # at: first
    (inbox if repaired else other).free_tensor(tensor)  # at: second


def too_many_ids(repaired):
    inbox = queue(slots=8 if repaired else 9)
    for _ in range(9):
        inbox.free_tensor(inbox.alloc_tensor(ac.float32))  # at: first second


def use_after_free(repaired):
    inbox = queue()
    tensor = inbox.alloc_tensor(ac.float32)
    if not repaired:
        inbox.free_tensor(tensor)  # at: first
    ac.muls(tensor, tensor, 2.0, 64)  # at: second
    inbox.free_tensor(tensor)


def freed_while_enqueued(repaired):
    inbox = queue()
    tensor = inbox.alloc_tensor(ac.float32)
    inbox.enque(tensor)  # at: first
    inbox.free_tensor(inbox.deque(ac.float32) if repaired else tensor)  # at: second


def left_in_queue(repaired):
    inbox = queue()
    inbox.enque(inbox.alloc_tensor(ac.float32))  # at: first second
    if repaired:
        inbox.free_tensor(inbox.deque(ac.float32))


def never_initialised(repaired):
    inbox = queue() if repaired else ac.TQue(ac.TPosition.VECIN, 1)
    cycle(inbox, inbox.alloc_tensor(ac.float32))  # at: first second


def too_many_slots(repaired):
    inbox = ac.TQue(ac.TPosition.VECIN, 1)
    ac.get_tpipe_ptr().init_buffer(inbox, 28 if repaired else 29, 32)  # at: first second


@pytest.mark.parametrize(
    "body",
    [
        no_free_slot,
        beyond_depth,
        empty_deque,
        double_free,
        foreign_tensor,
        use_after_free,
        never_initialised,
        too_many_slots,
    ],
)
def test_queue_misuse(body):
    def kernel(repaired):
        ac.TPipe()
        body(repaired)

    finding_of("queue_misuse", kernel, at="first second", says=["'inbox'"], cores=3)


@pytest.mark.parametrize(("body", "words"), [(freed_while_enqueued, "still in"), (left_in_queue, "left in")])
def test_a_missing_deque_is_a_fault_on_flags_and_a_warning_on_mutexes(body, words, flag_device):
    def kernel(repaired):
        ac.TPipe()
        body(repaired)

    finding_of("queue_misuse", kernel, at="first second", says=["'inbox'", words], device=flag_device)
    (warning,) = pm.launch(kernel, False).reported
    assert (warning.severity, marks(warning)) == ("warning", {"first", "second"})
    assert not pm.launch(kernel, True).reported


@pytest.mark.parametrize("depth", [1, 2])
def test_a_tensor_that_is_freed_in_its_queue_is_still_dequeued(depth):
    def kernel(repaired):
        ac.TPipe()
        inbox = queue(depth=depth)
        tensor = inbox.alloc_tensor(ac.float32)
        inbox.enque(tensor)
        if not repaired:
            inbox.free_tensor(tensor)  # at: first
        assert inbox.get_tensor_count_in_que() == 1
        again = inbox.deque(ac.float32)  # at: second
        if repaired:
            inbox.free_tensor(again)

    finding_of("queue_misuse", kernel, at="first second", says=["'inbox'", "already freed"])
    with pytest.raises(pm.KernelError) as survived:
        pm.launch(kernel, False, keep_going=True)
    assert survived.value.run is not None


def test_the_next_enque_replaces_a_freed_tensor_at_depth_one():
    def kernel():
        ac.TPipe()
        inbox = queue()
        tensor = inbox.alloc_tensor(ac.float32)
        inbox.enque(tensor)
        inbox.free_tensor(tensor)
        cycle(inbox, inbox.alloc_tensor(ac.float32))
        assert not inbox.has_tensor_in_que()

    assert [finding.severity for finding in pm.launch(kernel).reported] == ["warning"]


def test_more_than_eight_live_ids_matter_only_on_flags(flag_device):
    def kernel(repaired):
        ac.TPipe()
        too_many_ids(repaired)

    finding_of("queue_misuse", kernel, at="first", says=["V_MTE2"], device=flag_device)
    assert not pm.launch(kernel, False).reported


def test_tensor_never_freed_is_a_warning():
    def kernel():
        ac.TPipe()
        queue().alloc_tensor(ac.float32)  # at: alloc

    (warning,) = pm.launch(kernel).reported
    assert (warning.kind, warning.severity, marks(warning)) == ("queue_misuse", "warning", {"alloc"})


def test_flag_left_set():
    def kernel(repaired):
        ac.set_flag(Event.V_MTE2, 3)  # at: set
        if repaired:
            ac.wait_flag(Event.V_MTE2, 3)

    finding_of("queue_misuse", kernel, at="set", says=["V_MTE2 id 3"])


def test_flag_set_twice():
    def kernel(repaired):
        ac.set_flag(Event.V_MTE2, 0)  # at: first
        ac.set_flag(Event.V_MTE2, repaired)  # at: second
        ac.wait_flag(Event.V_MTE2, 0)
        ac.wait_flag(Event.V_MTE2, repaired)

    finding_of("queue_misuse", kernel, at="first second")


def test_a_wait_before_its_set_gives_the_devices_values():
    def kernel(x, y):
        (tile,) = scratch(64)
        ac.wait_flag(Event.MTE2_MTE3, 0)
        ac.data_copy(ac.GlobalTensor(y), tile, 64)
        ac.data_copy(tile, ac.GlobalTensor(x), 64)
        ac.set_flag(Event.MTE2_MTE3, 0)

    y = np.zeros(64, np.float32)
    pm.launch(kernel, ramp(64), y)
    assert (y == ramp(64)).all()


def test_overlapping_loads_on_one_pipe():
    def kernel(x, repaired):
        (tile,) = scratch(64)
        ac.data_copy(tile, ac.GlobalTensor(x), 64)  # at: first
        if repaired:
            ac.pipe_barrier(ac.PipeID.PIPE_MTE2)
        ac.data_copy(tile[56:], ac.GlobalTensor(x), 8)  # at: second

    finding_of("race", kernel, ramp(64), at="first second", says=["PIPE_MTE2"])


def loaded(x, count):
    (tile,) = scratch(count)
    ac.data_copy(tile, ac.GlobalTensor(x), count)
    sync(Event.MTE2_MTE3)
    return tile


def test_overlapping_stores_on_one_pipe():
    def kernel(x, y, repaired):
        tile = loaded(x, 16)
        ac.data_copy(ac.GlobalTensor(y), tile, 16)  # at: first
        if repaired:
            ac.pipe_barrier(ac.PipeID.PIPE_MTE3)
        ac.data_copy(ac.GlobalTensor(y)[12:], tile, 16)  # at: second

    finding_of("race", kernel, ramp(16), ramp(28), at="first second", says=["PIPE_MTE3", "element 12 of 'y'"])


def test_reload_of_a_cores_own_store():
    def kernel(x, y, repaired):
        tile = loaded(x, 16)
        ac.data_copy(ac.GlobalTensor(y), tile, 8)  # at: store
        if repaired:
            sync(Event.MTE3_MTE2)
        ac.data_copy(tile[8:], ac.GlobalTensor(y), 8)  # at: load

    finding_of("race", kernel, ramp(16), ramp(8), at="store load", says=["MTE3→MTE2"])


@pytest.mark.parametrize("data", [True, False])
def test_strided_stores_of_two_cores(data):
    def kernel(x, y, repaired):
        columns = ac.DataCopyExtParams(4, 20 if repaired else 24, 0, 20 if repaired else 16)
        ac.data_copy_pad(ac.GlobalTensor(y)[5 * ac.get_block_idx() :], loaded(x, 32), columns)  # at: store

    finding_of("race", kernel, ramp(32), ramp(5, 10), at="store", says=["core 0", "core 1", "'y'"], cores=2, data=data)


def rotate(x, workspace, y, repaired):
    core, cores = ac.get_block_idx(), ac.get_block_num()
    tile = loaded(x + 8 * core, 8)
    ac.data_copy(ac.GlobalTensor(workspace)[8 * core :], tile, 8)  # at: store
    if repaired:
        ac.sync_all()
    else:
        ac.pipe_barrier(ac.PipeID.PIPE_ALL)
    ac.data_copy(tile, ac.GlobalTensor(workspace)[8 * ((core + 1) % cores) :], 8)  # at: load
    sync(Event.MTE2_MTE3)
    ac.data_copy(ac.GlobalTensor(y)[8 * core :], tile, 8)


def test_exchange_between_cores():
    finding_of("race", rotate, ramp(5, 8), ramp(5, 8), ramp(5, 8), at="store load", says=["sync_all"], cores=5)


@pytest.mark.parametrize("kernel", [rotate, lambda *args: (print(end=""), rotate(*args))])
def test_sync_all_orders_the_data(kernel):
    y = np.zeros((5, 8), np.float32)
    pm.launch(kernel, ramp(5, 8), np.zeros((5, 8), np.float32), y, True, cores=5)
    assert (y == np.roll(ramp(5, 8), -1, axis=0)).all()


def test_sync_all_that_a_core_never_reaches():
    def kernel(repaired):
        if repaired or ac.get_block_idx() != 2:
            ac.sync_all()  # at: sync

    assert finding_of("deadlock", kernel, at="sync", says=["core(s) 2"], cores=4).cores == (0, 1, 3)


def test_two_views_of_one_array_can_race():
    def kernel(x, y, repaired):
        core = ac.get_block_idx()
        ac.data_copy(ac.GlobalTensor(y)[8 * core + 8 * repaired :], loaded(x + (8 * core + 16), 8), 8)  # at: store

    both = ramp(48)
    finding_of("race", kernel, both, both[8:], at="store", cores=2)


def test_scalar_writes_of_two_cores_to_one_cache_line():
    def kernel(y, repaired):
        ac.GlobalTensor(y).set_value((15 + repaired) * ac.get_block_idx(), 1.0)  # at: write

    finding_of("shared_cache_line", kernel, ramp(32), at="write", cores=2)


def test_cores_that_store_one_value_to_one_element_lose_nothing():
    (warning,) = pm.launch(lambda y: ac.GlobalTensor(y).set_value(0, 1.0), ramp(32), cores=2).reported
    assert (warning.kind, warning.severity) == ("race", "warning")


def test_a_buffer_of_no_bytes_is_a_warning_until_it_is_used():
    def kernel(is_used):
        pipe, empty = ac.TPipe(), ac.TBuf(ac.TPosition.VECCALC)
        pipe.init_buffer(empty, 0)  # at: init
        if is_used:
            ac.duplicate(empty.get(ac.float32), 1.0, 8)

    (warning,) = pm.launch(kernel, False).reported
    assert (warning.kind, warning.severity, marks(warning)) == ("queue_misuse", "warning", {"init"})
    with pytest.raises(pm.KernelError, match="out_of_bounds"):
        pm.launch(kernel, True)
