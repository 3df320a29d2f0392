"""A timeline and its diagnosis as DataFrames. `docs/diagnosis.md` describes the columns."""

from __future__ import annotations

from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from perfmodel.engine.timing.repeat_unit import repeat_cycles
from perfmodel.engine.timing.vector_unit import Explanation
from perfmodel.model.device.repeat_unit import RepeatUnit
from perfmodel.model.pipes import S
from perfmodel.model.timeline import Schedule, Timeline
from perfmodel.report.analysis.activity import busy_spans, commands_on, copied_bytes, length_of
from perfmodel.report.analysis.counters import counters_of
from perfmodel.report.analysis.critical_path import CAUSES, CriticalPath, PathStep, command_of
from perfmodel.report.analysis.functions import MOST_FUNCTIONS, CalledFunction, functions_of
from perfmodel.report.analysis.lines import lines_of
from perfmodel.report.analysis.thread_functions import thread_functions_of
from perfmodel.report.analysis.usage import Usage
from perfmodel.report.analysis.waits import DATA, SLOT, STATES, reason_of, waits_of

_PIPE_MEASURES = ("_time(us)", "_cycles", "_ratio", "_active_bw(GB/s)")
_PORTS = ("dispatch", "execution", "load", "store", "ub")
_LINE_COLUMNS = ["source", "op", "calls", "busy_us", "scalar_us", "waiting_us", "critical_us"]
_CHAIN_LINKS = 4


def events_table(timeline: Timeline) -> pd.DataFrame:
    """A row per timed operation of every core. The scalar pipe has a row per segment of work between stalls."""
    firsts: dict[Schedule, int] = {}
    labels: list[tuple[str, str, int, str]] = []
    parts: dict[int, tuple[np.ndarray, ...]] = {}
    for group in timeline.groups:
        if group.schedule not in firsts:
            firsts[group.schedule] = len(labels)
            labels += _labels(group.schedule)
        starts = np.concatenate([track.start for track in group.tracks])
        ends = np.concatenate([track.end for track in group.tracks])
        order = np.argsort(starts, kind="stable")
        order = order[(order >= len(group.tracks[S].end)) | (ends > starts)[order]]
        parts |= dict.fromkeys(group.cores, (order + firsts[group.schedule], starts[order], ends[order]))
    cores = sorted(parts)
    rows, starts, ends = (np.concatenate([parts[core][column] for core in cores]) for column in range(3))
    table = pd.DataFrame(labels, columns=["pipe", "op", "bytes", "source"]).take(rows).reset_index(drop=True)
    table = table.assign(core=np.repeat(cores, [len(parts[core][0]) for core in cores]), start=starts, end=ends)
    return table[["core", "pipe", "op", "start", "end", "bytes", "source"]]


def _labels(schedule: Schedule) -> list[tuple[str, str, int, str]]:
    commands = schedule.program.commands
    labels = [("S", "issue", 0, commands[segment.command].site if commands else "") for segment in schedule.segments]
    for pipe in schedule.operations:
        sized = zip(commands_on(schedule, pipe), copied_bytes(schedule, pipe), strict=True)
        labels += [(schedule.program.pipes[pipe].name, command.name, size, command.site) for command, size in sized]
    return labels


def pipes_table(timeline: Timeline) -> pd.DataFrame:
    table = pd.DataFrame(counters_of(timeline), dtype=float).astype({"block_id": int, "aiv_total_cycles": int})
    return table[["block_id", *(name for name in table.columns if name.endswith(_PIPE_MEASURES))]]


def stalls_table(timeline: Timeline) -> pd.DataFrame:
    rows = []
    for group in timeline.groups:
        for pipe, track in enumerate(group.tracks):
            cycles = {"busy": length_of(busy_spans(track)), DATA: 0.0, SLOT: 0.0}
            for wait in waits_of(group, pipe):
                cycles[wait.state] += wait.end - wait.start
            idle = max(group.end - group.start - sum(cycles.values()), 0)
            rows += [(core, timeline.device.pipes[pipe].name, *cycles.values(), idle) for core in group.cores]
    return pd.DataFrame(rows, columns=["core", "pipe", *STATES]).sort_values("core", kind="stable", ignore_index=True)


def bounds_table(timeline: Timeline, usage: Usage, path: CriticalPath) -> pd.DataFrame:
    microseconds = timeline.device.microseconds
    least = {name: floor + usage.launch_cycles for name, floor in usage.floors.items()}
    # Cores that start early use the shared memory while the launch of the others goes on.
    head_start = max(group.start for group in timeline.groups) - min(group.start for group in timeline.groups)
    least |= {name: max(least[name] - head_start, usage.launch_cycles) for name in ("hbm", "l2")}
    least["launch"] = usage.launch_cycles
    table = pd.DataFrame(index=pd.Index(CAUSES, name="bound"))
    table["at_least_us"] = [microseconds(least.get(name, np.nan)) for name in CAUSES]
    table["task_us"] = microseconds(timeline.cycles)
    table["share"] = table["at_least_us"] / table["task_us"]
    table["critical_us"] = [microseconds(path.totals[name]) for name in CAUSES]
    return table


def critical_path_table(timeline: Timeline, path: CriticalPath) -> pd.DataFrame:
    steps, names = path.steps, list(path.cycles)
    causes = np.argmax(np.array(list(path.cycles.values())), axis=0)
    rows: list[tuple[Any, ...]] = [(steps[0].group.cores[0], "", "launch", 0.0, steps[0].start, "launch", "", "")]
    for step, cause in zip(steps, causes.tolist(), strict=True):
        program, waited_for = step.group.schedule.program, step.waited_for
        reason = waited_for if isinstance(waited_for, str) else reason_of(program, waited_for)
        operation, site = _operation_of(step)
        where = (step.group.cores[0], timeline.device.pipes[step.pipe].name, operation)
        rows.append((*where, step.start, step.end, names[cause], reason, site))
    rows.append((steps[-1].group.cores[0], "", "completion", steps[-1].end, timeline.cycles, "launch", "", ""))
    table = pd.DataFrame(rows, columns=["core", "pipe", "op", "start", "end", "cause", "waited_for", "source"])
    table.insert(5, "cycles", table["end"] - table["start"])
    return table


def _operation_of(step: PathStep) -> tuple[str, str]:
    commands = step.group.schedule.program.commands
    if not commands:
        return "issue", ""
    command = commands[command_of(step)]
    return "issue" if step.pipe == S else command.name, command.site


def lines_table(timeline: Timeline, path: CriticalPath) -> pd.DataFrame:
    lines = lines_of(timeline, path)
    table = pd.DataFrame([(*key, *astuple(line)) for key, line in lines.items()], columns=_LINE_COLUMNS)
    times = [name for name in _LINE_COLUMNS if name.endswith("_us")]
    table[times] = table[times].astype(float) * timeline.device.microseconds(1)
    return table.sort_values(["critical_us", "busy_us", "scalar_us"], ascending=False, ignore_index=True)


def functions_table(timeline: Timeline) -> pd.DataFrame:
    functions, threaded = functions_of(timeline), thread_functions_of(timeline)
    total = sum(function.cycles for function in functions) + sum(function.cycles for function in threaded) or 1
    rows: list[tuple[Any, ...]] = [
        (
            *(each.name, each.site, each.calls, round(each.cycles / each.calls), each.cycles / total, each.limit),
            *(each.busy(port) for port in _PORTS),
            *(each.bank_conflict_cycles, each.spills, each.summary),
        )
        for each in threaded[:MOST_FUNCTIONS]
    ]
    for function in functions[:MOST_FUNCTIONS]:
        if timeline.device.repeat_unit.exists:
            rows.append(_row_by_repeats(function, total, timeline.device.repeat_unit))
            continue
        found = function.explain(timeline.device)
        rows.append(
            (
                *(function.first.name, function.first.site, function.calls, found.time.cycles, function.cycles / total),
                *(found.limit, *(found.busy[port] for port in _PORTS), found.bank_conflict_cycles, found.time.spills),
                _chain_text(found),
            )
        )
    columns = ["function", "source", "calls", "cycles", "share", "limit", *_PORTS, "bank_conflicts", "spills", "chain"]
    return pd.DataFrame(sorted(rows, key=lambda row: -row[columns.index("share")]), columns=columns)


def _row_by_repeats(function: CalledFunction, total: float, unit: RepeatUnit) -> tuple[Any, ...]:
    """Such a unit has no ports for loads and stores, and no registers."""
    execution, conflicts, latency, _ = repeat_cycles(function.usual[0], unit)
    causes = {"execution": execution, "bank conflicts": conflicts, "latency": latency}
    cycles = execution + conflicts + latency
    return (
        *(function.first.name, function.first.site, function.calls, cycles, function.cycles / total),
        max(causes, key=causes.__getitem__),
        *(execution / cycles if port == "execution" else np.nan for port in _PORTS),
        *(round(conflicts), 0, ""),
    )


def _chain_text(explanation: Explanation) -> str:
    longest = sorted(explanation.chain, key=lambda link: -link.cycles)[:_CHAIN_LINKS]
    return "; ".join(
        f"{link.opcode}{f' at {Path(link.site).name}' if link.site else ''} ({link.cause}, {link.cycles:,} cycles)"
        for link in explanation.chain
        if link in longest
    )
