"""Published kernels, rebuilt from their descriptions as the programs that running a kernel gives."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from perfmodel.engine.record.core import MOST_COMMANDS
from perfmodel.engine.record.queues import Allocation, Queue, make_queue
from perfmodel.engine.record.sync import CoreSync
from perfmodel.engine.replay.global_memory import lay_out
from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array, as_dtype
from perfmodel.model.errors import InputError
from perfmodel.model.pipes import MTE2, MTE3, S, V
from perfmodel.model.program import (
    Buffer,
    Command,
    Copy,
    GlobalArray,
    InitBuffer,
    Program,
    QueuePipes,
    TakeSlot,
    operand_count,
)
from perfmodel.model.whole_numbers import whole_number
from perfmodel.studies.validation.compute_steps import TileOperands, commands_of
from perfmodel.studies.validation.fields import Case, amount, choice, given, objects, text

MOST_BURSTS = 20_000_000
MOST_COPIES = 5_000_000
"""Both over all cores."""
_SITE = "sync"


class _TileCopy(NamedTuple):
    """A load or store that every tile makes. Tiles are numbered along a row of their tensor, and then down."""

    tensor: str
    copy: Copy

    def offsets(self, tiles: Array) -> Array:
        bursts, size, pitch = self.copy.bursts, self.copy.burst_bytes, self.copy.gm_pitch
        columns = max(int(pitch / size + 0.01), 1) if bursts > 1 else 1  # The last column may be a little short.
        band = bursts * max(pitch, size) if bursts > 1 else size
        offsets: Array = tiles // columns * band + tiles % columns * size
        return offsets

    def shortened(self, share: float) -> Copy:
        return self.copy._replace(burst_bytes=math.ceil(self.copy.burst_bytes * share))


def programs_of(case: Case, device: Device) -> tuple[list[Program], list[GlobalArray]]:
    cores = whole_number("cores", given(case, "cores", device.chip.cores), 1, device.chip.cores)
    numbers: dict[tuple[str, int], int] = {}
    loads, stores = _streams(case, "loads", MTE2, numbers), _streams(case, "stores", MTE3, numbers)
    streams = [*loads, *stores]
    counts = _tile_counts(case, streams, cores)
    most = math.ceil(max(counts))
    whole_number("tiles_per_core", most, 0, MOST_COMMANDS)
    whole_number("the number of copies", most * cores * len(streams), 0, MOST_COPIES)
    whole_number("the number of bursts", most * cores * sum(stream.copy.bursts for stream in streams), 0, MOST_BURSTS)
    tiles = _tile_numbers(case, cores, most)

    builder, programs = _ProgramWriter(case, loads, stores, device), []
    for count in dict.fromkeys(counts):
        members = [core for core in range(cores) if counts[core] == count]
        commands, copies = builder.build(count)
        operands = np.zeros((len(members), sum(map(operand_count, commands))), np.int64)
        sizes = np.array([*map(operand_count, commands)], np.int64)
        columns = np.cumsum(sizes) - sizes
        for stream, indices in zip(streams, copies, strict=True):
            operands[:, columns[indices]] = stream.offsets(tiles[members, : len(indices)])
        programs.append(Program(members, commands, operands, device.pipes))

    ends = [0] * len(numbers)
    for stream in streams:
        span = stream.copy.bursts * max(stream.copy.gm_pitch, stream.copy.burst_bytes)
        ends[stream.copy.array] = max(ends[stream.copy.array], int(stream.offsets(tiles.max(initial=0))) + span)
    arrays = [GlobalArray(name, as_dtype("u8"), (end,), end) for (name, _), end in zip(numbers, ends, strict=True)]
    lay_out(arrays)
    return programs, arrays


def _streams(case: Case, name: str, pipe: int, numbers: dict[tuple[str, int], int]) -> list[_TileCopy]:
    """A tensor that is both loaded and stored is worked on in place."""
    streams, seen = [], Counter[str]()
    for index, entry in enumerate(objects(given(case, name, []), name)):
        what = f"{name}[{index}]"
        tensor = text(given(entry, "tensor", what), f"{what}.tensor")
        bursts = whole_number(f"{what}.bursts", given(entry, "bursts", 1), 1, 1 << 16)
        size = whole_number(f"{what}.burst_bytes", entry.get("burst_bytes"), 1, 1 << 21)
        pitch = whole_number(f"{what}.gm_pitch_bytes", given(entry, "gm_pitch_bytes", size), 0, 1 << 36)
        bypass = choice(given(entry, "l2", "normal"), f"{what}.l2", ("normal", "bypass")) == "bypass"
        array = numbers.setdefault((tensor, seen[tensor]), len(numbers))
        seen[tensor] += 1
        streams.append(
            _TileCopy(
                tensor, Copy(pipe, what, "data_copy", pipe == MTE3, array, 0, bursts, size, pitch, size, None, bypass)
            )
        )
    return streams


def _tile_counts(case: Case, streams: Sequence[_TileCopy], cores: int) -> list[float]:
    """How many tiles each core has. If the case's traffic is too small for all to be equal, the last have one fewer."""
    sides = {MTE2: "gm_read_bytes", MTE3: "gm_write_bytes"}
    known = {pipe: amount(case[name], name) for pipe, name in sides.items() if case.get(name) is not None}
    tile_bytes = sum(stream.copy.bursts * stream.copy.burst_bytes for stream in streams if stream.copy.pipe in known)
    traffic = sum(known.values())
    total = traffic / tile_bytes if tile_bytes and traffic else None
    if case.get("tiles_per_core") is None and total is None and streams:
        raise InputError("it gives neither tiles_per_core nor its traffic")
    busiest = amount(given(case, "tiles_per_core", (total or 0) / cores), "tiles_per_core")
    lighter = 0 if total is None or busiest < 1 else min(max(round(busiest * cores - total), 0), cores - 1)
    return [busiest] * (cores - lighter) + [busiest - 1] * lighter


def _tile_numbers(case: Case, cores: int, count: int) -> Array:
    """Which tile of the data each core takes at each turn."""
    passes, segments = (whole_number(name, given(case, name, 1), 1, MOST_COMMANDS) for name in ("passes", "segments"))
    sharing = choice(given(case, "sharing", "none"), "sharing", ("none", "same_order", "rotated"))
    part = max(math.ceil(count / passes / segments), 1)
    core, turn = np.arange(cores)[:, None], np.arange(count)
    first = core * part // cores if sharing == "rotated" else 0
    own = core * (part * segments if sharing == "none" else 0)
    numbers: Array = own + turn // (part * passes) * part + (first + turn) % part
    return numbers


class _ProgramWriter:
    """Writes out one core's commands, handing its tiles from pipe to pipe through the device's queues."""

    def __init__(self, case: Case, loads: list[_TileCopy], stores: list[_TileCopy], device: Device) -> None:
        self._loads, self._stores, self._device = loads, stores, device
        self._sync = choice(given(case, "sync", "queue"), "sync", ("queue", "in_place", "none"))
        self._ahead = whole_number("prefetch", given(case, "prefetch", 0), 0, device.sync.slots)
        self._slots = max(whole_number("buffers", given(case, "buffers", self._ahead + 2), 0, device.sync.slots), 1)
        if self._sync != "none" and self._ahead >= self._slots:
            raise InputError(f"prefetch is {self._ahead}, which needs more than its {self._slots} buffers")
        self._steps = objects(given(case, "compute", []), "compute")
        self._dtype = text(given(case, "dtype", "f32"), "dtype")
        self._addresses = _slot_addresses(given(case, "ub_addr", {}))
        self._computes: dict[tuple[Any, ...], list[Command]] = {}

    def build(self, count: float) -> tuple[list[Command], list[list[int]]]:
        """The commands, and for each stream the indices of its copies."""
        tiles, streams = math.ceil(count), [*self._loads, *self._stores]
        commands: list[Command] = []
        copies: list[list[int]] = [[] for _ in streams]
        buffers = len(self._loads) if self._sync == "in_place" else len(streams)
        if buffers:
            commands.append(InitBuffer(S, "buffers", "init_buffer", 0, buffers * self._slots))
        if tiles:
            whole_number(
                "the number of commands", tiles * (8 + len(streams) + len(self._compute(0, 1))), 0, MOST_COMMANDS
            )

        def copy(pipe: int, tile: int) -> None:
            for stream, indices in zip(streams, copies, strict=True):
                if stream.copy.pipe == pipe:
                    indices.append(len(commands))
                    commands.append(stream.copy if count - tile >= 1 else stream.shortened(count - tile))

        def compute(tile: int) -> None:
            commands.extend(self._compute(tile % self._slots, min(count - tile, 1)))

        if self._sync == "none":
            for turn in range(tiles + self._ahead):
                if turn < tiles:
                    copy(MTE2, turn)
                if (tile := turn - self._ahead) >= 0:
                    compute(tile)
                    copy(MTE3, tile)
            return commands, copies

        inputs, outputs = self._queues(commands)
        loaded: deque[Allocation] = deque()
        for turn in range(tiles + self._ahead):
            if turn < tiles:
                loaded.append(inputs.alloc(_SITE))
                copy(MTE2, turn)
                inputs.enque(loaded[-1], (MTE2, V), _SITE)
            if (tile := turn - self._ahead) >= 0:
                source = inputs.deque(loaded.popleft(), (MTE2, V), _SITE)
                result = source if outputs is inputs else outputs.alloc(_SITE)
                compute(tile)
                if result is not source:
                    inputs.free(source, _SITE)
                outputs.enque(result, (V, MTE3), _SITE)
                outputs.deque(result, (V, MTE3), _SITE)
                copy(MTE3, tile)
                outputs.free(result, _SITE)
        return commands, copies

    def _queues(self, commands: list[Command]) -> tuple[Queue, Queue]:
        """One queue for all the inputs and one for all the outputs. A tile that stays in place has one for both."""
        routes = [(MTE2, MTE3)] if self._sync == "in_place" else [(MTE2, V), (V, MTE3)]
        buffers = [Buffer("tiles", "", 0, 0, self._slots, _SITE, QueuePipes(*route)) for route in routes]

        # A description says when a slot is free, and not that a `TQue` keeps track of it, so these cost what flags do.
        def issue(command: Any) -> None:
            if type(command) is not TakeSlot:
                commands.append(command._replace(slot=None, step=None))

        sync = CoreSync.unlimited(self._device, issue)
        queues = [make_queue(sync, buffers, index) for index in range(len(buffers))]
        return queues[0], queues[-1]

    def _compute(self, slot: int, share: float) -> list[Command]:
        addresses = {name: slots[slot % len(slots)] for name, slots in self._addresses.items()}
        if (key := (share, *addresses.values())) not in self._computes:
            inputs, outputs = ([stream.tensor for stream in side] for side in (self._loads, self._stores))
            tile = TileOperands(self._dtype, inputs, outputs, addresses, share)
            self._computes[key] = [command for step in self._steps for command in commands_of(step, tile, self._device)]
        return self._computes[key]


def _slot_addresses(table: Any) -> dict[str, list[int]]:
    if not isinstance(table, Mapping) or not all(isinstance(slots, list | None) for slots in table.values()):
        raise InputError(f"ub_addr must give a list of addresses for each tensor, not {table!r:.60}")
    return {
        name: [whole_number(f"ub_addr.{name}", at, 0, 1 << 32) for at in slots]
        for name, slots in table.items()
        if slots
    }
