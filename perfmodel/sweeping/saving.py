"""Writes a table of points as CSV, with plots of it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from perfmodel.sweeping.interrupts import interrupts_deferred
from perfmodel.views.folder import Folder, csv_text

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
        from perfmodel.views.plots import png

        self._folder.write(dict(zip(self._plots, map(png, _figures(table)), strict=True)))


def _figures(table: pd.DataFrame) -> list[Figure]:
    """Always both, so that a folder never keeps a picture of an earlier sweep."""
    from perfmodel.views import plots

    varying = [name for name in table.attrs["swept"] if table[name].nunique(dropna=False) > 1]
    varying.sort(key=lambda name: (table[name].dtype.kind not in "if", -table[name].nunique()))
    if not varying or table["task_us"].isna().all():
        figure = plots.figure(6, 1)
        figure.text(0.5, 0.5, "No point is legal" if varying else "No parameter varies", ha="center", va="center")
        return [figure, figure]
    x, *others = varying
    kept = list(others)
    while len(kept) > 1 and len(table[kept].drop_duplicates()) > _MOST_CURVES:
        kept.pop()
    curves = plots.sweep_curves(_best(table, [x, *kept]), x, by=kept or None)
    named = table if others else table.assign(kernel=table.attrs["kernel"])
    y = others[0] if others else "kernel"
    heatmap = plots.sweep_heatmap(_best(named, [x, y]), x, y)
    for figure, hidden in ((curves, others[len(kept) :]), (heatmap, others[1:])):
        figure.suptitle(table.attrs["kernel"] + (f", at the best {' and '.join(hidden)}" if hidden else ""))
    return [curves, heatmap]


def _best(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The fastest row for each combination of `names`."""
    best = table.sort_values("task_us", kind="stable").drop_duplicates(names).sort_index()
    best.attrs = {**table.attrs, "swept": names}
    return best
