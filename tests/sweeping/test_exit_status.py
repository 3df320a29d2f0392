"""Whatever happens around a command, its files are written and its status tells the truth."""

import json
import os
import subprocess
import sys

import pytest

import perfmodel as pm
from perfmodel.cli import main
from perfmodel.engine import host_memory
from perfmodel.studies.parallel import TaskList, run_tasks

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and Linux's limits")
DEFECTIVE = ["hc_post", "tokens=1", "allow_defects=true"]
RACY = """
import perfmodel as pm
from perfmodel import ascendc as ac

def kernel(x, y, ordered):
    staged = ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, 0, 64)
    ac.data_copy(staged, ac.GlobalTensor(x), 64)
    if ordered:
        ac.pipe_barrier(ac.PipeID.PIPE_ALL)
    ac.data_copy(ac.GlobalTensor(y), staged, 64)

@pm.workload
def copy(device, ordered: int = 1):
    return pm.Job(kernel, (pm.Input("x", (64,), "f32"), pm.Output("y", (64,), "f32"), ordered))
"""


def command(*words, **settings):
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | settings
    return subprocess.run([sys.executable, "-m", "perfmodel", *map(str, words)], timeout=120, **settings)


@pytest.fixture
def closed_pipe():
    read, write = os.pipe()
    os.close(read)
    yield write
    os.close(write)


@pytest.mark.parametrize(("d", "status"), [(4096, 0), (4112, 1)])
def test_a_closed_pipe_leaves_the_status_as_it_is(d, status, closed_pipe):
    done = command("run", *DEFECTIVE, f"d={d}", stdout=closed_pipe)
    assert (done.returncode, done.stderr) == (status, "")


def test_a_kernel_may_print_into_a_closed_pipe_and_the_table_is_saved(own, closed_pipe, tmp_path):
    words = ["sweep", own, "tile=256,512", "act=print", "--out", tmp_path]
    assert command(*words, stdout=closed_pipe, stderr=closed_pipe).returncode == 0
    assert len((tmp_path / "sweep.csv").read_text().splitlines()) == 3


@on_linux
@pytest.mark.parametrize(("d", "status"), [(4096, 2), (4112, 1)])
def test_output_that_is_lost_is_no_success(d, status):
    with open("/dev/full", "w") as full:
        done = command("run", *DEFECTIVE, f"d={d}", "--json", stdout=full)
    assert done.returncode == status and done.stderr.startswith("perfmodel: cannot write to standard output")


def test_the_result_is_printed_if_it_cannot_be_saved(own, tmp_path, monkeypatch, capsys):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert main(["sweep", own, "tile=256,512", "--json", "--out", str(tmp_path)]) == 2
    printed = capsys.readouterr()
    assert len(json.loads(printed.out)["points"]) == 2 and "No space" in printed.err


@pytest.mark.parametrize(("values", "status"), [("1,2", 0), ("1,0", 1)])
def test_a_racy_point_fails_the_sweep(values, status, tmp_path):
    (tmp_path / "racy.py").write_text(RACY)
    assert main(["sweep", str(tmp_path / "racy.py"), f"ordered={values}"]) == status


def test_a_wrong_point_is_marked_behind_its_other_faults(capsys):
    assert main(["sweep", *DEFECTIVE, "d=4096,4112", "--data", "--json"]) == 1
    assert [point["verified"] for point in json.loads(capsys.readouterr().out)["points"]] == [True, False]


@pytest.mark.parametrize(("act", "status"), [("none of them", 0), ("raise", 1), ("die", 1), ("starve", 2)])
def test_one_failed_point_sets_the_status(act, status, own, tmp_path):
    assert main(["sweep", own, "tile=256,512", f"act={act}", "act_from=512", f"marker={tmp_path / 'm'}"]) == status


@pytest.mark.parametrize(("act", "status", "words"), [("exit quietly", 1, "exit(0)"), ("starve", 2, "out of memory")])
def test_a_run_that_is_cut_short_says_why(act, status, words, own, capsys):
    assert main(["run", own, f"act={act}", "--json"]) == status
    assert words in json.loads(capsys.readouterr().out)["error"]


@on_linux
@pytest.mark.parametrize(("flags", "status"), [([], 2), (["--timing-only"], 0)])
def test_a_limit_on_address_space_is_heeded(flags, status):
    import resource

    def limited():
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))

    settings = {"preexec_fn": limited, "env": os.environ | {"OPENBLAS_NUM_THREADS": "1"}}
    done = command("run", "binary", "count=400000000", "dtype=f32", *flags, **settings)
    assert done.returncode == status and ("not enough memory" in done.stderr) == bool(status)


@on_linux
@pytest.mark.parametrize(
    ("membership", "file"), [("0::/jobs/one", "jobs/memory.max"), ("4:memory:/one", "memory/memory.limit_in_bytes")]
)
def test_a_containers_limit_is_heeded(membership, file, tmp_path, monkeypatch):
    contents = {
        "proc/self/cgroup": membership,
        "proc/self/statm": "9 9 0 0 0 9 0",
        f"sys/fs/cgroup/{file}": str(110 << 20),
    }
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(host_memory, "_ROOT", tmp_path)
    assert pm.run("binary", count=2 << 20, dtype="f32").verified
    with pytest.raises(pm.InputError, match="cgroup"):
        pm.run("binary", count=4 << 20, dtype="f32")


def test_workers_take_any_picklable_tasks(spawning):
    tasks = TaskList(abs, [-3, 2, -1], crashed=str, name="sizes", unit="number")
    assert run_tasks(tasks, workers=1) == {0: 3, 1: 2, 2: 1}
