"""Launches that share a device."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.model.intervals import difference, union

TILE, CORES = 4096, 8
SIZE = 4 * TILE * CORES


def move(source, target, tiles=4, loaded=TILE):
    pipe, queue = ac.TPipe(), ac.TQueBind(ac.TPosition.VECIN, ac.TPosition.VECOUT, 1)
    pipe.init_buffer(queue, 2, 4 * TILE)
    for tile in range(tiles):
        at = (tile * ac.get_block_num() + ac.get_block_idx()) * TILE
        values = queue.alloc_tensor(ac.float32)
        ac.data_copy(values, ac.GlobalTensor(source)[at:], loaded)
        queue.enque(values)
        values = queue.deque(ac.float32)
        ac.data_copy(ac.GlobalTensor(target)[at:], values, TILE)
        queue.free_tensor(values)


def stage(source, workspace, loaded):
    move(source, workspace, 4, loaded)


def tensors(count):
    return [np.arange(SIZE, dtype=np.float32) + index for index in range(count)]


@pytest.mark.parametrize("start", ["streaming", "empty", "inputs"])
def test_the_first_launch_takes_the_time_of_a_single_one(start):
    x, y = tensors(2)
    alone = pm.launch(move, x, y, cores=CORES, l2_start=start)
    assert pm.LaunchSequence(l2_start=start).launch(move, x, y, cores=CORES).task_us == alone.task_us


def test_a_launch_finds_in_l2_what_the_one_before_wrote():
    (x, y, other), sequence = tensors(3), pm.LaunchSequence(l2_start="empty", code_start="warm")
    middle = sequence.empty(SIZE, np.float32)
    first = sequence.launch(move, x, middle, cores=CORES)
    second = sequence.launch(move, middle.reshape(2, -1), y, cores=CORES)
    np.testing.assert_array_equal(y, x)
    assert (first.usage.hbm_bytes, second.usage.hbm_bytes) == (x.nbytes, 0)
    assert second.arrays[0].base == first.arrays[1].base
    assert second.task_us < first.task_us == sequence.launch(move, other, y, cores=CORES).task_us
    assert sequence.task_us == pytest.approx(2 * first.task_us + second.task_us)


def test_what_the_host_writes_leaves_l2():
    (x, y), sequence = tensors(2), pm.LaunchSequence(l2_start="empty")
    sequence.launch(move, x, y, cores=CORES)
    sequence.write(x[:TILE], 7)
    assert sequence.launch(move, x, y, cores=CORES).usage.hbm_bytes == 4 * TILE
    assert (y[:TILE] == 7).all()


def test_a_new_array_is_not_taken_for_one_that_is_gone():
    sequence, y = pm.LaunchSequence(l2_start="empty"), np.zeros(SIZE, np.float32)
    for _ in range(3):
        assert sequence.launch(move, np.ones(SIZE, np.float32), y, cores=CORES).usage.hbm_bytes == y.nbytes


@pytest.mark.parametrize(
    ("start", "expected"), [("cold", ["cold", "warm", "cold", "cold"]), ("warm", ["warm", "warm", "warm", "warm"])]
)
def test_code_is_warm_when_a_launch_repeats_the_one_before(start, expected):
    (x, y), sequence = tensors(2), pm.LaunchSequence(code_start=start)
    runs = [sequence.launch(move, x, y, cores=CORES, tiling_key=key) for key in (0, 0, 1, 0)]
    assert [run.to_dict()["code_start"] for run in runs] == expected


def test_only_a_kernels_first_launch_is_cold():
    (x, y), sequence = tensors(2), pm.LaunchSequence(first_launch=True)
    runs = [sequence.launch(move, x, y, cores=CORES) for _ in range(2)]
    assert [run.conditions.first_launch for run in runs] == [True, False]


def test_bytes_that_no_launch_wrote_stay_undefined():
    (x, y), sequence = tensors(2), pm.LaunchSequence()
    middle = sequence.empty(SIZE, np.float32)
    sequence.launch(move, x, middle, 3, cores=CORES)
    sequence.launch(move, middle, y, 3, cores=CORES)
    with pytest.raises(
        pm.KernelError, match=rf"elements {SIZE * 3 // 4:,}-{SIZE - 1:,} of 'target' hold what 'source'"
    ):
        sequence.launch(move, middle, y, cores=CORES)
    sequence.write(middle[SIZE * 3 // 4 :], 0)
    sequence.launch(move, middle, y, cores=CORES)
    with pytest.raises(ValueError, match="read-only"):
        middle[0] = 1


def test_undefined_bytes_that_a_launch_stored_stay_undefined():
    (x, workspace, y), sequence = tensors(3), pm.LaunchSequence()
    sequence.launch(stage, x, workspace, TILE - 8, cores=CORES)
    with pytest.raises(pm.KernelError, match="elements 4,088-4,095"):
        sequence.launch(move, workspace, y, cores=CORES)
    sequence.launch(stage, x, workspace, TILE, cores=CORES)
    sequence.launch(move, workspace, y, cores=CORES)


def test_a_strided_array_is_refused():
    x, y = tensors(2)
    with pytest.raises(pm.InputError, match="'source' of move must be dense"):
        pm.LaunchSequence().launch(move, x[::2], y)


spans = st.lists(st.tuples(st.integers(0, 40), st.integers(1, 9)), max_size=6)


@given(spans, spans)
def test_the_difference_of_ranges_is_that_of_their_sets(first, second):
    def ranges(some):
        starts, lengths = np.array(some, np.int64).reshape(-1, 2).T
        return starts, starts + lengths

    def members(starts, ends):
        return {byte for start, end in zip(starts, ends, strict=True) for byte in range(start, end)}

    left = difference(*union(*ranges(first)), *ranges(second))
    assert members(*left) == members(*ranges(first)) - members(*ranges(second))
