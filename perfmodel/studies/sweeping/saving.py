"""Writes a table of points as CSV, with plots of it."""

from __future__ import annotations

import os
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perfmodel.report.views.folder import Folder, csv_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_MOST_CURVES = 12


class Destination:
    """The folder of `--out`. It is checked before the sweep starts, so that long work is not lost at the end."""

    def __init__(self, path: str, stem: str) -> None:
        self._table, *self._plots = f"{stem}.csv", f"{stem}_curves.png", f"{stem}_heatmap.png"
        self.folder = Folder(path, [self._table, *self._plots])

    def write_table(self, table: pd.DataFrame) -> Path:
        """An interrupted table is marked as such, and replaces no file."""
        cells, name = table.astype(object).where(table.notna(), None), self._table
        if table.attrs["interrupted"]:
            cells.insert(len(cells.columns), "interrupted", True, allow_duplicates=True)
            name = self._unused_name()
        return self.folder.write({name: csv_text(cells.columns, cells.itertuples(index=False))})[0]

    def write_plots(self, table: pd.DataFrame) -> None:
        from perfmodel.report.views.plots import png

        self.folder.write(dict(zip(self._plots, map(png, _figures(table)), strict=True)))

    def _unused_name(self) -> str:
        numbered = (f"{Path(self._table).stem}.partial-{number}.csv" for number in count(1))
        return next(name for name in chain([self._table], numbered) if not os.path.lexists(self.folder.path / name))


def _figures(table: pd.DataFrame) -> list[Figure]:
    """The curves and the heat map. Both are always made, so that a folder never keeps a picture of an earlier sweep."""
    import pandas as pd

    from perfmodel.report.views import plots

    def numbers(column: Any) -> Any:
        return pd.to_numeric(column, errors="coerce")

    varying = [name for name in table.attrs["swept"] if table[name].nunique(dropna=False) > 1]
    varying.sort(key=lambda name: (numbers(table[name]).isna().all(), -table[name].nunique()))
    if not varying or table["task_us"].isna().all():
        figure = plots.figure(6, 1)
        figure.text(0.5, 0.5, "No point is legal" if varying else "No parameter varies", ha="center", va="center")
        return [figure, figure]
    table = table.sort_values(varying, key=numbers, ignore_index=True)
    x, *others = varying
    kept = list(others)
    while len(kept) > 1 and len(table[kept].drop_duplicates()) > _MOST_CURVES:
        kept.pop()
    shown = table.sort_values("task_us", kind="stable").drop_duplicates([x, *kept]).sort_index()
    hidden = f" (least over {', '.join(others[len(kept) :])})" if kept != others else ""
    shown.attrs = {"kernel": table.attrs["kernel"] + hidden, "swept": [x, *kept]}
    y = others[0] if others else "kernel"
    return [plots.sweep_curves(shown, x), plots.sweep_heatmap(table if others else table.assign(kernel=""), x, y)]
