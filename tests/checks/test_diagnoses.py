"""A finding names the cause, the right buffer and the right cure, however the kernel is phrased."""

import signal

import numpy as np
import pytest
from checks.support import Event, finding_of, marks, ramp, scratch, sync

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

Position = ac.TPosition


def findings_of(kernel, *args, **options):
    with pytest.raises(pm.KernelError) as caught:
        pm.launch(kernel, *args, **options)
    return caught.value.findings


def ragged_in_a_queue(x, y, count, repaired):
    pipe, queue = ac.TPipe(), ac.TQueBind(Position.VECIN, Position.VECOUT, 1)
    pipe.init_buffer(queue, 2, 256)
    for offset in range(0, count, 64):
        width, tile = min(64, count - offset), queue.alloc_tensor(ac.float32)
        burst = ac.DataCopyExtParams(1, 4 * width)
        if repaired or width == 64:
            ac.data_copy_pad(tile, ac.GlobalTensor(x)[offset:], burst)
        else:
            ac.data_copy(tile, ac.GlobalTensor(x)[offset:], width)  # at: load
        queue.enque(tile)
        ac.data_copy_pad(ac.GlobalTensor(y)[offset:], queue.deque(), burst)  # at: store
        queue.free_tensor(tile)


def ragged_by_hand(x, y, count, repaired):
    (tile,) = scratch(64)
    for offset in range(0, count, 64):
        width = min(64, count - offset)
        ac.data_copy(tile, ac.GlobalTensor(x)[offset:], ac.ceil_div(width, 8) * 8 if repaired else width)  # at: load
        sync(Event.MTE2_MTE3)
        ac.data_copy_pad(ac.GlobalTensor(y)[offset:], tile, ac.DataCopyExtParams(1, 4 * width))  # at: store
        sync(Event.MTE3_MTE2)


@pytest.mark.parametrize("data", [True, False])
@pytest.mark.parametrize("kernel", [ragged_in_a_queue, ragged_by_hand])
def test_a_last_load_rounded_down_does_not_pass_on_an_earlier_tiles_values(kernel, data):
    says = ["earlier tile", "48 B and moved 32 B"]
    finding_of("undefined_output", kernel, ramp(208), ramp(204), 204, at="load store", says=says, data=data)


def test_a_missing_sync_all_is_named_even_where_one_core_also_races_with_itself():
    def kernel(partial, repaired):
        own, gathered = scratch(8, 32)
        ac.duplicate(own, 1.0, 8)
        sync(Event.V_MTE3)
        ac.data_copy(ac.GlobalTensor(partial)[8 * ac.get_block_idx() :], own, 8)  # at: store
        if repaired:
            ac.sync_all()
        if ac.get_block_idx() == 0:
            ac.data_copy(gathered, ac.GlobalTensor(partial), 32)  # at: load

    finding_of("race", kernel, ramp(32), at="store load", says=["sync_all"], cores=4)


def test_the_missing_flag_is_listed_before_its_consequences():
    def kernel(x):
        (tile,) = scratch(64)
        ac.set_flag(Event.MTE2_V, 0)
        for _ in range(2):
            ac.data_copy(tile, ac.GlobalTensor(x), 64)
        ac.muls(tile, tile, 2.0, 64)

    first, *others = findings_of(kernel, ramp(64))
    assert "MTE2→V" in first.message
    assert [finding.kind for finding in others] == ["race", "queue_misuse"]


def test_every_flag_that_one_line_leaves_set_is_named():
    def kernel():
        for event_id in (0, 1):
            ac.set_flag(Event.MTE3_MTE2, event_id)

    (finding,) = findings_of(kernel)
    assert ("id 0" in finding.message, "id 1" in finding.message, finding.count) == (True, True, 2)


def test_a_circular_wait_says_which_flag_to_prime():
    def kernel():
        ac.wait_flag(Event.V_MTE2, 1)
        sync(Event.MTE2_V)
        ac.set_flag(Event.V_MTE2, 1)

    root, consequence = findings_of(kernel)[0].message.split("); ")
    assert "V_MTE2 id 1" in root
    assert "prime" in root
    assert "prime" not in consequence


def test_reading_what_a_held_copy_would_bring_is_a_deadlock():
    def kernel(x, repaired):
        (tile,) = scratch(8)
        if repaired:
            ac.set_flag(Event.V_MTE2, 0)
        ac.wait_flag(Event.V_MTE2, 0)  # at: wait
        ac.data_copy(tile, ac.GlobalTensor(x), 8)
        tile.get_value(0)

    finding_of("deadlock", kernel, ramp(8), at="wait")


def test_a_gather_counts_at_its_base_so_the_other_half_of_its_table_can_be_loading():
    def kernel(x, y, repaired):
        table, offsets, picked = scratch(128, 64, 64)
        offsets = offsets.reinterpret_cast(ac.uint32)
        ac.duplicate(offsets, 8, 64)
        ac.data_copy(table[64 if repaired else 0], ac.GlobalTensor(x), 64)
        sync(Event.MTE2_V)
        ac.data_copy(table[0 if repaired else 64], ac.GlobalTensor(x), 64)  # at: load
        ac.gather(picked, table, offsets, 4 * 65, 64)  # at: gather
        sync(Event.V_MTE3)
        ac.data_copy(ac.GlobalTensor(y), picked, 64)

    y = np.zeros(64, np.float32)
    finding_of("race", kernel, ramp(64), y, at="load gather")
    assert (y == 3).all()


def test_data_copy_needs_whole_elements_of_gm():
    def kernel(raw, repaired):
        (tile,) = scratch(8)
        ac.data_copy(tile, ac.GlobalTensor((raw + (4 if repaired else 1)).reinterpret_cast(ac.float32)), 8)  # at: load

    finding_of("misaligned", kernel, ramp(64, dtype=np.uint8), at="load")


def tensor_of(pipe):
    buffer = ac.TBuf()
    pipe.init_buffer(buffer, 256)
    return buffer.get(ac.float32)


def from_a_helper():
    pipe = ac.TPipe()
    tensor_of(pipe)
    scores = tensor_of(pipe)
    return [scores]


def at_an_address():
    scores = ac.LocalTensor(ac.float32, Position.VECIN, 256, 64)
    return [scores]


class FromAnAllocator:
    def __init__(self):
        self.scores = ac.LocalMemAllocator().alloc(ac.float32, 64)

    def __iter__(self):
        yield self.scores


@pytest.mark.parametrize("make", [from_a_helper, at_an_address, FromAnAllocator])
def test_a_tensor_with_no_named_buffer_lends_its_own_name(make):
    def kernel():
        (tile,) = make()
        ac.duplicate(tile, 0.0, 65)

    assert "'scores'" in findings_of(kernel)[0].message


def halves_for_ever(count):
    while count:  # at: loop
        count = (count + 1) // 2  # at: loop


def waits_on_its_index(count):
    index = ac.get_block_idx()
    while index < count:  # at: loop
        index *= 1  # at: loop


def only_orders_vector_calls(count):
    while count:
        ac.pipe_barrier(ac.PipeID.PIPE_V)  # at: loop


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
@pytest.mark.parametrize("kernel", [halves_for_ever, waits_on_its_index, only_orders_vector_calls])
def test_a_loop_that_records_no_command_is_stopped(kernel):
    handler = signal.getsignal(signal.SIGVTALRM)
    (finding,) = findings_of(kernel, 5, cores=2, max_commands=100)
    assert (finding.kind, marks(finding)) == ("runaway", {"loop"})
    assert (signal.getsignal(signal.SIGVTALRM), signal.getitimer(signal.ITIMER_VIRTUAL)) == (handler, (0, 0))


def test_cores_that_meet_for_ever_share_one_limit():
    meetings = []

    def kernel():
        while True:
            meetings.append(ac.sync_all())

    assert findings_of(kernel, cores=16, max_commands=1000)[0].kind == "runaway"
    assert len(meetings) <= 1000


@ac.vector_function
def through_scratch(dst, src, spare, scatters, fenced):
    data, again, index = reg.RegTensor(ac.float32), reg.RegTensor(ac.float32), reg.RegTensor(ac.uint32)
    mask = reg.create_mask(ac.float32)
    reg.arange(index.view(ac.int32), 0)
    reg.load_align(data, src)
    reg.scatter(spare, data, index, mask) if scatters else reg.store_align(spare, data, mask)  # at: store
    if fenced:
        reg.local_mem_bar(reg.MemType.VEC_STORE, reg.MemType.VEC_LOAD)
    reg.load_align(again, spare) if scatters else reg.gather(again, spare, index, mask)  # at: load
    reg.store_align(dst, again, mask)


@pytest.mark.parametrize("scatters", [False, True])
def test_a_gather_or_scatter_through_scratch_needs_its_barrier(scatters):
    def kernel(repaired):
        dst, src, spare = scratch(64, 64, 64)
        ac.duplicate(src, 1.0, 64)
        through_scratch(dst, src, spare, scatters, repaired)

    finding_of("race", kernel, at="store load", says=["local_mem_bar"])


@ac.vector_function
def reverse_rows(rows, scatters):
    data, index, mask = reg.RegTensor(ac.float32), reg.RegTensor(ac.uint32), reg.create_mask(ac.float32)
    for row in reg.loop(4):
        reg.arange(index.view(ac.int32), 64 * row, reg.IndexOrder.DECREASE_ORDER)
        reg.load_align(data, rows + 64 * row) if scatters else reg.gather(data, rows, index, mask)
        reg.scatter(rows, data, index, mask) if scatters else reg.store_align(rows + 64 * row, data, mask)


@pytest.mark.parametrize("scatters", [False, True])
def test_indices_that_move_on_from_one_base_are_no_race(scatters):
    def kernel(x):
        (rows,) = scratch(256)
        ac.data_copy(rows, ac.GlobalTensor(x), 256)
        sync(Event.MTE2_V)
        reverse_rows(rows, scatters)
        sync(Event.V_MTE3)
        ac.data_copy(ac.GlobalTensor(x), rows, 256)

    x = ramp(4, 64)
    pm.launch(kernel, x)
    assert (x == ramp(4, 64)[:, ::-1]).all()


def test_filler_behind_single_elements_is_a_broadcast_and_only_a_warning():
    def kernel(x, y):
        (tile,) = scratch(32)
        ac.data_copy_pad(tile, ac.GlobalTensor(x), ac.DataCopyExtParams(4, 4))
        sync(Event.MTE2_V)
        ac.muls(tile, tile, 2.0, 32)
        sync(Event.V_MTE3)
        ac.data_copy(ac.GlobalTensor(y), tile, 32)

    y = np.zeros((4, 8), np.float32)
    run = pm.launch(kernel, ramp(4), y)
    assert (y == 2 * ramp(4, 1)).all()
    assert [f.severity for f in run.reported if f.kind == "undefined_output"] == ["warning"]
