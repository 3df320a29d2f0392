"""Pipes and queue slots against time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from perfmodel.model.errors import InputError
from perfmodel.model.intervals import union
from perfmodel.model.timeline import CoreGroup
from perfmodel.report.analysis.activity import Spans, slowest
from perfmodel.report.analysis.slots import SlotUse, hand_overs, held_spans, slot_uses, times_of
from perfmodel.report.analysis.steady_state import steady_stretch
from perfmodel.report.analysis.waits import DATA, SLOT, waits_of
from perfmodel.report.run_report import RunReport
from perfmodel.report.views.plots import canvas
from perfmodel.report.views.plots.canvas import CRITICAL, PIPE_COLOURS, STATE_COLOURS, STATE_WORDS, Window

Cores = int | Iterable[int] | None

_MOST_DETAILED_CORES, _MOST_SLOT_LANES, _MOST_HAND_OVERS = 4, 20, 120
_MOST_BARS = 250
"""A lane with more operations than this is drawn as `_BINS` columns, each shaded by how busy it is."""
_BINS = 900
_HELD, _LAUNCH = "#dcdcdc", "#f6f1e3"
_KEY = {
    **{STATE_WORDS[state]: STATE_COLOURS[state] for state in (DATA, SLOT)},
    "slot is held": _HELD,
    "critical path": CRITICAL,
    "launch": _LAUNCH,
}


def _key(run: RunReport) -> dict[str, str]:
    return {pipe.name: colour for pipe, colour in zip(run.device.pipes, PIPE_COLOURS, strict=False)} | _KEY


def timeline(run: RunReport, cores: Cores = None, start_us: float | None = None, end_us: float | None = None) -> Figure:
    """The pipes and queue slots of `cores`, or of the core that ends last. With over four cores, only the pipes.

    The whole of a long run is followed by a stretch of its steady state.
    """
    title, picture = canvas.headline(run), canvas.figure(11)
    panels, chosen = {title: canvas.window_of(run, start_us, end_us)}, _chosen(run, cores)
    is_whole = start_us is None and end_us is None and len(chosen) <= _MOST_DETAILED_CORES
    if stretch := is_whole and steady_stretch(next(iter(chosen.values()))):
        panels["The steady state: the stretch that is framed above"] = stretch
    grid = picture.add_gridspec(len(panels), 1)
    heights = [
        _Lanes(picture.add_subplot(grid[row]), run, window).draw(list(chosen), heading)
        for row, (heading, window) in enumerate(panels.items())
    ]
    if stretch:
        picture.axes[0].axvspan(*map(run.device.microseconds, stretch), fill=False, linewidth=1.2, zorder=4)
        picture.axes[1].ticklabel_format(axis="x", useOffset=False, style="plain")
    grid.set_height_ratios(heights)
    picture.set_figheight(sum(heights) + 0.6 + 0.7 * len(panels))
    picture.axes[-1].set_xlabel("µs")
    canvas.legend(picture, _key(run))
    return picture


def side_by_side(
    run_a: RunReport,
    run_b: RunReport,
    labels: Sequence[str] | None = None,
    start_us: float | None = None,
    end_us: float | None = None,
) -> Figure:
    """The timelines of two runs on one time axis."""
    if labels is not None and (isinstance(labels, str) or len(labels) != 2):
        raise InputError("labels must be two texts, one for each run")
    runs, picture, heights = (run_a, run_b), canvas.figure(11), []
    titles = [canvas.headline(run, label) for run, label in zip(runs, labels or (None, None), strict=True)]
    differing = [name for name, value in run_a.parameters.items() if run_b.parameters.get(name, value) != value]
    grid = picture.add_gridspec(2, 1)
    for row, (run, title) in enumerate(zip(runs, titles, strict=True)):
        settings = [f"{name}={run.parameters[name]}" for name in differing if run.parameters[name] is not None]
        if settings and not labels:
            title += "; " + canvas.plain(" ".join(settings))
        window = canvas.window_of(run, start_us, end_us, max(run_a.task_us, run_b.task_us))
        heights.append(_Lanes(picture.add_subplot(grid[row]), run, window).draw(None, title))
    grid.set_height_ratios(heights)
    picture.set_figheight(sum(heights) + 2)
    picture.axes[1].set_xlabel("µs")
    canvas.legend(picture, _key(run_a))
    return picture


def _chosen(run: RunReport, cores: Cores) -> dict[int, CoreGroup]:
    groups = {core: group for group in run.timeline.groups for core in group.cores}
    wanted = slowest(run.timeline).cores[0] if cores is None else cores
    chosen: dict[int, CoreGroup] = {}
    for core in wanted if isinstance(wanted, Iterable) else [wanted]:
        if not isinstance(core, Integral) or core not in groups:
            raise InputError(f"the run has cores 0 to {run.cores - 1}, and no core {core!r}")
        chosen[int(core)] = groups[core]
    if not chosen:
        raise InputError("cores is empty")
    return chosen


class _Lanes:
    """Draws lane after lane, from the top."""

    def __init__(self, axes: Axes, run: RunReport, window: Window) -> None:
        self._axes, self._run, self._window = axes, run, window
        self._us = run.device.microseconds(1)
        self._edges = np.linspace(*window, _BINS + 1)
        self._labels: dict[float, str] = {}

    def draw(self, cores: Cores, title: str) -> float:
        """Returns the inches that it needs."""
        chosen, axes, row = _chosen(self._run, cores), self._axes, 0.0
        if len(chosen) > _MOST_DETAILED_CORES:
            row, inches = self._overview(chosen), min(0.4 * len(chosen), 9)
        else:
            for core, group in chosen.items():
                row = self._core(core, group, row)
            inches = 0.22 * row
        axes.set_yticks(list(self._labels), list(self._labels.values()), fontsize=8)
        axes.set(xlim=np.multiply(self._window, self._us), ylim=(row - 0.5, -0.6))
        axes.set_title(title, loc="left", fontsize=10)
        axes.tick_params(axis="y", length=0)
        return inches

    def _overview(self, chosen: dict[int, CoreGroup]) -> float:
        blocks = {}
        for group in set(chosen.values()):
            spans = (union(np.array(track.start), np.array(track.end)) for track in group.tracks)
            blocks[group] = [*map(self._shaded, spans, PIPE_COLOURS), np.zeros((_BINS, 4))]
        self._image(np.concatenate([blocks[group] for group in chosen.values()]), -0.5, len(chosen) - 0.5)
        step = -(-len(chosen) // 32)
        self._labels = {row - 0.1: f"core {core}" for row, core in enumerate(chosen) if row % step == 0}
        return len(chosen)

    def _core(self, core: int, group: CoreGroup, top: float) -> float:
        timeline = self._run.timeline
        for pipe, track in enumerate(group.tracks):
            row, waits = top + pipe, list(waits_of(group, pipe))
            self._labels[row] = f"core {core} {group.schedule.program.pipes[pipe].name}"
            self._bars([(0, group.start), (slowest(timeline).end, timeline.cycles)], row, 1, _LAUNCH)
            for state in (DATA, SLOT):
                self._bars([(w.start, w.end) for w in waits if w.state == state], row, 0.3, STATE_COLOURS[state])
            self._spans((np.array(track.start), np.array(track.end)), row, 0.64, PIPE_COLOURS[pipe])
            steps = [(k.start, k.end) for k in self._run.path.steps if k.group is group and k.pipe == pipe]
            self._spans(union(*np.array(steps, float).reshape(-1, 2).T), row + 0.41, 0.13, CRITICAL)
        slots, buffers = slot_uses(group.schedule), group.schedule.program.buffers
        largest = sorted(slots, key=lambda slot: -buffers[slot[0]].slot_bytes)[:_MOST_SLOT_LANES]
        row = top + len(group.tracks) + 0.4
        for index, number in sorted(largest):
            self._labels[row] = f"{canvas.plain(buffers[index].name, 24)} [{number}]"
            self._slot(group, slots[index, number], row)
            row += 1
        if len(slots) > len(largest):
            self._labels[row], row = f"({len(slots) - len(largest)} smaller slots)", row + 1
        self._hand_overs(group, slots.values(), top)
        return row + 0.3

    def _slot(self, group: CoreGroup, uses: list[SlotUse], row: float) -> None:
        self._spans(held_spans(group, uses), row, 0.64, _HELD)
        for pipe in sorted({use.pipe for use in uses}):
            own = [use for use in uses if use.pipe == pipe and not use.frees]
            self._spans(times_of(group, own), row, 0.64, PIPE_COLOURS[pipe])

    def _hand_overs(self, group: CoreGroup, slots: Iterable[list[SlotUse]], top: float) -> None:
        low, high = self._window
        seen = sorted({h for uses in slots for h in hand_overs(group, uses) if h.taken > low and h.given < high})
        # If an operation takes several slots from one pipe, only the slot that arrives last gets a line.
        seen = list({(h.source, h.target, h.taken): h for h in seen}.values())
        if 0 < len(seen) <= _MOST_HAND_OVERS:
            lines = [((h.given * self._us, top + h.source), (h.taken * self._us, top + h.target)) for h in seen]
            self._axes.add_collection(LineCollection(lines, colors="#222222", linewidths=0.6, zorder=3))
            self._axes.plot(*np.array(lines)[:, 1].T, ".", color="#222222", markersize=4, zorder=3)

    def _bars(self, pairs: list[tuple[float, float]], row: float, height: float, colour: str) -> None:
        starts, ends = np.array(pairs, float).reshape(-1, 2).T
        self._spans((starts, ends), row, height, colour)

    def _spans(self, spans: Spans, row: float, height: float, colour: str) -> None:
        (low, high), (starts, ends) = self._window, spans
        seen = (ends > low) & (starts < high) & (ends > starts)
        top, bottom = row - height / 2, row + height / 2
        if seen.sum() > _MOST_BARS:
            self._image(self._shaded(union(starts[seen], ends[seen]), colour)[None], top, bottom)
        elif seen.any():
            pairs = list(zip(starts[seen] * self._us, ends[seen] * self._us, strict=True))
            boxes = [[(a, top), (b, top), (b, bottom), (a, bottom)] for a, b in pairs]
            # A white edge parts neighbours, and would hide a narrow bar.
            is_wide = (ends - starts)[seen] > (high - low) / 250
            edges = ["white" if wide and height > 0.5 else colour for wide in is_wide]
            self._axes.add_collection(PolyCollection(boxes, facecolors=colour, edgecolors=edges, linewidths=0.4))

    def _shaded(self, spans: Spans, colour: str) -> np.ndarray:
        return np.column_stack([np.tile(to_rgb(colour), (_BINS, 1)), canvas.covered_shares(spans, self._edges)])

    def _image(self, pixels: np.ndarray, top: float, bottom: float) -> None:
        extent = (self._window[0] * self._us, self._window[1] * self._us, bottom, top)
        self._axes.imshow(pixels, extent=extent, aspect="auto", interpolation="nearest", zorder=1)
