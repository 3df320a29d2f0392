import re
from pathlib import Path

MANUAL = (Path(__file__).parents[2] / "docs" / "vector-functions.md").read_text(encoding="utf-8")


def test_the_example_runs():
    variables = {"__name__": "manual"}
    exec(re.search("```python\n(.*?)```", MANUAL, re.DOTALL)[1], variables)
    assert variables["y"][-1] > 7
