"""trace.json, in the form that the vendor's simulator writes for MindStudio Insight. Perfetto reads it too."""

from __future__ import annotations

import json
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from perfmodel.model.pipes import S
from perfmodel.model.program import AcquireMutex, Command, Flag, Program, ReleaseMutex, SetFlag, WaitFlag
from perfmodel.model.timeline import CoreGroup, Timeline
from perfmodel.report.analysis.activity import copied_bytes
from perfmodel.report.analysis.source_lines import short_source
from perfmodel.report.analysis.waits import Wait, reason_of, waits_of, work_of

_COLOURS = ("startup", "thread_state_runnable", "rail_load", "rail_response")
_HEAD = '{"displayTimeUnit": "ns", "profilingType": "op", "schemaVersion": 1, "traceEvents": [\n'
MOST_EVENTS = 250_000
"""In a longer trace, one core stands for all that have the same times."""

Event = dict[str, Any]


def trace_json(timeline: Timeline) -> str:
    """The cores of a group differ only in `pid` and in the ids of their arrows, so the rest is encoded once."""
    encode, scale = json.JSONEncoder(separators=(",", ":")).encode, timeline.device.microseconds(1)
    encoded = {
        group: [(event.pop("id", None), encode(event)[1:]) for event in _TraceEvents(group, scale).events()]
        for group in timeline.groups
    }
    is_long = sum(len(group.cores) * len(events) for group, events in encoded.items()) > MOST_EVENTS
    lines, arrows = [], 0
    for group, events in encoded.items():
        for core in group.cores[: 1 if is_long else None]:
            head = f'{{"pid":"{_pid(core)}",'
            lines += [head + rest if own is None else f'{head}"id":{arrows + own},{rest}' for own, rest in events]
            arrows += len(events)
    left_out = {_pid(core): _pid(group.cores[0]) for group in encoded if is_long for core in group.cores[1:]}
    tail = f', "otherData": {encode({"left_out_as_same_as": left_out})}' if left_out else ""
    return _HEAD + ",\n".join(lines) + f"\n]{tail}}}\n"


def _pid(core: int) -> str:
    return f"core{core // 2}.veccore{core % 2}"


def _signals_of(program: Program) -> dict[int, Command]:
    """By the index of each wait: the set of its flag, or another pipe's last release of its mutex."""
    pending: dict[Flag, deque[SetFlag]] = defaultdict(deque)
    releases: dict[int, list[Command]] = defaultdict(list)
    signals: dict[int, Command] = {}
    for index, command in enumerate(program.commands):
        if type(command) is SetFlag:
            pending[command.flag].append(command)
        elif type(command) is WaitFlag:
            signals[index] = pending[command.flag].popleft()
        elif type(command) is ReleaseMutex:
            releases[command.mutex].append(command)
        elif type(command) is AcquireMutex:
            if others := [earlier for earlier in releases[command.mutex] if earlier.pipe != command.pipe]:
                signals[index] = others[-1]
            releases[command.mutex] = [command]
    return signals


class _TraceEvents:
    """Viewers drop slices that partly overlap, so a copy's slice ends where the next one of its pipe starts."""

    def __init__(self, group: CoreGroup, microseconds_a_cycle: float) -> None:
        self._group, self._scale, self._arrows = group, microseconds_a_cycle, 0
        self._program = group.schedule.program
        self._lanes = [pipe.lane for pipe in self._program.pipes]
        self._signals = _signals_of(self._program)

    def _time(self, cycles: float) -> float:
        return round(cycles * self._scale, 3)

    def events(self) -> list[Event]:
        """In order of time. At one instant `rank` decides: sets end, waits end, slices begin, sets and arrows begin."""
        events: list[Event] = []
        for pipe in range(len(self._lanes)) if self._program.commands else ():
            events += self._operations(pipe)
            events += (event for wait in waits_of(self._group, pipe) for event in self._wait(pipe, wait))
        return sorted(events, key=lambda event: (event["ts"], event.pop("rank", 2)))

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
                    "tid": self._lanes[pipe],
                    "ts": time,
                    "dur": round(self._time(min(end, limit)) - time, 3),
                    "cname": _COLOURS[pipe],
                    "args": {"code": short_source(command.site), "detail": detail, "pc_addr": hex(4 * work.command)},
                }

    def _wait(self, pipe: int, wait: Wait) -> Iterator[Event]:
        dependency, start, end = wait.dependency, self._time(wait.start), self._time(wait.end)
        if end == start:
            return
        cause = self._program.commands[dependency.cause]
        args = {"code": short_source(cause.site), "detail": f"waits for {reason_of(self._program, dependency)}"}
        # A mutex is drawn as a flag, since those are the slices that the vendor's viewer pairs up.
        flag = self._signals.get(dependency.cause)
        waiting = {"name": "WAIT_FLAG" if flag else "WAIT", "tid": self._lanes[pipe]}
        yield {"ph": "B", **waiting, "ts": start, "cname": "grey", "args": args}
        yield {"ph": "E", **waiting, "ts": end, "rank": 1}
        arrow = {
            "name": "flow",
            "cat": f"{self._lanes[flag.pipe if flag else dependency.pipe]}To{self._lanes[pipe]}",
            "id": self._arrows,
        }
        self._arrows += 1
        if flag:
            # One tick long, since viewers cannot pair the two ends of an empty slice.
            setting = {"tid": self._lanes[flag.pipe], "ts": round(end - 0.001, 3), "rank": 3}
            args = {"code": short_source(flag.site), "detail": flag.name}
            yield {"ph": "B", "name": "SET_FLAG", **setting, "args": args}
            yield {"ph": "s", **arrow, **setting}
            yield {"ph": "E", "name": "SET_FLAG", **setting, "ts": end, "rank": 0}
        else:
            source = self._group.tracks[dependency.pipe].start[dependency.operations - 1]
            yield {"ph": "s", **arrow, "tid": self._lanes[dependency.pipe], "ts": self._time(source), "rank": 3}
        yield {
            "ph": "t",
            **arrow,
            "tid": self._lanes[pipe],
            "ts": self._time(self._group.tracks[pipe].start[wait.number]),
            "rank": 3,
        }
