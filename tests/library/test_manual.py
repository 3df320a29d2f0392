import re
from pathlib import Path

from perfmodel import ascendc as ac

PAGE = (Path(__file__).resolve().parents[2] / "docs/library.md").read_text(encoding="utf-8")


def test_its_example_runs():
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})


def test_it_names_every_call():
    assert [name for name in ac.adv.__all__ if not re.search(rf"[`.]{name}\b", PAGE)] == []
