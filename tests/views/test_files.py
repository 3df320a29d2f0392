import json
import os
import re
import shutil
import subprocess
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from analysis.kernels import streamed
from ml_dtypes import bfloat16

import perfmodel as pm
from perfmodel.cli import main
from perfmodel.report.views import trace
from perfmodel.report.views.folder import Folder


def test_only_our_own_unchanged_files_are_replaced(tmp_path):
    Folder(tmp_path).write({"a": "1", "b": "1"})
    Folder(tmp_path).write({"a": "2"})
    (tmp_path / "b").write_text("edited")
    (tmp_path / "c").write_text("theirs")
    for name, why in (("b", "has been changed"), ("c", "is not perfmodel's")):
        with pytest.raises(pm.InputError, match=why):
            Folder(tmp_path).write({"a": "3", name: "3"})
    assert [(tmp_path / name).read_text() for name in "abc"] == ["2", "edited", "theirs"]
    with pytest.raises(pm.InputError, match="not a folder"):
        Folder(tmp_path / "a" / "below")


@pytest.mark.parametrize("steps", range(4))
def test_an_interrupted_write_leaves_whole_files_and_can_be_repeated(tmp_path, monkeypatch, steps):
    Folder(tmp_path).write({"a": "old", "b": "old"})
    allowed = [os.replace] * steps

    def replace(*paths):
        if not allowed:
            raise KeyboardInterrupt
        allowed.pop()(*paths)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", replace)
        Folder(tmp_path).write({"a": "new", "b": "new"})
    assert sorted(os.listdir(tmp_path)) == [".perfmodel.json", "a", "b"]
    assert {(tmp_path / name).read_text() for name in "ab"} <= {"old", "new"}
    assert len(Folder(tmp_path).write({"a": "again", "b": "again"})) == 2


def test_the_destination_is_checked_before_the_run(tmp_path, capsys):
    (tmp_path / "report.html").write_text("mine")
    assert main(["run", "hc_post", "tokens=0", "--out", str(tmp_path)]) == 2
    assert "report.html" in capsys.readouterr().err


def test_a_faulty_run_is_saved_too(tmp_path):
    assert main(["run", "hc_post", "tokens=2", "d=4128", "allow_defects=true", "--out", str(tmp_path)]) == 1
    assert "<b>fault</b>" in (tmp_path / "report.html").read_text("utf-8")


def test_only_our_own_unchanged_files_are_removed(tmp_path):
    Folder(tmp_path).write(dict.fromkeys(("ours", "edited", "linked", "not asked for"), "1"))
    (tmp_path / "edited").write_text("2")
    (tmp_path / "theirs").write_text("1")
    (tmp_path / "linked").unlink()
    (tmp_path / "linked").symlink_to(tmp_path / "theirs")
    assert Folder(tmp_path).remove(["ours", "edited", "linked", "theirs", "absent"]) == [tmp_path / "ours"]
    assert sorted(os.listdir(tmp_path)) == [".perfmodel.json", "edited", "linked", "not asked for", "theirs"]
    (tmp_path / "ours").write_text("1")
    assert Folder(tmp_path).remove(["ours", "not asked for"]) == [tmp_path / "not asked for"]


STOPPING = """
import perfmodel as pm
from perfmodel import ascendc as ac

def kernel(x, ending):
    ac.data_copy(ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, 0, 64), ac.GlobalTensor(x), 128 // ending)

@pm.workload
def load(device, ending: int):
    return pm.Job(kernel, (pm.Input("x", (64,), "f32"), ending))
"""


@pytest.mark.parametrize(
    ("word", "status", "is_kept"),
    [("ending=1", 1, False), ("ending=0", 1, False), ("misspelt=2", 2, True)],
    ids=["fault", "exception", "refused input"],
)
def test_a_stopped_kernel_leaves_no_earlier_run_to_be_taken_for_its_own(saved, tmp_path, capsys, word, status, is_kept):
    (tmp_path / "stopping.py").write_text(STOPPING)
    out = shutil.copytree(saved, tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    before = sorted(os.listdir(out))
    assert main(["run", f"{tmp_path / 'stopping.py'}:load", word, "--out", str(out)]) == status
    assert sorted(os.listdir(out)) == (before if is_kept else ["notes.txt"])
    assert ("the earlier files there are removed" in capsys.readouterr().err) != is_kept
    assert main(["compare", str(saved), str(out), "--max-slowdown", "5"]) == (0 if is_kept else 2)


def test_the_trace_has_the_simulators_form(run, saved):
    text = (saved / "trace.json").read_text()
    assert '"profilingType": "op"' in text.partition("[")[0]
    events = json.loads(text)["traceEvents"]
    assert {event["pid"] for event in events} == {"core0.veccore0", "core0.veccore1", "core1.veccore0"}
    phases = Counter(event["ph"] for event in events)
    assert phases["X"] == len(run.events) and phases["B"] == phases["E"] > 0
    assert set(Counter(event["id"] for event in events if event["name"] == "flow").values()) == {2}
    for lane in {(event["pid"], event["tid"]) for event in events}:
        own = [event for event in events if (event["pid"], event["tid"]) == lane and event["ph"] in "XBE"]
        own = [event for event in own if event["name"] != "SET_FLAG"]
        assert all(a["ts"] + a.get("dur", 0) <= b["ts"] + 1e-9 for a, b in pairwise(own))
    assert max(event["ts"] + event.get("dur", 0) for event in events) == pytest.approx(
        run.events["end"].max() / 1650, abs=1e-3
    )


def test_an_arrow_leads_from_a_set_to_the_end_of_each_wait_for_a_flag(saved):
    events = json.loads((saved / "trace.json").read_text())["traceEvents"]

    def places(name, phase):
        return [(e["pid"], e["ts"]) for e in events if (e["name"], e["ph"]) == (name, phase)]

    assert places("SET_FLAG", "E") == places("WAIT_FLAG", "E") != []
    assert places("SET_FLAG", "B") == places("flow", "s")
    assert all(begin < end for begin, end in zip(places("SET_FLAG", "B"), places("SET_FLAG", "E"), strict=True))
    sets = {(e["tid"], e["args"]["detail"]) for e in events if (e["name"], e["ph"]) == ("SET_FLAG", "B")}
    assert {("MTE2", "enque"), ("VECTOR", "enque")} <= sets


def test_a_long_trace_keeps_one_of_the_cores_that_are_alike(monkeypatch):
    monkeypatch.setattr(trace, "MOST_EVENTS", 10)
    document = json.loads(trace.trace_json(streamed(3, tiles=2).timeline))
    assert {event["pid"] for event in document["traceEvents"]} == {"core0.veccore0"}
    assert document["otherData"] == {
        "left_out_as_same_as": dict.fromkeys(["core0.veccore1", "core1.veccore0"], "core0.veccore0")
    }


def test_the_csv_files_use_msprofs_units(saved):
    memory = pd.read_csv(saved / "Memory.csv")
    assert memory["UB_to_GM_datas(KB)"].tolist() == [tokens * 4 * 7168 * 2 / 1024 for tokens in (3, 2, 2)]
    rate = memory["UB_to_GM_datas(KB)"] / 2**20 / (memory["aiv_time(us)"] * 1e-6)
    assert np.allclose(memory["aiv_ub_to_gm_bw(GB/s)"], rate)


def test_the_csv_headers_are_the_published_ones(saved, shared):
    published = (shared / "spec" / "conventions.md").read_text("utf-8").split("\n")
    for file in saved.glob("*.csv"):
        assert "    " + file.read_text().partition("\n")[0] in published


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_chromium_shows_the_report_alone(saved, tmp_path):
    page = (saved / "report.html").read_text("utf-8")
    assert not re.search(r'(src|href)="(?!data:)', page)
    probe = "<script>onload = () => document.title = [...document.images].filter(i => i.naturalWidth).length</script>"
    (tmp_path / "page.html").write_text(page + probe, "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    shown = subprocess.run([*command, (tmp_path / "page.html").as_uri()], capture_output=True, timeout=120).stdout
    assert b"<title>6</title>" in shown and b"Critical path" in shown


def test_tensors_come_from_npy_and_raw_files(tmp_path):
    rng = np.random.default_rng(0)
    shapes = {"x": (2, 64), "residual": (2, 4, 64), "post": (2, 4), "comb": (2, 4, 4)}
    arrays = {k: rng.random(v).astype(bfloat16 if 64 in v else np.float32) for k, v in shapes.items()}
    arrays["y"] = pm.run("hc_post", inputs=arrays).outputs["y"]
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
        array.tofile(tmp_path / f"{name}.bin")
    assert pm.run(
        "hc_post", inputs={k: tmp_path / f"{k}.npy" for k in shapes}, golden={"y": tmp_path / "y.bin"}
    ).verified
    raw = [f"--input={name}={tmp_path / name}.bin" for name in shapes]
    assert main(["run", "hc_post", "tokens=2", "d=64", *raw, f"--golden=y={tmp_path}/y.npy"]) == 0
    assert main(["run", "hc_post", "tokens=2", "d=64", *raw, f"--golden=y={tmp_path}/residual.bin"]) == 1
    with pytest.raises(pm.InputError, match="has 256 bytes"):
        pm.run("hc_post", tokens=3, d=64, inputs={"x": tmp_path / "x.bin"})


def test_a_damaged_npy_file_is_refused(tmp_path):
    np.save(path := tmp_path / "x.npy", np.zeros(100))
    whole = path.read_bytes()
    for content in (b"", b"text", whole[:40], whole[:-1]):
        path.write_bytes(content)
        with pytest.raises(pm.InputError, match="not a whole"):
            pm.read_tensor(path)
