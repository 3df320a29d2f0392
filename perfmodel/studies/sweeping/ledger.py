"""The outcomes of a sweep as they come in: its progress bar while it runs, and its rows afterwards."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from perfmodel.studies.sweeping.grid import ARRAY_KEYWORDS, Grid, label
from perfmodel.studies.sweeping.outcomes import Outcome

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

_QUIET_SECONDS = 0.3
_NUMBERS = ("task_us", "ub_kib", "hbm_tb_s", *(name for name in Outcome._fields if name.endswith("_ratio")))
_OBJECTS = ("bound", "error", "error_kind", "verified", "warnings")


class Ledger:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.outcomes: dict[int, Outcome] = {}
        self._bar: Any = None

    def record(self, index: int, outcome: Outcome) -> None:
        self.outcomes[index] = outcome
        if self._bar is not None:
            self._bar.update(len(self.outcomes) - self._bar.n)

    @property
    def is_complete(self) -> bool:
        return len(self.outcomes) == len(self.grid)

    def pending(self) -> list[int]:
        return [index for index in self.grid.running_order() if index not in self.outcomes]

    @contextmanager
    def progress(self) -> Iterator[None]:
        """Shown on a terminal or in a notebook, once the sweep has taken long enough to wonder about."""
        in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
        if not (in_notebook or sys.stderr is not None and sys.stderr.isatty()):
            yield
            return
        from tqdm import tqdm

        stream, name = sys.stdout if in_notebook else sys.stderr, self.grid.workload.name
        with tqdm(
            None, name, len(self.grid), leave=False, file=stream, unit="point", delay=_QUIET_SECONDS
        ) as self._bar:
            yield

    @property
    def parameters(self) -> list[str]:
        return columns_of(self.grid.values)

    @property
    def swept(self) -> list[str]:
        return columns_of(self.grid.swept)

    def rows(self) -> list[Row]:
        """The finished points, in the grid's order."""
        return [row_of(self.grid.point(index), self.outcomes[index]) for index in sorted(self.outcomes)]

    def table(self) -> pd.DataFrame:
        table = table_of(self.rows(), self.parameters)
        table.attrs.update(kernel=self.grid.workload.name, swept=self.swept, interrupted=not self.is_complete)
        return table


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
