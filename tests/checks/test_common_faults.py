"""The faults that kernel authors really make, each beside its repaired twin."""

import numpy as np
import pytest
from checks.support import Event, finding_of, marks, ramp, scratch, sync

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

both_modes = pytest.mark.parametrize("data", [True, False])


@both_modes
def test_wait_inside_a_loop_that_never_runs(data):
    def kernel(x, y, trips, repaired):
        pipe, tile_buffer = ac.TPipe(), ac.TBuf()
        pipe.init_buffer(tile_buffer, 256)
        tile = tile_buffer.get(ac.float32)
        ac.data_copy(tile, ac.GlobalTensor(x), 64)  # at: load
        for _ in range(trips + repaired):
            sync(Event.MTE2_V)
        ac.muls(tile, tile, 2.0, 64)  # at: use
        sync(Event.V_MTE3)
        ac.data_copy(ac.GlobalTensor(y), tile, 64)

    finding_of("race", kernel, ramp(64), ramp(64), 0, at="load use", says=["'tile_buffer'", "MTE2→V"], data=data)


def read_first_index(x, y, repaired):
    (indices,) = scratch(8, dtype=ac.int32)
    ac.data_copy(indices, ac.GlobalTensor(x), 8)  # at: load
    if repaired:
        sync(Event.MTE2_S)
    ac.GlobalTensor(y).set_value(0, indices.get_value(3))  # at: read


def test_scalar_read_of_fresh_data_stalls_under_automatic_sync():
    y = np.zeros(1, np.int32)
    events = pm.launch(read_first_index, ramp(8, dtype=np.int32), y, False).events
    assert y[0] == 3
    assert events[events["pipe"] == "S"]["start"].max() >= events[events["pipe"] == "MTE2"]["end"].max()


@both_modes
def test_scalar_read_of_fresh_data_races_without_it(data):
    arrays = ramp(8, dtype=np.int32), np.zeros(1, np.int32)
    finding_of("race", read_first_index, *arrays, at="load read", says=["MTE2→S"], auto_sync=False, data=data)


def test_a_copy_cannot_overtake_an_earlier_scalar_read():
    def kernel(x, y):
        (values,) = scratch(8)
        for tile in range(2):
            ac.data_copy(values, ac.GlobalTensor(x)[8 * tile :], 8)
            sync(Event.MTE2_S)
            ac.GlobalTensor(y).set_value(tile, values.get_value(0))

    x, y = ramp(16), np.zeros(2, np.float32)
    (warning,) = pm.launch(kernel, x, y, auto_sync=False).reported
    assert (warning.kind, warning.severity) == ("race", "warning") and (y == x[::8]).all()


def test_scalar_write_needs_a_flag_without_automatic_sync():
    def kernel(y, repaired):
        (values,) = scratch(8)
        for index in range(8):
            values.set_value(index, index)  # at: write
        if repaired:
            sync(Event.S_MTE3)
        ac.data_copy(ac.GlobalTensor(y), values, 8)  # at: store

    finding_of("race", kernel, ramp(8), at="write store", says=["S→MTE3"], auto_sync=False)
    y = np.zeros(8, np.float32)
    pm.launch(kernel, y, False)
    assert (y == ramp(8)).all()


def through(function, x, y, *args):
    """Loads x, runs `function(dst, src, spare, *args)` and stores y, all in order."""
    size = x.array.nbytes // 4
    src, dst, spare = scratch(size, size, size)
    ac.data_copy(src, ac.GlobalTensor(x), size)
    sync(Event.MTE2_V)
    function(dst, src, spare, *args)  # at: call
    sync(Event.V_MTE3)
    ac.data_copy(ac.GlobalTensor(y), dst, size)  # at: output


@both_modes
def test_store_then_load_in_one_function(data):
    @ac.vector_function
    def round_trip(dst, src, spare, repaired):
        a, b, mask = reg.RegTensor(ac.float32), reg.RegTensor(ac.float32), reg.create_mask(ac.float32)
        reg.load_align(a, src)
        reg.store_align(spare, a, mask)  # at: store
        if repaired:
            reg.local_mem_bar(reg.MemType.VEC_STORE, reg.MemType.VEC_LOAD)
        reg.load_align(b, spare)  # at: load
        reg.store_align(dst, b, mask)

    finding_of("race", through, round_trip, ramp(64), ramp(64), at="store load", says=["local_mem_bar"], data=data)


def test_store_overtakes_an_unrelated_load_in_one_function():
    @ac.vector_function
    def take_and_clear(dst, src, spare, repaired):
        a, zero, mask = reg.RegTensor(ac.float32), reg.RegTensor(ac.float32), reg.create_mask(ac.float32)
        reg.duplicate(zero, 0.0)
        reg.load_align(a, src)  # at: load
        if repaired:
            reg.local_mem_bar(reg.MemType.VEC_LOAD, reg.MemType.VEC_STORE)
        reg.store_align(src, zero, mask)  # at: store
        reg.store_align(dst, a, mask)

    finding_of("race", through, take_and_clear, ramp(64), ramp(64), at="load store", says=["VEC_LOAD, "])


def test_a_store_follows_earlier_loads_into_the_register_that_it_needs():
    @ac.vector_function
    def move_up(dst, src, spare, repaired):
        a, b, total = (reg.RegTensor(ac.float32) for _ in range(3))
        mask, second = reg.create_mask(ac.float32), a if repaired else b
        reg.duplicate(total, 1.0)
        reg.store_align(spare, total, mask)
        reg.local_mem_bar(reg.MemType.VEC_STORE, reg.MemType.VEC_LOAD)
        reg.load_align(a, src)  # at: load
        reg.load_align(second, spare)
        reg.store_align(src, second, mask)  # at: store
        reg.store_align(dst, a, mask)

    finding_of("race", through, move_up, ramp(64), ramp(64), at="load store", says=["VEC_LOAD, "])


@both_modes
def test_copy_rounded_down(data):
    def kernel(x, y, repaired):
        (tile,) = scratch(64)
        ac.data_copy(tile, ac.GlobalTensor(x), 64)
        sync(Event.MTE2_MTE3)
        for row in range(4):
            if repaired:
                ac.data_copy_pad(ac.GlobalTensor(y)[12 * row :], tile[16 * row :], ac.DataCopyExtParams(1, 48))
            else:
                ac.data_copy(ac.GlobalTensor(y)[12 * row :], tile[16 * row :], 12)  # at: store

    says = ["48 B", "32 B", "4 elements", "data_copy_pad"]
    assert finding_of("undefined_output", kernel, ramp(64), ramp(4, 12), at="store", says=says, data=data).count == 4


def test_load_rounded_down():
    def kernel(x, y, repaired):
        (tile,) = scratch(16)
        ac.data_copy(tile, ac.GlobalTensor(x), 16 if repaired else 12)  # at: load
        sync(Event.MTE2_MTE3)
        ac.data_copy_pad(ac.GlobalTensor(y), tile, ac.DataCopyExtParams(1, 48))  # at: store

    finding_of("undefined_output", kernel, ramp(16), ramp(12), at="load store", says=["elements 8-11", "48 B"])


@both_modes
def test_stride_units(data):
    def kernel(x, y, repaired):
        (tile,) = scratch(16)
        ac.data_copy(tile, ac.GlobalTensor(x), 16)
        sync(Event.MTE2_MTE3)
        bursts = ac.DataCopyExtParams(1, 64) if repaired else ac.DataCopyExtParams(16, 4)
        ac.data_copy_pad(ac.GlobalTensor(y), tile, bursts)  # at: store

    finding_of("out_of_bounds", kernel, ramp(16), ramp(16), at="store", says=["32 B a burst", "burst 2"], data=data)


@both_modes
def test_full_last_tile(data):
    def kernel(x, y, repaired):
        (tile,) = scratch(32)
        for row in range(0, 10, 4):
            rows = min(4, 10 - row)
            ac.data_copy(tile, ac.GlobalTensor(x)[8 * row :], 8 * (rows if repaired else 4))  # at: load
            sync(Event.MTE2_MTE3)
            ac.data_copy(ac.GlobalTensor(y)[8 * row :], tile, 8 * rows)
            sync(Event.MTE3_MTE2)

    finding_of("out_of_bounds", kernel, ramp(10, 8), ramp(10, 8), at="load", says=["2 rows", "'x'"], data=data)


def test_bounds_of_a_global_tensor_inside_its_array():
    def kernel(x, repaired):
        (tile,) = scratch(16)
        ac.data_copy(tile, ac.GlobalTensor(x, 16 if repaired else 8), 16)  # at: load

    finding_of("out_of_bounds", kernel, ramp(64), at="load", says=["set_global_buffer", "8 elements"])


def test_bounds_of_a_local_tensor_inside_ub():
    def kernel(x, repaired):
        small, large = scratch(64, 128)
        ac.data_copy(large, ac.GlobalTensor(x), 128)
        sync(Event.MTE2_V)
        ac.muls(small, large, 2.0, 64 if repaired else 128)  # at: call

    finding_of("out_of_bounds", kernel, ramp(128), at="call", says=["256 B past the end"])


def test_register_store_past_its_tensor():
    @ac.vector_function
    def fill(dst, src, spare, repaired):
        value, mask = reg.RegTensor(ac.float32), reg.create_mask(ac.float32)
        reg.duplicate(value, 1.0)
        for trip in reg.loop(1 if repaired else 2):
            reg.store_align(dst + 64 * trip, value, mask)  # at: store

    finding_of("out_of_bounds", through, fill, ramp(64), ramp(64), at="store call")


def test_gather_index_outside_its_tensor():
    @ac.vector_function
    def reverse(dst, src, spare, repaired):
        index, value, mask = reg.RegTensor(ac.int32), reg.RegTensor(ac.float32), reg.create_mask(ac.float32)
        reg.arange(index, 0 if repaired else 1, reg.IndexOrder.DECREASE_ORDER)
        reg.gather(value, src, index.view(ac.uint32), mask)  # at: gather
        reg.store_align(dst, value, mask)

    finding_of("out_of_bounds", through, reverse, ramp(64), ramp(64), at="gather call", says=["index 64"])


@both_modes
def test_ub_budget(data):
    def kernel(repaired):
        pipe = ac.TPipe()
        first, second, third = (ac.TQue(ac.TPosition.VECIN, 1) for _ in range(3))
        for queue in (first, second, third):
            pipe.init_buffer(queue, 2, 4 * (8192 if repaired else 16384))  # at: init

    says = ["384 of 248 KiB", "first", "second", "third", "2 x  65,536 B"]
    assert finding_of("ub_overflow", kernel, at="init", says=says, cores=64, data=data).count == 64


@both_modes
def test_tensor_behind_a_scalar(data):
    def kernel(x, repaired):
        (pool,) = scratch(128)
        ac.data_copy(pool[8 if repaired else 1 :], ac.GlobalTensor(x), 64)  # at: load

    finding_of("misaligned", kernel, ramp(64), at="load", says=["byte 4", "multiple of 32"], data=data)


@both_modes
def test_mask_counter_lowered_twice(data):
    @ac.vector_function
    def copy(dst, src, spare, repaired):
        value, remaining = reg.RegTensor(ac.float32), reg.Counter(128)
        for trip in reg.loop(2):
            mask = reg.update_mask(ac.float32, remaining)
            reg.load_align(value, src + 64 * trip)
            reg.store_align(dst + 64 * trip, value, mask)  # at: store
            if not repaired:
                remaining -= 64

    says = ["empty mask", "elements 64-127"][: 1 + data]
    finding_of("undefined_output", through, copy, ramp(128), ramp(128), at="store output", says=says, data=data)


@both_modes
def test_mask_mode_left_set(data):
    def double(dst, src, spare, repaired):
        ac.set_mask_count()  # at: mode
        ac.add(spare, src, src, 100, 1, ac.BinaryRepeatParams())
        if repaired:
            ac.set_mask_norm()
        ac.add(dst, src, src, 64, 4, ac.BinaryRepeatParams())  # at: victim

    arrays = ramp(256), ramp(256)
    finding_of("undefined_output", through, double, *arrays, at="mode victim", says=["counter mode"], data=data)


@both_modes
def test_narrow_field(data):
    def double(dst, src, spare, repaired):
        for first, repeats in [(0, 255), (255, 45)] if repaired else [(0, 300)]:
            ac.add(dst[64 * first :], src[64 * first :], src[64 * first :], 64, repeats)  # at: add

    arrays = ramp(300, 64), ramp(300, 64)
    finding_of("field_overflow", through, double, *arrays, at="add", says=["300", "44"], data=data)


@both_modes
def test_flag_never_set(data):
    def kernel(x, repaired):
        tiles = scratch(64, 64)
        for event_id in range(1 + repaired):
            ac.set_flag(Event.V_MTE2, event_id)
        for trip in range(4):
            ac.wait_flag(Event.V_MTE2, trip % 2)  # at: wait
            ac.data_copy(tiles[trip % 2], ac.GlobalTensor(x), 64)
            sync(Event.MTE2_V)
            ac.set_flag(Event.V_MTE2, trip % 2)
        for event_id in range(1 + repaired):
            ac.wait_flag(Event.V_MTE2, event_id)

    says = ["MTE2 waits", "V_MTE2 id 1", "2 set, 2 waited for"]
    finding_of("deadlock", kernel, ramp(64), at="wait", says=says, data=data)


@pytest.mark.filterwarnings("ignore:overflow")
def test_offset_wraps_in_32_bits():
    def kernel(x, repaired):
        (tile,) = scratch(4096, dtype=ac.int8)
        offset = 524_288 * 4096 if repaired else np.int32(524_288) * np.int32(4096)
        ac.data_copy(tile, ac.GlobalTensor(x)[offset:], 4096)  # at: load

    untouched = np.zeros((524_289, 4096), np.int8)
    finding_of("out_of_bounds", kernel, untouched, at="load", says=["wrapped"])


def test_unwritten_register():
    @ac.vector_function
    def accumulate(dst, src, spare, repaired):
        total, value, mask = reg.RegTensor(ac.float32), reg.RegTensor(ac.float32), reg.create_mask(ac.float32)
        if repaired:
            reg.duplicate(total, 0.0)
        reg.load_align(value, src)
        reg.add(total, total, value, mask)  # at: add
        reg.store_align(dst, total, mask)

    finding_of("undefined_output", through, accumulate, ramp(64), ramp(64), at="add output", says=["register"])


@both_modes
def test_undefined_bytes_reach_the_scalar_code(data):
    def kernel(repaired):
        (values,) = scratch(8)
        values.set_value(0, 1.0)
        values.get_value(0 if repaired else 1)  # at: read

    finding_of("undefined_output", kernel, at="read", says=["get_value"], data=data)


def test_filler_that_reaches_gm_unchanged_is_a_warning_and_computed_on_a_fault():
    def kernel(x, y, computes, is_pad):
        (tile,) = scratch(8)
        padding = ac.DataCopyPadExtParams(ac.float32, is_pad, 0, 0, 0)
        ac.data_copy_pad(tile, ac.GlobalTensor(x), ac.DataCopyExtParams(1, 20), padding)  # at: load
        sync(Event.MTE2_V)
        if computes:
            ac.muls(tile, tile, 2.0, 8)
        sync(Event.V_MTE3)
        ac.data_copy(ac.GlobalTensor(y), tile, 8)  # at: store

    (warning,) = pm.launch(kernel, ramp(5), ramp(8), False, False).reported
    assert (warning.kind, warning.severity, marks(warning)) == ("undefined_output", "warning", {"load", "store"})
    finding_of("undefined_output", kernel, ramp(5), ramp(8), True, at="load store", says=["filler"])


@both_modes
def test_output_bytes_never_written(data):
    def kernel(x, y, count):
        (tile,) = scratch(64)
        ac.data_copy(tile, ac.GlobalTensor(x), 64)
        sync(Event.MTE2_MTE3)
        ac.data_copy(ac.GlobalTensor(y), tile, count)  # at: store

    @pm.workload
    def copy(device, count=64):
        return pm.Job(kernel, (pm.Input("x", (8, 8), "f32"), pm.Output("y", (8, 8), "f32"), count))

    assert not pm.run(copy, data=data).reported
    with pytest.raises(pm.KernelError, match=r"16 of 64 elements of output 'y' are never written.*\[6, 0\]") as caught:
        pm.run(copy, count=48, data=data)
    assert marks(caught.value.findings[0]) == {"store"}


def test_endless_kernel_is_stopped():
    def kernel(repaired):
        while not repaired:
            ac.pipe_barrier(ac.PipeID.PIPE_ALL)  # at: loop

    finding_of("runaway", kernel, at="loop", says=["1,000", "max_commands"], max_commands=1000, cores=64)


def test_python_exception_keeps_its_traceback_and_names_the_core():
    def kernel():
        return 1 // (ac.get_block_idx() - 5)

    with pytest.raises(ZeroDivisionError, match="core 5") as caught:
        pm.launch(kernel, cores=8)
    assert caught.traceback[-1].name == "kernel"


def test_one_fault_on_many_cores_and_tiles_is_one_finding():
    def kernel(x, repaired):
        tile, result = scratch(64, 64)
        for _ in range(1000):
            ac.data_copy(tile, ac.GlobalTensor(x), 64)  # at: load
            if repaired:
                sync(Event.MTE2_V)
            ac.muls(result, tile, 2.0, 64)  # at: use
            sync(Event.V_MTE2)

    finding = finding_of("race", kernel, ramp(64), at="load use", cores=64)
    assert (finding.count, finding.cores) == (64_000, tuple(range(64)))
