import re
from pathlib import Path

from perfmodel.engine.vector.table.casts import CASTS

MANUAL = (Path(__file__).parents[2] / "docs" / "vector-functions.md").read_text(encoding="utf-8")


def test_the_example_runs():
    variables = {"__name__": "manual"}
    exec(re.search("```python\n(.*?)```", MANUAL, re.DOTALL)[1], variables)
    assert variables["y"][-1] > 7


def test_the_cast_table_lists_every_pair():
    rows = [line.split("|", 2)[1:] for line in MANUAL.split("## Casts")[1].split("##")[0].splitlines() if "|" in line]
    types = re.compile(r"\b[a-z]+\d\w*")
    assert {(a, b) for left, right in rows for a in types.findall(left) for b in types.findall(right)} == set(CASTS)
