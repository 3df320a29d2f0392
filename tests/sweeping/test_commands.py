import csv
import json
import os
import subprocess
import sys

import pytest

import perfmodel as pm
from perfmodel.cli import main
from perfmodel.report.views.folder import Folder


def points(capsys, *words, status=0):
    assert main(["sweep", *words, "--json"]) == status
    return json.loads(capsys.readouterr().out)["points"]


def test_json_is_the_table(capsys):
    found = points(capsys, "hc_post", "tokens=1..5:2,8", "d=128", "tile=64,8192", "--device", "950pr,950dt")
    table = pm.sweep("hc_post", tokens=[1, 3, 5, 8], d=128, tile=[64, 8192], device=["950pr", "950dt"])
    assert found == table.astype(object).where(table.notna(), None).to_dict("records")
    assert {point["error_kind"] for point in found} == {None, "ub_overflow"}


def test_text_has_a_line_for_each_point(own, capsys):
    assert main(["sweep", own, "tile=256,320", "act=print", "--workers=0"]) == 0
    printed = capsys.readouterr()
    header, legal, illegal = printed.out.splitlines()
    assert header.split()[:3] == ["tile", "task_us", "bound"]
    assert legal.split()[:2] == ["256", f"{pm.run(own, tile=256).task_us:.2f}"]
    assert illegal.endswith("320  the tiles must divide the count")
    assert printed.err == "chatter\n" * 2


@pytest.mark.parametrize(
    ("words", "status"),
    [(["tile=320,640"], 2), (["tile=320,32768"], 1), (["tile=256,512", "wrong_from=512", "--data"], 1)],
)
def test_status_says_when_nothing_ran_or_something_was_wrong(own, words, status, capsys):
    assert len(points(capsys, own, *words, status=status)) == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tokens=8,"], "empty value"),
        (["tokens=8..1"], "upwards"),
        (["tokens=1..8:0"], "upwards"),
        (["tokens=1..999999999999"], "100,000"),
        (["token=1,2"], "Did you mean 'tokens'"),
        (["device=950pr", "--device=950dt"], "given twice"),
        (["inputs=x"], "inputs must be a dict"),
    ],
)
@pytest.mark.parametrize("command", ["sweep", "tune"])
def test_bad_usage(command, words, message, capsys):
    assert main([command, "hc_post", *words, "--json"]) == 2
    assert message in json.loads(capsys.readouterr().out)["error"]


def test_tune(own, capsys):
    assert main(["tune", own, "cores=2", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["best"], report["verified"]) == ({"tile": 1024}, True)
    assert report["task_us"] == pm.run(own, tile=1024).task_us
    assert main(["tune", own, "cores=2", "wrong_from=0"]) == 1


def test_out_writes_a_table_and_plots(own, tmp_path):
    assert main(["sweep", own, "tile=256,320,512", "cores=1,2", "act==1+1", "--out", str(tmp_path)]) == 0
    with open(tmp_path / "sweep.csv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert float(rows[0]["task_us"]) == pm.run(own, tile=256, cores=1).task_us
    assert len(rows) == 6 and rows[0]["act"] == "'=1+1" and "divide" in rows[2]["error"]
    assert {path.name for path in tmp_path.glob("*.png")} == {"sweep_curves.png", "sweep_heatmap.png"}


def test_a_tuning_without_a_winner_removes_the_earlier_table_and_nothing_else(own, tmp_path):
    Folder(tmp_path).write(dict.fromkeys(("tune.csv", "tune_curves.png", "sweep.csv"), "earlier"))
    assert main(["tune", own, "cores=2", "wrong_from=0", "--workers=0", "--out", str(tmp_path)]) == 1
    assert sorted(os.listdir(tmp_path)) == [".perfmodel.json", "sweep.csv"]


def test_out_spares_a_file_of_the_users_and_says_so_before_running(own, tmp_path, capsys):
    (tmp_path / "sweep.csv").write_text("mine")
    assert main(["sweep", own, "tile=256,512", "act=print", "--workers=0", "--out", str(tmp_path)]) == 2
    assert (tmp_path / "sweep.csv").read_text() == "mine" and "chatter" not in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_goes_to_a_terminal_only():
    code = (
        "import sys; from perfmodel.studies.parallel import tasks; from perfmodel.cli import main\n"
        "tasks._QUIET_SECONDS = 0; main(['sweep', 'hc_post', 'tokens=1,2', 'd=64', '--json'])"
    )
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    shown = subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=terminal, check=True)
    os.close(terminal)
    assert b"0/2" in os.read(screen, 4096) and len(json.loads(shown.stdout)["points"]) == 2
    os.close(screen)
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr == b""
