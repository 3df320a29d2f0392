"""What all the pictures share."""

from __future__ import annotations

import io
import math
import os
from collections.abc import Mapping
from numbers import Real
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from perfmodel.model.dtypes import Array
from perfmodel.model.errors import InputError
from perfmodel.model.intervals import covered_before
from perfmodel.report.analysis.activity import Spans
from perfmodel.report.analysis.waits import DATA, SLOT
from perfmodel.report.run_report import RunReport
from perfmodel.report.views.folder import Folder

PIPE_COLOURS = ("#7f7f7f", "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#8c564b", "#bcbd22")
STATE_COLOURS = {"busy": "#34506b", DATA: "#a6d8f5", SLOT: "#d9a5c8", "idle": "#ececec"}
STATE_WORDS = {"busy": "busy", DATA: "waiting for data", SLOT: "waiting for a slot", "idle": "idle"}
CRITICAL = "#d62728"

Window = tuple[float, float]
"""In cycles."""


class Picture(Figure):
    """Jupyter shows it even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return png(self)


def figure(width: float = 10, height: float = 4) -> Figure:
    """An empty figure of this size in inches."""
    return Picture((width, height), dpi=100, layout="constrained")


def png(picture: Figure) -> bytes:
    content = io.BytesIO()
    picture.savefig(content, format="png", metadata={"Software": None})
    return content.getvalue()


def save(picture: Figure, path: str | os.PathLike[str]) -> None:
    """Writes a PNG file, and makes its folder. It replaces only a file that perfmodel wrote."""
    Folder(Path(path).parent).write({Path(path).name: png(picture)})


def plain(text: object, most: int = 60) -> str:
    """A user's text as a label: matplotlib would take what is between dollar signs for a formula."""
    whole = str(text)
    return (whole if len(whole) <= most else whole[: most - 1] + "…").replace("$", r"\$")


def headline(run: RunReport, label: str | None = None) -> str:
    if not hasattr(run, "timeline"):
        raise InputError(f"this plot takes a Run, not {type(run).__name__}")
    noun = "core" if run.cores == 1 else "cores"
    where = f"{run.cores} {noun} of {plain(run.device.name)}"
    return f"{plain(label or run.name)}: {run.task_us:,.2f} µs on {where}, bound: {run.bound}"


def legend(picture: Figure, colours: Mapping[str, str]) -> None:
    handles = [Patch(color=colour, label=label) for label, colour in colours.items()]
    picture.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False, fontsize=8)


def window_of(run: RunReport, start_us: float | None, end_us: float | None, whole_us: float | None = None) -> Window:
    whole = whole_us or run.task_us
    start, end = 0 if start_us is None else start_us, whole if end_us is None else end_us
    if not all(isinstance(time, Real) and math.isfinite(time) for time in (start, end)):
        raise InputError(f"start_us and end_us must be numbers, not {start!r} and {end!r}")
    if max(start, 0) >= min(end, whole):
        raise InputError(f"nothing lies between start_us={start:g} and end_us={end:g}; the run takes {whole:.2f} us")
    return max(start, 0) * run.device.chip.clock_mhz, min(end, whole) * run.device.chip.clock_mhz


def covered_shares(spans: Spans, edges: Array) -> Array:
    """The share of each bin that some sorted, separate spans cover."""
    shares: Array = np.clip(np.diff(covered_before(*spans, edges)) / np.diff(edges), 0, 1)
    return shares
