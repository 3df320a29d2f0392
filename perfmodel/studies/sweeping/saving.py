"""Writes a table of points as CSV, with plots of it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from perfmodel.report.views.folder import Folder, csv_text
from perfmodel.studies.sweeping.interrupts import interrupts_deferred

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_MOST_CURVES = 12


class Destination:
    """Checked when it is made, so that a long sweep does not end with nowhere to go."""

    def __init__(self, path: str, stem: str) -> None:
        self._table, *self._plots = f"{stem}.csv", f"{stem}_curves.png", f"{stem}_heatmap.png"
        self._folder = Folder(path, [self._table, *self._plots])

    def write(self, table: pd.DataFrame) -> None:
        with interrupts_deferred():
            cells = table.astype(object).where(table.notna(), None)
            self._folder.write({self._table: csv_text(table.columns, cells.itertuples(index=False))})
        from perfmodel.report.views.plots import png

        self._folder.write(dict(zip(self._plots, map(png, _figures(table)), strict=True)))


def _figures(table: pd.DataFrame) -> list[Figure]:
    """Always both, so that a folder never keeps a picture of an earlier sweep."""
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
