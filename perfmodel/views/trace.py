"""trace.json, in the form that the vendor's simulator writes for MindStudio Insight. Perfetto reads it too."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from perfmodel.analysis.activity import copied_bytes
from perfmodel.analysis.waits import Wait, reason_of, waits_of, work_of
from perfmodel.program import S
from perfmodel.timeline import Group, Timeline

LANES = ("SCALAR", "MTE2", "VECTOR", "MTE3")
_COLOURS = ("startup", "thread_state_runnable", "rail_load", "rail_response")
_HEAD = '{"displayTimeUnit": "ns", "profilingType": "op", "schemaVersion": 1, "traceEvents": [\n'

Event = dict[str, Any]


def trace_json(timeline: Timeline) -> str:
    """The cores of a group differ only in `pid` and in the ids of their arrows, so the rest is encoded once."""
    lines, arrows = [], 0
    for group in timeline.groups:
        events = list(_Lanes(group, timeline.device.microseconds(1)).events())
        encoded = [(event.pop("id", None), json.dumps(event)[1:]) for event in events]
        for core in group.cores:
            head = f'{{"pid": "core{core // 2}.veccore{core % 2}", '
            lines += [head + rest if own is None else f'{head}"id": {arrows + own}, {rest}' for own, rest in encoded]
            arrows += len(encoded)
    return _HEAD + ",\n".join(lines) + "\n]}\n"


class _Lanes:
    """Viewers drop slices that partly overlap, so a copy's slice ends where the next one of its pipe starts."""

    def __init__(self, group: Group, microseconds_a_cycle: float) -> None:
        self._group, self._scale, self._arrows = group, microseconds_a_cycle, 0
        self._program = group.schedule.program

    def _time(self, cycles: float) -> float:
        return round(cycles * self._scale, 3)

    def events(self) -> Iterator[Event]:
        for pipe in range(4) if self._program.commands else ():
            slices = [*self._operations(pipe), *(e for w in waits_of(self._group, pipe) for e in self._wait(pipe, w))]
            yield from sorted(slices, key=lambda event: (event["ts"], event["ph"] != "E"))

    def _operations(self, pipe: int) -> Iterator[Event]:
        track = self._group.tracks[pipe]
        sizes = [0] * len(track.start) if pipe == S else copied_bytes(self._group.schedule, pipe)
        following = [*track.start[1:], float("inf")]
        for work, start, end, limit, size in zip(
            work_of(self._group, pipe), track.start, track.end, following, sizes, strict=False
        ):
            if end > start:
                command, time = self._program.commands[work.command], self._time(start)
                detail = f"{size} B, " * bool(size) + f"{end - start:.0f} cycles, ends at {self._time(end)} us"
                yield {
                    "ph": "X",
                    "name": "issue" if pipe == S else command.name,
                    "tid": LANES[pipe],
                    "ts": time,
                    "dur": round(self._time(min(end, limit)) - time, 3),
                    "cname": _COLOURS[pipe],
                    "args": {"code": command.site, "detail": detail, "pc_addr": hex(4 * work.command)},
                }

    def _wait(self, pipe: int, wait: Wait) -> Iterator[Event]:
        need, start, end = wait.need, self._time(wait.start), self._time(wait.end)
        if end == start:
            return
        cause = self._program.commands[need.cause]
        args = {"code": cause.site, "detail": f"waits for {reason_of(self._program, need)}"}
        flag = {"name": "WAIT_FLAG", "tid": LANES[pipe], "cname": "grey"}
        yield {"ph": "B", **flag, "ts": start, "args": args}
        yield {"ph": "E", **flag, "ts": end}
        arrow = {"name": "flow", "cat": f"{LANES[need.pipe]}To{LANES[pipe]}", "id": self._arrows}
        self._arrows += 1
        source = self._group.tracks[need.pipe].start[need.operations - 1]
        yield {"ph": "s", **arrow, "tid": LANES[need.pipe], "ts": self._time(source)}
        yield {"ph": "t", **arrow, "tid": LANES[pipe], "ts": self._time(self._group.tracks[pipe].start[wait.number])}
