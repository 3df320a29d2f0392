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

from perfmodel.report.views.folder import Folder

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")


def interrupted(arguments, folder, number=signal.SIGINT, send=None):
    """Runs Python until a point hangs, as its marker file shows, and interrupts it."""
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    try:
        while not (folder / "m").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        (send or os.killpg)(process.pid, number)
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
        assert [(row["act"], row["interrupted"]) for row in csv.DictReader(file)] == [("a", "True"), ("b", "True")]


@pytest.mark.parametrize(
    ("command", "name", "send"),
    [("sweep", "SIGTERM", "killpg"), ("sweep", "SIGHUP", "kill"), ("tune", "SIGTERM", "kill")],
)
def test_a_stopped_command_keeps_its_points_and_the_earlier_table(command, name, send, own, tmp_path):
    Folder(tmp_path / "kept").write({f"{command}.csv": "complete", f"{command}.partial-1.csv": "earlier"})
    words = [
        command,
        own,
        "tile=256,512",
        "act=hang",
        "act_from=512",
        "cores=2",
        "marker=m",
        "--workers=1",
        "--out=kept",
    ]
    number = getattr(signal, name)
    status, _, err = interrupted(["-m", "perfmodel", *words], tmp_path, number, getattr(os, send))
    assert status == 128 + number and f"{command}.partial-2.csv" in err
    complete, earlier, partial = (path.read_text() for path in sorted((tmp_path / "kept").glob("*.csv")))
    assert (complete, earlier) == ("complete", "earlier")
    assert [(row["tile"], row["interrupted"]) for row in csv.DictReader(partial.splitlines())] == [("256", "True")]


def test_tune_gives_the_best_so_far(own, tmp_path):
    words = ["tune", own, "act=hang", "act_from=512", "cores=2", "marker=m", "--workers=1", "--json"]
    status, out, _ = interrupted(["-m", "perfmodel", *words], tmp_path)
    report = json.loads(out)
    assert (status, report["best"], report["verified"], report["interrupted"]) == (130, {"tile": 256}, None, True)
