"""A sweep's table as curves or as a heat map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from perfmodel.model.errors import InputError, unknown_name
from perfmodel.report.views.plots import canvas

_WIDE_RANGE = 20
"""Values that span a larger ratio go on a log scale."""
_MOST_TICKS, _MOST_NAMED_CURVES, _MOST_LABELLED_CELLS = 14, 20, 200


def sweep_curves(table: Any, x: str, y: str = "task_us", by: str | Sequence[str] | None = None) -> Figure:
    """`y` against `x`, with a curve for each value of `by` and of any other column that was swept."""
    named = [by] if isinstance(by, str) else list(by or ())
    _check(table, y, x, *named)
    named += [name for name in _others_swept(table, x, y) if name not in named]
    picture = canvas.figure(9, 4.4)
    axes, places = picture.subplots(), _distinct(table[x])
    is_numeric = _are_numbers(places)
    curves: dict[str, list[tuple[Any, float]]] = {}
    for place, value, *keys in zip(table[x], _numbers(table, y), *(table[name] for name in named), strict=True):
        label = ", ".join(f"{name}={key}" for name, key in zip(named, keys, strict=True))
        curves.setdefault(label, []).append((place if is_numeric else _index(places, place), value))
    for number, (label, points) in enumerate(curves.items()):
        style = ("o-", "s--", "^:")[number // 10 % 3]
        note = "" if any(np.isfinite(value) for _, value in points) else " (no legal point)"
        axes.plot(*np.array(sorted(points)).T, style, markersize=4, label=f" {canvas.plain(label)}{note}")
    if is_numeric and _is_wide(np.array(places)):
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: _text(value)))
    if not is_numeric:
        axes.set_xticks(range(len(places)), list(map(_text, places)), rotation=60 * (len(places) > 8))
    elif len(places) <= _MOST_TICKS and axes.get_xscale() == "log":
        axes.set_xticks(places, list(map(_text, places)))
    if _is_wide(_numbers(table, y)):
        axes.set_yscale("log")
        axes.yaxis.set(major_formatter=FuncFormatter(lambda value, _: _text(value)), minor_formatter=NullFormatter())
    elif np.nanmin(_numbers(table, y)) >= 0:
        axes.set_ylim(0, np.nanmax(_numbers(table, y)) * 1.08 or 1)
    axes.set(xlabel=canvas.plain(x), ylabel=canvas.plain(y), title=canvas.plain(table.attrs.get("kernel", "")))
    axes.grid(alpha=0.25)
    if named and len(curves) <= _MOST_NAMED_CURVES:
        picture.legend(loc="outside right upper", frameon=False, fontsize=8)
    return picture


def sweep_heatmap(table: Any, x: str, y: str, value: str = "task_us") -> Figure:
    """`value` for each `x` and `y`: the least, where other columns vary too. Illegal points are grey."""
    _check(table, value, x, y)
    columns, rows = _distinct(table[x]), _distinct(table[y])
    cells = np.full((len(rows), len(columns)), np.nan)
    where = ([_index(rows, row) for row in table[y]], [_index(columns, column) for column in table[x]])
    np.fmin.at(cells, where, _numbers(table, value))
    picture = canvas.figure(min(3.5 + 0.7 * len(columns), 12), min(2 + 0.4 * len(rows), 9))
    axes, norm = picture.subplots(), LogNorm() if _is_wide(cells) else Normalize()
    image = axes.imshow(cells, "viridis", norm, aspect="auto", origin="lower", interpolation="nearest")
    picture.colorbar(image, label=canvas.plain(value))
    for axis, places in ((axes.xaxis, columns), (axes.yaxis, rows)):
        step = -(-len(places) // _MOST_TICKS)
        axis.set_ticks(range(0, len(places), step), list(map(_text, places[::step])))
    if cells.size <= _MOST_LABELLED_CELLS and len(columns) <= _MOST_TICKS:
        for (row, column), cell in np.ndenumerate(cells):
            text, colour = ("–", "black") if np.isnan(cell) else (_text(cell), "white" if norm(cell) < 0.6 else "black")
            axes.text(column, row, text, ha="center", va="center", fontsize=8, color=colour)
    others = _others_swept(table, x, y, value)
    title = table.attrs.get("kernel", "") + (f" (least over {', '.join(others)})" if others else "")
    axes.set(xlabel=canvas.plain(x), ylabel=canvas.plain(y), title=canvas.plain(title), facecolor="#e4e4e4")
    return picture


def _check(table: Any, measure: str, *names: str) -> None:
    if not hasattr(table, "columns"):
        raise InputError(f"this plot takes a sweep's DataFrame, not {type(table).__name__}")
    for name in (name for name in (measure, *names) if name not in list(table.columns)):
        raise unknown_name("column", name, map(str, table.columns))
    if np.isnan(_numbers(table, measure)).all():
        raise InputError(f"no row has a value of {measure}, so there is nothing to plot")


def _numbers(table: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(table[name].to_numpy(float, na_value=np.nan))
    except (TypeError, ValueError):
        raise InputError(f"column {name} does not hold numbers") from None


def _others_swept(table: Any, *shown: str) -> list[str]:
    swept = (name for name in table.attrs.get("swept", ()) if name in table and name not in shown)
    return [name for name in swept if table[name].nunique(dropna=False) > 1]


def _distinct(column: Any) -> list[Any]:
    places = list(column.drop_duplicates())
    return sorted(places) if _are_numbers(places) else places


def _index(places: list[Any], place: Any) -> int:
    return places.index(place) if place in places else list(map(str, places)).index(str(place))


def _are_numbers(values: list[Any]) -> bool:
    return all(isinstance(value, int | float | np.number) and not isinstance(value, bool) for value in values)


def _is_wide(values: np.ndarray) -> bool:
    return bool(0 < np.nanmin(values) * _WIDE_RANGE < np.nanmax(values))


def _text(value: Any) -> str:
    if not _are_numbers([value]):
        return canvas.plain(value, 20)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
