"""Ctrl-C as a terminal sends it: SIGINT to the whole process group."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")


def interrupted(arguments, folder):
    """Runs Python until a point hangs, as its marker file shows, and interrupts it."""
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while not (folder / "m").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGINT)
        # A worker left behind would hold the pipes open.
        out, err = process.communicate(timeout=40)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert "Traceback" not in err
    return process.returncode, out, err


@pytest.mark.parametrize(
    "how", ["workers=1", "workers=0", "workers=1 + bool(set_start_method('spawn'))", "executor=ThreadPoolExecutor(1)"]
)
def test_python_keeps_finished_points(how, own, tmp_path):
    code = (
        "import os, perfmodel as pm\n"
        "from concurrent.futures import ThreadPoolExecutor\n"
        "from multiprocessing import set_start_method\n"
        f"table = pm.sweep({own!r}, act=['a', 'b', 'hang', 'c'], marker='m', {how})\n"
        "print(table.act.tolist(), table.task_us.notna().all(), table.attrs['interrupted'], flush=True)\n"
        "os._exit(0)\n"
    )
    status, out, err = interrupted(["-c", code], tmp_path)
    assert (status, out) == (0, "['a', 'b'] True True\n")
    assert "kept 2 of 4 points" in err


def test_the_command_line_keeps_finished_points(own, tmp_path):
    words = ["sweep", own, "act=a,b,hang,c", "marker=m", "--workers=1", "--json", "--out=kept"]
    status, out, _ = interrupted(["-m", "perfmodel", *words], tmp_path)
    assert status == 130 and json.loads(out)["interrupted"]
    assert [point["act"] for point in json.loads(out)["points"]] == ["a", "b"]
    with open(tmp_path / "kept/sweep.csv", encoding="utf-8-sig") as file:
        assert [row["act"] for row in csv.DictReader(file)] == ["a", "b"]


def test_tune_gives_the_best_so_far(own, tmp_path):
    words = ["tune", own, "act=hang", "act_from=512", "cores=2", "marker=m", "--workers=1", "--json"]
    status, out, _ = interrupted(["-m", "perfmodel", *words], tmp_path)
    report = json.loads(out)
    assert (status, report["best"], report["verified"], report["interrupted"]) == (130, {"tile": 256}, None, True)
