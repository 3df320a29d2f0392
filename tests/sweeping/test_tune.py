from dataclasses import replace

import numpy as np
import pytest
from sweeping.own_kernel import double

import perfmodel as pm
from perfmodel import ascendc as ac


def time_of(**point):
    return pm.run(double, **point, data=False).task_us


def test_the_winner_is_the_fastest_of_an_exhaustive_search():
    tuning = pm.tune(double)
    points = [{"tile": t, "cores": c} for t in (256, 512, 1024) for c in (1, 2, 4, 8, 16, 32, 64)]
    assert tuning.task_us == min(time_of(**point) for point in points) == time_of(**tuning.best)
    assert tuning.verified and tuning.run.outputs["y"].shape == (65536,)
    assert tuning.default_us == time_of()
    assert tuning.table.task_us.dropna().is_monotonic_increasing
    assert tuning.table.error[tuning.table.tile == 32768].notna().all()


def test_few_cores_are_tried_only_when_many_bring_nothing():
    assert 1 in pm.tune("hc_post", tokens=1, d=256, tile=256, buffers=2).table.cores.tolist()
    assert 1 not in pm.tune("hc_post", tokens=64, d=1024, tile=1024, buffers=2, device="950dt").table.cores.tolist()


def test_a_wrong_winner_gives_way_to_the_next():
    assert time_of(tile=1024) < time_of(tile=512) < time_of(tile=256)
    tuning = pm.tune(double, cores=2, wrong_from=512)
    assert tuning.best == {"tile": 256} and tuning.verified and tuning.default_us is None
    assert tuning.table.tile[tuning.table.error_kind == "mismatch"].tolist() == [1024, 512]
    assert "1 illegal and 2 wrong" in repr(tuning)


def test_ties_are_the_times_within_the_models_error():
    tiles = [64 << power for power in range(8)]
    tuning = pm.tune(double, count=1 << 20, cores=64, tile=tiles)
    times = {tile: time_of(count=1 << 20, cores=64, tile=tile) for tile in tiles}
    close = {tile for tile, time in times.items() if time <= min(times.values()) * (1 + tuning.margin)}
    assert {tuning.best["tile"], *(tie["tile"] for tie in tuning.ties)} == close
    assert 1 < len(close) < len(times)


def test_the_winners_warnings_are_shown():
    in_reserved_ub, below_it = (repr(pm.tune(double, tile=[tile], cores=2)) for tile in (16384, 8192))
    assert "warnings   reserved_ub" in in_reserved_ub and "warnings" not in below_it


def test_a_list_replaces_the_workloads_values():
    tuning = pm.tune(double, tile=[128, 256], cores=2)
    assert tuning.table.tile.tolist() == [256, 128]
    assert "slower" in repr(tuning)


def test_the_best_is_never_slower_than_a_default_that_the_workload_chooses():
    @pm.workload(tuning={"tile": [64]})
    def chooses(device, tile: int | None = None):
        return double.plan(device, tile=tile or 4096)

    assert pm.tune(chooses).best == {"tile": None}


def test_a_winner_without_a_reference_is_called_unverified():
    @pm.workload(tuning={"tile": [512, 1024]})
    def unchecked(device, tile: int = 512):
        return replace(double.plan(device, tile=tile), reference=None)

    tuning = pm.tune(unchecked)
    assert tuning.verified is None and "not verified: the workload has no reference" in repr(tuning)


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        ({"wrong_from": 0}, pm.KernelError, "mismatch"),
        ({"tile": [32768]}, pm.KernelError, "ub_overflow"),
        ({"count": 100}, pm.InputError, "must divide"),
        ({"tile": 512}, pm.InputError, "nothing to tune"),
        ({"count": [4096, 8192]}, pm.InputError, "count changes the problem"),
        ({"device": ["950pr", "950dt"]}, pm.InputError, "device changes the problem"),
        ({"tiel": 512}, pm.InputError, "Did you mean 'tile'"),
    ],
)
def test_failures_name_their_cause(values, error, message):
    with pytest.raises(error, match=message):
        pm.tune(double, cores=2, **values)


def test_a_tiling_is_shown_as_it_would_be_typed():
    shown = str(pm.tune("hc_post_fused", tokens=8, tile=[None, 1024], buffers=2, cores=32, workers=0))
    assert "tile=1024" in shown and "None" not in shown


LARGE = {"count": 1 << 22, "workers": 0}


def test_a_large_search_stops_once_the_memorys_floor_is_a_tie():
    tuning = pm.tune(double, **LARGE | {"count": 1 << 24}, cores=64, tile=[256, 1024, 8192], verify=False)
    assert tuning.floor_us <= tuning.task_us <= tuning.floor_us * (1 + tuning.margin)
    assert tuning.task_us == time_of(count=1 << 24, cores=64, **tuning.best)
    assert tuning.table.left_out.any() and "the memory needs" in repr(tuning)


def test_a_large_search_leaves_out_only_tilings_that_are_slower():
    values = LARGE | {"cores": [8, 16], "tile": [512, 1024, 2048]}
    tuning, in_full = pm.tune(double, **values), pm.tune(double, **values, exhaustive=True)
    assert (tuning.best, tuning.task_us, tuning.verified) == (in_full.best, in_full.task_us, True)
    assert tuning.floor_us < in_full.task_us and not in_full.table.left_out.any()
    left_out = tuning.table[tuning.table.left_out].merge(in_full.table, on=["cores", "tile"])
    assert len(left_out) == 4 and left_out.task_us_x.isna().all()
    assert (left_out.estimated_us_x / left_out.task_us_y).between(0.9, 1.02).all()


def test_tilings_that_a_wrong_one_had_ruled_out_are_tried_after_all():
    tuning = pm.tune(double, **LARGE, cores=16, tile=[512, 1024, 2048], wrong_from=1024)
    assert tuning.best == {"tile": 512} and tuning.verified


def skipping_zeros(x, y, tile):
    ub = ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, 0, tile)
    for first in range(0, 4096, tile):
        ac.data_copy(ub, ac.GlobalTensor(x)[first:], tile)
        ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        if ub.get_value(0) != 0:
            ac.muls(ub, ub, 2.0, tile)
        ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        ac.data_copy(ac.GlobalTensor(y)[first:], ub, tile)
        ac.pipe_barrier(ac.PipeID.PIPE_ALL)


@pytest.mark.parametrize("inputs", [None, {"x": np.zeros(4096, np.float32)}])
def test_a_kernel_that_branches_on_data_is_timed_on_that_data(inputs):
    @pm.workload(tuning={"tile": [256, 1024]})
    def branching(device, tile: int = 256):
        tensors = pm.Input("x", (4096,), ac.float32), pm.Output("y", (4096,), ac.float32)
        return pm.Job(skipping_zeros, (*tensors, tile), reference=lambda x: 2 * x)

    tuning = pm.tune(branching, inputs=inputs, workers=0)
    assert tuning.best == {"tile": 1024} and tuning.verified
    assert tuning.table.task_us.tolist() == [pm.run(branching, tile=t, inputs=inputs).task_us for t in (1024, 256)]
