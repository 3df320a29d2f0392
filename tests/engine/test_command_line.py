import json
import subprocess
import sys

import pytest

from perfmodel.cli import main

USER_FILE = """
import perfmodel as pm
from engine.scale import scale

def broken(x, y, count, tile):
    print("chatter")
    return 1 // (count - 64)

@pm.workload
def double(device, count: pm.Count = 64, factor: float = 2.0, crash: bool = False):
    args = pm.Input("x", (count,), "f32"), pm.Output("y", (count,), "f32"), count, 64
    return pm.Job(broken if crash else scale, args, reference=lambda x: factor * x)
"""


@pytest.fixture
def user_file(tmp_path):
    (tmp_path / "mine.py").write_text(USER_FILE, encoding="utf-8-sig", newline="\r\n")
    return str(tmp_path / "mine.py")


def run_json(capsys, *words):
    status = main([*words, "--json"])
    return status, json.loads(capsys.readouterr().out)


def test_a_small_run_imports_nothing_heavy():
    code = "from perfmodel.cli import main; import sys; main(['run', 'hc_post', 'tokens=8']); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "verified" in output
    assert not {"pandas", "matplotlib", "perfmodel.cpp"} & set(output.split())


@pytest.mark.parametrize(("flags", "verified"), [([], True), (["--timing-only"], None), (["--no-verify"], None)])
def test_json(capsys, flags, verified):
    status, result = run_json(capsys, "run", "hc_post", "tokens=3", "--device", "950dt", "d=128", *flags)
    assert (status, result["cores"], result["verified"], result["device"]) == (0, 3, verified, "950dt")
    assert result.keys() >= {"task_us", "bound", "findings"}


def test_list(capsys):
    assert main(["list"]) == 0
    assert {"hc_post", "tokens=4096", "950pr", "950dt"} <= set(capsys.readouterr().out.split())


def test_a_users_file(capsys, user_file):
    assert run_json(capsys, "run", f"{user_file}:double", "count=128")[1]["verified"] is True


@pytest.mark.parametrize(
    ("words", "verified", "kind"), [("factor=3", False, "mismatch"), ("count=100", None, "out_of_bounds")]
)
def test_faults_exit_with_1(capsys, user_file, words, verified, kind):
    status, result = run_json(capsys, "run", user_file, words)
    assert (status, result["verified"], result["findings"][0]["kind"]) == (1, verified, kind)


def test_an_exception_in_the_kernel_names_its_line_and_core(capsys, user_file):
    status, result = run_json(capsys, "run", user_file, "crash=true")
    assert status == 1
    assert all(words in result["error"] for words in ("ZeroDivisionError", "core 0", "mine.py:7"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("rnu hc_post", "Did you mean 'run'"),
        ("run hc_post tokens", "NAME=VALUE"),
        ("run hc_post tokens=1 tokens=2", "twice"),
        ("run hc_post tokens=many", "whole number"),
        ("run hc_post d=100", "allow_defects"),
        ("run hc_post --device nowhere.toml", "nowhere.toml"),
    ],
)
def test_bad_usage_exits_with_2(capsys, words, cause):
    assert main(words.split()) == 2
    captured = capsys.readouterr()
    assert cause in captured.err
    assert not captured.out
