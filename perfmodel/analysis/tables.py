"""A timeline as DataFrames."""

from __future__ import annotations

import numpy as np
import pandas as pd

from perfmodel.analysis.usage import busy_cycles, copied_bytes
from perfmodel.program import MTE2, MTE3, PIPE_NAMES, WORKING_PIPES, S, V
from perfmodel.timeline import Group, Timeline

_MSPROF_PIPES = {"vec": V, "scalar": S, "mte2": MTE2, "mte3": MTE3}


def events_table(timeline: Timeline) -> pd.DataFrame:
    """A row per timed operation of every core. The scalar pipe has a row per stretch of work between stalls."""
    frames = []
    for group in timeline.groups:
        one_core = _events_of(group)
        frame = one_core.iloc[np.tile(np.arange(len(one_core)), len(group.cores))]
        frames.append(frame.assign(core=np.repeat(group.cores, len(one_core))))
    table = pd.concat(frames).sort_values(["core", "start"], kind="stable", ignore_index=True)
    return table[["core", "pipe", "op", "start", "end", "bytes", "source"]]


def _events_of(group: Group) -> pd.DataFrame:
    schedule, rows = group.schedule, []
    commands, scalar = schedule.program.commands, group.tracks[S]
    for stretch, start, end in zip(schedule.stretches, scalar.start, scalar.end, strict=True):
        if stretch.cycles:
            rows.append(("S", "issue", start, end, 0, commands[stretch.command].site))
    for pipe in WORKING_PIPES:
        track = group.tracks[pipe]
        timed = zip(schedule.operations[pipe], track.start, track.end, copied_bytes(group, pipe), strict=True)
        for operation, start, end, size in timed:
            command = commands[operation.command]
            rows.append((PIPE_NAMES[pipe], command.name, start, end, size, command.site))
    return pd.DataFrame(rows, columns=["pipe", "op", "start", "end", "bytes", "source"])


def pipes_table(timeline: Timeline) -> pd.DataFrame:
    """A row per core, under msprof's column names."""
    rows = []
    microseconds = timeline.device.microseconds
    for group in timeline.groups:
        cycles = group.end - group.start
        row = {"aiv_time(us)": microseconds(cycles), "aiv_total_cycles": round(cycles)}
        for name, pipe in _MSPROF_PIPES.items():
            busy = busy_cycles(group.tracks[pipe])
            row |= {
                f"aiv_{name}_time(us)": microseconds(busy),
                f"aiv_{name}_ratio": busy / cycles if busy else 0.0,
            }
            if pipe in (MTE2, MTE3):
                rate = sum(copied_bytes(group, pipe)) / 2**30 / (microseconds(busy) * 1e-6) if busy else np.nan
                row[f"aiv_{name}_active_bw(GB/s)"] = rate
        rows += [{"block_id": core, **row} for core in group.cores]
    return pd.DataFrame(rows).sort_values("block_id", ignore_index=True)
