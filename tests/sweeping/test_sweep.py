import gc
import itertools
import multiprocessing
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sweeping.own_kernel import double

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.studies.parallel.worker import SharedQueue
from perfmodel.studies.sweeping.grid import Grid


@pytest.mark.parametrize("workers", [None, 0, 3])
def test_rows_are_the_runs_in_the_order_of_nested_loops(workers):
    values = {"tokens": [70, 8], "tile": [256, 128], "device": ["950dt", "950pr"]}
    table = pm.sweep("hc_post", d=512, **values, workers=workers)
    points = [dict(zip(values, point, strict=True)) for point in itertools.product(*values.values())]
    runs = [pm.run("hc_post", d=512, **point, data=False) for point in points]
    assert table[list(values)].to_dict("records") == points
    assert table.task_us.tolist() == [run.task_us for run in runs]
    assert table.bound.tolist() == [run.bound for run in runs]
    assert table.cores_used.tolist() == [run.cores for run in runs]
    assert table.error.isna().all() and table.verified.isna().all() and (table.d == 512).all()
    assert table.attrs == {"kernel": "hc_post", "swept": list(values), "interrupted": False}
    assert not multiprocessing.active_children() and gc.isenabled()


@pytest.mark.parametrize("values", [(1, 2), range(1, 3), np.arange(1, 3), pd.Series([1, 2]), {2, 1}, iter([1, 2])])
def test_any_collection_is_swept(values):
    assert pm.sweep(double, cores=values, tile=np.int64(1024), workers=0).cores.tolist() == [1, 2]


def test_cells_are_plain_values():
    devices = [pm.load_device("950dt"), "950pr"]
    table = pm.sweep("hc_post", tokens=2, d=128, dtype=[ac.half], cores=[None, 1], device=devices, workers=0)
    assert table.dtype.tolist() == ["f16"] * 4
    assert table.cores.tolist() == [None, None, 1, 1]
    assert table.device.tolist() == ["950dt", "950pr"] * 2


def test_illegal_points_have_reasons(own):
    table = pm.sweep(own, tile=[0, 320, 1024, 32768])
    assert table.error_kind.tolist() == ["input", "input", None, "ub_overflow"]
    assert table.task_us.notna().tolist() == [False, False, True, False]
    assert "must divide" in table.error[1] and "own_kernel.py:" in table.error[3]


@pytest.mark.parametrize("workers", [None, 0])
def test_an_exception_in_the_users_code_is_one_points_error(workers):
    table = pm.sweep(double, act=["raise", "exit", ""], workers=workers)
    assert "ZeroDivisionError: by design (at" in table.error[0] and "SystemExit" in table.error[1]
    assert table.task_us[2] > 0


def test_with_data_every_point_is_verified():
    table = pm.sweep(double, tile=[256, 1024], wrong_from=1024, data=True, inputs={"x": np.ones(65536, np.float32)})
    assert table.verified.tolist() == [True, False] and table.error_kind[1] == "mismatch"
    assert "inputs" not in table


@pytest.mark.parametrize(
    ("kernel", "values", "message"),
    [
        ("hc_pots", {}, "Did you mean 'hc_post'"),
        ("hc_post", {"tiel": [1, 2]}, "Did you mean 'tile'"),
        ("hc_post", {"device": ["950pr", "950dx"]}, "unknown device"),
        ("hc_post", {"l2_start": ["empty", "ful"]}, "unknown l2_start"),
        ("hc_post", {"tokens": [1, 2], "dtype": "bf17"}, "unknown dtype"),
        ("hc_post", {"tokens": []}, "has none"),
        ("hc_post", {"tokens": range(10**15)}, "100,000"),
        ("hc_post", {"tokens": itertools.count()}, "100,000"),
        ("hc_post", {"tokens": range(1000), "d": range(1000)}, "1,000 of tokens × 1,000 of d"),
        ("hc_post", {"workers": -1}, "workers"),
        ("hc_post", {"workers": 10**6}, "workers"),
        ("hc_post", {"executor": "dask"}, "executor must be"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(kernel, values, message):
    with pytest.raises(pm.InputError, match=message):
        pm.sweep(kernel, **values)


def test_required_parameters_and_those_named_like_results():
    @pm.workload
    def clashing(device, bound: pm.Count):
        return double.plan(device, tile=bound)

    table = pm.sweep(clashing, bound=[256, 512])
    assert table.bound_.tolist() == [256, 512] and table.bound[0] == pm.run(double, tile=256).bound
    with pytest.raises(pm.InputError, match="needs a value for bound"):
        pm.sweep(clashing)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_point_that_kills_its_worker_costs_only_itself(workers, tmp_path):
    table = pm.sweep(double, act=["die", "", "die", "print"], marker=tmp_path / "m", workers=workers)
    assert table.error_kind.tolist() == ["crash", None, "crash", None]
    assert "exit status 3" in table.error[0]


def test_a_worker_that_dies_by_chance_costs_nothing(tmp_path):
    table = pm.sweep(double, act=["", "die once", ""], marker=tmp_path / "m")
    assert table.task_us.notna().all() and (tmp_path / "m").exists()


def test_spawned_workers_get_a_users_file_and_survive_a_death(own, spawning, tmp_path):
    table = pm.sweep(own, act=["", "die once"], marker=tmp_path / "m", data=True, workers=1)
    assert table.task_us.tolist() == [pm.run(own).task_us] * 2 and table.verified.all()


def test_a_small_sweep_of_a_built_in_spawns_nothing(spawning, monkeypatch):
    pm.run("hc_post", tokens=1, d=64, tile=64, data=False)
    monkeypatch.setattr("perfmodel.studies.parallel.local._WorkerPool", None)
    assert pm.sweep("hc_post", tokens=[1, 2], d=64, tile=64).task_us.notna().all()


def test_a_workload_that_cannot_travel_runs_here(spawning):
    lock = threading.Lock()

    @pm.workload
    def locked(device, tile: int = 512):
        with lock:
            return double.plan(device, tile=tile)

    assert pm.sweep(locked, tile=[256, 512]).task_us.notna().all()


def test_an_edited_file_counts(own_file, tmp_path):
    copy = tmp_path / "edited.py"
    copy.write_text(own_file.read_text())
    assert pm.sweep(f"{copy}:double", tile=[512], data=True).verified[0]
    copy.write_text(own_file.read_text().replace("else 2.0", "else 2.5"))
    assert pm.sweep(f"{copy}:double", tile=[512], data=True).error_kind[0] == "mismatch"


def test_points_that_share_traces_run_together():
    grid = Grid.of("hc_post", {"cores": [1, 2], "tokens": [1, 2, 3], "tile": [64, 128], "dtype": ["f16", "bf16"]})
    points = [grid.point(index) for index in grid.running_order()]
    assert sorted(grid.running_order()) == list(range(24))
    assert len(list(itertools.groupby(points, lambda point: (point["tile"], point["dtype"])))) == 4


@given(st.integers(1, 40), st.integers(1, 5), st.randoms())
def test_workers_at_any_pace_take_each_point_once(size, count, random):
    queue = SharedQueue(list(range(size)), [0] * size, [-1] * count)
    walkers, taken = [queue.places(worker) for worker in range(count)], []
    while walkers:
        walker = random.choice(walkers)
        place = next(walker, None)
        walkers.remove(walker) if place is None else taken.append(place)
    assert sorted(taken) == list(range(size))
