import re
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

SCENARIOS = sorted(Path(__file__).resolve().parents[2].glob("scenarios/*.py"))


@pytest.mark.parametrize("script", SCENARIOS, ids=lambda path: path.stem)
def test_it_prints_a_table_and_an_answer_and_saves_a_plot(script, tmp_path):
    # Every other one is given a folder.
    given = ["a folder"] * (SCENARIOS.index(script) % 2)
    done = subprocess.run([sys.executable, script, *given], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    table, _, answer = done.stdout.rpartition("\n\n")
    assert len(table.splitlines()) > 3 and re.search(r"\d", answer)
    assert not re.search(r"\b(nan|inf|None|DIFFERENT)\b", answer)
    assert imread(tmp_path / (given or ["out"])[0] / f"{script.stem}.png").std() > 0


def test_the_manual_lists_them_all():
    manual = (SCENARIOS[0].parents[1] / "docs/examples.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(\w+\.py)`", manual, re.MULTILINE)) == {script.name for script in SCENARIOS}
