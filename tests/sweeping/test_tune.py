from dataclasses import replace

import pytest
from sweeping.own_kernel import double

import perfmodel as pm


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
