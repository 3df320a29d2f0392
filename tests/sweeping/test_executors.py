import json
import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from sweeping.own_kernel import double

import perfmodel as pm
from perfmodel.cli import main

TILES = [256, 320, 1024]
CPP = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void copy(GM_ADDR x, GM_ADDR y, uint32_t count) {
    GlobalTensor<float> from, to;
    from.SetGlobalBuffer((__gm__ float*)x);
    to.SetGlobalBuffer((__gm__ float*)y);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, count * sizeof(float));
    LocalTensor<float> values = buffer.Get<float>();
    DataCopy(values, from, count);
    PipeBarrier<PIPE_ALL>();
    DataCopy(to, values, count);
}
"""


@pytest.fixture(scope="module")
def expected():
    return pm.sweep(double, tile=TILES, workers=0)


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        yield executor


def test_threads(expected):
    with ThreadPoolExecutor(2) as executor:
        assert pm.sweep(double, executor, tile=TILES).equals(expected)
        assert executor.submit(abs, -1).result() == 1


def test_processes(processes, expected, own, capsys):
    pm.run(double)
    assert pm.sweep(double, processes, tile=TILES).equals(expected)
    assert pm.sweep(own, processes, tile=TILES).equals(expected)
    assert pm.sweep("hc_post", processes, tokens=[2], d=64).equals(pm.sweep("hc_post", tokens=[2], d=64))
    assert not capsys.readouterr().err


def test_a_files_neighbours_travel_with_it(processes, own_file, tmp_path, capsys):
    (tmp_path / "nearby_factor.py").write_text("def factor():\n    return 2.0\n")
    text = own_file.read_text().replace("import os", "import os, nearby_factor")
    (tmp_path / "mine.py").write_text(text.replace("else 2.0", "else nearby_factor.factor()"))
    assert pm.sweep(f"{tmp_path}/mine.py", processes, tile=[256], data=True).verified.all()
    assert not capsys.readouterr().err


def test_a_cpp_kernel_travels_without_its_file(processes, tmp_path, capsys):
    source = tmp_path / "copy.cpp"
    source.write_text(CPP)
    kernel = pm.load_source(source, entry="copy")
    source.unlink()

    @pm.workload
    def copy(device, count: pm.Count):
        tensors = pm.Input("x", (count,), "f32"), pm.Output("y", (count,), "f32")
        return pm.Job(kernel, (*tensors, count), reference=lambda x: x)

    tables = [pm.sweep(copy, executor, count=[64, 1 << 20], data=True) for executor in (None, processes)]
    assert tables[0].equals(tables[1]) and not capsys.readouterr().err
    assert tables[0].task_us[0] == pm.run(copy, count=64).task_us and "copy.cpp:" in tables[0].error[1]


def test_a_workload_that_cannot_travel_is_refused(processes):
    lock = threading.Lock()
    with pytest.raises(pm.InputError, match="cannot be sent"):
        pm.sweep(pm.workload(lambda device: lock), processes)


def test_points_lost_with_a_broken_pool_are_run_locally(tmp_path, capsys):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        table = pm.sweep(double, executor, act=["", "die", ""], marker=tmp_path / "m")
    assert table.error_kind.tolist() == [None, "crash", None]
    assert "the executor lost 2 points (BrokenProcessPool" in capsys.readouterr().err


def test_an_executor_that_was_shut_down_is_refused():
    executor = ThreadPoolExecutor(1)
    executor.shutdown()
    with pytest.raises(pm.InputError, match="takes no work"):
        pm.sweep(double, executor)


def test_dask(expected, own, capsys, tmp_path):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**settings, local_directory=tmp_path) as cluster, cluster.get_client() as client:
        assert pm.sweep(double, client, tile=TILES).equals(expected)
        assert pm.sweep(own, client.get_executor(), tile=TILES).equals(expected)
        assert pm.tune(own, client, cores=2).best == {"tile": 1024}
        assert main(["sweep", own, "tile=256", "--json", "--scheduler", cluster.scheduler_address]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["points"][0]["task_us"] == expected.task_us[0]
    assert "lost" not in printed.err


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_script_without_a_main_guard_runs_once(method, own_file, expected, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"{own_file.read_text()}\n"
        f"import multiprocessing; multiprocessing.set_start_method({method!r})\n"
        "print('started')\n"
        "pm.run(double)\n"
        f"print(pm.sweep(double, tile=[256], act=['', 'die once'], marker='m', workers=1).task_us.tolist())\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, cwd=tmp_path, timeout=120)
    assert (done.stdout, done.stderr) == (f"started\n{[float(expected.task_us[0])] * 2}\n", "")


def test_a_fault_in_a_worker_names_the_users_file(own, own_file):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        table = pm.sweep(own, tile=32768, cores=[1, 2], executor=pool)
    assert all(f"(at {own_file}:" in error for error in table.error)
