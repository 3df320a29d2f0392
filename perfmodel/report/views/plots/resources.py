"""How much of each resource a run used."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from perfmodel.model.errors import InputError
from perfmodel.model.intervals import union
from perfmodel.model.pipes import MTE2, MTE3, V
from perfmodel.report.analysis.activity import LEVELS, TrafficCurve, busy_spans, peak_rate, slowest
from perfmodel.report.analysis.functions import compute_instructions
from perfmodel.report.analysis.phrases import size_text
from perfmodel.report.analysis.slots import held_spans, slot_uses
from perfmodel.report.analysis.waits import STATES
from perfmodel.report.run_report import RunReport
from perfmodel.report.views.plots import canvas
from perfmodel.report.views.plots.canvas import CRITICAL, PIPE_COLOURS, STATE_COLOURS, STATE_WORDS
from perfmodel.report.views.text import terabytes_a_second

_KIND_COLOURS = {"VECIN": PIPE_COLOURS[MTE2], "VECOUT": PIPE_COLOURS[MTE3]}
_RESERVED = "#dcdcdc"
_MOST_BUFFERS = 64


def _titled(run: RunReport, width: float, height: float) -> Figure:
    picture = canvas.figure(width, height)
    picture.suptitle(canvas.headline(run), x=0.01, ha="left", fontsize=10)
    return picture


def bandwidth(run: RunReport, start_us: float | None = None, end_us: float | None = None) -> Figure:
    """What HBM and L2 move over time, against their limits, as a running mean over one load's latency."""
    picture, device = _titled(run, 10, 4.4), run.device
    edges = np.linspace(*canvas.window_of(run, start_us, end_us), 151)
    times = edges * device.microseconds(1)
    # The model serves each copy whole and at the full rate, so finer detail than this would mean nothing.
    blur = max(device.copies.load_miss_latency - (edges[1] - edges[0]), 0) / 2
    spans = (edges[:-1] - blur, edges[1:] + blur)
    for axes, level in zip(picture.subplots(2, sharex=True), LEVELS, strict=True):
        unit = terabytes_a_second(device, 1)
        peak = peak_rate(device, level) * unit
        busy = TrafficCurve(run.timeline, level, "cycles").rates(*spans)
        moved = TrafficCurve(run.timeline, level, "bytes").rates(*spans)
        axes.stairs(busy * peak, times, fill=True, color="#c6dcec", label="the extra cost of writes")
        axes.stairs(moved * unit, times, fill=True, color=PIPE_COLOURS[MTE2], label="moved")
        axes.axhline(peak, color=CRITICAL, linestyle="--", linewidth=1, label="limit")
        axes.set(ylabel=f"{level.upper()}, TB/s", ylim=(0, peak * 1.1), xlim=(times[0], times[-1]))
    picture.axes[1].set_xlabel("µs")
    picture.legend(*picture.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return picture


def occupancy(run: RunReport) -> Figure:
    """How a mean core's pipes spend their time; and how full the queues of the last core to end are."""
    picture = _titled(run, 10, 3.4)
    pipes, queues = picture.subplots(1, 2)
    cycles = run.stalls[list(STATES)]
    by_core = cycles.div(cycles.sum(axis=1).clip(lower=1e-9), axis=0)
    names = [pipe.name for pipe in run.device.pipes]
    shares = by_core.groupby(run.stalls["pipe"]).mean().loc[names].to_numpy()
    for state, share, end in zip(STATES, shares.T, shares.cumsum(axis=1).T, strict=True):
        bars = pipes.barh(names, share, left=end - share, color=STATE_COLOURS[state])
        labels = [f"{part:.0%}" if part >= 0.08 else "" for part in share]
        pipes.bar_label(bars, labels, label_type="center", fontsize=8, color="white" if state == "busy" else "black")
    group = slowest(run.timeline)
    buffers, held = group.schedule.program.buffers, dict[int, float]()
    for (index, _), uses in slot_uses(group.schedule).items():
        starts, ends = union(*held_spans(group, uses))
        held[index] = held.get(index, 0) + (ends - starts).sum() / (group.end - group.start)
    held = dict(list(held.items())[:16])
    bars = queues.barh(range(len(held)), [held[i] / buffers[i].slots for i in held], color="#8c9fb1")
    queues.bar_label(bars, [f" {held[i]:.1f} of {buffers[i].slots}" for i in held], fontsize=8)
    queues.set_yticks(range(len(held)), [canvas.plain(buffers[index].name, 24) for index in held], fontsize=8)
    for axes, title, end in ((pipes, "pipes", 1), (queues, "slots in use, on average" if held else "no queues", 1.19)):
        axes.set_title(title, fontsize=9)
        axes.set_xlim(0, end)
        axes.invert_yaxis()
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    canvas.legend(picture, {STATE_WORDS[state]: STATE_COLOURS[state] for state in STATES})
    return picture


def cores(run: RunReport, start_us: float | None = None, end_us: float | None = None) -> Figure:
    """Every core of the chip at a glance: the darker, the busier. Cores that were not launched are grey."""
    picture, count = _titled(run, 11, 4), run.device.chip.cores
    edges = np.linspace(*canvas.window_of(run, start_us, end_us), 241)
    extent = (run.device.microseconds(edges[0]), run.device.microseconds(edges[-1]), count - 0.5, -0.5)
    for pipe, axes in enumerate(picture.subplots(1, len(run.device.pipes), sharey=True)):
        shares = np.full((count, len(edges) - 1), np.nan)
        for group in run.timeline.groups:
            shares[group.cores] = canvas.covered_shares(busy_spans(group.tracks[pipe]), edges)
        shades = LinearSegmentedColormap.from_list("busy", ["white", PIPE_COLOURS[pipe]])
        axes.imshow(shares, shades, vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="nearest")
        axes.set(xlabel="µs", facecolor="#e4e4e4")
        axes.set_title(f"{run.device.pipes[pipe].name}, {run.usage.occupancy[pipe]:.0%} busy", fontsize=9)
    picture.axes[0].set_ylabel("core")
    picture.axes[0].yaxis.set_major_locator(MaxNLocator(integer=True))
    return picture


def ub_map(run: RunReport) -> Figure:
    """Where each buffer and its slots lie, on the core that uses most UB."""
    picture = _titled(run, 10, 4)
    program, total = max(run.programs, key=lambda program: program.ub_bytes), run.device.chip.ub_bytes
    buffers, axes = list(dict.fromkeys(program.buffers))[:_MOST_BUFFERS], picture.subplots()
    picture.set_figheight(1.8 + 0.25 * len(buffers))
    for row, buffer in enumerate(buffers):
        slots = [
            (start / 1024, buffer.slot_bytes / 1024) for start in range(buffer.address, buffer.end, buffer.slot_bytes)
        ]
        colour = _KIND_COLOURS.get(buffer.kind, PIPE_COLOURS[V])
        edge = "white" if buffer.slot_bytes > total / 200 else colour
        axes.broken_barh(slots, (row - 0.38, 0.76), facecolor=colour, edgecolor=edge)
    labels = [f"{canvas.plain(b.name, 24)}: {b.slots} × {size_text(b.slot_bytes)}" for b in buffers]
    axes.set_yticks(range(len(buffers)), labels, fontsize=8)
    axes.axvspan(total / 1024, run.device.chip.ub_total_bytes / 1024, color=_RESERVED, zorder=0)
    axes.set(xlim=(0, run.device.chip.ub_total_bytes / 1024), ylim=(max(len(buffers), 1) - 0.4, -0.6))
    axes.set_xlabel(f"UB address, KiB ({size_text(program.ub_bytes)} used of {size_text(total)})")
    canvas.legend(picture, _KIND_COLOURS | {"other": PIPE_COLOURS[V], "reserved": _RESERVED})
    return picture


def roofline(runs: RunReport | Iterable[RunReport] | Mapping[str, RunReport]) -> Figure:
    """Compute instructions against bytes copied, under the roofs of the whole chip. A dict's keys label its runs."""
    listed = list(runs.values() if isinstance(runs, Mapping) else runs if isinstance(runs, Iterable) else [runs])
    if not listed:
        raise InputError("roofline needs at least one run")
    picture = canvas.figure(9, 4.6 + 0.2 * len(listed))
    axes = picture.subplots()
    intensities = [0.1, 1000.0]
    for run, label in zip(listed, runs if isinstance(runs, Mapping) else [None] * len(listed), strict=True):
        text = canvas.headline(run, label)
        work, size = compute_instructions(run.timeline), run.usage.loaded_bytes + run.usage.stored_bytes
        if work and size:
            intensities.append(work / size * 1024)
            axes.plot(intensities[-1], work / run.task_us / 1e3, "o", label=f" {text}", zorder=3)
        else:
            axes.plot([], [], "x", label=f" {text} (not shown: no {'copies' if work else 'compute instructions'})")
    span = np.geomspace(min(intensities) / 2, max(intensities) * 2, 300)
    for style, run in enumerate({run.device.name: run for run in listed}.values()):
        _roofs(axes, run, span, style)
    axes.set(xscale="log", yscale="log", xlim=(span[0], span[-1]))
    axes.set(xlabel="vector compute instructions per KiB copied", ylabel="instructions per ns")
    axes.grid(alpha=0.25)
    picture.legend(loc="outside lower center", frameon=False, fontsize=8)
    return picture


def _roofs(axes: Axes, run: RunReport, span: np.ndarray, style: int) -> None:
    device = run.device
    gigahertz = device.chip.clock_mhz / 1e3
    top = device.chip.cores * device.vector.execution_ports * gigahertz
    for level, dashes in zip(LEVELS, ("-", ":"), strict=True):
        roof = np.minimum(span / 1024 * peak_rate(device, level) * gigahertz, top)
        colour = ("#222222", "#999999", "#8c564b")[style % 3]
        axes.plot(span, roof, dashes, color=colour, label=f" {canvas.plain(device.name)}: {level.upper()} roof")
