"""The outcomes of points as rows, and as a DataFrame."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from perfmodel.studies.sweeping.grid import ARRAY_KEYWORDS, label
from perfmodel.studies.sweeping.outcomes import Outcome

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

_NUMBERS = ("task_us", "ub_kib", "hbm_tb_s", *(name for name in Outcome._fields if name.endswith("_ratio")))
_OBJECTS = ("bound", "error", "error_kind", "verified", "warnings")


def column_of(parameter: str) -> str:
    return f"{parameter}_" if parameter in Outcome._fields else parameter


def columns_of(names: Iterable[str]) -> list[str]:
    return [column_of(name) for name in names if name not in ARRAY_KEYWORDS]


def row_of(point: dict[str, Any], outcome: Outcome) -> Row:
    cells = {column_of(name): label(value) for name, value in point.items() if name not in ARRAY_KEYWORDS}
    return cells | outcome._asdict()


def table_of(rows: list[Row], parameters: list[str]) -> pd.DataFrame:
    import pandas as pd

    types: dict[str, Any] = dict.fromkeys(_NUMBERS, float) | dict.fromkeys(_OBJECTS, object) | {"cores_used": "Int64"}
    columns = {name: [row[name] for row in rows] for name in (*parameters, *Outcome._fields)}
    # Left to itself, pandas would turn a parameter's None into NaN, and the whole numbers beside it into floats.
    types |= {name: object for name in parameters if None in columns[name]}
    return pd.DataFrame({name: pd.Series(cells, dtype=types.get(name)) for name, cells in columns.items()})
