import re
import shlex
from pathlib import Path

import pytest

from perfmodel.cli import main

MANUAL = (Path(__file__).resolve().parents[2] / "docs/sweeps.md").read_text(encoding="utf-8")


def test_its_python_runs(capsys):
    exec("\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)), {})
    printed = capsys.readouterr().out
    assert "ub_overflow" in printed and "result     verified" in printed


@pytest.mark.parametrize("command", re.findall(r"^perfmodel ((?:sweep|tune) .*)", MANUAL, re.MULTILINE))
def test_its_commands_run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(command)) == 0
