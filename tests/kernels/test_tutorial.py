"""Runs the tutorial's code as it stands in the page."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import perfmodel as pm
from perfmodel.cli import main

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
WORKLOAD, SCRIPT, TESTS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
(COMMANDS,) = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for name, text in {"my_kernels.py": WORKLOAD, "script.py": SCRIPT, "test_my_kernels.py": TESTS}.items():
        Path(name).write_text(text, encoding="utf-8")


def python(*arguments):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("command", COMMANDS.splitlines())
def test_commands(command):
    assert main(shlex.split(command)[1:]) == 0


def test_script():
    assert python("script.py").startswith("True ")


def test_tests():
    assert "6 passed" in python("-m", "pytest", "-q", "-p", "no:hypothesispytest")


@pytest.mark.parametrize(
    ("right", "wrong", "kind"),
    [("x_queue.free_tensor(x_ub)", "", "queue_misuse"), ("width * 4", "tile * 4", "out_of_bounds")],
)
def test_suggested_mistakes(right, wrong, kind):
    Path("my_kernels.py").write_text(WORKLOAD.replace(right, wrong), encoding="utf-8")
    with pytest.raises(pm.KernelError) as error:
        pm.run("my_kernels.py:axpy", count=1_000_003)
    assert error.value.findings[0].kind == kind
    assert error.value.findings[0].locations[0].startswith("my_kernels.py:")
